"""Which memories are alike, which repeat each other, and which disagree."""

import pytest

from ralph_mem.model.memory import Memory
from ralph_mem.text.contradiction import disagree, is_duplicate
from ralph_mem.text.similarity import NearDuplicates

LONG = "The nightly export job copies every invoice from the {} cluster into cold storage and then mails finance"

REPEATS = [
    ("The flaky login test needs a frozen clock", "The flaky login test needs a frozen clock again"),
    ("Run `make lint`, then push.", "run make   lint then push"),
    ("A read-only replica serves the reports", "The read only replica serves reports!"),
    ("Don’t edit the generated client", "Do not edit the generated client"),
    ("Keep the queue depth<50 at night", "KEEP THE QUEUE DEPTH < 50 AT NIGHT"),
]
DISAGREEMENTS = [
    ("Workers may write to the ledger directly", "Workers may not write to the ledger directly"),
    ("Use tabs in Makefiles", "Do not use tabs in Makefiles"),
    ("Use tabs in Makefiles", "Don't use tabs in Makefiles"),
    ("Always squash", "Never squash"),
    ("The proxy retries uploads", "The proxy no longer retries uploads"),
    ("The linter runs on save", "The linter doesn't run on save"),
    ("The parser is safe", "The parser is unsafe"),
    ("Guest uploads are allowed", "Guest uploads are disallowed"),
    ("The socket is blocking", "The socket is non-blocking"),
    ("The API timeout is 30 seconds", "The API timeout is 60 seconds"),
    ("The clock offset is -5 hours", "The clock offset is 5 hours"),
    ("The gateway listens on 10.0.2.1", "The gateway listens on 10.0.1.2"),
    ("The backoff factor is 1.5", "The backoff factor is 15"),
    ("Alert when free disk < 10 GB", "Alert when free disk > 10 GB"),
    ("The billing engine is written in C++", "The billing engine is written in C#"),
    ("Run migrations before the deploy", "Run migrations after the deploy"),
    ("Plugins must declare a version", "Plugins may declare a version"),
    ("Build the image with the cache", "Build the image without the cache"),
    ("If the queue has 30 jobs, add a worker", "If the queue has 60 jobs, add a worker"),
    ("Use A, not B", "Use B, not A"),
    ("Use pnpm, not yarn", "Use yarn, not pnpm"),
    ("Copy the main database to the replica", "Copy the replica to the main database"),
    ("Кэш нужно очищать перед сборкой", "Кэш не нужно очищать перед сборкой"),
    ("部署之前需要清理构建目录里面的所有缓存文件", "部署之前不需要清理构建目录里面的所有缓存文件"),
    (LONG.format("production"), LONG.format("staging")),
]
NEITHER = [
    (LONG.format("production"), LONG.format("main production")),
    ("Use tabs in Makefiles", "Use tabs in Makefiles, not spaces"),
    ("Admins can delete projects", "Only admins can delete projects"),
    ("Never use tabs in YAML", "Do not use tabs in YAML"),
    ("The parser is not safe", "The parser is unsafe"),
    ("If the black check fails, pull first", "If the isort check fails, pull first"),
    ("CI runs ruff and mypy", "CI runs mypy and ruff"),
    ("Never deploy on Fridays", "On Fridays, never deploy"),
    ("The importer uses a staging table", "The importer used a staging table"),
]


def memories(texts, memory_type="fact"):
    return [Memory.new(memory_type, text) for text in texts]


def are_alike(one, other):
    seen = NearDuplicates()
    seen.remember(one)
    return seen.alike(other) == [one]


@pytest.mark.parametrize("texts", REPEATS)
def test_a_repeat(texts):
    one, other = memories(texts)
    assert are_alike(one, other)
    assert is_duplicate(one, other)
    assert not disagree(one, other)


@pytest.mark.parametrize("texts", DISAGREEMENTS)
def test_a_disagreement(texts):
    one, other = memories(texts)
    assert are_alike(one, other)
    assert are_alike(other, one)
    assert disagree(one, other)
    assert disagree(other, one)
    assert not is_duplicate(one, other)


@pytest.mark.parametrize("texts", NEITHER)
def test_more_detail_or_another_wording_is_neither(texts):
    one, other = memories(texts)
    assert not is_duplicate(one, other)
    assert not disagree(one, other)


@pytest.mark.parametrize(
    "texts",
    [("Tests use pytest", "Tests use fixtures"), ("Deploy with Helm", "Deploy on Mondays"), ("Step 1", "Step 2")],
)
def test_a_word_or_two_in_common_is_not_alike(texts):
    assert not are_alike(*memories(texts))


def test_records_of_events_never_disagree():
    assert not disagree(*memories(f"failure: cmd=make test, exit={code}" for code in (1, 2)))
    assert not disagree(*memories((f"Worked on story {number} all day" for number in (1, 2)), "session"))


def test_looking_remembers_nothing_and_finds_every_alike_memory():
    first, second, third = memories(f"The pool holds {size} connections" for size in (5, 10, 20))
    seen = NearDuplicates()
    assert seen.alike(first) == seen.alike(second) == []
    seen.remember(first)
    seen.remember(second)
    assert seen.alike(third) == [first, second]
