"""Ralph's commands, as a script that swaps `ralph tools memory` for `ralph-mem` uses them."""

import re

from tests.driving import entry, memory_file


def test_the_quoted_messages(folder):
    assert "No memories yet" in folder.run("list").stdout
    assert folder.run("prime").stdout == ""
    assert f"Initialized memories file at {folder.file}" in folder.run("init").stdout
    assert "already exists" in folder.run("init", status=1).stderr
    [memory_id] = re.findall(r"^Memory stored: (\S+)$", folder.run("add", "Use uv", "-t", "FIX").stdout, re.M)
    assert folder.run("list").stdout.endswith("Showing 1 memory\n")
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


def test_an_id_may_be_shortened_unless_that_is_ambiguous(folder):
    folder.write(folder.file, memory_file(entry("a101", "One") + entry("a102", "Two")))
    assert folder.json("show", "102")["content"] == "Two"
    assert "ambiguous" in folder.run("delete", "mem-17", status=1).stderr
