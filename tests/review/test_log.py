"""A memory's life in git's history, and restoring it from there."""

from dataclasses import replace

import pytest

from ralph_mem.model.errors import InvalidInputError, NotFoundError, SecretError
from tests.branches import add, diverge, merge
from tests.cloning import cloned
from tests.driving import entry, memory_file

KINDS = ["fix", "note", "record"]
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def life(folder, name):
    return [(event.difference.change, event.difference.memory.content) for event in folder.memory.log(name)]


@pytest.mark.parametrize("kind", KINDS)
def test_log_tells_a_life_to_its_author_and_to_a_teammate(repo, kind):
    task = repo.memory.task_start("Fix the upload")
    memory = add(repo, kind, "Retry\nthree times")
    repo.git("add", "--all")
    repo.git("commit", "--message", "Learn", "--author", "first <first@example.invalid>")
    add(repo, kind, f"A neighbour that names {memory.id}")
    repo.commit()
    repo.memory.edit(memory.id, content="Retry\nfive times")
    repo.commit()
    repo.memory.vote(memory.id, -1, source="S1", why="still times out")
    repo.commit()
    repo.memory.delete(memory.id)
    assert repo.memory.log(memory.id)[-1].commit is None
    repo.commit()

    added, changed, voted, removed = cloned(repo).json("log", memory.id[-6:])
    assert (added["commit"]["author"], added["commit"]["subject"], added["task"]) == ("first", "Learn", task.id)
    assert (changed["before"]["content"], changed["content"]) == ("Retry\nthree times", "Retry\nfive times")
    assert [(each["vote"], each["from"], each["why"]) for each in voted["ballots"]] == [(-1, "S1", "still times out")]
    assert (removed["change"], removed["commit"]["id"]) == ("removed", repo.git("rev-parse", "HEAD").stdout.strip())
    for format in ("table", "markdown"):
        shown = repo.run("log", memory.id, "--format", format).stdout
        for part in ("first: Learn", "Fix the upload", "[-three-] {+five+}", "down from S1: still times out"):
            assert part in shown


def test_log_follows_changes_of_type_and_id_from_either_end(repo):
    first = repo.memory.pattern_add("One")
    repo.memory.vote(first.id, 1)
    repo.commit()
    second = repo.memory.edit(first.id, memory_type="fix", content="Two")
    repo.commit()
    last = repo.memory.edit(second.id, memory_type="note")
    repo.commit()
    assert first.id != last.id
    told = [("added", "One"), ("voted", "One"), ("changed", "Two"), ("changed", "Two")]
    assert life(repo, first.id) == life(repo, last.id) == told
    with pytest.raises(NotFoundError, match=f"still here, as {last.id}"):
        repo.memory.restore(first.id)


def test_a_change_of_id_that_is_not_committed_is_followed(repo):
    first = repo.memory.pattern_add("One")
    repo.commit()
    second = repo.memory.edit(first.id, memory_type="fix")
    assert life(repo, first.id) == life(repo, second.id) == [("added", "One"), ("changed", "One")]
    with pytest.raises(NotFoundError, match=f"still here, as {second.id}"):
        repo.memory.restore(first.id)


def test_a_merge_repeats_nothing_and_keeps_both_reasons(repo):
    memory = repo.memory.add("Lesson")
    merge(
        repo, lambda: repo.memory.vote(memory.id, 1, why="ours"), lambda: repo.memory.vote(memory.id, -1, why="other")
    )
    events = repo.memory.log(memory.id)
    assert [event.difference.change for event in events] == ["added", "voted", "voted"]
    assert {ballot.why for event in events for ballot in event.difference.ballots} == {"ours", "other"}
    assert {ballot["why"] for ballot in repo.json("show", memory.id)["ballots"]} == {"ours", "other"}
    assert "down: other" in repo.run("show", memory.id).stdout


def test_a_merged_deletion_is_told_once(repo):
    memory = repo.memory.add("Lesson")
    merge(repo, lambda: repo.memory.add("Other"), lambda: repo.memory.delete(memory.id))
    assert life(repo, memory.id) == [("added", "Lesson"), ("removed", "Lesson")]


def test_a_memory_that_a_merge_dropped_can_be_found_and_restored(repo):
    diverge(repo, lambda: repo.memory.add("Ours"), lambda: repo.write(repo.file, memory_file(entry("a101", "Lost"))))
    repo.git("merge", "other", "--strategy=ours", "--no-edit")
    assert life(repo, "a101") == [("added", "Lost"), ("removed", "Lost")]
    repo.memory.restore("a101")
    assert sorted(repo.texts()) == ["Lost", "Ours"]


def test_hand_edits_show_even_when_they_are_undone(repo):
    for text in (memory_file(entry("a101", "A")), memory_file(entry("a101", "B")), memory_file(entry("a101", "A"))):
        repo.write(repo.file, text.replace("\n", "\r\n"))
        repo.commit()
    repo.write(repo.file, memory_file(fixes=entry("a101", "A")).encode("utf-16"))
    repo.commit()
    assert life(repo, "a101") == [("added", "A"), ("changed", "B"), ("changed", "A"), ("changed", "A")]
    assert repo.memory.log("a101")[-1].commit


