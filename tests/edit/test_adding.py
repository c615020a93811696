"""Adding each type of memory, repeating one and superseding one."""

import pytest

from ralph_mem import InvalidInputError
from tests.driving import as_ralph_reads, primed


def test_a_fact_is_context_tagged_fact(folder):
    fact = folder.memory.add("Labels are 62 mm", "fact", "print")
    assert as_ralph_reads(folder.file.read_bytes()) == [(fact.id, "context", fact.content, ["print", "fact"])]
    assert folder.texts(types="fact") == folder.texts(types="context") == [fact.content]
    assert folder.memory.edit(fact.id, memory_type="context").tags == ("print",)


def test_a_snippet_follows_its_code_and_is_stale_when_that_is_gone(folder):
    folder.write("src/auth.py", "import os\ndef check():\n    return '```'\n")
    added = folder.json(
        "add",
        "-t",
        "snippet",
        "--file",
        "auth.py:2-3",
        "Why it matters",
        cwd=folder.root / "src",
        env={"RALPH_WORKSPACE_ROOT": str(folder.root)},
    )
    assert added["content"] == "Why it matters\n\n````py\ndef check():\n    return '```'\n````"
    folder.write("src/auth.py", "import os\n\nclass Auth:\n    def check():\n        return '```'\n")
    assert (folder.get(added["id"]).files, folder.get(added["id"]).stale) == (("src/auth.py:4-5",), False)
    assert folder.memory.edit(added["id"], content="Other reason").content.startswith("Other reason\n\n````py\ndef")
    folder.write("src/auth.py", "pass\n")
    assert folder.get(added["id"]).stale


def test_a_snippet_takes_code_from_stdin_but_never_from_outside_the_project(folder):
    assert folder.json("add", "-t", "snippet", "Why", stdin="x = 1\n")["content"] == "Why\n\n```\nx = 1\n```"
    folder.write("../outside.txt", "secret\n")
    (folder.root / "link.txt").symlink_to("../outside.txt")
    folder.write("short.txt", "one\n")
    for citation, reason in (
        ("../outside.txt:1", "outside"),
        ("link.txt:1", "not a readable"),
        ("short.txt:1-5", "only 1"),
    ):
        with pytest.raises(InvalidInputError, match=reason):
            folder.memory.add("Why", "snippet", files=citation)


def test_a_node_needs_only_a_title(folder):
    node = folder.json("add", "-t", "node", "--title", "Compost", "--url", "https://example.org")
    assert folder.json("show", node["id"]) == node
    assert (folder.notes / f"{node['id']}.md").read_text().count("Z'\n") == 2


def test_a_repeat_that_replaces_a_title_says_what_it_was(folder):
    for title in ("First", "Second"):
        folder.memory.add("Text", title=title)
    assert folder.notices[-1] == "Its title was 'First', and is now 'Second'."


def test_a_repeated_pattern_gains_its_story_and_keeps_a_chosen_type(folder):
    folder.memory.pattern_add("Same", "technical", source="S1")
    again = folder.memory.pattern_add("Same", source="S2")
    assert (folder.memory.list(), again.subtype, again.details) == ([again], "technical", {"learned_from": "S1, S2"})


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


def test_superseding_retires_and_a_close_memory_is_named(folder):
    old = folder.memory.add("Deploy with the blue green script")
    assert old.id in folder.run("add", "Deploy with the new blue green script", "--scope", "global").stderr
    folder.run("add", "Deploy by canary", "--supersedes", old.id)
    assert old.content not in folder.found("deploy") + primed(folder)
    assert old.content in folder.texts()


def test_saying_a_superseded_text_again_makes_it_current(folder):
    tabs = folder.memory.add("Indent with tabs")
    spaces = folder.memory.add("Indent with spaces", supersedes=tabs.id)
    folder.memory.add("Indent with tabs", supersedes=spaces.id)
    assert folder.found("indent") == ["Indent with tabs"]
