"""The changes that this clone made, from which what git or an editor throws away comes back.

It is a safety net, so it never fails a write. It is not synced either: the memory file is, and only a power cut
together with the loss of that file would show the difference.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import orjson

from ralph_mem.files import lock, read, write
from ralph_mem.formats.changes.journal import JournalLine, Operation, checkout_name, parse_journal
from ralph_mem.formats.patch import EMPTY_PATCH, identity_patch, make_patch, whole_patch
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.change import Change
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.limits import MAX_FILE_BYTES
from ralph_mem.model.memory import Memory, Scope, timestamp

#: A smaller journal is left as it is.
COMPACT_ABOVE_BYTES = 256 * 1024
_MAX_BYTES = 8 * MAX_FILE_BYTES
_LOCK_SECONDS = 2.0
# Every line starts with a line feed, so what comes before the first is free to give the size after the last rewrite.
_SIZE_DIGITS = 12


class Journal:
    def __init__(self, path: Path, root: Path, checkout: Checkout | None, now: datetime) -> None:
        self.path = path
        self._root = root
        self._checkout = checkout
        self._now = now

    def append(self, changes: Iterable[Change], *, is_direct: bool = False) -> None:
        """Record changes that have been written. A change of id is an addition and a removal."""
        by_id: list[Change] = []
        for before, after in changes:
            if before and after and before.id != after.id:
                by_id += [Change(None, after), Change(before, None)]
            elif before != after:
                by_id.append(Change(before, after))
        if by_id:
            with suppress(GitError):
                template = self._new_line(Operation.CHANGE)._replace(is_direct=is_direct)
                self._append(_describe(change, template) for change in by_id)

    def dismiss(self, scope: Scope, memory_ids: Iterable[str]) -> None:
        """Record that what these memories have lost is not wanted back."""
        self._append(self._new_line(Operation.DISMISS, scope, memory_id) for memory_id in memory_ids)

    def note_move(self, old: Memory, new: Memory) -> None:
        self._append([self._new_line(Operation.MOVE, old.scope, old.id)._replace(new_id=new.id)])

    def note_pushed(self, commits: Iterable[str]) -> None:
        self._append([self._new_line(Operation.PUSH)._replace(pushed=tuple(commits))])

    def read(self) -> list[JournalLine]:
        """In the order in which the changes were made, whatever the clock said."""
        # A move that was killed is made again, and brings its lines twice.
        by_name = {line.name: line for line in parse_journal(read.read(self.path, _MAX_BYTES) or b"")}
        return list(by_name.values())

    def mentions_all(self, memories: Iterable[Memory]) -> bool:
        """Whether it has the id and the text of each. For a few, this is far quicker than `read`."""
        data = read.read(self.path, _MAX_BYTES) or b""
        return all(orjson.dumps(part) in data for memory in memories for part in (memory.id, memory.content))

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

    def rewrite(
        self, revise: Callable[[list[JournalLine]], Iterable[JournalLine]], lock_timeout: float = _LOCK_SECONDS
    ) -> None:
        """Unlike the other methods, this raises `StorageError` if it cannot be done."""
        if not self.path.exists():
            return
        with lock.exclusive(self.path, lock_timeout):
            data = b"".join(line.encode() for line in revise(self.read()))
            write.overwrite(self.path, f"{len(data):0{_SIZE_DIGITS}}".encode() + data, owner_only=True)

    def _new_line(self, operation: Operation, scope: Scope = Scope.PROJECT, memory_id: str = "") -> JournalLine:
        checkout = checkout_name(self._root)
        line = JournalLine(ids.token(), timestamp(self._now), operation, scope, memory_id, checkout=checkout)
        # A git that refuses the repository must not stop a write.
        with suppress(GitError):
            if self._checkout:
                line = line._replace(head=self._checkout.head)
                line = line._replace(pushed=tuple(queries.tips_of_own_branch(self._checkout)))
        return line

    def _append(self, lines: Iterable[JournalLine]) -> None:
        data = b"".join(line.encode() for line in lines)
        with suppress(StorageError, OSError):
            write.hide_from_git(self.path.parent, write.EVERYTHING)
            with lock.exclusive(self.path, _LOCK_SECONDS):
                write.append(self.path, data, mode=write.OWNER_ONLY)


def move_journal(source: Path, target: Path) -> None:
    """Append one journal's lines to another's, and then delete it."""
    with lock.exclusive(source, _LOCK_SECONDS), lock.exclusive(target, _LOCK_SECONDS):
        lines = parse_journal(read.read(source, _MAX_BYTES) or b"")
        write.append(target, b"".join(line.encode() for line in lines), mode=write.OWNER_ONLY)
        write.overwrite(source, None)


def _describe(change: Change, template: JournalLine) -> JournalLine:
    """The line for a change. `template` says when and where it was made."""
    before, after = change
    line = template._replace(name=ids.token(), scope=change.memory.scope, memory_id=change.memory.id)
    if before is None or after is None:
        return line._replace(operation=Operation.ADD if after else Operation.REMOVE, patch=whole_patch(change.memory))
    patch = make_patch(before, after)
    # A hand edit changes a derived id, and only the old text tells which entry the change was made to.
    needs_old_text = patch.text is not None or ids.is_derived(before.id)
    return line._replace(patch=patch, was=identity_patch(before, with_text=True) if needs_old_text else EMPTY_PATCH)