def test_a_hand_written_bullet_has_a_life_although_no_file_spells_its_id(repo):
    repo.write(repo.file, memory_file(fixes="- Freeze the clock\n- Other\n"))
    memory = repo.memory.list()[0]
    repo.commit()
    repo.replace(repo.file, "- Freeze the clock\n", "")
    repo.commit()
    assert life(repo, memory.id) == [("added", "Freeze the clock"), ("removed", "Freeze the clock")]
    assert [each.content for each in repo.memory.restore(memory.id)] == ["Freeze the clock"]


def test_log_says_when_a_memory_was_superseded(repo):
    old = repo.memory.add("Old")
    repo.commit()
    new = repo.memory.add("New", supersedes=old.id)
    repo.commit()
    _, superseded = repo.json("log", old.id)
    assert (superseded["change"], superseded["superseded_by"]) == ("superseded", [new.id])
    assert superseded["commit"]["id"] == repo.git("rev-parse", "HEAD").stdout.strip()


def test_a_shallow_clone_credits_no_one_with_what_it_starts_with(repo):
    kept, gone = repo.memory.add("Kept"), repo.memory.add("Gone")
    repo.commit()
    repo.memory.delete(gone.id)
    repo.commit()
    clone = cloned(repo, "--depth=1")
    assert life(clone, kept.id) == [("present", "Kept")]
    assert "--unshallow" in clone.warnings[0]
    assert "--unshallow" in clone.run("restore", gone.id, status=1).stderr


@pytest.mark.parametrize(("has_git", "scope"), [(False, "project"), (True, "project"), (True, "personal")])
def test_without_history_the_last_version_is_told(folder, has_git, scope):
    if has_git:
        folder.git("init")
    memory = folder.memory.add("Lesson", scope=scope)
    folder.memory.vote(memory.id, 1)
    assert life(folder, memory.id) == [("added", "Lesson"), ("voted", "Lesson")]
    folder.memory.delete(memory.id)
    assert life(folder, memory.id)[-1] == ("removed", "Lesson")
    assert "Memory not found: nope" in folder.run("log", "nope", status=1).stderr


def test_credentials_are_masked_in_every_version_and_in_subjects(repo):
    repo.write(repo.file, memory_file(entry("a101", f"Log in with {TOKEN}")))
    repo.write_records({"id": "mem-1772400001-a101", "votes": [{"id": "b", "why": TOKEN}]}, path=repo.side_file)
    repo.git("add", "--all")
    repo.git("commit", "--message", f"Add {TOKEN}")
    repo.replace(repo.file, TOKEN, "the vault")
    for command in (["log", "a101"], ["diff"], ["diff", "HEAD~..HEAD"], ["show", "a101"]):
        for format in ("table", "json", "markdown"):
            shown = repo.run(*command, "--format", format).stdout
            assert "Log in with" in shown
            assert TOKEN[8:] not in shown


def test_a_reason_is_checked_as_other_text_is(folder):
    memory = folder.memory.add("Lesson")
    with pytest.raises(SecretError, match="vote's reason"):
        folder.memory.vote(memory.id, 1, why=f"used {TOKEN}")
    with pytest.raises(InvalidInputError, match="over the limit"):
        folder.memory.vote(memory.id, 1, why="word " * 10_000)
    folder.run("vote", memory.id, "up", "--why", " it held ")
    assert [ballot.why for ballot in folder.get(memory.id).votes.ballots] == ["it held"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_teammate_restores_a_memory_with_its_votes_and_links(repo, kind):
    memory, other = add(repo, kind, "Lesson"), repo.memory.add("Other")
    repo.memory.vote(memory.id, 1, why="it held")
    repo.memory.link(memory.id, other.id, why="explains")
    repo.memory.link(other.id, memory.id)
    whole = repo.get(memory.id)
    repo.commit()
    holder = repo.git("rev-parse", "HEAD").stdout[:7]
    repo.memory.delete(memory.id)
    repo.commit()
    clone = cloned(repo)
    assert f"from git's history, as commit {holder} has it" in clone.run("restore", memory.id).stderr
    assert replace(clone.get(memory.id), accepted=()) == whole
    assert "Nothing to restore" in clone.run("restore", memory.id, status=1).stderr


def test_restoring_what_was_purged_says_so(repo):
    repo.write(repo.file, memory_file(entry("a101", f"Log in with {TOKEN}")))
    repo.commit()
    repo.memory.delete("a101", purge=True)
    assert "Memory not found" in repo.run("restore", "a101", "--scope", "personal", status=1).stderr
    warnings = repo.run("restore", "a101").stderr
    assert "delete --purge" in warnings
    assert "credential" in warnings
