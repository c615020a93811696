"""Snippets, notes, nodes, tasks and the links between memories."""

import pytest

from ralph_mem import InvalidInputError, NotFoundError, StorageError
from tests.driving import as_ralph_reads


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


@pytest.mark.parametrize("text", ["# Label sizes\n\nAll in mm.", "---\n\nBetween two rules\n\n---\n\nAnd after."])
def test_a_plain_file_is_a_note_and_keeps_its_text_when_voted_on(folder, text):
    folder.write(folder.notes / "my note.md", text + "\n")
    before = folder.get("my note")
    assert (before.content, before.memory_type) == (text, "note")
    folder.memory.vote("my note", 1)
    after = folder.get("my note")
    assert (after.content, after.title, after.votes.positives) == (text, before.title, 1)


@pytest.mark.parametrize("saved", ["{}", "{}\n\n  \n", "{} ", "\n\n{}"])
@pytest.mark.parametrize("line_end", ["\n", "  \n", "\r\n"])
def test_a_note_reads_the_same_however_it_was_padded(folder, saved, line_end):
    text = "---\ntitle: Hours\n---\n" + saved.format("Open\ndaily")
    folder.write(folder.notes / "n.md", text.replace("\n", line_end))
    assert (folder.get("n").title, folder.get("n").content) == ("Hours", "Open\ndaily")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_keeps_the_front_matters_other_keys_comments_and_order(folder, newline):
    head = (
        "\ufeff---\n# reviewed\nversion: 1.10\nid: n\nTitle: no   # really\n"
        "tags: a, b\nupdated: 2020-01-01\nlast: 'x'\n---\nBody\n"
    )
    path = folder.write(folder.notes / "n.md", head.replace("\n", newline))
    assert (folder.get("n").title, folder.get("n").tags) == ("no", ("a", "b"))
    edited = folder.memory.edit("n", title="Named")
    expected = head.replace("Title: no", "Title: Named").replace("2020-01-01", f"'{edited.updated}'")
    assert path.read_bytes() == expected.replace("\n", newline).encode()


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ("title: [unclosed", "not valid YAML"),
        ("a: " + "[" * 70 + "]" * 70, "nested more than"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)), "aliases"),
        ("tags: &a [*a]", "not valid YAML"),
    ],
    ids=["broken", "deep", "aliases", "recursive"],
)
def test_unreadable_front_matter_is_reported_and_left_alone(folder, header, reason):
    original = folder.write(folder.notes / "n.md", f"---\n{header}\n---\nBody\n").read_bytes()
    assert folder.texts() == ["Body"]
    assert reason in folder.warnings[0]
    with pytest.raises(StorageError, match="by hand"):
        folder.memory.vote("n", 1)
    assert (folder.notes / "n.md").read_bytes() == original


def test_a_change_of_type_moves_a_memory_between_files_with_its_id_and_votes(folder):
    memory = folder.memory.vote(folder.memory.add("Text", "fix").id, 1)
    for kind in ("note", "decision"):
        folder.memory.edit(memory.id, memory_type=kind)
        assert [(each.id, each.memory_type, each.votes) for each in folder.memory.list()] == [
            (memory.id, kind, memory.votes)
        ]


def test_each_worktree_has_its_own_task_which_prime_uses_and_records(repo):
    worktree, known = repo.worktree("loop"), repo.memory.add("Login needs a clock")
    repo.memory.add("Unrelated")
    task = repo.json("task", "start", "Fix the login")
    worktree.memory.task_start("Something else")
    assert [each["id"] for each in repo.json("prime")] == [known.id]
    added = repo.memory.add("Learned on the way")
    shown = repo.json("task", "show")
    assert ([each["id"] for each in shown["primed"] + shown["added"]], added.task) == ([known.id, added.id], task["id"])
    repo.run("task", "end")
    assert "No current task" in repo.run("task", "show", status=1).stderr
    assert ["ended" in each for each in repo.json("task", "list")] == [True, False]


def test_links_are_made_or_written_and_shown_both_ways(folder):
    memory = folder.memory
    node, record = memory.add("", "node", title="Build cache"), memory.pattern_add("A record")
    entry = memory.add(f"See [[build CACHE]] and {record.id}, but not [[nothing]].")
    for why in ("first", "because"):
        folder.run("link", record.id, node.id, "--why", why)
    memory.link(node.id, record.id)
    assert set(folder.get(node.id).links) == {
        (record.id, None, False),
        (record.id, "because", True),
        (entry.id, None, True),
    }
    assert {hub.memory.id: hub.edges for hub in memory.hubs()} == {node.id: 3, record.id: 3, entry.id: 2}
    assert len(folder.json("show", node.id, entry.id)) == 2
    folder.run("unlink", record.id, node.id)
    memory.delete(entry.id)
    assert folder.get(node.id).links == ((record.id, None, False),)
    with pytest.raises(NotFoundError):
        memory.unlink(node.id, memory.add("Alone").id)


