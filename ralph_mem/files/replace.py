"""Changing a file that people also edit, so that a change made meanwhile is never written over."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ralph_mem.files.paths import as_storage_error, real_target, retry_while_busy
from ralph_mem.files.read import check_room, read
from ralph_mem.files.write import staged, sync_folder
from ralph_mem.model.errors import StorageError

#: From a file's bytes to its new bytes. None stands for no file. It may be called more than once.
Transform = Callable[[bytes | None], bytes | None]

_ATTEMPTS = 20


def update(path: Path, transform: Transform) -> None:
    """Transform a file whose lock, if it has one, the caller holds.

    Editors and git take no lock. If one changed the file meanwhile, this starts again from its bytes.
    """
    target = real_target(path)
    for _ in range(_ATTEMPTS):
        old = read(target)
        new = transform(old)
        if new == old or _swap(target, old, new):
            return
    raise StorageError(f"{path} keeps being changed by another program. Nothing was written; try again.")


def _swap(path: Path, old: bytes | None, new: bytes | None) -> bool:
    """Put `new` in place of `old`. Returns False, and changes nothing, if the file no longer holds `old`."""
    with as_storage_error("write", path):
        if old is not None and not os.access(path, os.W_OK):
            raise StorageError(f"Cannot write {path}: the file is read-only.")
        if new is None:
            is_swapped = _if_unchanged(path, old, path.unlink)
        else:
            check_room(path, len(new))
            # Under the lock one name is enough, and the next write clears what a killed one left.
            with staged(path, new, f".{path.name[:200]}.tmp") as temporary:
                is_swapped = _if_unchanged(path, old, partial(temporary.replace, path))
        sync_folder(path.parent)
    return is_swapped


def _if_unchanged(path: Path, old: bytes | None, change: Callable[[], object]) -> bool:
    """Make the change if the file holds `old`. Each try compares again, since what kept it busy may be an editor."""

    def attempt() -> bool:
        if read(path) != old:
            return False
        change()
        return True

    return retry_while_busy(attempt)
