"""The record of the changes that this clone acknowledged, from which what git or an editor throws away comes back.

It is a safety net, so it never fails a write. It is not synced either: the memory file is, and only a power cut
together with the loss of that file would show the difference.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ralph_mem.files import lock, read, write
from ralph_mem.formats.changes.journal import Deed, Record, records_in
from ralph_mem.formats.patch import EMPTY_PATCH, identity_patch, make_patch, whole_patch
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.limits import MAX_FILE_BYTES
from ralph_mem.model.memory import Memory, Scope, timestamp

#: A memory before and after a change. None stands for one that is not there.
Transition = tuple[Memory | None, Memory | None]

#: A smaller journal is left as it is.
COMPACT_ABOVE_BYTES = 256 * 1024
_MAX_BYTES = 8 * MAX_FILE_BYTES
_LOCK_SECONDS = 2.0
# Every record starts with a line feed, so what comes before the first is free to give the size after the last rewrite.
_SIZE_DIGITS = 12


class Journal:
    def __init__(self, path: Path, root: Path, checkout: Checkout | None, now: datetime) -> None:
        self.path = path
        self._root = root
        self._checkout = checkout
        self._now = now

    def acknowledge(self, transitions: Iterable[Transition]) -> None:
        changes: list[Transition] = []
        for before, after in transitions:
            if before and after and before.id != after.id:
                changes += [(None, after), (before, None)]
            elif before != after:
                changes.append((before, after))
        if changes:
            with suppress(GitError):
                origin = self._new_record(Deed.CHANGE, Scope.PROJECT, "")
                self._append(_record_of(origin, *change) for change in changes)

    def dismiss(self, memories: Iterable[Memory]) -> None:
        self._append(self._new_record(Deed.DISMISS, memory.scope, memory.id) for memory in memories)

    def note_move(self, old: Memory, new: Memory) -> None:
        self._append([self._new_record(Deed.MOVE, old.scope, old.id)._replace(new_id=new.id)])

    def note_pushed(self, commits: Iterable[str]) -> None:
        self._append([self._new_record(Deed.SIGHTING, Scope.PROJECT, "")._replace(pushed=tuple(commits))])

    def records(self) -> list[Record]:
        """In the order in which they were made, whatever the clock said."""
        # A move that was killed is made again, and brings its records twice.
        by_name = {record.name: record for record in records_in(read.read(self.path, _MAX_BYTES) or b"")}
        return list(by_name.values())

    def has_outgrown(self) -> bool:
        """Whether it is large, and twice as large as when it was last rewritten."""
        try:
            size = os.path.getsize(self.path)
            if size <= COMPACT_ABOVE_BYTES:
                return False
            with open(self.path, "rb") as file:
                start = file.read(_SIZE_DIGITS)
        except OSError:
            return False
        return not start.isdigit() or size > 2 * int(start)

    def rewrite(self, revise: Callable[[list[Record]], Iterable[Record]], lock_timeout: float) -> None:
        """Unlike the other methods, this raises `StorageError` if it cannot be done."""
        if not self.path.exists():
            return
        with lock.exclusive(self.path, lock_timeout):
            lines = b"".join(record.line() for record in revise(self.records()))
            write.overwrite(self.path, f"{len(lines):0{_SIZE_DIGITS}}".encode() + lines, owner_only=True)

    def _new_record(self, deed: Deed, scope: Scope, memory_id: str) -> Record:
        record = Record(ids.token(), timestamp(self._now), deed, scope, memory_id, checkout=str(self._root))
        if self._checkout is None:
            return record
        return record._replace(head=self._checkout.head, pushed=tuple(queries.tips_of_own_branch(self._checkout)))

    def _append(self, records: Iterable[Record]) -> None:
        lines = b"".join(record.line() for record in records)
        with suppress(StorageError, OSError):
            write.hide_from_git(self.path.parent, write.EVERYTHING)
            with lock.exclusive(self.path, _LOCK_SECONDS):
                write.append(self.path, lines, mode=write.OWNER_ONLY)


def move_journal(older: Path, home: Path) -> None:
    """Append one journal's records to another's, and then delete it."""
    with lock.exclusive(older, _LOCK_SECONDS), lock.exclusive(home, _LOCK_SECONDS):
        records = records_in(read.read(older, _MAX_BYTES) or b"")
        write.append(home, b"".join(record.line() for record in records), mode=write.OWNER_ONLY)
        write.overwrite(older, None)


def _record_of(origin: Record, before: Memory | None, after: Memory | None) -> Record:
    memory = after or before
    assert memory
    record = origin._replace(name=ids.token(), scope=memory.scope, memory_id=memory.id)
    if after is None:
        return record._replace(deed=Deed.REMOVE, patch=whole_patch(memory))
    if before is None:
        return record._replace(deed=Deed.ADD, patch=whole_patch(after))
    patch = make_patch(before, after)
    was = EMPTY_PATCH
    # A hand edit changes a derived id, and only the old text tells which entry the change was made to.
    if patch.text is not None or ids.is_derived(before.id):
        was = identity_patch(before, with_text=True)
    return record._replace(patch=patch, was=was)
