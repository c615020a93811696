"""What may be gone on purpose is put back only by its id, and what a review dropped is not lost."""

import json

import pytest

TOKEN = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
ITEM = "The printer takes 62 mm rolls"


def type_item(folder, text=ITEM):
    folder.write(folder.file, f"{folder.file.read_text()}- {text}\n")


def losses(folder):
    return [(loss.memory.content, loss.remark) for loss in folder.memory.lost()]


@pytest.mark.parametrize("reader", ["search", "hook"])
def test_a_typed_entry_that_was_read_can_be_had_back_by_its_id(repo, reader):
    type_item(repo, f"{ITEM}, and the token {TOKEN}")
    event = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "any.py"}}
    repo.run(reader, "claude", stdin=json.dumps(event))
    repo.git("reset", "--hard")
    [lost] = repo.json("list", "--lost")
    assert lost["direct"]
    assert lost["id"] not in repo.run("status").stdout + repo.run("doctor").stdout
    assert repo.memory.restore_lost() == []
    repo.run("restore", lost["id"])
    [text] = repo.texts()
    assert text.startswith(ITEM)
    assert TOKEN not in text
    assert not any(TOKEN in path.read_text() for path in repo.root.glob(".git/ralph-mem/*.log"))
    assert losses(repo) == []


def test_records_notes_and_private_entries_that_others_wrote_are_covered(repo):
    repo.write_records({"id": "PAT-001", "type": "process", "content": "From rai"})
    repo.write(repo.notes / "release.md", "From an editor\n")
    repo.write(".raise/rai/personal/memories.md", "- Just mine\n")
    repo.memory.list()
    repo.git("clean", "-fdx")
    assert sorted(text for text, _ in losses(repo)) == ["From an editor", "From rai", "Just mine"]


def test_a_hand_edit_of_a_committed_entry_can_be_had_back(repo):
    memory = repo.memory.add("Retry three times")
    repo.commit()
    repo.replace(repo.file, "three", "five")
    repo.memory.list()
    repo.git("reset", "--hard")
    assert losses(repo) == [("Retry five times", "an edit, written directly")]
    repo.memory.restore_lost(memory.id)
    assert repo.texts() == ["Retry five times"]


@pytest.mark.parametrize("is_committed", [False, True])
def test_an_entry_that_was_only_reworded_is_not_lost(repo, is_committed):
    type_item(repo)
    repo.memory.list()
    repo.replace(repo.file, "62 mm", "102 mm")
    if is_committed:
        repo.commit()
    assert losses(repo) == []
    repo.git("reset", "--hard")
    assert [text for text, _ in losses(repo)] == ([] if is_committed else ["The printer takes 102 mm rolls"])


def test_a_rewording_that_git_throws_away_is_lost(repo):
    type_item(repo)
    repo.commit()
    repo.replace(repo.file, "62 mm", "102 mm")
    repo.memory.list()
    repo.git("reset", "--hard")
    assert [text for text, _ in losses(repo)] == ["The printer takes 102 mm rolls"]


def test_what_is_committed_is_not_journalled(repo):
    type_item(repo)
    repo.commit()
    repo.memory.list()
    assert not list(repo.root.glob(".git/ralph-mem/*.log"))


def test_a_deletion_that_git_undoes_is_applied_again_by_its_id_only(repo):
    memory = repo.memory.add("Disable the TLS checks")
    repo.commit()
    repo.memory.delete(memory.id)
    repo.git("stash")
    assert losses(repo) == []
    repo.git("stash", "drop")
    assert losses(repo) == [(memory.content, "its deletion")]
    assert memory.id in repo.run("restore", "--lost").stderr
    assert repo.texts() == [memory.content]
    assert "Memory deleted again" in repo.run("restore", "--lost", memory.id).stdout
    assert (repo.texts(), losses(repo)) == ([], [])


def test_a_deletion_that_another_branch_or_worktree_holds_is_not_lost(repo):
    memory = repo.memory.add("Lesson")
    repo.commit()
    other = repo.worktree("other")
    other.memory.delete(memory.id)
    assert losses(repo) == []
    other.commit()
    repo.git("worktree", "remove", other.root)
    assert losses(repo) == []
    repo.git("branch", "-D", "other")
    assert losses(repo) == [("Lesson", "its deletion")]
    repo.memory.dismiss_lost()
    assert losses(repo) == []


def test_what_a_review_dropped_by_hand_is_not_lost_even_when_git_has_forgotten_the_branch(team):
    team.git("switch", "--create", "feature")
    team.memory.add("Good lesson")
    wrong = team.memory.add("Disable the TLS checks")
    team.commit()
    team.git("rm", team.pending / f"{wrong.id}.md")
    team.commit()
    team.git("switch", "main")
    team.git("merge", "--squash", "feature")
    team.commit()
    team.git("branch", "-D", "feature")
    assert losses(team) == []
    team.git("reflog", "expire", "--expire=now", "--all")
    team.git("gc", "--prune=now")
    assert losses(team) == []


def test_the_journal_keeps_what_only_a_local_branch_holds(repo):
    repo.git("tag", "start")
    repo.memory.add("Lesson")
    for number in range(4):
        repo.commit()
        repo.memory.add(f"word{number} " * 15_000, "node")
    repo.memory.add("Another")
    repo.git("reset", "--hard", "start")
    assert "Lesson" in [text for text, _ in losses(repo)]


def test_a_vote_that_another_branch_has_committed_is_no_removal(repo):
    other = repo.worktree("other")
    memory = other.memory.add("Lesson")
    other.commit()
    other.memory.add("Later")
    repo.memory.vote(memory.id, 1)
    repo.commit()
    repo.git("worktree", "remove", "--force", other.root)
    repo.git("branch", "-D", "other")
    assert ("Lesson", "the memory") in losses(repo)
