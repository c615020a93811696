import pytest

from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.notes.note import Note
from ralph_mem.store import notes


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        ("tags: #auth #db", {"tags": ["auth", "db"]}),
        ("tags: [#auth, #db]  # two", {"tags": ["auth", "db"]}),
        ("tags: auth, #db", {"tags": ["auth", "db"]}),
        ("tags:\n  - #auth\n  - db # main", {"tags": ["auth", "db"]}),
        ("tags: #sorted\n- auth", {"tags": ["auth"]}),
        ("tags: [c#] #languages", {"tags": ["c#"]}),
        ("title: Fix for issue #42", {"title": "Fix for issue #42"}),
        ("title: Don't ping #ops   # why", {"title": "Don't ping #ops"}),
        ('title: "Quoted" #why', {"title": "Quoted"}),
        ("issue: #42", {"issue": "#42"}),
        ("owner: platform   # ask first", {"owner": "platform"}),
        ("owner: platform #ask", {"owner": "platform"}),
        ("id: kept #42", {"id": "kept"}),
    ],
)
def test_a_hash_is_text_or_a_comment_as_people_mean_it(typed, fields, newline):
    assert front_matter.load(f"{typed}\n".replace("\n", newline).encode()) == fields


def test_an_edit_replaces_text_after_a_hash_and_keeps_comments():
    source = b"title: Fix #42  # why\ntags: #auth #db\nowner: me # ask\n"
    patched = front_matter.patch(source, {"title": "New", "tags": ["auth"]}, b"\n")
    assert patched == b"title: New  # why\ntags:\n- auth\nowner: me # ask\n"


@pytest.mark.parametrize("name", ["ops/deep/deploy.md", "deploy.markdown"])
def test_such_a_note_is_found_shared_edited_merged_and_deleted(repo, name):
    other = repo.worktree("other")
    path = repo.write(repo.notes / name, "---\nid: deploy\ntags: [a]\n---\n\nShip on Fridays\n")
    repo.write(repo.notes / ".trash/old.md", "Fridays are gone")
    assert repo.found("fridays") == other.found("fridays") == ["Ship on Fridays"]
    repo.commit()
    assert "Ship on Fridays" in repo.run("diff", "HEAD~1").stdout
    other.git("merge", "main")
    for side, tag in ((repo, "b"), (other, "c")):
        side.memory.edit("deploy", tags=["a", tag])
        side.commit()
    repo.git("merge", "other")
    assert set(repo.get("deploy").tags) == {"a", "b", "c"}
    repo.run("delete", "deploy")
    assert not path.exists()
    assert repo.found("fridays") == []


def test_doctor_parts_two_notes_of_one_name(folder):
    for name in ("auth", "db"):
        folder.write(folder.notes / name / "README.md", f"About {name}\n")
    folder.run("doctor", status=1)
    folder.run("doctor", "--fix")
    assert len({memory.id for memory in folder.memory.list()}) == 2


def test_adding_parses_only_the_notes_that_can_matter(folder, monkeypatch):
    for number in range(5):
        folder.write(folder.notes / f"n{number}.md", f"Old text {number}\n")
    parsed = []

    def counting(data, name):
        parsed.append(name)
        return Note(data, name)

    monkeypatch.setattr(notes, "Note", counting)
    folder.memory.add("Something new", memory_type="note")
    folder.memory.add("Something new", memory_type="note")
    assert folder.texts().count("Something new") == 1
    assert not {f"n{number}" for number in range(5)} & set(parsed)
