"""No acknowledged write is lost: to other processes, Ralph, editors, kill -9 or a failing disk."""

import fcntl
import os
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ralph_mem import LockTimeoutError, MarkdownMemoryStore, Memory, StorageError, Workspace
from ralph_mem.files.lock import exclusive, shared
from ralph_mem.store.write import Writer
from tests.driving import TOP, entry, memory_file

WRITER = """
import sys
from ralph_mem import Workspace
for number in range(int(sys.argv[2])):
    print(Workspace().add(f"writer {sys.argv[1]} entry {number}").id, flush=True)
"""
# As Ralph does: lock beside the path that it was given, then truncate and rewrite in place.
FOREIGN_WRITER = """
import fcntl, time
for number in range(25):
    with open(".ralph/agent/memories.md.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        text = open(".ralph/agent/memories.md").read()
        new = f"## Fixes\\n\\n### mem-1700000000-{number:04x}\\n> foreign {number}\\n"
        text = text.replace("## Fixes\\n", new)
        with open(".ralph/agent/memories.md", "w") as file:
            file.write(text[:20]); file.flush(); time.sleep(0.005); file.write(text[20:])
    time.sleep(0.02)
"""
READER = """
import os, time
from ralph_mem import MarkdownMemoryStore
store, seen = MarkdownMemoryStore.with_default_path("."), 0
while not os.path.exists("stop"):
    memories = store.load()
    assert memories[-1].content == "the last entry" and len(memories) >= seen
    seen = len(memories)
    time.sleep(0.01)
"""


