"""Ralph's commands, as a script that swaps `ralph tools memory` for `ralph-mem` uses them."""

import os
import pty
import re
import subprocess

import pytest

from tests.driving import CASES, entry, memory_file

# Put together here, so that scanners do not take this file for a leak.
SECRETS = {
    "AWS access key": "AKIA" + "Q7ZK3M9XW2B4N6PL",
    "GitHub token": "github_pat_" + "11A2b3C4d5E6f7G8h9I0j1_K2l3",
    "Anthropic API key": "sk-ant-" + "api03-Zx81Kq0LmN4pQr7StUv",
    "OpenAI API key": "sk-proj-" + "Zx81Kq0LmN4pQr7StUvWx9",
    "Slack token": "xoxb-" + "1234567890-abcdefghij",
    "private key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "password in a URL": "postgres://app:" + "hunter22@db.example/app",
}


def test_the_quoted_messages(folder):
    assert "No memories yet" in folder.run("list").stdout
    assert folder.run("prime").stdout == ""
    assert f"Initialized memories file at {folder.file}" in folder.run("init").stdout
    assert "already exists" in folder.run("init", status=1).stderr
    [memory_id] = re.findall(r"^Memory stored: (\S+)$", folder.run("add", "Use uv", "-t", "FIX").stdout, re.M)
    assert folder.run("list").stdout.endswith("Showing 1 memories\n")
    assert "No matching memories" in folder.run("search", "docker").stdout
    assert "Use uv" in folder.run("show", memory_id).stdout
    assert folder.run("delete", memory_id).stdout == f"Memory deleted: {memory_id}\n"
    for command in ("show", "delete"):
        assert f"Memory not found: {memory_id}" in folder.run(command, memory_id, status=1).stderr


def test_each_format(folder):
    assert [folder.json(*command) for command in (["list"], ["search", "x"], ["prime"], ["hubs"])] == [[]] * 4
    added = folder.json("add", "Text", "--tags", "a, b")
    assert list(added) == ["id", "memory_type", "content", "tags", "created", "scope"]
    assert folder.json("show", added["id"]) == added
    assert folder.run("list", "--format", "quiet").stdout == added["id"] + "\n"
    block = f"### {added['id']}\n> Text\n<!-- tags: a, b | created: {added['created']} -->\n"
    assert folder.run("prime").stdout == f"# Memories\n\n## Patterns\n\n{block}"
    assert block in folder.run("search", "text", "--format", "markdown").stdout


def test_filters_and_last(folder):
    for days, text, kind, tags in ((9, "Old", "fix", "A"), (5, "Middle", "context", "b"), (0, "New", "fix", "c")):
        folder.days_ago(days).add(text, kind, tags)

    def contents(*arguments):
        return [each["content"] for each in folder.json(*arguments)]

    assert contents("list", "--last", "2") == ["New", "Middle"]
    assert contents("list", "--tags", "a,B") == ["Old", "Middle"]
    assert contents("search", "-t", "fix") == ["New", "Old"]
    assert contents("prime", "-t", "fix,context", "--recent", "6") == ["New", "Middle"]
    assert "'nope' is not one of" in folder.run("list", "-t", "nope", status=2).stderr


def test_the_root_is_the_flag_then_the_variable_then_the_nearest_marker(folder, tmp_path):
    folder.memory.add("In the project")
    deep = folder.write("a/b/file", "").parent
    elsewhere = {"RALPH_WORKSPACE_ROOT": str(tmp_path / "elsewhere")}
    assert len(folder.json("list", cwd=deep)) == 1
    assert folder.json("list", cwd=deep, env=elsewhere) == []
    assert len(folder.json("--root", str(folder.root), "list", env=elsewhere)) == 1
    assert len(folder.json("list", "--root", str(folder.root), env=elsewhere)) == 1


@pytest.mark.parametrize("text", ["costs $5 and `more`\n\n  indented  ", "--force is unsafe", "- a list\n- of two"])
def test_text_comes_back_as_it_went_in(folder, text):
    assert folder.json("add", "-", stdin=text + "\n")["content"] == text
    folder.run("add", text, "-t", "fix")
    assert folder.texts() == [text, text]


