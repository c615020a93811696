"""Locks that Ralph honours: `flock` on `<file>.lock`, which is never deleted.

Importing filelock takes about 25 ms, so that happens only when there is a lock to take.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files.paths import as_storage_error, real_target
from ralph_mem.model.errors import LockTimeoutError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_POLL_SECONDS = 0.01


def lock_beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def lock_files(path: Path) -> list[Path]:
    """The lock files that guard `path`, in the order in which every process takes them.

    Ralph locks beside the path that it was given, so a symlinked file can have two.
    """
    beside = (real_target(lock_beside(file)) for file in {path, real_target(path)})
    return sorted({Path(os.path.realpath(lock)) for lock in beside})


def exclusive(path: Path, timeout: float) -> AbstractContextManager[None]:
    """Keep out all other writers and readers of `path`."""
    return _hold(lock_files(path), timeout, is_shared=False)


def shared(files: list[Path], timeout: float) -> AbstractContextManager[None]:
    """Keep writers out, by these of a file's `lock_files`. It creates none."""
    return _hold(files, timeout, is_shared=True)


@contextmanager
def _hold(files: list[Path], timeout: float, *, is_shared: bool) -> Iterator[None]:
    deadline = time.monotonic() + timeout
    with ExitStack() as held:
        for file in files:
            lock = _lock_class(is_shared)(
                file,
                timeout=max(0, deadline - time.monotonic()),
                poll_interval=_POLL_SECONDS,
                # Ralph would not see a marker file, and would lock another file than ours if this one were deleted.
                fallback_to_soft=False,
                preserve_lock_file=True,
            )
            with as_storage_error("lock", file):
                try:
                    held.enter_context(lock)
                except FileNotFoundError:
                    # If `git clean` has just deleted the lock file, a reader has nobody to wait for.
                    if not is_shared:
                        raise
                except TimeoutError:
                    raise LockTimeoutError(
                        f"Timed out after {timeout:g} s waiting for the lock {file}. "
                        "Try again when the process that holds it is done, or raise the setting lock_timeout."
                    ) from None
        yield


@cache
def _lock_class(is_shared: bool) -> "type[BaseFileLock]":
    """Windows has only the exclusive lock."""
    from filelock import BaseFileLock, FileLock

    if sys.platform == "win32" or not is_shared:
        return FileLock
    import fcntl

    class SharedFileLock(BaseFileLock):
        """A shared `flock`. filelock's own `ReadWriteLock` is a SQLite transaction, which Ralph does not see."""

        def _acquire(self) -> None:
            # A link or a pipe in the lock file's place must neither lead elsewhere nor block.
            descriptor = os.open(self.lock_file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with ExitStack() as on_failure, suppress(BlockingIOError):
                on_failure.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
                # If the file was deleted since it was opened, the next writer locks another.
                if os.fstat(descriptor).st_nlink:
                    self._context.lock_file_fd = descriptor
                    on_failure.pop_all()

        def _release(self) -> None:
            descriptor, self._context.lock_file_fd = self._context.lock_file_fd, None
            assert descriptor is not None
            # Closing alone would leave the lock with a child that was forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    return SharedFileLock
