"""Locks that Ralph honours: `flock` on `<file>.lock`, which is never deleted."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ralph_mem.errors import LockTimeoutError
from ralph_mem.files.paths import as_storage_error, real_target

_POLL_SECONDS = 0.01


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
    import filelock

    deadline = time.monotonic() + timeout
    with ExitStack() as held:
        for lock_file in lock_files(path):
            lock = filelock.FileLock(
                lock_file,
                timeout=max(0.0, deadline - time.monotonic()),
                poll_interval=_POLL_SECONDS,
                preserve_lock_file=True,
                fallback_to_soft=False,
            )
            with as_storage_error("lock", lock_file):
                try:
                    held.enter_context(lock)
                except filelock.Timeout:
                    raise _timed_out(lock_file, timeout) from None
        yield


@contextmanager
def shared(lock_files: list[Path], timeout: float) -> Iterator[None]:
    """Keep writers out. filelock's reader lock is invisible to Ralph, so this is plain `flock`."""
    deadline = time.monotonic() + timeout
    with ExitStack() as held:
        for lock_file in lock_files:
            with as_storage_error("lock", lock_file):
                descriptor = os.open(lock_file, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
                held.callback(os.close, descriptor)
                while not _try_shared(descriptor):
                    if time.monotonic() >= deadline:
                        raise _timed_out(lock_file, timeout)
                    time.sleep(_POLL_SECONDS)
        yield


def _try_shared(descriptor: int) -> bool:
    if sys.platform == "win32":
        import filelock

        return filelock.lock_descriptor(descriptor, blocking=False)
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _timed_out(lock_file: Path, timeout: float) -> LockTimeoutError:
    return LockTimeoutError(
        f"Timed out after {timeout:g} s waiting for the lock {lock_file}. "
        "Try again when the process that holds it is done, or raise the setting lock_timeout."
    )
