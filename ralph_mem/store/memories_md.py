"""The store for memories.md and its side file.

memories.meta.jsonl: by id, the fields that Ralph's format cannot hold. The lock is memories.md's.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime, time
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.fields import EXTRA_KEYS, Fields, as_text, changes_between, side_fields, stand_in, with_extras
from ralph_mem.formats.jsonl.table import JsonRow, MemoryTable, Table, dump, patch
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import OWN_ID, Entry, bears_on_meaning, with_title
from ralph_mem.formats.text import Splice, join_lines, terminated
from ralph_mem.model import ids
from ralph_mem.model.errors import AlreadyExistsError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Added, Change, Keep, MemoryFile, StoredEntry
from ralph_mem.store.layout import side_file_beside
from ralph_mem.store.write import Transform

# Up to this many are checked against the file by searching its bytes, which spares parsing all of it.
_FEW = 4

#: Like `Keep`, for the file's bytes before and after.
KeepFile = Callable[[bytes, bytes], None]


class MemoriesFile(MemoryFile):
    def read(self) -> bytes:
        """The file's bytes; empty if there is none."""
        return read.read_shared(self.path, self._writer.lock_timeout) or b""

    def side_file(self) -> "SideFile":
        # GONE  # Loads orjson.

        return SideFile(side_file_beside(self.path))

    def load(self) -> list[Memory]:
        """Every memory, in file order."""
        document = Document(self.read())
        side = self.side_file()
        memories = [self._whole(entry, side) for entry in document.entries]
        for warning in document.describe(self.path, document.warnings):
            self._warn(warning)
        side.report(self._warn)
        return memories

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        entries = Document(self.read()).entries
        side = self.side_file()
        return [self._whole(entry, side) for entry in entries if memory_ids is None or entry.memory.id in memory_ids]

    def with_fit_id(self, memory: Memory) -> Memory:
        if OWN_ID.fullmatch(memory.id):
            return memory
        seconds = None
        if memory.created:
            seconds = int(datetime.combine(memory.created, time(), UTC).timestamp())
        return replace(memory, id=ids.derived_entry_id(memory.id, memory.content, seconds=seconds))

    def stored(self, document: Document, entry: Entry, side: "SideFile") -> StoredEntry:
        return StoredEntry(self._whole(entry, side), document.data[slice(*entry.span)])

    def locked(self) -> AbstractContextManager[None]:
        """The lock of the file, which covers its side file too."""
        return self._writer.locked(self.path, side_file_beside(self.path))

    def rewrite(self, transform: Transform) -> None:
        """Change the file as a whole."""
        versions = [b"", b""]

        def noted(data: bytes | None) -> bytes | None:
            new = transform(data)
            versions[:] = data or b"", new or b""
            return new

        with self.locked():
            self._writer.update(self.path, noted)
            before, after = map(self._by_id, versions)
            self._writer.acknowledge((before.get(name), after.get(name)) for name in before | after)

    def put_extras(self, extras_by_id: dict[str, Fields]) -> None:
        """Inside `locked`, make the side file's line for each id hold these extras."""
        if extras_by_id:
            # GONE  # Loads orjson.

            self._writer.update(side_file_beside(self.path), with_lines(extras_by_id))

    def create(self) -> None:
        def transform(data: bytes | None) -> bytes:
            if data is not None:
                raise AlreadyExistsError(f"{self.path} already exists. Use --force to start it afresh.")
            return ralph.BLANK_FILE

        self.rewrite(transform)

    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        incoming = [item._replace(memory=self.with_fit_id(item.memory)) for item in incoming]
        outcomes: list[Added] = []

        def transform(data: bytes | None) -> bytes | None:
            document = Document(data or ralph.BLANK_FILE)
            outcomes[:] = self._admit_to(document, incoming, unless_repeated)
            new = self._new_among(outcomes, incoming)
            if not new:
                return data
            return self._with_entries(document, new)

        with self.locked():
            self._writer.update(self.path, transform)
            self._acknowledge_added(outcomes)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, Memory] = {}
        earlier: dict[str, Memory] = {}

        def transform(data: bytes | None) -> bytes | None:
            document = Document(data or b"")
            side = self.side_file()
            updated.clear()
            revisions = {}
            side_lines = {}
            for entry in self._find(document, memory_ids):
                old = self._whole(entry, side)
                if old.id not in updated:
                    earlier[old.id] = old
                    updated[old.id] = change(old)
                new = updated[old.id]
                in_file, in_side_file = _split_title(entry, new)
                if _core(new) != _core(old) or in_file.title != entry.memory.title:
                    revisions[entry.span] = in_file
                if new != old:
                    side_lines[new.id] = side_fields(in_side_file)
            if revisions:
                data = edit.revise(document, revisions)
            self.put_extras(side_lines)
            return data

        with self.locked():
            self._writer.update(self.path, transform)
            self._writer.acknowledge((earlier[name], new) for name, new in updated.items())
        return list(updated.values())

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Memory]:
        return self._remove(memory_ids, keep, None, afresh=False)

    def remove_entries_alone(self, memory_ids: Collection[str], keep: Keep | None) -> list[Memory]:
        """As `remove`, but the side file stays as it is."""
        with self.locked():
            return self._cut(memory_ids, keep, None, afresh=False)

    def clear(self, keep: Keep | None, keep_file: KeepFile | None, *, afresh: bool) -> list[Memory]:
        """Remove every entry. `afresh` takes the prose as well, and leaves a blank file."""
        return self._remove(None, keep, keep_file, afresh=afresh)

    def annotate(self, memory_id: str, change: Change) -> None:
        """Change the side file's line for a memory that lives somewhere else."""
        with self.locked():
            line = self.side_file().annotate(stand_in(memory_id, self.scope))
            changed = change(line)
            self.put_extras({memory_id: side_fields(changed)})
            self._writer.acknowledge([(line, changed)])

    def drop_extras(self, memory_ids: Iterable[str]) -> None:
        if lines := self.side_file().lines(memory_ids):
            with self.locked():
                self.put_extras({memory_id: {} for memory_id in lines})

    def _admit_to(self, document: Document, incoming: Sequence[StoredEntry], unless_repeated: bool) -> list[Added]:
        if len(incoming) > _FEW:
            existing = [entry.memory for entry in document.entries]
            taken = {memory.id for memory in existing}
            return self.admit(incoming, existing, taken.__contains__, unless_repeated)
        likely: list[Memory] = []
        for item in incoming:
            likely += (entry.memory for entry in document.entries_that_may_hold(item.memory.content))
        return self.admit(incoming, likely, document.has_id, unless_repeated)

    def _with_entries(self, document: Document, new: list[StoredEntry]) -> bytes:
        """The file with these entries. Their lines in the side file are written here.

        Those come first, because a line without its entry is harmless and the reverse has lost something.
        """
        as_it_was = None
        if len(new) == 1:
            as_it_was = document.undone(new[0].undo)
        lines = {item.memory.id: _line_for(item, is_in_place=bool(as_it_was)) for item in new}
        self.put_extras({memory_id: fields for memory_id, fields in lines.items() if fields})
        if as_it_was:
            return as_it_was
        # Ralph would add an entry that it cannot see to the text of the one above it, so those go on top.
        ordered = sorted(new, key=_is_seen_by_ralph)
        blocks = [(item.memory.memory_type, _block(item, document.newline)) for item in ordered]
        return edit.insert(document, blocks)

    def _remove(
        self, memory_ids: Collection[str] | None, keep: Keep | None, keep_file: KeepFile | None, *, afresh: bool
    ) -> list[Memory]:
        with self.locked():
            removed = self._cut(memory_ids, keep, keep_file, afresh=afresh)
            self.put_extras({memory.id: {} for memory in removed})
        return removed

    def _cut(
        self, memory_ids: Collection[str] | None, keep: Keep | None, keep_file: KeepFile | None, *, afresh: bool
    ) -> list[Memory]:
        removed: list[StoredEntry] = []

        def transform(data: bytes | None) -> bytes | None:
            document = Document(data or b"")
            side = self.side_file()
            entries = self._find(document, memory_ids)
            cuts = edit.removals(document, {entry.span for entry in entries})
            undo = None
            if memory_ids:
                undo = document.undo_of(cuts)
            removed[:] = [self.stored(document, entry, side)._replace(undo=undo) for entry in entries]
            remainder = data
            if afresh:
                remainder = ralph.BLANK_FILE
            elif data:
                remainder = document.spliced(cuts)
            if keep and removed:
                keep(removed)
            if keep_file and data and data != remainder:
                keep_file(data, remainder or b"")
            return remainder

        self._writer.update(self.path, transform)
        self._acknowledge_removed(removed)
        return [item.memory for item in removed]

    def _find(self, document: Document, memory_ids: Collection[str] | None) -> list[Entry]:
        if memory_ids is None:
            return document.entries
        entries = [entry for entry in document.entries if entry.memory.id in memory_ids]
        self.refuse_shared_ids(entry.memory for entry in entries)
        return entries

    def _by_id(self, data: bytes) -> dict[str, Memory]:
        side = self.side_file()
        return {entry.memory.id: self._whole(entry, side) for entry in Document(data).entries}

    def _whole(self, entry: Entry, side: "SideFile") -> Memory:
        memory = side.annotate(entry.memory)
        if memory.scope is self.scope:
            return memory
        return replace(memory, scope=self.scope)


