"""How the words of a command line are read."""

import json

import pytest

from tests.driving import Folder

LIKE_AN_OPTION = "--jobs=4 is faster than the default"


@pytest.mark.parametrize("text", [LIKE_AN_OPTION, "-j=4 is faster", "-timeout=5s\tis too short", "--tags are cheap"])
def test_text_may_start_with_a_dash(folder, text):
    assert folder.json("add", text)["content"] == text


@pytest.mark.parametrize("command", ["pattern add", "task start", "signal emit-session"])
def test_every_command_that_stores_text_takes_it_with_a_dash(folder, command):
    assert LIKE_AN_OPTION in folder.json(*command.split(), LIKE_AN_OPTION).values()


@pytest.mark.parametrize("command", ["search", "prime --budget 100", "graph query --format agent"])
def test_every_command_that_takes_a_query_takes_it_with_a_dash(folder, command):
    folder.memory.add("Four jobs are faster than the default")
    assert "Four jobs" in folder.run(*command.split(), LIKE_AN_OPTION).stdout


def test_a_commands_own_option_may_have_spaces_in_its_value(folder):
    added = folder.json("add", "--title=Two words", "--budget=9 is an option of prime only")
    assert (added["title"], added["content"]) == ("Two words", "--budget=9 is an option of prime only")


def test_an_options_value_may_be_the_name_of_an_option(folder):
    assert folder.run("add", "Lesson", "--title", "--tags").stdout.startswith("Memory stored")
    assert folder.memory.list()[0].title == "--tags"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["add", "--jobs=4"], "No such option"),
        (["add", "--allow-secret=is a flag"], "does not take a value"),
        (["add", "Lesson", "--title"], "requires an argument"),
        (["gc", "--judg=llm -s"], "No such option"),
        (["search", "hook", "--bad"], "No such option"),
        (["--root", "hook", "search", "--bad"], "No such option"),
        (["serach", "hook"], "No such command"),
    ],
)
def test_wrong_usage_exits_2(folder, arguments, complaint):
    assert complaint in folder.run(*arguments, status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "hook",
        "hook nope",
        "hook claude --bad",
        "hook claude --root",
        "hook claude extra",
        "--bad hook claude",
        "--color x hook claude",
        "--color hook claude",
        "--root hook claude",
    ],
)
def test_a_hook_with_wrong_arguments_only_complains_on_stderr(folder, arguments):
    folder.memory.add("Lesson")
    done = folder.run(*arguments.split(), stdin='{"hook_event_name": "SessionStart"}')
    assert done.stdout == ""
    assert done.stderr


@pytest.fixture
def elsewhere(tmp_path):
    """A second project, with an equals sign in its path and a pinned memory for a session to start with."""
    (tmp_path / "a=b").mkdir()
    project = Folder(tmp_path / "a=b")
    project.memory.add("Lesson from elsewhere", tags="foundational")
    return project


@pytest.mark.parametrize("arguments", ["hook claude --root {}", "hook claude --root={}", "--root {} hook claude"])
def test_a_hooks_root_wins_over_the_events_folder(folder, elsewhere, arguments):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder.root)})
    words = [word.format(elsewhere.root) for word in arguments.split()]
    assert "Lesson from elsewhere" in folder.run(*words, stdin=event).stdout


def test_without_a_root_the_events_folder_decides(folder, elsewhere):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(elsewhere.root)})
    assert "Lesson from elsewhere" in folder.run("--color", "never", "hook", "claude", stdin=event).stdout


def test_gc_keep_does_what_its_help_says(folder):
    for text in ("Lint before the tests", "Squash on merge"):
        folder.memory.add(text)
    for text in ("The port is 8080", "Logs rotate daily"):
        folder.memory.add(text, "fact")
    help_text = " ".join(folder.run("gc", "--help").stdout.split())
    assert "Keep N of each type that has a limit, or of each that --type names." in help_text
    assert [memory["memory_type"] for memory in folder.json("gc", "--keep", "1")] == ["fact"]
    assert [memory["memory_type"] for memory in folder.json("gc", "--keep", "1", "--type", "pattern")] == ["pattern"]


def test_an_option_that_takes_several_values_may_be_repeated(repo):
    old = [repo.memory.add(text).id for text in ("Use the blue script", "Use the old runner", "Use the red script")]
    new = repo.json("add", "Use the pipeline", "--supersedes", old[0], "--supersedes", old[1])
    assert new["supersedes"] == old[:2]
    assert repo.json("edit", new["id"], "--supersedes", "").get("supersedes") is None
    edited = repo.json("edit", new["id"], "--supersedes", old[1], "--supersedes", old[2], "--tags", "a", "--tags", "b")
    assert (edited["supersedes"], edited["tags"]) == (old[1:], ["a", "b"])
    assert repo.json("add", "Mine", "--overrides", old[0], "--overrides", new["id"])["overrides"] == [old[0], new["id"]]
    session = repo.json("signal", "emit-session", "S1", "-o", "one", "-o", "two", "-f", "S1", "-f", "S2")
    assert (session["details"]["outcomes"], session["details"]["stories"]) == (["one", "two"], ["S1", "S2"])


@pytest.mark.parametrize("options", ["--scope personal --scope project", "--title=A --title B", "-tfix --type note"])
def test_an_option_that_takes_one_value_refuses_a_second(repo, options):
    assert "takes one value" in repo.run("add", "Lesson", *options.split(), status=2).stderr
    assert repo.texts() == []
    repo.run("add", "Lesson", "--scope", "personal", "--scope", "personal")


@pytest.mark.parametrize("command", ["list", "status"])
def test_memories_that_cannot_be_read_are_not_taken_for_none(repo, command):
    repo.write(repo.patterns, '{"id":"PAT-1","content":"Use fixtures",}\n')
    assert repo.run(command).stdout.startswith("No memories could be read")
