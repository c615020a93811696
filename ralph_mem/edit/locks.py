"""Locks, for work that spans several files."""

from contextlib import AbstractContextManager
from pathlib import Path

from ralph_mem.files import lock as locks
from ralph_mem.formats.kinds import memory_files
from ralph_mem.model.errors import LockTimeoutError, ignore
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.store import ScopeStore

# Long enough for an ordinary write to end.
_BRIEF_WAIT_SECONDS = 0.5


def one_at_a_time(personal: ScopeStore) -> AbstractContextManager[None]:
    """The lock for work that holds one file's lock while it takes another's, or that decides before it locks.

    It lies in the personal folder, which all worktrees share.
    """
    personal.files.make_private()
    return locks.exclusive(personal.files.folder / "upkeep", personal.door.lock_timeout)


def refuse_locked(files: ScopeFiles) -> None:
    """Raise `LockTimeoutError` if one of a scope's files stays locked. For a step that is better skipped than late."""
    for locked in {kind.locked_path(Path(path), files) for kind, path in memory_files(files, ignore)}:
        lock_files = [lock for lock in locks.lock_files(locked) if lock.exists()]
        try:
            with locks.shared(lock_files, _BRIEF_WAIT_SECONDS):
                pass
        except LockTimeoutError:
            raise LockTimeoutError(f"Another process has locked {locked}.") from None
