"""What doctor does with the conflicts and shared ids that a merge leaves."""

import pytest

from tests.branches import add, merge
from tests.driving import entry, memory_file


def test_two_new_entries_with_one_id_wait_for_doctor(repo):
    merge(
        repo,
        *(lambda text=text: repo.write(repo.file, memory_file(entry("a101", text))) for text in ("Ours", "Theirs")),
    )
    repo.run("doctor", status=1)
    repo.run("doctor", "--fix")
    assert (repo.texts(), len({memory.id for memory in repo.memory.list()})) == (["Ours", "Theirs"], 2)


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("kind", ["fix", "record"])
def test_without_the_driver_reads_and_writes_work_and_doctor_resolves(repo, style, kind):
    doomed, voted = add(repo, kind, "Doomed"), add(repo, kind, "Voted")
    repo.git("config", "--remove-section", "merge.ralph-mem")
    repo.git("config", "merge.conflictStyle", style)
    merge(
        repo,
        lambda: (repo.memory.delete(doomed.id), add(repo, kind, "Ours", "o"), repo.memory.vote(voted.id, 1)),
        lambda: (add(repo, kind, "Theirs", "t"), repo.memory.vote(voted.id, 1)),
        status=1,
    )
    assert {"Ours", "Theirs"} <= set(repo.texts())
    assert "conflict markers" in repo.warnings[-1]
    add(repo, kind, "Written during the conflict")
    assert "no-merge-driver" in [finding["kind"] for finding in repo.json("doctor", status=1)]
    repo.run("doctor", "--fix")
    assert sorted((each.content, each.tags, each.votes.positives) for each in repo.memory.list()) == [
        ("Ours", ("o",), 0),
        ("Theirs", ("t",), 0),
        ("Voted", (), 2),
        ("Written during the conflict", (), 0),
    ]
    assert repo.memory.doctor() == []


def test_a_vote_cast_during_a_conflict_survives_doctor(no_driver):
    memory = no_driver.memory.add("Text")

    def vote():
        no_driver.memory.vote(memory.id, 1)

    vote()
    merge(no_driver, vote, vote, status=1)
    vote()
    no_driver.run("doctor", "--fix")
    assert no_driver.get(memory.id).votes.positives == 4


def test_doctor_combines_a_change_of_type_and_of_text_from_gits_stages(no_driver):
    edit, memory = no_driver.memory.edit, no_driver.memory.add("Before")
    merge(no_driver, lambda: edit(memory.id, content="After"), lambda: edit(memory.id, memory_type="fix"), status=1)
    no_driver.run("doctor", "--fix")
    assert [(each.id, each.memory_type, each.content) for each in no_driver.memory.list()] == [
        (memory.id, "fix", "After")
    ]


def test_a_conflict_in_front_matter_is_read_and_resolved(no_driver):
    note = no_driver.memory.add("Text", "note", "old")
    edits = (lambda tag=tag: no_driver.memory.edit(note.id, tags=["old", tag]) for tag in "ab")
    merge(no_driver, *edits, status=1)
    assert no_driver.get(note.id).tags == ("old", "a")
    no_driver.run("doctor", "--fix")
    assert no_driver.get(note.id).tags == ("old", "a", "b")


@pytest.mark.parametrize("is_written_to", [False, True])
def test_doctor_keeps_the_types_when_git_takes_a_heading_to_have_moved(no_driver, is_written_to):
    memory = no_driver.memory
    memory.add("Untouched", "fix")
    old = memory.add("Old", "fix", "x")
    merge(
        no_driver,
        lambda: (memory.delete(old.id), memory.add("New", "decision")),
        lambda: memory.edit(old.id, content="Edited"),
        status=1,
    )
    expected = [("decision", "New"), ("fix", "Edited"), ("fix", "Untouched")]
    if is_written_to:
        memory.add("Since", "pattern")
        expected.append(("pattern", "Since"))
    no_driver.run("doctor", "--fix")
    assert sorted((each.memory_type, each.content) for each in memory.list()) == expected
    assert no_driver.file.read_text().count("## Fixes") == 1


def test_an_id_that_a_merge_leaves_on_an_entry_and_a_note_waits_for_doctor(repo):
    edit, memory = repo.memory.edit, repo.memory.add("Before")
    merge(repo, lambda: edit(memory.id, memory_type="note"), lambda: edit(memory.id, content="After"))
    assert "doctor --fix" in repo.run("delete", memory.id, status=1).stderr
    assert [finding["kind"] for finding in repo.json("doctor", status=1)] == ["duplicate-id"]
    repo.run("doctor", "--fix")
    assert (sorted(repo.texts()), len({each.id for each in repo.memory.list()})) == (["After", "Before"], 2)
