"""What goes on in other checkouts, and in this one's history, gives no failure and no wrong answer here."""

import shutil
import time

import pytest
from filelock import FileLock

from ralph_mem.files.signature import file_signature
from tests.driving import PERSONAL, Folder


def let_stamps_settle(*paths):
    while not all(file_signature(str(path)) for path in paths):
        time.sleep(0.01)


def test_a_lock_in_another_worktree_stops_nothing_here(repo):
    worktree = repo.worktree("loop")
    worktree.memory.add("Lesson one")
    assert repo.found("lesson") == ["Lesson one"]
    worktree.memory.add("Lesson two")
    repo.memory.config_set("lock_timeout", 600)
    with FileLock(f"{worktree.file}.lock"):
        repo.run("add", "Ours", timeout=60)
        assert repo.found("lesson") == ["Lesson one"]
        assert "as it was last read" in repo.warnings[-1]
    assert len(repo.found("lesson")) == 2


@pytest.mark.parametrize("name", ["notes", "pending"])
def test_an_unreadable_folder_in_another_worktree_is_a_warning(repo, name):
    worktree = repo.worktree("loop")
    worktree.memory.add("Lesson")
    # No mode keeps root out, but a link to itself does.
    worktree.file.with_name(name).symlink_to(name)
    repo.run("add", "Ours")
    done = repo.run("search", "lesson")
    assert "Lesson" in done.stdout
    assert "Some memory of loop is left out" in done.stderr


@pytest.mark.parametrize("as_worktree", [False, True])
def test_another_repository_at_a_worktrees_path_is_not_read(repo, as_worktree):
    path = repo.worktree("loop").root
    shutil.rmtree(path)
    repo.git("init", "../other")
    other = Folder(repo.root.parent / "other")
    other.commit()
    if as_worktree:
        other.worktree("loop")
    else:
        other.root.rename(path)
    Folder(path).memory.add("Not ours")
    assert repo.memory.prime().memories == []


def test_a_purge_clears_the_cache_of_a_worktree_whose_folder_is_gone(repo):
    memory = repo.memory.add("Lesson")
    repo.commit()
    worktree = repo.worktree("loop")
    assert worktree.found("lesson")
    shutil.rmtree(worktree.root)
    repo.memory.delete(memory.id, purge=True)
    assert list(repo.root.glob(".git/worktrees/loop/ralph-mem/cache/*")) == []


@pytest.mark.parametrize("git_dir", ["store.git", "store/.git"])
def test_a_separate_git_folder_gives_one_personal_folder(folder, git_dir):
    (folder.root.parent / "store").mkdir()
    folder.git("init", "--separate-git-dir", f"../{git_dir}")
    folder.memory.init()
    folder.commit()
    worktree = folder.worktree("loop")
    folder.memory.add("Lesson from main")
    worktree.memory.add("Lesson of my own", scope="personal")
    assert len(worktree.found("lesson")) == len(folder.found("lesson")) == 2
    assert "of my own" in (folder.root / PERSONAL / "memories.md").read_text()


def test_personal_memory_from_before_the_main_checkout_was_known_stays(folder):
    folder.git("init", "--separate-git-dir", "../store.git")
    folder.commit()
    worktree = folder.worktree("loop")
    worktree.memory.add("Lesson", scope="personal")
    assert folder.texts() == worktree.texts() == ["Lesson"]
    (folder.root / PERSONAL).mkdir(parents=True)
    assert "second personal folder" in folder.run("list").stderr
    folder.run("import", str(folder.root.parent / "store.git/ralph-mem/personal/memories.md"), "--scope", "personal")
    assert worktree.texts() == ["Lesson"]


@pytest.mark.parametrize("with_memory", [False, True])
def test_a_commit_does_not_walk_back_for_each_worktree(repo, tmp_path, with_memory):
    worktrees = [repo.worktree(f"loop-{number}") for number in range(3)]
    for number, worktree in enumerate(worktrees):
        worktree.memory.add(f"Lesson number{number}")
    let_stamps_settle(*(worktree.file for worktree in worktrees))
    assert len(repo.found("lesson")) == 3
    if with_memory:
        repo.memory.add("Ours")
    repo.commit()
    trace = tmp_path / "trace"
    assert len(repo.json("search", "lesson", env={"GIT_TRACE": str(trace)})) == 3
    assert "merge-base" not in trace.read_text()
    assert ("cat-file" in trace.read_text()) == with_memory


@pytest.mark.parametrize("kind", ["fix", "note"])
def test_the_view_follows_a_squash_an_amend_and_a_reset(repo, kind):
    worktree = repo.worktree("loop")
    memory = worktree.memory.add("Lesson", kind)
    worktree.commit()
    assert repo.found("lesson") == ["Lesson"]
    repo.git("merge", "--squash", "loop")
    repo.commit()
    repo.memory.delete(memory.id)
    repo.commit()
    assert repo.found("lesson") == []
    repo.git("commit", "--amend", "--message", "reworded")
    assert repo.found("lesson") == []
    repo.git("reset", "--hard", "HEAD~2")
    assert repo.found("lesson") == ["Lesson"]
    repo.git("merge", "--strategy=ours", "--no-edit", "loop")
    assert repo.found("lesson") == []
