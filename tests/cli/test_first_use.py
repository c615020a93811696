"""What someone meets in the first five minutes."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ralph_mem import InvalidInputError, Workspace
from ralph_mem.mcp.tools import Tools
from tests import generated
from tests.driving import BILLING, Folder


def test_status_leads_with_what_there_is_and_what_needs_attention(folder):
    assert folder.run("status").stdout.startswith("No memories yet.")
    folder.memory.add("Lint first")
    folder.memory.add("Round the cents", "fix", files="gone.py")
    text = folder.run("status").stdout
    assert text.startswith("2 memories\n")
    assert text.index("1 memory to review") < text.index("TYPE")
    assert "wipe" not in text
    folder.memory.add("The port is 80", "fact")
    assert "💾 Memory: 1 fact, 0 snippets, 0 notes" in folder.run("status").stdout


def test_init_beside_a_file_names_setup_git_before_force(repo):
    message = repo.run("init", status=1).stderr
    assert message.index("ralph-mem setup git") < message.index("--force")


def test_help_opens_with_the_everyday_commands_and_lists_the_wipe_last(folder):
    text = folder.run("--help").stdout
    names = [line.split()[0] for line in text.splitlines()[3:] if line.startswith("  ")]
    assert names[:5] == ["add", "search", "prime", "list", "show"]
    assert text.index("Every day") < text.index("--root") < text.index("--help") < text.index("--wipe-project-memory")


@pytest.mark.parametrize(("typed", "meant"), [("serach", "search"), ("LIST", "list"), ("config sett", "set")])
def test_a_mistyped_command_gets_a_suggestion(folder, typed, meant):
    assert f"Did you mean '{meant}'?" in folder.run(*typed.split(), status=2).stderr


@pytest.mark.parametrize("command", ["list", "search lint", "prime", "status", "doctor"])
def test_a_read_of_a_missing_root_says_so_and_creates_nothing(folder, command):
    assert "typo does not exist" in folder.run(*command.split(), "--root", "typo").stderr
    assert not (folder.root / "typo").exists()


def test_a_write_to_a_missing_root_says_once_that_it_was_created(folder):
    assert "Created" not in folder.run("add", " ", "--root", "new", status=1).stderr
    assert f"Created the folder {folder.root / 'new'}" in folder.run("add", "Lint first", "--root", "new").stderr
    assert folder.run("add", "Round the cents", "--root", "new").stderr == ""


def test_code_piped_to_a_snippet_that_copies_lines_gets_a_warning(folder):
    folder.write("billing.py", BILLING)
    add = ("add", "-t", "snippet", "--file")
    assert "stdin was not stored" in folder.run(*add, "billing.py:1-2", "Settling", stdin="x = 1\n").stderr
    assert "stdin" not in folder.run(*add, "billing.py:6-7", "Reminding").stderr
    assert "x = 1" in folder.json(*add, "billing.py", "Piped", stdin="x = 1\n")["content"]


def test_a_snippet_that_copies_lines_neither_waits_for_stdin_nor_takes_from_it(folder):
    folder.write("billing.py", BILLING)
    command = ["ralph-mem", "add", "-t", "snippet", "--file", "billing.py:1-2", "Settling"]
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe:
        with open(writer, "wb", buffering=0) as feed:
            subprocess.run(command, stdin=pipe, cwd=folder.root, timeout=60, check=True)
            feed.write(b"the loop's next line")
            subprocess.run(command, stdin=pipe, cwd=folder.root, timeout=60, check=True)
        assert pipe.read() == b"the loop's next line"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n  // mine\n  "a": 1\n}', "line 2 has a comment"),
        ('{\n  "a": 1, /* mine */\n  "b": 2\n}', "line 2 has a comment"),
        ("// mine\n{}", "line 1 has a comment"),
        ('{\n  "a": "http://b",\n}', "line 2 has a comma after the last item"),
        ('{"a": [1,\n]}', "line 1 has a comma after the last item"),
        ('{\n"a" 1}', "not valid JSON at line 2"),
    ],
)
def test_settings_that_are_not_plain_json_are_refused_with_the_cause(folder, text, cause):
    settings = folder.write(".claude/settings.json", text)
    assert cause in folder.run("setup", "claude", status=1).stderr
    assert settings.read_text() == text


@pytest.mark.parametrize("words", ["codex; exit 0", "codex --user; exit 0"])
def test_a_hook_answers_when_cmd_exe_passes_its_guard_on_as_arguments(folder, words):
    folder.memory.add("Lint first", tags="foundational")
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder.root)})
    assert "Lint first" in folder.run("hook", *words.split(), stdin=event).stdout


@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_text_piped_as_utf_16_is_read(folder, ending):
    piped = f"Déployer le vendredi{ending}".encode("utf-16")
    subprocess.run(["ralph-mem", "add", "-"], input=piped, cwd=folder.root, timeout=60, check=True)
    assert folder.texts() == ["Déployer le vendredi"]


def test_a_lead_in_keeps_its_one_colon_in_a_table(folder):
    folder.write(folder.file, "## Fixes\n\nNever do these:\n- Push on Friday\n")
    assert "Never do these: Push on Friday" in folder.run("list").stdout


def test_a_vote_typed_as_down_is_no_up_vote(folder):
    memory = folder.memory.add("Deploy on Fridays")
    folder.write_records({"id": memory.id, "votes": [{"id": "typed", "vote": "down"}]}, path=folder.side_file)
    assert [ballot.value for ballot in folder.get(memory.id).votes.ballots] == [-1]


def test_a_vote_is_a_word_everywhere_and_is_answered_in_words(folder):
    memory = folder.memory.add("Lint first")
    assert folder.run("vote", memory.id, "up").stdout == f"Voted up: {memory.id} now has 1 up, 0 down\n"
    assert [folder.memory.vote(memory.id, value).votes[:2] for value in ("up", "down", -1)] == [(2, 0), (2, 1), (2, 2)]
    with pytest.raises(InvalidInputError, match="'up', 'down'"):
        folder.memory.vote(memory.id, "sideways")


def test_one_line_is_singular(folder):
    folder.write("a.py", "x = 1")
    assert "only 1 line," in folder.run("add", "Mind x", "--file", "a.py:5").stderr


def test_setup_docs_lists_no_file_where_it_found_nothing(folder):
    done = folder.run("setup", "docs")
    assert (done.stdout, done.stderr[:8]) == ("", "Found no")


def test_status_speaks_of_ralph_only_where_it_is_used(folder):
    folder.write(folder.file, "# Memories\n\n## Patterns\n\n- Run the linter before the tests\n")
    assert "Ralph" not in folder.run("status").stdout
    folder.write("ralph.yml", "")
    assert "Ralph cannot see" in folder.run("status").stdout


def test_no_command_that_we_show_has_a_text_in_double_quotes(folder):
    texts = [command.epilog for _, command in generated.leaves()]
    texts += [path.read_text() for path in (Path(__file__).parents[2] / "templates").rglob("*.md")]
    texts += [folder.run("--help").stdout, folder.run("status").stdout, folder.run("task", "end", status=1).stderr]
    assert not re.findall(r"""ralph-mem [^`'\n]*"[^"].*""", "\n".join(texts))


def test_a_pin_is_set_and_taken_off_beside_other_tags(folder):
    memory = folder.json("add", "Lint first", "--pin", "--tags", "ci")
    assert memory["tags"] == ["ci", "foundational"]
    assert folder.json("edit", memory["id"], "--no-pin")["tags"] == ["ci"]
    assert folder.json("edit", memory["id"], "--pin")["tags"] == ["ci", "foundational"]
    assert folder.json("edit", memory["id"], "--title", "Lint")["tags"] == ["ci", "foundational"]
    assert Tools(folder.root).edit(memory["id"], pin=False)["tags"] == ["ci"]
    assert Tools(folder.root).add("Round the cents", pin=True)["tags"] == ["foundational"]


def test_an_agent_cannot_pin_a_global_memory(folder):
    agent = Workspace(folder.root, for_agent=True)
    memory = agent.add("Lint first", scope="global")
    with pytest.raises(InvalidInputError, match="pinned global"):
        agent.add("Round the cents", scope="global", pin=True)
    for change in ({"pin": True}, {"add_tags": "Foundational"}):
        with pytest.raises(InvalidInputError, match="pinned global"):
            agent.edit(memory.id, **change)


def test_single_tags_are_added_and_removed(folder):
    id = folder.memory.add("The port is 80", "fact", "Build,net").id
    edited = folder.json("edit", id, "--add-tag", "a", "--add-tag", "b", "--remove-tag", "build")
    assert edited["tags"] == ["net", "fact", "a", "b"]
    assert "both added and removed" in folder.run("edit", id, "--add-tag", "a", "--remove-tag", "A", status=1).stderr
    assert "type to context" in folder.run("edit", id, "--remove-tag", "fact", status=1).stderr


def test_tags_that_are_added_at_once_are_all_kept(folder):
    id = folder.memory.add("Lint first").id
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda tag: folder.memory.edit(id, add_tags=tag), "abcdef"))
    assert sorted(folder.get(id).tags) == list("abcdef")


def test_promote_says_that_another_worktrees_memory_was_copied(repo):
    memory = repo.worktree("loop").memory.add("Lint first")
    assert repo.run("promote", memory.id).stdout == f"Memory copied to project: {memory.id}\n"


@pytest.mark.parametrize(
    "command", ["show ID", "verify ID", "list", "search lint", "prime lint", "task show", "log ID"]
)
def test_memories_that_a_command_printed_as_json_are_imported_with_their_votes(repo, tmp_path, command):
    repo.memory.task_start("Lint")
    memory = repo.memory.add("Lint first", tags="ci")
    repo.memory.vote(memory.id, "up", why="it helped")
    (tmp_path / "other").mkdir()
    other = Folder(tmp_path / "other")
    other.write("printed.json", repo.run(*command.replace("ID", memory.id).split(), "--format", "json").stdout)
    other.run("import", "printed.json")
    [copy] = other.memory.list()
    assert (copy.id, copy.tags, copy.votes.positives) == (memory.id, ("ci",), 1)


@pytest.mark.parametrize("shown", [1, 2])
def test_importing_what_show_printed_puts_no_private_id_in_a_committed_file(folder, tmp_path, shown):
    ids = [folder.memory.add("Lint first").id, folder.memory.add("My own habit", scope="personal").id]
    folder.memory.link(*ids)
    (tmp_path / "shown.json").write_text(folder.run("show", *ids[:shown], "--format", "json").stdout)
    folder.run("import", str(tmp_path / "shown.json"))
    assert not any(ids[1] in path.read_text() for path in folder.file.parent.glob("memories.*"))