def _core(memory: Memory) -> tuple[object, ...]:
    """What Ralph's format holds."""
    return memory.id, memory.memory_type, memory.content, memory.tags, memory.created


def _split_title(entry: Entry, memory: Memory) -> tuple[Memory, Memory]:
    """The memory as the file is to hold it, and as the side file is. A title stays in the heading if it is there."""
    untitled = replace(memory, title=None)
    if entry.memory.title is None:
        return untitled, memory
    return memory, untitled


def _is_seen_by_ralph(item: StoredEntry) -> bool:
    return ralph.is_id(item.memory.id)


def _line_for(item: StoredEntry, *, is_in_place: bool) -> Fields:
    """The side file's line for a new entry. It leaves out a title that the file itself gives."""
    is_list_item = is_in_place and not (item.source or b"").lstrip().startswith(b"###")
    if is_list_item or _has_title_in_heading(item):
        return side_fields(replace(item.memory, title=None))
    return side_fields(item.memory)


def _has_title_in_heading(item: StoredEntry) -> bool:
    title = item.memory.title
    return bool(title) and any(old.title == title for old in _read_alone(item))


def _block(item: StoredEntry, newline: bytes) -> bytes:
    """A new entry's bytes: those that it had before if they still say the same, or else Ralph's form."""
    memory, source, _ = item
    is_ralphs = source is not None and re.match(f"### {ralph.ID}".encode(), source)
    if source and is_ralphs and list(map(_core, _read_alone(item))) == [_core(memory)]:
        return terminated(source, newline)
    was_typed_with_lead_in = source is not None and bears_on_meaning(memory.title)
    if not (was_typed_with_lead_in or _has_title_in_heading(item)):
        memory = replace(memory, title=None)
    memory = replace(memory, content=with_title(memory.content, memory.title))
    return join_lines(ralph.entry_lines(memory), newline)