def start(folder, program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder.root, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def untracked(folder):
    folder.git("init")
    folder.commit()
    folder.write(folder.file, memory_file(context=entry("a101", "the last entry")))
    return folder


@pytest.mark.slow
def test_sixteen_symlinked_worktrees_beside_readers_and_ralph(untracked):
    worktrees = [untracked.linked_worktree(f"loop-{number}") for number in range(16)]
    readers = [start(each, READER) for each in worktrees[:2]]
    writers = [start(each, WRITER, number, 25) for number, each in enumerate(worktrees)]
    writers.append(start(untracked, FOREIGN_WRITER))
    acknowledged = [name for writer in writers for name in writer.communicate()[0].split()]
    for each in worktrees[:2]:
        each.write("stop", "")
    assert [process.wait() for process in writers + readers] == [0] * 19
    stored = [memory.id for memory in untracked.memory.list()]
    assert len(set(acknowledged)) == 400
    assert len(stored) == len(set(stored)) == 426
    assert set(acknowledged) <= set(stored)
    assert all(each.file.is_symlink() for each in worktrees)


def is_free(lock_file):
    with open(lock_file) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_readers_share_a_lock_that_ralph_and_our_writers_wait_for(tmp_path):
    """The shared lock rests on filelock's private `_context`, so this also pins that."""
    lock_file = tmp_path / "file.lock"
    lock_file.touch()
    with open(lock_file) as ralphs:
        with shared([lock_file], timeout=0), shared([lock_file], timeout=0):
            assert is_free(lock_file)
            with pytest.raises(BlockingIOError):
                fcntl.flock(ralphs, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with pytest.raises(LockTimeoutError), exclusive(tmp_path / "file", timeout=0.02):
                pass
        fcntl.flock(ralphs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(LockTimeoutError), shared([lock_file], timeout=0.02):
            pass


def test_a_reader_creates_no_lock_file(tmp_path):
    with shared([tmp_path / "file.lock"], timeout=0):
        assert list(tmp_path.iterdir()) == []


def test_a_lock_file_that_is_deleted_as_we_take_it_is_made_and_taken_again(tmp_path, monkeypatch):
    lock_file, flock = tmp_path / "file.lock", fcntl.flock

    def delete_first(descriptor, operation):
        monkeypatch.setattr(fcntl, "flock", flock)
        lock_file.unlink()
        flock(descriptor, operation)

    monkeypatch.setattr(fcntl, "flock", delete_first)
    with exclusive(tmp_path / "file", timeout=5):
        assert not is_free(lock_file)
    assert is_free(lock_file)


def test_a_child_that_was_forked_during_a_write_does_not_keep_the_lock(tmp_path):
    program = """
import os, sys, pathlib
from ralph_mem.files import lock
with lock.exclusive(pathlib.Path("file"), timeout=5):
    if os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stdin=subprocess.PIPE) as parent:
        assert parent.wait() == 0
        assert is_free(tmp_path / "file.lock")


def test_threads_keep_each_other_out(folder):
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(folder.memory.add, (f"Lesson {number}" for number in range(40))))
    assert set(folder.memory.list()) == set(added)
    assert len(added) == 40


def test_kill_9_loses_nothing_and_leaves_no_lock(folder):
    rng, acknowledged = random.Random(1), set()
    for round_number in range(12):
        writer = start(folder, WRITER, round_number, 10_000)
        acknowledged.add(writer.stdout.readline().strip())
        time.sleep(rng.uniform(0, 0.05))
        writer.kill()
        acknowledged.update(writer.stdout.read().split())
        writer.wait()
        acknowledged.add(Workspace(folder.root, lock_timeout=0).add(f"after kill {round_number}").id)
    assert acknowledged <= {memory.id for memory in folder.memory.list()}
    assert not list(folder.file.parent.glob(".*.tmp"))


def test_a_write_that_hits_a_file_size_limit_changes_nothing(folder):
    original = memory_file("".join(entry(f"{number:04x}", f"Entry {number}") for number in range(200)))
    folder.write(folder.file, original)
    for command in (["add", "One more"], ["delete", "0007"]):
        failed = folder.run(
            *command, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        )
        assert "File too large" in failed.stderr
        assert folder.file.read_text() == original
    assert Workspace(folder.root, lock_timeout=0).add("One more").content == "One more"


def test_a_change_made_after_our_read_is_not_overwritten(tmp_path):
    path, seen = tmp_path / "file", []
    path.write_bytes(b"first\n")

    def transform(data):
        if not seen:
            path.write_bytes(b"first\nby an editor\n")
        seen.append(data)
        return data + b"ours\n"

    Writer(lock_timeout=1).rewrite(path, transform)
    assert path.read_bytes() == b"first\nby an editor\nours\n"


@pytest.mark.parametrize("whose", ["main", "worktree"])
def test_either_lock_of_a_symlinked_file_keeps_us_out(untracked, whose):
    worktree = untracked.linked_worktree("loop")
    store = MarkdownMemoryStore(worktree.file, lock_timeout=0.05)
    with open(f"{(untracked if whose == 'main' else worktree).file}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert len(store.load()) == 1
        with pytest.raises(LockTimeoutError, match="lock_timeout"):
            store.append(Memory.new("fix", "Waits"))
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(LockTimeoutError):
            store.load()


def test_doctor_links_the_lock_file_and_writes_still_work(untracked):
    worktree = untracked.linked_worktree("loop")
    assert "unshared-lock" in [finding.kind for finding in worktree.memory.doctor(fix=True) if finding.is_fixed]
    assert os.path.samefile(f"{worktree.file}.lock", f"{untracked.file}.lock")
    worktree.memory.vote(worktree.memory.add("Through the link").id, 1)
    assert untracked.memory.list()[0].votes.positives == 1
    assert not worktree.side_file.exists()


def test_the_files_mode_survives(folder):
    folder.memory.add("First")
    folder.file.chmod(0o640)
    folder.memory.add("Second")
    assert folder.file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "link", [".ralph/agent/memories.md", ".ralph/agent/memories.md.lock", ".ralph/agent/.gitignore"]
)
def test_a_symlink_to_another_name_is_not_followed(folder, tmp_path, link):
    victim = tmp_path / "profile"
    victim.write_text("- private line\n")
    (folder.root / link).parent.mkdir(parents=True)
    (folder.root / link).symlink_to(victim)
    with pytest.raises(StorageError, match="symlink"):
        folder.memory.add("Text")
    assert folder.texts() == []
    assert victim.read_text() == "- private line\n"


def test_a_symlinked_notes_folder_cannot_expose_other_files(folder, tmp_path):
    diary = folder.write(tmp_path / "notes/diary.md", "private")
    folder.memory.add("Text")
    folder.notes.symlink_to(diary.parent)
    assert folder.texts() == ["Text"]
    with pytest.raises(StorageError, match="symlink"):
        folder.memory.wipe()
    assert diary.exists()


def test_a_read_only_checkout_can_be_read(repo):
    repo.memory.add("Readable")
    repo.file.with_name("memories.md.lock").unlink()
    subprocess.run(["chmod", "-R", "a-w", repo.root], check=True)
    # Root may write anywhere, unless it gives that right up.
    without_rights = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    try:
        for arguments, expected in ((["search", "readable"], "Readable"), (["add", "More"], "Permission denied")):
            done = subprocess.run(
                [*without_rights, "ralph-mem", *arguments], cwd=repo.root, capture_output=True, text=True
            )
            assert expected in done.stdout + done.stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", repo.root], check=True)


@pytest.mark.slow
def test_a_short_soak_loses_nothing():
    done = subprocess.run(
        [sys.executable, TOP / "benchmarks/soak.py", "--seconds", "8"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "lost: 0" in done.stdout


@pytest.mark.slow
def test_a_short_soak_among_gits_discards_loses_nothing():
    command = [sys.executable, TOP / "benchmarks/soak_git.py", "--operations", "400"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "lost or wrongly given: 0" in done.stdout
