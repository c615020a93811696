"""Reading and changing notes and their front matter."""

import pytest

from ralph_mem import StorageError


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
