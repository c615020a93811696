"""Worktree loops that see each other's memories."""

import pytest

from ralph_mem import ConflictError


def test_eight_worktrees_see_each_other_at_once_and_merge_to_one_of_each(repo):
    worktrees = [repo.worktree(f"loop-{number}") for number in range(8)]
    for number, worktree in enumerate(worktrees):
        worktree.memory.add(f"Lesson number{number}", ["fix", "note"][number % 2])
        [hit] = worktrees[number - 1].json("search", f"number{number}")
        assert hit["branch"] == f"loop-{number}"
    assert repo.texts() == repo.found("lesson", local=True) == []
    for number, worktree in enumerate(worktrees):
        worktree.commit()
        repo.git("merge", "--no-edit", f"loop-{number}")
        assert len(repo.found("lesson")) == len(worktrees[0].found("lesson")) == 8
    assert sorted(repo.texts()) == [f"Lesson number{number}" for number in range(8)]


@pytest.mark.parametrize("kind", ["fix", "note"])
def test_what_this_checkout_deleted_does_not_come_back(repo, kind):
    old = repo.memory.add("Lesson from before", kind)
    repo.commit()
    worktree = repo.worktree("loop")
    squashed = worktree.memory.add("Lesson squashed in", kind)
    worktree.commit()
    repo.git("merge", "--squash", "loop")
    repo.commit()
    worktree.memory.add("Lesson that is new", kind)
    for memory in (old, squashed):
        repo.memory.delete(memory.id)
    assert repo.found("lesson") == ["Lesson that is new"]
    repo.commit()
    assert repo.found("lesson") == ["Lesson that is new"]


@pytest.mark.parametrize("kind", ["fix", "note", "record"])
def test_a_vote_or_link_for_a_siblings_memory_is_kept_here_and_meets_it_in_the_merge(repo, kind):
    worktree = repo.worktree("loop")
    theirs = worktree.memory.pattern_add("Theirs") if kind == "record" else worktree.memory.add("Theirs", kind)
    worktree.memory.vote(theirs.id, 1)
    untouched, ours = worktree.snapshot(), repo.memory.add("Ours")
    assert repo.memory.vote(theirs.id, 1, source="S1").votes.positives == 2
    repo.memory.link(theirs.id, ours.id)
    with pytest.raises(ConflictError, match="on the branch loop"):
        repo.memory.delete(theirs.id)
    assert worktree.snapshot() == untouched
    worktree.commit()
    repo.commit()
    repo.git("merge", "--no-edit", "loop")
    assert repo.memory.vote(theirs.id, -1, source="S1").votes[:2] == (1, 1)
    assert (repo.get(theirs.id).votes[:2], len(repo.get(ours.id).links)) == ((1, 1), 1)


def test_a_setting_turns_sharing_off(repo):
    repo.worktree("loop").memory.add("Theirs")
    assert len(repo.memory.prime().memories) == 1
    repo.memory.config_set("share_worktrees", False)
    assert repo.found("theirs") == []


def test_another_worktree_cannot_retire_this_checkouts_memory(repo):
    memory = repo.memory.add("Deploy by script")
    repo.commit()
    repo.worktree("loop").memory.add("Deploy by hand", supersedes=memory.id)
    assert sorted(repo.found("deploy")) == ["Deploy by hand", "Deploy by script"]
