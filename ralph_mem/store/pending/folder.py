"""The folder of pending changes: a file for each new memory, a file of changes for each commit, and the receipts."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.changes.pending import NewMemoryFile, check_change, read_line, render_new_memory
from ralph_mem.formats.items import NewMemory, PendingChange, PendingItem, Receipt, text_digest
from ralph_mem.formats.jsonl.table import Table, dump
from ralph_mem.formats.kinds import AMENDMENTS, ARRIVALS, FileKind
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.outline import front_matter
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError, GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.memory_files import list_files, read_memory_file
from ralph_mem.store.pending.overlay import Pending, second_text_id
from ralph_mem.store.write import Transform, Writer

_CHANGES_PREFIX = "changes-"


class PendingFile(NamedTuple):
    path: Path
    data: bytes
    items: list[PendingItem]
    #: What could not be read, each with its file and line.
    damage: list[str]


class PendingFolder:
    """Every method that writes is for use inside `locked`."""

    def __init__(self, files: ScopeFiles, writer: Writer, warn: Warn, now: datetime) -> None:
        self.path = files.pending
        self.now = now
        self._files = files
        self._writer = writer
        self._warn = warn

    def locked(self) -> AbstractContextManager[None]:
        """The folder's lock, which is taken before that of any main file."""
        return self._writer.locked(self.path)

    def read(self) -> list[PendingFile]:
        files = []
        for path, kind in self._list().items():
            try:
                data = read_memory_file(kind, path, self._writer.lock_timeout)
            except StorageError as error:
                self._warn(str(error))
                continue
            file = kind.examine(data, path.stem)
            items = [item for _, item in file.items if isinstance(item, PendingItem)]
            files.append(PendingFile(path, data, items, file.text.describe(path, file.warnings)))
        return files

    def uncommitted(self) -> set[Path]:
        """The files that git has not been given, and that no other branch can therefore have."""
        listed = set(self._list())
        checkout = Checkout.around(self.path)
        if not listed or checkout is None:
            return listed
        try:
            return listed - {self.path / name for name in queries.tracked(checkout, ".")}
        except GitError:
            # Taking all for committed costs one more file at the worst.
            return set()

    def create(self, memory: Memory) -> bool:
        """Give a new memory its file. Returns False if the name is taken, or a file could not hold it exactly."""
        data = render_new_memory(memory)
        name = memory.id if re.fullmatch(ids.FIT_FOR_FILE_NAME, memory.id) else text_digest(memory.id)
        path = self.path / f"{name}.md"
        read_back = [each for _, each in NewMemoryFile(data, path.stem).memories]
        if read_back != [memory] or path.exists():
            return False
        self.replace(PendingFile(path, b"", [], []), data)
        return True

    def replace(self, file: PendingFile, new: bytes | None) -> None:
        """Rewrite a file, or for None remove it, unless someone has changed it since it was read."""

        def transform(data: bytes | None) -> bytes | None:
            if (data or b"") != file.data:
                raise ConflictError(f"Another program has just changed {file.path}. Try again.")
            return new

        self._write(file.path, transform)

    def append(self, changes: Sequence[PendingChange]) -> None:
        """Add to the file that is not yet committed, or start one under a name that no other branch can have."""
        if not changes:
            return
        for change in changes:
            try:
                check_change(change)
            except ValueError as error:
                # Every reader would skip it, so it would be acknowledged and lost.
                raise InvalidInputError(f"Cannot change {change.id}: {error}. Mend that by hand first.") from None
        new_path = self.path / f"{_CHANGES_PREFIX}{self.now:%Y%m%d}-{ids.token()}.jsonl"
        self._write(max(self._uncommitted_change_files(), default=new_path), partial(_append_lines, changes))

    def append_receipts(self, receipts: Sequence[Receipt]) -> None:
        """Add to the record of folds. With no receipts this still makes the file, so the folder is never empty."""
        self._write(self.path / layout.FOLD_RECORD, partial(_append_lines, receipts))

    def withdraw(self, is_unwanted: Callable[[PendingChange], bool]) -> None:
        """Take pending changes out of the files that are not yet committed."""
        for path in self._uncommitted_change_files():
            self._write(path, partial(_drop_changes, is_unwanted))

    def purge(self, memory_ids: Collection[str]) -> None:
        """Take these memories, and all pending changes to them, out of every file."""

        def is_unwanted(item: PendingItem) -> bool:
            # The second of two clashing texts has an id of its own, but is stored under that of the first.
            return item.id in memory_ids or second_text_id(item) in memory_ids

        for file in self.read():
            if any(isinstance(item, NewMemory) and is_unwanted(item) for item in file.items):
                self.replace(file, _drop_memories(file, is_unwanted))
            elif any(isinstance(item, PendingChange) and is_unwanted(item) for item in file.items):
                self._write(file.path, partial(_drop_changes, is_unwanted))

    def _list(self) -> dict[Path, FileKind]:
        return {Path(path): kind for kind in (ARRIVALS, AMENDMENTS) for path in list_files(kind, self._files)}

    def _uncommitted_change_files(self) -> list[Path]:
        # Git is asked only if there is a file of changes at all.
        if not any(path.name.startswith(_CHANGES_PREFIX) for path in self._list()):
            return []
        return [path for path in self.uncommitted() if path.match(f"{_CHANGES_PREFIX}*.jsonl")]

    def _write(self, path: Path, transform: Transform) -> None:
        """One change to a memory may touch several files, so `PendingStore` tells the journal what they add up to."""
        self._writer.rewrite(path, transform, lock=self.path)


def pending_in(files: Iterable[PendingFile]) -> Pending:
    return Pending(item for file in files for item in file.items)


def _append_lines(lines: Sequence[PendingChange] | Sequence[Receipt], data: bytes | None) -> bytes:
    table = Table(data or b"")
    return table.spliced([table.addition(dump(line.as_fields()) for line in lines)])


def _drop_changes(is_unwanted: Callable[[PendingChange], bool], data: bytes | None) -> bytes | None:
    """The file without the unwanted pending changes. None if nothing is left, which removes the file."""
    table = Table(data or b"")
    cuts = []
    for row in table.rows:
        line = read_line(row, warnings=[])
        if isinstance(line, PendingChange) and is_unwanted(line):
            cuts.append(table.removal(row))
    return table.spliced(cuts) or None


def _drop_memories(file: PendingFile, is_unwanted: Callable[[NewMemory], bool]) -> bytes | None:
    """The file without the unwanted memories. None if no memory is left."""
    document = Document(file.data)
    memories = NewMemoryFile(file.data, file.path.stem).memories
    starts = {start for start, memory in memories if is_unwanted(NewMemory(memory.id, memory))}
    unwanted = [entry for entry in document.entries if entry.span.start in starts]
    is_note = front_matter(document.data)
    if is_note or len(unwanted) == len(document.entries):
        return None
    return edit.remove(document, unwanted)
