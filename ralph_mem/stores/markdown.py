"""The store for memories.md and its side file."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time
from typing import TYPE_CHECKING

from ralph_mem.errors import AlreadyExistsError
from ralph_mem.files import locks, reading, writing
from ralph_mem.formats import markdown_edits, ralph
from ralph_mem.formats.entries import OWN_ID, Entry
from ralph_mem.formats.fields import Fields, side_fields, stand_in
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import join_lines, terminated
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.stores.base import Added, Change, Keep, Store, Stored
from ralph_mem.stores.layout import side_file_beside

if TYPE_CHECKING:
    from ralph_mem.stores.side import SideFile

# Up to this many are checked against the file by searching its bytes, which spares parsing all of it.
_FEW = 4

#: Like `Keep`, for the file's bytes before and after.
KeepFile = Callable[[bytes, bytes], None]


class MarkdownStore(Store):
    def side_file(self) -> "SideFile":
        from ralph_mem.stores.side import SideFile  # Loads orjson.

        return SideFile(side_file_beside(self.path))

    def load(self) -> list[Memory]:
        document = Document(reading.read_shared(self.path, self.lock_timeout) or b"")
        side = self.side_file()
        memories = [self._whole(entry, side) for entry in document.entries]
        for warning in document.describe(self.path, document.problems):
            self.warn(warning)
        side.report(self.warn)
        return memories

    def create(self) -> None:
        def transform(data: bytes | None) -> bytes:
            if data is not None:
                raise AlreadyExistsError(f"{self.path} already exists. Use --force to start it afresh.")
            return ralph.BLANK_FILE

        writing.rewrite(self.path, transform, self.lock_timeout)

    def add(self, incoming: Sequence[Stored], *, unless_repeated: bool = False) -> list[Added]:
        incoming = [item._replace(memory=_with_fit_id(item.memory)) for item in incoming]
        outcomes: list[Added] = []

        def transform(data: bytes | None) -> bytes | None:
            document = Document(data or ralph.BLANK_FILE)
            if len(incoming) > _FEW:
                existing = [entry.memory for entry in document.entries]
                is_taken = {memory.id for memory in existing}.__contains__
                outcomes[:] = self._admit(incoming, existing, is_taken, unless_repeated)
            else:
                likely = (e.memory for item in incoming for e in document.entries_that_may_hold(item[0].content))
                outcomes[:] = self._admit(incoming, likely, document.has_id, unless_repeated)
            new = self._new_among(outcomes, incoming)
            as_it_was = document.undone(new[0].undo) if len(new) == 1 else None
            # The side file first: a line without its entry is harmless, and the reverse has lost something.
            self._put_extras({item.memory.id: _line_for(item, is_in_place=bool(as_it_was)) for item in new})
            if as_it_was:
                return as_it_was
            # Ralph would add an entry that it cannot see to the text of the one above it.
            new.sort(key=lambda item: ralph.is_id(item.memory.id))
            blocks = [(item.memory.memory_type, _block(item, document.newline)) for item in new]
            return markdown_edits.insert(document, blocks) if blocks else data

        writing.rewrite(self.path, transform, self.lock_timeout)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, Memory] = {}

        def transform(data: bytes | None) -> bytes | None:
            document, side = Document(data or b""), self.side_file()
            updated.clear()
            revisions, side_lines = {}, {}
            for entry in self._find(document, memory_ids):
                old = self._whole(entry, side)
                new = updated[old.id] = updated.get(old.id) or change(old)
                # A title stays where it is: in the heading if it was written there, else in the side file.
                in_heading = entry.memory.title is not None
                if _core(new) != _core(old) or (in_heading and new.title != old.title):
                    revisions[entry.span] = new if in_heading else replace(new, title=None)
                if new != old:
                    side_lines[new.id] = side_fields(replace(new, title=None) if in_heading else new)
            revised = markdown_edits.revise(document, revisions) if revisions else data
            side.put(side_lines)
            return revised

        writing.rewrite(self.path, transform, self.lock_timeout)
        return list(updated.values())

    def remove(self, memory_ids: Collection[str] | None, keep: Keep) -> list[Memory]:
        return self._remove(memory_ids, keep, lambda _before, _after: None, afresh=False)

    def clear(self, keep: Keep, keep_file: KeepFile, *, afresh: bool) -> list[Memory]:
        """Remove every entry. `afresh` takes the prose as well, and leaves a blank file."""
        return self._remove(None, keep, keep_file, afresh=afresh)

    def _remove(
        self, memory_ids: Collection[str] | None, keep: Keep, keep_file: KeepFile, *, afresh: bool
    ) -> list[Memory]:
        removed: list[Stored] = []

        def transform(data: bytes | None) -> bytes | None:
            document, side = Document(data or b""), self.side_file()
            entries = document.entries if memory_ids is None else self._find(document, memory_ids)
            cuts = markdown_edits.removals(document, {entry.span for entry in entries})
            undo = document.undo_of(cuts) if memory_ids else None
            removed[:] = [self.stored(document, entry, side)._replace(undo=undo) for entry in entries]
            remainder = ralph.BLANK_FILE if afresh else data and document.spliced(cuts)
            if removed:
                keep(removed)
            if data and data != remainder:
                keep_file(data, remainder or b"")
            return remainder

        with locks.exclusive(self.path, self.lock_timeout):
            writing.update(self.path, transform)
            self.side_file().put({item.memory.id: {} for item in removed})
        return [item.memory for item in removed]

    def annotate(self, memory_id: str, change: Change) -> None:
        """Change the side file's line for a memory that lives somewhere else."""
        with locks.exclusive(self.path, self.lock_timeout):
            side = self.side_file()
            side.put({memory_id: side_fields(change(side.annotate(stand_in(memory_id))))})

    def _put_extras(self, extras_by_id: dict[str, Fields]) -> None:
        # Most adds have none, and need not read the side file.
        if needed := {memory_id: fields for memory_id, fields in extras_by_id.items() if fields}:
            self.side_file().put(needed)

    def _find(self, document: Document, memory_ids: Collection[str]) -> list[Entry]:
        entries = [entry for entry in document.entries if entry.memory.id in memory_ids]
        self._refuse_shared_ids(entry.memory for entry in entries)
        return entries

    def stored(self, document: Document, entry: Entry, side: "SideFile") -> Stored:
        return Stored(self._whole(entry, side), document.data[slice(*entry.span)])

    def _whole(self, entry: Entry, side: "SideFile") -> Memory:
        memory = side.annotate(entry.memory)
        return memory if memory.scope is self.scope else replace(memory, scope=self.scope)


