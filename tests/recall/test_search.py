"""What search finds, and how it ranks it."""

import pytest


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The login tests timed out on CI", "why does the login test time out"),
        ("Call parseHTTPResponse first", "http response parsing"),
        ("Set max_retry_count low", "maxRetryCount"),
        ("See src/billing/invoice.py", "invoices"),
        ("寸法はミリメートルで指定する", "寸法の単位"),
        ("数据库连接超时", "库"),
        ("Größe des Cafés", "grosse cafe\u0301s"),
        ("Run pytest with -x", "ytes"),
    ],
)
def test_search_finds_by_words_and_their_parts(folder, text, query):
    for each in ("Unrelated advice about gardens", text, "Something else entirely"):
        folder.memory.add(each)
    assert folder.found(query) == [text]


def test_tags_titles_and_cited_files_count(folder):
    folder.write("src/ledger.py", "")
    folder.memory.add("Text", tags="docker", title="Networking", files="src/ledger.py")
    assert folder.found("docker") == folder.found("network") == folder.found("ledger") == ["Text"]


def test_in_a_small_file_more_matching_words_rank_higher(folder):
    for text in ("Login test timeout", "Login test data", "Flaky"):
        folder.memory.add(text)
    assert folder.found("flaky login test timeout")[0] == "Login test timeout"


@pytest.mark.parametrize(
    "query", ['"', "a AND", "NOT OR", "x:y*", "-", "(", "^", "\0", "NEAR(a b)", "\udc80", "é " * 50_000], ids=range(11)
)
def test_any_query_is_safe(folder, query):
    folder.memory.add("Needle")
    assert folder.found(f"{query} needle") == ["Needle"]
    assert folder.found(query) == []


def test_all_includes_every_substring_match_and_exact_nothing_else(folder):
    for text in ("Run pytest", "Test early", "Testing, testing", "A contest"):
        folder.memory.add(text)
    assert len(folder.found("test")) == 2
    assert len(folder.json("search", "test", "--all")) == 4
    assert folder.found("st ear", exact=True) == ["Test early"]
    assert len(folder.json("search", "test", "--limit", "1")) == 1


def test_votes_and_age_multiply_the_score(folder):
    old = folder.days_ago(400)
    ids = {name: old.add(f"Cache {name}").id for name in ("plain", "liked", "wrong")}
    old.add("Cache fixed", tags="foundational")
    folder.memory.add("Cache fresh")
    folder.memory.vote(ids["liked"], 1)
    folder.memory.vote(ids["wrong"], -1)
    hits = folder.json("search", "cache", "--explain")
    assert [hit["content"] for hit in hits] == [
        "Cache liked",
        "Cache fresh",
        "Cache fixed",
        "Cache plain",
        "Cache wrong",
    ]
    assert hits[3]["score"] == pytest.approx(hits[3]["explain"]["relevance"] * hits[3]["explain"]["recency"], abs=1e-3)
    assert [hit["explain"]["recency"] for hit in hits if hit["content"] == "Cache fixed"] == [1]


def test_a_query_may_look_like_a_short_option(folder):
    folder.memory.add("Build with -Werror")
    assert len(folder.json("search", "-Werror", "-tpattern")) == 1
