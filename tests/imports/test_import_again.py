"""A second import respects what happened since the first, in any clone."""

import pytest

from tests.driving import Folder

RULES = "## Never\n- Force-push to main\n- Skip the review\n- Commit a lock file\n"


@pytest.fixture(params=["repo", "team"])
def project(request):
    return request.getfixturevalue(request.param)


def test_deletions_edits_and_changes_are_known_in_another_clone(project, tmp_path):
    push, review, lock = project.memory.import_file(project.write("rules.md", RULES)).added
    project.memory.delete(push.id)
    project.memory.edit(review.id, content="Never skip the review, even for docs")
    project.memory.vote(lock.id, 1)
    project.commit()
    project.git("clone", ".", str(tmp_path / "clone"))
    clone = Folder(tmp_path / "clone")
    report = clone.memory.import_file(clone.root / "rules.md")
    assert (report.added, report.deleted, report.present) == ([], 1, 2)
    assert not clone.git("status", "--porcelain").stdout

    for old, new in (("a lock file", "a lock file or a key"), ("the review", "the code review"), (" or a key", "")):
        clone.replace("rules.md", old, new)
        clone.memory.import_file(clone.root / "rules.md")
        assert len(clone.texts()) == 2
        assert clone.get(lock.id).content == "Never: " + (clone.root / "rules.md").read_text().split("- ")[-1].strip()
    assert clone.get(lock.id).votes.positives == 1
    assert clone.get(review.id).content == "Never skip the review, even for docs"
    assert clone.json("import", "rules.md", "--again")["imported"] == {"context": 1}


def test_a_text_that_left_the_source_stays_and_texts_that_joined_do_not(folder):
    source = folder.write("rules.md", RULES + "## Style\n- Use tabs\n")
    folder.memory.import_file(source)
    folder.write(source, RULES + "\nAsk first.\n")
    before = folder.texts()
    folder.memory.import_file(source, dry_run=True)
    assert folder.texts() == before
    folder.memory.import_file(source)
    assert sorted(folder.texts()) == [RULES.replace("## Never", "Never:") + "\nAsk first.", "Style: Use tabs"]


def test_a_changed_note_is_replaced_and_a_deleted_one_stays_deleted(folder):
    source = folder.write("db.md", "---\nname: DB\n---\nUse Postgres.\n")
    [note] = folder.memory.import_file(source).added
    folder.replace(source, "Use Postgres", "SQLite is enough")
    folder.memory.import_file(source)
    assert [(each.id, each.content) for each in folder.memory.list()] == [(note.id, "SQLite is enough.")]
    folder.memory.delete(note.id)
    folder.replace(source, "enough", "plenty")
    for _ in range(2):
        assert folder.memory.import_file(source).deleted == 1


def test_imports_on_two_branches_merge_and_name_no_path(team, tmp_path):
    outside = team.write(tmp_path / "private-folder/rules.md", RULES)
    branches = [team.worktree(name) for name in ("one", "two")]
    for branch in branches:
        branch.memory.import_file([outside, branch.write(f"{branch.root.name}.md", f"- From {branch.root.name}\n")])
        branch.commit()
    for branch in branches:
        team.git("merge", "--no-edit", branch.root.name)
    assert len(team.texts()) == 5
    team.git("grep", "private-folder", status=1)


def test_an_add_archives_nothing_that_was_imported(folder):
    for number in range(79):
        folder.write(f"notes/{number}.md", f"---\nname: Note {number}\n---\nText {number}\n")
    assert "79 project memories are over the note limit of 30" in folder.run("import", "notes").stderr
    folder.memory.add("One more", "note")
    assert len(folder.texts(types="note")) == 80


def test_a_decision_that_is_superseded_later_goes_to_the_archive(folder):
    source = folder.write(
        "doc/adr/0001-a.md", "# 1. Sheets\n\n## Status\n\nAccepted\n\n## Decision\n\nUse one sheet.\n"
    )
    [decision] = folder.memory.import_file(source).added
    folder.replace(source, "Accepted", "Superceded by 2")
    assert folder.json("import", str(source))["archived"] == [decision.id]
    assert not folder.texts()
