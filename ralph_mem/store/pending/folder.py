"""The folder of pending changes, and the memories as they are with those changes laid over the main files.

The folder has a file for each new memory, a file of changes for each commit, and the receipts of folds.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.changes.pending import NewMemoryFile, check_change, read_line, render_new_memory
from ralph_mem.formats.items import Action, Extras, NewMemory, PendingChange, PendingItem, Receipt, text_digest
from ralph_mem.formats.jsonl.table import Table, dump
from ralph_mem.formats.kinds import FOLD_RECORD, PENDING_CHANGES, PENDING_MEMORIES, FileKind
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import Entry
from ralph_mem.formats.memories_md.outline import front_matter
from ralph_mem.formats.patch import EMPTY_PATCH, Patch, whole_patch
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError, GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import NOTE_TYPES, Memory
from ralph_mem.store.layout import ScopeFiles, list_files, read_memory_file
from ralph_mem.store.pending.overlay import Overlay, Pending, first_by_id, second_text_id
from ralph_mem.store.store import Store
from ralph_mem.store.write import Transform, Writer

#: What the main files hold of a memory apart from its extras. A change to these may be made in place.
WORDING = frozenset({"content", "tags", "created", "memory_type", "subtype"})
_ENTRY_LINES = frozenset({"content", "tags", "created"})
_TICK = timedelta(microseconds=1)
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
        self._write(self.path / FOLD_RECORD, partial(_append_lines, receipts))

    def withdraw(self, is_unwanted: Callable[[PendingChange], bool]) -> None:
        """Take pending changes out of the files that are not yet committed."""
        for path in self._uncommitted_change_files():
            self._write(path, partial(_drop_changes, is_unwanted))

    def purge_unmerged(self, memory_ids: set[str]) -> None:
        """`purge` the memories whose files the default branch never held. A fold may have removed any other there."""
        checkout = Checkout.around(self.path)
        with suppress(GitError):
            if checkout and (tips := queries.default_branch(checkout).tips):
                held = queries.ever_held(checkout, tips)
                merged = {item.id for file in self.read() if file.path.name in held for item in file.items}
                self.purge(memory_ids - merged)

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
        return {
            Path(path): kind for kind in (PENDING_MEMORIES, PENDING_CHANGES) for path in list_files(kind, self._files)
        }

    def _uncommitted_change_files(self) -> list[Path]:
        # Git is asked only if there is a file of changes at all.
        if not any(path.name.startswith(_CHANGES_PREFIX) for path in self._list()):
            return []
        return [path for path in self.uncommitted() if path.match(f"{_CHANGES_PREFIX}*.jsonl")]

    def _write(self, path: Path, transform: Transform) -> None:
        """One change to a memory may touch several files, so `PendingStore` tells the journal what they add up to."""
        self._writer.rewrite(path, transform, lock=self.path)


class View:
    """The files as they were read when this was made. It stays true while the pending folder is locked."""

    def __init__(self, main: Store, folder: PendingFolder, memory_ids: Collection[str] | None) -> None:
        """It has the memories with these ids, or all for None, and all that pending changes touch."""
        self._store = main
        self._folder = folder
        self.files = folder.read()
        self.pending = pending_in(self.files)
        self._touched = self.pending.ids
        if memory_ids is not None:
            memory_ids = self._touched.union(memory_ids)
        self.in_main = main.find(memory_ids)
        self.main = first_by_id(self.in_main)
        self.extras = main.markdown.side_file().lines(memory_ids or self._touched)
        extras = [Extras(memory_id, fields) for memory_id, fields in self.extras.items()]
        self.overlay = Overlay([*self.in_main, *extras, *(item for file in self.files for item in file.items)])
        self.memories = self.overlay.memories
        self.by_id = first_by_id(self.memories)
        self._changes: dict[str, list[PendingChange]] = {}
        for change in self.pending.changes:
            self._changes.setdefault(change.id, []).append(change)
        self._arriving = {new.id for new in self.pending.new}

    def is_touched(self, memory_id: str) -> bool:
        """Whether a pending change is about this memory."""
        return memory_id in self._touched

    def is_known(self, memory_id: str) -> bool:
        """Whether the id was in use before, so that a new file for it could be taken for one that was folded."""
        return self.is_touched(memory_id) or self.pending.was_folded(memory_id)

    def has_removal(self, memory: Memory) -> bool:
        """Whether the last pending change to this memory removed it with this very text."""
        if memory.id not in self._changes:
            return False
        last = self._changes[memory.id][-1]
        if last.action is Action.DELETE:
            return last.replaces == text_digest(memory.content)
        return last.action is Action.FORGET

    def new_change(self, memory: Memory, action: Action, patch: Patch = EMPTY_PATCH) -> PendingChange:
        """It comes after all changes to `memory` that are here, whatever other machines' clocks said."""
        at = max([self._folder.now, *(earlier.at + _TICK for earlier in self._changes.get(memory.id, ()))])
        change = PendingChange(memory.id, ids.token(), at, action, patch)
        if change.is_rewording:
            return change._replace(replaces=text_digest(memory.content), was=whole_patch(memory).without({"content"}))
        if action is Action.DELETE:
            return change._replace(replaces=text_digest(memory.content), despite=self.repeat_marks(memory.id))
        return change

    def repeat_marks(self, memory_id: str) -> tuple[str, ...]:
        """The names of the pending changes that record a repeat of this memory."""
        return tuple(each.name for each in self._changes.get(memory_id, ()) if each.is_repeat)

    def own_file(self, memory_id: str) -> tuple[PendingFile, Memory] | None:
        """The file of a new memory and what it holds, while it is just as we wrote it and has not been committed."""
        if memory_id in self.main or self.pending.was_folded(memory_id) or self._is_reworded(memory_id):
            return None
        if found := self._single_memory_files.get(memory_id):
            file, memory = found
            if file.path in self._uncommitted and render_new_memory(memory) == file.data:
                return found
        return None

    def can_edit_in_place(self, memory: Memory, patch: Patch) -> bool:
        """Whether the edit changes only lines that no fold writes, or writes right beside.

        A fold adds to the top of each section, appends records, and puts votes in records and in front matter.
        """
        if not self._is_settled(memory.id):
            return False
        if memory.memory_type in NOTE_TYPES:
            return patch.keys == {"content"}
        return memory.id in self._plain_entries and patch.keys <= _ENTRY_LINES

    def can_delete_in_place(self, memory: Memory) -> bool:
        """Whether it is an entry, and not the first of its section, above which a fold adds the new ones."""
        if self._store.file_for(memory) is not self._store.markdown or not self._is_settled(memory.id):
            return False
        return memory.id in self._plain_entries and memory.id not in self._first_entries

    def _is_settled(self, memory_id: str) -> bool:
        """Whether the main files have the memory's wording as it is."""
        return memory_id in self.main and memory_id not in self._arriving and not self._is_reworded(memory_id)

    def _is_reworded(self, memory_id: str) -> bool:
        """Whether a pending change changes the memory's `WORDING`, removes it or restores it."""
        changes = self._changes.get(memory_id, ())
        return any(each.action is not Action.CHANGE or each.patch.keys & WORDING for each in changes)

    @cached_property
    def _uncommitted(self) -> set[Path]:
        return self._folder.uncommitted()

    @cached_property
    def _single_memory_files(self) -> dict[str, tuple[PendingFile, Memory]]:
        """The files that hold one new memory and nothing else, by its id."""
        files = {}
        for file in self.files:
            if len(file.items) == 1 and isinstance(file.items[0], NewMemory):
                files[file.items[0].id] = file, file.items[0].memory
        return files

    @cached_property
    def _entries(self) -> list[Entry]:
        return Document(self._store.markdown.read()).entries

    @cached_property
    def _plain_entries(self) -> set[str]:
        """The ids of the entries with a heading and a tags comment, which keep an edit apart from its neighbours."""
        return {entry.memory.id for entry in self._entries if entry.has_own_id and entry.comment}

    @cached_property
    def _first_entries(self) -> set[str]:
        """In each section, the first entry that Ralph sees and that the next fold will leave there."""
        first_by_section: dict[int, str] = {}
        for entry in self._entries:
            if entry.has_own_id and ralph.is_id(entry.memory.id) and not self._is_reworded(entry.memory.id):
                first_by_section.setdefault(entry.section.start, entry.memory.id)
        return set(first_by_section.values())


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
