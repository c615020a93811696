"""A linked worktree whose main checkout is mounted read-only, as Codex's sandbox has it."""

import shutil
import subprocess

import pytest

from tests.driving import PERSONAL

UNSHARE = ["unshare", "--map-root-user", "--mount"]
MOUNT_AND_RUN = """
mount --bind -o ro "$1" "$1" || exit
if [ -n "$2" ]; then mount --bind "$2" "$2" && mount -o remount,bind,rw "$2" || exit; fi
shift 2
exec ralph-mem "$@"
"""


@pytest.fixture
def worktree(repo):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("a read-only mount needs `unshare` and user namespaces")
    repo.memory.add("Zebras sleep standing")
    repo.commit()
    return repo.worktree("linked")


def sandboxed(repo, worktree, *arguments, allowed=""):
    command = [*UNSHARE, "sh", "-c", MOUNT_AND_RUN, "sh", repo.root, allowed, *arguments]
    return subprocess.run(command, cwd=worktree.root, capture_output=True, text=True)


def test_a_forbidden_write_names_the_one_folder_that_cures_it(repo, worktree):
    personal = repo.root / PERSONAL
    assert "Create the folder first" in sandboxed(repo, worktree, "task", "start", "Count").stderr
    worktree.memory.task_start("Count zebras")
    for command in (["task", "start", "Count"], ["add", "Mine alone", "--scope", "personal"]):
        before = worktree.snapshot()
        refused = sandboxed(repo, worktree, *command)
        assert refused.returncode == 1
        assert f"`--add-dir {personal}`" in refused.stderr
        assert "sandbox_workspace_write.writable_roots" in refused.stderr
        assert "Create the folder" not in refused.stderr
        assert worktree.file.read_bytes() == before[worktree.file]
        assert sandboxed(repo, worktree, *command, allowed=personal).returncode == 0


def test_reads_and_project_adds_neither_fail_nor_warn(repo, worktree):
    worktree.memory.task_start("Count zebras")
    worktree.run("config", "set", "limits.pattern", "1")
    for command in (["prime"], ["search", "zebras"], ["task", "show"], ["add", "Okapis hide in forests"]):
        done = sandboxed(repo, worktree, *command)
        assert done.returncode == 0
        assert "Warning" not in done.stderr
        assert "Read-only" not in done.stderr


def test_a_delete_needs_no_folder_outside_the_worktree(repo, worktree):
    [memory] = worktree.memory.list()
    assert sandboxed(repo, worktree, "delete", memory.id).returncode == 0
    assert worktree.texts() == []
    assert sandboxed(repo, worktree, "restore", "--last").returncode == 0
    assert worktree.texts() == [memory.content]
