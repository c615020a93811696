"""A branch that goes on after it was squash-merged."""

import pytest

from tests.branches import add


def on(repo, branch, *changes):
    repo.git("switch", branch)
    for change in changes:
        change()
        repo.commit()


def squash(repo):
    repo.git("switch", "main")
    repo.git("merge", "--squash", "loop")
    repo.commit()


def squashed(repo, kind, *texts):
    repo.git("switch", "--create", "loop")
    ids = []
    for text in texts:
        ids.append(add(repo, kind, text).id)
        repo.commit()
    squash(repo)
    return ids


@pytest.mark.parametrize("kind", ["fix", "record"])
@pytest.mark.parametrize("joining", ["merge --squash loop", "merge --no-edit main", "rebase main"])
def test_what_main_did_after_a_squash_stands(repo, kind, joining):
    deleted, edited, _ = squashed(repo, kind, "Deleted", "Edited", "Kept")
    on(repo, "main", lambda: repo.memory.delete(deleted), lambda: repo.memory.edit(edited, content="Better"))
    on(repo, "loop", lambda: add(repo, kind, "Later"))
    if joining.endswith("loop"):
        repo.git("switch", "main")
    repo.git(*joining.split())
    assert sorted(repo.texts()) == ["Better", "Kept", "Later"]


@pytest.mark.parametrize("joining", ["merge --no-edit main", "rebase main"])
def test_what_the_branch_did_after_a_squash_stands(repo, joining):
    deleted, edited = squashed(repo, "fix", "Deleted", "Edited")
    on(repo, "main", lambda: add(repo, "fix", "Main"))
    on(repo, "loop", lambda: repo.memory.delete(deleted), lambda: repo.memory.edit(edited, content="Better"))
    repo.git(*joining.split())
    assert sorted(repo.texts()) == ["Better", "Main"]


@pytest.mark.parametrize("kind", ["fix", "record", "note"])
def test_an_edit_after_a_squash_is_no_conflict(repo, kind):
    [edited] = squashed(repo, kind, "First")
    on(repo, "main", lambda: repo.memory.edit(edited, content="Second"))
    squash(repo)
    assert repo.texts() == ["Second"]


def test_a_supersession_that_main_took_back_stays_away(repo):
    old = add(repo, "fix", "Old").id
    repo.memory.vote(old, 1)
    repo.commit()
    repo.git("switch", "--create", "loop")
    new = repo.memory.add("New", supersedes=old).id
    repo.commit()
    squash(repo)
    on(repo, "main", lambda: repo.memory.edit(new, supersedes=""), lambda: repo.memory.vote(old, 1))
    squash(repo)
    assert repo.get(new).supersedes == ()


def test_a_memory_that_both_deleted_and_one_restored_stays(repo):
    memory_id, _ = squashed(repo, "fix", "Wanted", "Kept")
    on(repo, "loop", lambda: repo.memory.delete(memory_id), lambda: add(repo, "fix", "Later"))
    on(repo, "main", lambda: repo.memory.delete(memory_id), lambda: repo.memory.restore(memory_id))
    squash(repo)
    assert sorted(repo.texts()) == ["Kept", "Later", "Wanted"]


def test_a_restore_after_the_deletion_was_merged_stays(repo):
    memory_id, _ = squashed(repo, "fix", "Wanted", "Kept")
    on(repo, "main", lambda: repo.memory.delete(memory_id))
    on(repo, "loop", lambda: repo.git("merge", "--no-edit", "main"), lambda: repo.memory.restore(memory_id))
    on(repo, "main", lambda: add(repo, "fix", "Main"))
    squash(repo)
    assert sorted(repo.texts()) == ["Kept", "Main", "Wanted"]


@pytest.mark.parametrize("command", ["revert --no-edit HEAD~1", "cherry-pick loop"])
def test_one_commit_can_be_asked_for_again(repo, command):
    [memory_id] = squashed(repo, "fix", "Wanted")
    on(repo, "main", lambda: repo.memory.delete(memory_id), lambda: add(repo, "fix", "Main"))
    repo.git(*command.split())
    assert sorted(repo.texts()) == ["Main", "Wanted"]
