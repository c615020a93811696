"""The page's search, held against the command's."""

from ralph_mem.text.words import words

FOUND = "(query) => rankedMatches(query).map((memory) => memory.id)"
TEXTS = [
    "Responses are cached for an hour, and the cache is cleared on deploy",
    "Run the migrations before the tests, or the tests fail",
    "The tests retried a flaky login three times",
    "parseHTTPHeader ignores max_size",
    "Never push with --no-verify, and keep .env out of git",
    "OAuth2 needs Python 3.11.7 and C++",
    "Café opening hours, Größe and the constructor",
    "Настройки сохраняются в файле",
    "寸法の単位はミリメートル",
    "Deploying\n\n" + "Nothing of note happens here. " * 100 + "\n\nThe canary watches the tests.",
]
QUERIES = [
    "why do my tests fail after a deploy?",
    "caching",
    "retry running",
    "http header",
    "maxSize",
    "--no-verify",
    "oauth 3.11",
    "cafe",
    "GRÖSSE",
    "constructor",
    "настройками",
    "単位",
    "canary tests",
    "the",
    "igration",
]


def test_the_order_is_that_of_search(folder, open_page):
    memory = folder.memory
    for text in TEXTS:
        memory.add(text)
    memory.add("Seed the database first", "fix", "tests")
    folder.days_ago(400).add("The tests need a clock")
    memory.vote(memory.add("The tests fail at random").id, -1)
    page = open_page()
    for query in QUERIES:
        expected = [hit.memory.id for hit in memory.search(query)]
        assert expected, query
        assert page.evaluate(FOUND, f"{query} ") == expected, query
        assert page.evaluate(FOUND, query)[0] == expected[0], query
    for text in [*TEXTS[:-1], "v1.2 Łódź й x\u00ady ภาษาไทย"]:
        assert set(page.evaluate("wordsOfQuery", text)) == set(words(text))


def test_prefixes_ids_and_superseded_memories(folder, open_page):
    memory = folder.memory
    old = memory.add("Migrations: migrations run by hand").id
    new = memory.add("A job now applies all the migrations on each deploy", supersedes=old).id
    port = memory.add("The port is 8080").id
    portal = memory.add("The portal has a portal key").id
    page = open_page()
    found_by_query = {
        "migrati": [new, old],
        "port": [port, portal],
        "port ": [port],
        old: [old],
        port.rpartition("-")[2]: [port],
        "__proto__ (": [],
    }
    for query, found in found_by_query.items():
        assert page.evaluate(FOUND, query) == found, query