def test_a_repeat_makes_no_second_entry_but_adds_its_tags(folder):
    first = folder.json("add", "Café", "--tags", "a")
    again = folder.run("add", "Cafe\u0301", "--tags", "b", "--title", "Named")
    assert first["id"] in again.stdout
    assert "already holds" in again.stderr
    assert [(memory.tags, memory.title) for memory in folder.memory.list()] == [(("a", "b"), "Named")]


def test_an_id_may_be_shortened_unless_that_is_ambiguous(folder):
    folder.write(folder.file, memory_file(entry("a101", "One") + entry("a102", "Two")))
    assert folder.json("show", "102")["content"] == "Two"
    assert "ambiguous" in folder.run("delete", "mem-17", status=1).stderr


def test_restore_undoes_delete_and_init_force(folder):
    original = folder.write(folder.file, (CASES / "front-matter-and-prose.md").read_bytes()).read_bytes()
    voted = folder.memory.vote("a101", 1)
    folder.run("delete", "a101")
    assert [each["reason"] for each in folder.json("list", "--archived")] == ["deleted"]
    folder.run("restore", "a101")
    assert (folder.file.read_bytes(), folder.memory.list()) == (original, [voted])
    folder.run("init", "--force")
    assert folder.file.read_text() == memory_file()
    folder.run("restore", "--last")
    assert (folder.file.read_bytes(), folder.memory.list()) == (original, [voted])
    assert "Nothing to restore" in folder.run("restore", "--last", status=1).stderr


def test_restoring_at_once_gives_back_the_very_bytes(folder):
    folder.write(folder.file, (CASES / "bullets.md").read_bytes())
    folder.write_records(*({"id": f"PAT-{number}", "content": "Text"} for number in range(3)))
    before = folder.snapshot()
    for memory in folder.memory.list():
        folder.memory.delete(memory.id)
        assert folder.memory.restore() == [memory]
        assert all(path.read_bytes() == data for path, data in before.items())
    assert not folder.side_file.exists()


def test_restoring_a_whole_file_keeps_what_was_added_since(folder):
    folder.write(folder.file, "Keep it short.\n\n## Patterns\n- Typed by hand\n")
    folder.memory.init(force=True)
    folder.memory.add("Added since", "fix")
    folder.memory.restore()
    assert folder.texts() == ["Typed by hand", "Added since"]
    assert "Keep it short." in folder.file.read_text()


def test_purge_leaves_no_copy_anywhere(repo):
    memory = repo.memory.add("Regrettable zebra")
    repo.memory.init(force=True)
    repo.memory.restore(memory.id)
    for command in ("search zebra", "graph build", "view"):
        repo.run(*command.split())
    repo.run("delete", "--purge", memory.id)
    assert not [path for path in repo.root.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]


@pytest.mark.parametrize(("kind", "secret"), SECRETS.items())
def test_a_credential_is_refused_by_kind_and_never_echoed(folder, kind, secret):
    refused = folder.run("add", f"Log in with {secret} today", status=1).stderr
    assert kind in refused
    assert secret not in refused
    folder.run("add", f"Log in with {secret} today", "--allow-secret")
    [finding] = folder.memory.doctor()
    assert (finding.kind, finding.line, secret in str(finding)) == ("credential", 6, False)


def test_tags_and_edits_are_checked_too_and_lookalikes_pass(folder):
    harmless = (
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000, "
        "https://user:${TOKEN}@host, http://localhost:8080?to=a@b, task-sk-learn-is-a-library-for-learning"
    )
    memory = folder.memory.add(harmless)
    folder.run("edit", memory.id, "--tags", SECRETS["AWS access key"], status=1)
    assert folder.memory.list() == [memory]


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        (["  "], "", "empty"),
        (["Text", "--tags", "a|b"], "", "cannot hold"),
        (["-"], b"caf\xe9", "not valid UTF-8"),
        (["-"], "x" * (1 << 20) + "x", "over the limit"),
        (["Text", "--tags", ",".join(map(str, range(101)))], "", "over the limit"),
    ],
    ids=["empty", "tag", "encoding", "size", "tags"],
)
def test_unfit_input_is_refused_with_the_reason(folder, arguments, stdin, reason):
    assert reason in folder.run("add", *arguments, stdin=stdin, status=1).stderr
    assert not folder.snapshot()