def _core(memory: Memory) -> tuple[object, ...]:
    return memory.id, memory.memory_type, memory.content, memory.tags, memory.created


def _with_fit_id(memory: Memory) -> Memory:
    if OWN_ID.fullmatch(memory.id):
        return memory
    midnight = datetime.combine(memory.created, time(), UTC) if memory.created else None
    seconds = int(midnight.timestamp()) if midnight else None
    return replace(memory, id=ids.derived_entry_id(memory.id, memory.content, seconds=seconds))


def _line_for(item: Stored, *, is_in_place: bool) -> Fields:
    """A title that the file itself gives needs no line."""
    memory, source, _ = item
    is_list_item = is_in_place and not (source or b"").lstrip().startswith(b"###")
    return side_fields(replace(memory, title=None) if is_list_item or _has_title_in_heading(memory, source) else memory)


def _has_title_in_heading(memory: Memory, source: bytes | None) -> bool:
    return bool(memory.title) and any(old.title == memory.title for old in _read_alone(memory, source))


def _block(item: Stored, newline: bytes) -> bytes:
    memory, source, _ = item
    is_ralphs = source is not None and re.match(f"### {ralph.ID}".encode(), source)
    if source and is_ralphs and list(map(_core, _read_alone(memory, source))) == [_core(memory)]:
        return terminated(source, newline)
    title = memory.title if _has_title_in_heading(memory, source) else None
    return join_lines(ralph.entry_lines(replace(memory, title=title)), newline)


def _read_alone(memory: Memory, source: bytes | None) -> Iterable[Memory]:
    """What an entry's earlier bytes would be read as, at the top of its section."""
    if not source or not source.startswith(b"###"):
        return []
    heading = ralph.SECTIONS[ralph.section_type(memory.memory_type)]
    return [entry.memory for entry in Document(f"{heading}\n".encode() + source).entries if not entry.markers]
