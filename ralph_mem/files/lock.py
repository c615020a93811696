"""Locks that Ralph honours: `flock` on `<file>.lock`, which is never deleted."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ralph_mem.files.paths import as_storage_error, real_target
from ralph_mem.model.errors import LockTimeoutError

_POLL_SECONDS = 0.01
# A link or a pipe in the lock file's place must neither lead elsewhere nor block.
_PLAIN_FILE_ONLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# The umask narrows it, as for any new file.
_MODE = 0o666


def lock_beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def lock_files(path: Path) -> list[Path]:
    """The lock files that guard `path`, in the order in which every process takes them.

    Ralph locks beside the path that it was given, so a symlinked file can have two.
    """
    beside = (real_target(lock_beside(file)) for file in {path, real_target(path)})
    return sorted({Path(os.path.realpath(lock)) for lock in beside})


@contextmanager
def exclusive(path: Path, timeout: float) -> Iterator[None]:
    """Keep out all other writers and readers of `path`."""
    with _all_held(lock_files(path), timeout, is_exclusive=True):
        yield


@contextmanager
def shared(lock_files: list[Path], timeout: float) -> Iterator[None]:
    """Keep writers out. It creates no lock file."""
    with _all_held(lock_files, timeout, is_exclusive=False):
        yield


@contextmanager
def _all_held(lock_files: list[Path], timeout: float, *, is_exclusive: bool) -> Iterator[None]:
    deadline = time.monotonic() + timeout
    with ExitStack() as held:
        for lock_file in lock_files:
            with as_storage_error("lock", lock_file):
                while not _try_to_hold(lock_file, held, is_exclusive=is_exclusive):
                    if time.monotonic() >= deadline:
                        raise _timed_out(lock_file, timeout)
                    time.sleep(_POLL_SECONDS)
        yield


def _try_to_hold(lock_file: Path, held: ExitStack, *, is_exclusive: bool) -> bool:
    """Take the lock if it is free, and leave its release to `held`."""
    with ExitStack() as attempt:
        try:
            descriptor = _open(lock_file, is_exclusive=is_exclusive)
        except FileNotFoundError:
            if is_exclusive:
                raise
            return True  # It was deleted just now, so a reader has nobody to wait for.
        attempt.callback(os.close, descriptor)
        if not _try_lock(descriptor, is_exclusive=is_exclusive):
            return False
        # Closing alone would leave the lock with a child that was forked meanwhile.
        attempt.callback(_unlock, descriptor)
        # `git clean` may have deleted the file since it was opened, and the next writer would lock another.
        if sys.platform != "win32" and os.fstat(descriptor).st_nlink == 0:
            return False
        held.enter_context(attempt.pop_all())
    return True


def _open(lock_file: Path, *, is_exclusive: bool) -> int:
    if not is_exclusive:
        return os.open(lock_file, os.O_RDONLY | _PLAIN_FILE_ONLY)
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    # NFS gives an exclusive lock only on a file that is open for writing.
    return os.open(lock_file, os.O_RDWR | os.O_CREAT | _PLAIN_FILE_ONLY, _MODE)


def _try_lock(descriptor: int, *, is_exclusive: bool) -> bool:
    """Windows has only filelock's exclusive lock. Elsewhere filelock's import would be a quarter of an `add`."""
    if sys.platform == "win32":
        import filelock

        return filelock.lock_descriptor(descriptor, blocking=False)
    import fcntl

    kind = fcntl.LOCK_SH
    if is_exclusive:
        kind = fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _unlock(descriptor: int) -> None:
    if sys.platform == "win32":
        import filelock

        filelock.unlock_descriptor(descriptor)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _timed_out(lock_file: Path, timeout: float) -> LockTimeoutError:
    return LockTimeoutError(
        f"Timed out after {timeout:g} s waiting for the lock {lock_file}. "
        "Try again when the process that holds it is done, or raise the setting lock_timeout."
    )
