"""Finding the main checkout and its worktrees in each layout of repository."""

import sysconfig

import pytest

from tests.driving import Folder


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_worktree_without_the_file_uses_the_main_checkouts(folder, is_ignored):
    folder.git("init")
    folder.write(".gitignore", ".ralph/\n" * is_ignored)
    folder.commit()
    if not is_ignored:
        folder.memory.init()
    worktree = folder.worktree("loop")
    worktree.memory.add("From the loop")
    assert folder.texts() == worktree.texts() == ["From the loop"]
    assert not (worktree.root / ".ralph").exists()


def test_detached_and_removed_worktrees(repo):
    detached, removed = repo.worktree("detached", "--detach"), repo.worktree("removed")
    detached.memory.add("Lesson one")
    removed.memory.add("Lesson two")
    removed.root.rename(removed.root.with_name("gone"))
    repo.git("pack-refs", "--all")
    assert [hit.memory.branch[:11] for hit in repo.memory.search("lesson")] == ["detached at"]


def test_worktrees_of_a_bare_repository(repo):
    repo.git("clone", "--bare", ".", "../bare.git")
    first, second = (Folder(repo.root.parent / "bare.git").worktree(name) for name in ("first", "second"))
    first.memory.add("Shared lesson")
    first.memory.add("Personal lesson", scope="personal")
    assert sorted(second.found("lesson")) == ["Personal lesson", "Shared lesson"]


def test_a_submodule_is_a_project_of_its_own_with_its_own_worktrees(repo):
    repo.git("clone", ".", "../library")
    repo.git("submodule", "add", str(repo.root.parent / "library"), "library")
    submodule = Folder(repo.root / "library")
    submodule.memory.add("Inner lesson", scope="personal")
    assert repo.found("lesson") == []
    assert submodule.worktree("inner-loop").found("lesson") == ["Inner lesson"]


def test_a_single_checkout_starts_no_git_to_search_once_it_has_read_the_history(repo, tmp_path):
    repo.memory.add("Lesson")
    repo.run("search", "lesson")
    spy = repo.write(tmp_path / "bin/git", f"#!/bin/sh\necho > '{tmp_path}/ran'\n")
    spy.chmod(0o755)

    repo.run("search", "lesson", env={"PATH": f"{spy.parent}:{sysconfig.get_path('scripts')}"})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_branch_that_is_a_symbolic_ref_has_its_targets_history(repo, is_packed):
    memory = repo.memory.add("Committed lesson")
    repo.commit()
    repo.git("symbolic-ref", "refs/heads/alias", repo.git("symbolic-ref", "HEAD").stdout.strip())
    repo.git("symbolic-ref", "HEAD", "refs/heads/alias")
    if is_packed:
        repo.git("pack-refs", "--all")
    repo.memory.add("New lesson")
    assert [each.memory.content for each in repo.memory.diff("HEAD")] == ["New lesson"]
    assert [bool(event.commit) for event in repo.memory.log(memory.id)] == [True]


@pytest.mark.parametrize("setting", [("mytool.worktree", "../trees"), ("mytool.bare", "true")])
def test_another_tools_setting_does_not_move_the_personal_store(repo, setting):
    repo.memory.add("From the main checkout", scope="personal")
    repo.git("config", *setting)
    repo.worktree("loop").memory.add("From the loop", scope="personal")
    assert sorted(repo.texts()) == ["From the loop", "From the main checkout"]