def _read_alone(item: StoredEntry) -> list[Memory]:
    """What an entry's earlier bytes would be read as, at the top of its section."""
    if not item.source or not item.source.startswith(b"###"):
        return []
    heading = ralph.SECTIONS[ralph.section_type(item.memory.memory_type)]
    document = Document(f"{heading}\n".encode() + item.source)
    return [entry.memory for entry in document.entries if not entry.markers]


class SideFile:
    """The file as it was read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._table = MemoryTable(read.read(path) or b"")
        self._rows = _rows_by_id(self._table)

    def report(self, warn: Warn) -> None:
        for warning in self._table.describe(self.path, self._table.warnings):
            warn(warning)

    def __contains__(self, memory_id: str) -> bool:
        return memory_id in self._rows

    def lines(self, memory_ids: Iterable[str]) -> dict[str, Fields]:
        """The extras that it has for each of these ids."""
        return {name: side_fields(self.annotate(stand_in(name))) for name in memory_ids if name in self}

    def annotate(self, memory: Memory) -> Memory:
        for row in self._rows.get(memory.id, ()):
            memory = with_extras(memory, row.fields)
        return memory


def with_lines(extras_by_id: Mapping[str, Fields]) -> Transform:
    """The change that makes each id's line hold these extras. An emptied line goes.

    The emptied file stays, or a branch that changed it would meet git's delete conflict.
    """

    def transform(data: bytes | None) -> bytes | None:
        table = MemoryTable(data or b"")
        rows_by_id = _rows_by_id(table)
        splices: list[Splice] = []
        new_lines = []
        for memory_id, fields in extras_by_id.items():
            if rows := rows_by_id.get(memory_id):
                # In a merge conflict an id has a line on each side, and both get the change.
                splices += (_revision(table, row, fields) for row in rows)
            elif fields:
                new_lines.append(dump({"id": memory_id, **fields}))
        if not (splices or new_lines):
            return data
        return table.spliced([*splices, table.addition(new_lines)])

    return transform


def _revision(table: Table, row: JsonRow, fields: Fields) -> Splice:
    has_unknown_keys = bool(row.fields.keys() - {"id", *EXTRA_KEYS})
    if not fields and not has_unknown_keys:
        return table.removal(row)
    old_fields = side_fields(with_extras(stand_in(""), row.fields))
    return Splice(*row.span, patch(table.source(row), changes_between(old_fields, fields)))


def _rows_by_id(table: Table) -> dict[str, list[JsonRow]]:
    rows = defaultdict(list)
    for row in table.rows:
        rows[as_text(row.fields.get("id")) or ""].append(row)
    return dict(rows)