def test_a_file_over_the_limit_is_refused_unread(folder):
    os.truncate(folder.write(folder.file, memory_file()), 1 << 30)
    for command in (["list"], ["add", "Text"]):
        assert "over the size limit of 128 MiB" in folder.run(*command, status=1).stderr


def test_doctor_fails_on_faults_but_not_on_hand_written_entries(folder):
    folder.write(folder.file, (CASES / "bullets.md").read_bytes())
    assert "memories.md:6: Ralph cannot see" in folder.run("doctor").stdout
    folder.write(folder.file, (CASES / "one-id-two-memories.md").read_bytes())
    assert "memories.md:9: duplicate id" in folder.run("doctor", status=1).stdout
    folder.run("doctor", "--fix")
    assert folder.json("doctor") == []


def test_doctor_adopts_the_file_at_the_old_path(folder):
    folder.memory.add("Already here")
    old = folder.write(".agent/memories.md", memory_file(fixes=entry("a101", "From before")))
    assert folder.json("doctor", status=1)[0]["kind"] == "old-path"
    folder.run("doctor", "--fix")
    assert (folder.texts(), old.exists()) == (["Already here", "From before"], False)


def on_a_terminal(folder, *arguments, **env):
    reader, writer = pty.openpty()
    subprocess.run(["ralph-mem", *arguments], cwd=folder.root, stdout=writer, env=os.environ | {"TERM": "xterm"} | env)
    os.close(writer)
    with open(reader, "rb", buffering=0) as terminal:
        return terminal.read(1 << 16).decode()


def test_color_is_for_terminals_unless_asked_for(folder):
    folder.memory.add("Text")
    assert "\x1b[" in on_a_terminal(folder, "list")
    assert "\x1b[" in folder.run("--color", "always", "list").stdout
    assert "\x1b" not in on_a_terminal(folder, "list", NO_COLOR="1") + folder.run("list").stdout


@pytest.mark.parametrize("command", ["list", "show a101", "prime", "search red", "graph list", "export", "tidy"])
def test_control_characters_never_reach_the_terminal(folder, command):
    hostile = "red \x1b[31m \x9b \x07 \u202e"
    folder.write(folder.file, memory_file(entry("a101", hostile, tags=hostile) + entry("a102", hostile)))
    printed = folder.run(*command.split()).stdout
    assert "red" in printed
    assert not set("\x1b\x9b\x07\u202e") & set(printed)


def test_a_c_locale_and_an_unusual_path(folder):
    root = str(folder.root / "мой проект 寸法")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    folder.run("--root", root, "add", "Größe 🌱", env=ascii_only)
    assert "Größe 🌱" in folder.run("--root", root, "search", "größe", env=ascii_only).stdout


def test_a_closed_pipe_is_no_error_message(folder):
    folder.write(folder.file, memory_file("".join(entry(f"{number:04x}", "x" * 300) for number in range(1000))))
    done = subprocess.run("ralph-mem list | head -1", shell=True, cwd=folder.root, capture_output=True, text=True)
    assert (done.stdout[:2], done.stderr) == ("ID", "")


def test_ids_and_tags_are_completed(folder):
    folder.write(folder.file, memory_file(entry("a101", "Text", "build, lint")))
    for words, position, expected in (
        ("show mem-", "2", "mem-1772400001-a101"),
        ("list --tags build,l", "3", "build,lint"),
    ):
        asking = {"_RALPH_MEM_COMPLETE": "bash_complete", "COMP_WORDS": f"ralph-mem {words}", "COMP_CWORD": position}
        assert folder.run(env=asking).stdout == f"plain,{expected}\n"


@pytest.mark.parametrize("descriptor", [0, 1, 2])
def test_a_closed_stream_is_no_failure(folder, descriptor):
    folder.run("add", "Text", preexec_fn=lambda: os.close(descriptor))
    assert folder.texts() == ["Text"]