def test_under_a_tight_budget_the_order_is_focus_pins_memories_hubs_guide(folder):
    memory = folder.memory
    focus, neighbour = memory.add("In focus", "node", title="Soil"), memory.add("", "node", title="Compost")
    memory.link(focus.id, neighbour.id)
    memory.add("Pinned rule", tags="foundational")
    memory.add("Ranked watering advice")
    marks = [
        "In focus",
        "Pinned rule",
        "Ranked watering",
        f'[NODE:{neighbour.id}:"Compost"] (edges: 1)',
        "ralph-mem vote",
    ]
    first_seen = {}
    for budget in range(5, 330, 5):
        text = memory.prime("watering", budget=budget, focus=focus.id, guide=True).text
        assert len(text.encode()) <= 4 * budget
        first_seen |= {mark: budget for mark in marks if mark in text and mark not in first_seen}
    assert list(first_seen) == marks
    assert text.startswith("This project keeps a memory")
    assert "=== BACKGROUND CONTEXT ===" in text
    assert "BACKGROUND" not in folder.run("prime", "--no-hubs").stdout
    memory.config_set("auto_context", "false")
    assert "BACKGROUND" not in memory.prime().text


def test_a_notes_other_keys_survive_a_change_of_type_and_back(folder):
    folder.write(folder.notes / "n.md", "---\ntitle: T\nsource: paper\n---\nBody\n")
    as_entry = folder.memory.edit("n", memory_type="context")
    folder.memory.edit(as_entry.id, memory_type="note")
    assert "source: paper\n" in (folder.notes / f"{as_entry.id}.md").read_text()


def test_doctor_leaves_conflict_markers_that_a_note_is_about(folder):
    markers = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other"
    folder.memory.add("An example", "snippet", code=markers)
    assert folder.memory.doctor() == []
    folder.write(folder.notes / "typed.md", markers)
    folder.memory.doctor(fix=True)
    assert all(markers in text for text in folder.texts())


def test_a_link_to_a_purged_memory_dangles_until_it_is_unlinked(folder):
    source, target = folder.memory.link(folder.memory.add("One").id, folder.memory.add("Two").id)
    folder.memory.delete(target.id)
    folder.run("graph", "validate")
    folder.memory.delete(target.id, purge=True)
    assert "dangling edge" in folder.run("graph", "validate", status=1).stdout
    folder.run("unlink", source.id, target.id)
    folder.run("graph", "validate")


def test_a_url_is_no_file_to_cite(folder):
    assert "--url" in folder.run("add", "Text", "--file", "https://example.org/a", status=1).stderr


@pytest.mark.parametrize(("above", "rule"), [("", "---\xa0"), ("# Heading\n\n", "---")])
def test_front_matter_is_found_below_a_title_or_padded(folder, above, rule):
    path = folder.write(folder.notes / "n.md", f"{above}{rule}\ntype: node\ntags: [a]\n{rule}\n\nText\n")
    folder.memory.vote("n", 1)
    note = folder.get("n")
    assert (note.memory_type, note.tags, note.content, note.votes.positives) == ("node", ("a",), "Text", 1)
    assert path.read_text().startswith(above + rule)


def test_a_plain_notes_title_still_follows_its_heading_after_a_vote(folder):
    folder.write(folder.notes / "n.md", "# Before\n\nText\n")
    folder.memory.vote("n", 1)
    folder.replace(folder.notes / "n.md", "# Before", "# After")
    assert folder.get("n").title == "After"


def test_an_empty_note_can_be_tagged(folder):
    folder.write(folder.notes / "n.md", "---\ntitle: To do\n---\n")
    assert folder.memory.edit("n", tags="later").tags == ("later",)


def test_tags_that_stay_keep_their_comments(folder):
    path = folder.write(folder.notes / "n.md", "---\nid: n\ntags:  # few\n  - 'a'  # why\n  - b # gone\n---\nText\n")
    folder.memory.edit("n", tags="c,a")
    assert "tags:  # few\n- c\n- a  # why\n" in path.read_text()


def test_links_follow_a_memory_whose_id_changes_with_its_type(folder):
    record, other = folder.memory.pattern_add("Text"), folder.memory.add("Other")
    folder.memory.link(other.id, record.id)
    moved = folder.memory.edit(record.id, memory_type="fix")
    assert [link.other for link in folder.get(other.id).links] == [moved.id]
    assert folder.notices[-1] == f"{record.id} is now {moved.id}."


def test_a_repeat_that_replaces_a_title_says_what_it_was(folder):
    for title in ("First", "Second"):
        folder.memory.add("Text", title=title)
    assert folder.notices[-1] == "Its title was 'First', and is now 'Second'."


def test_a_focus_that_does_not_fit_is_counted_once(folder):
    long = folder.memory.add("Long " * 100)
    folder.memory.add("Short")
    for format in ("markdown", "json"):
        assert folder.memory.prime(focus=long.id, budget=80, format=format).omitted == 1
