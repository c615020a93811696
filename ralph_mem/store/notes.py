"""The store for a folder of snippets, notes and nodes, one file each. One lock guards the folder."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.kinds import trace_of
from ralph_mem.formats.notes.note import Note, with_file_name_id, write_note
from ralph_mem.formats.text import Text
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError, StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Added, Change, Keep, MemoryFile, StoredEntry
from ralph_mem.store.layout import note_files

# To look for more texts than this in a note takes longer than to parse it.
_MOST_TRACES = 50


class NoteFolder(MemoryFile):
    #: Told how many files an `add` has written so far, since thousands take a while.
    on_written: Callable[[int], None] | None = None

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        return [self._memory(note) for note in self._find(memory_ids).values()]

    def file_of(self, memory_id: str) -> Path:
        """The file that holds this note, or that would if there were one."""
        return next(iter(self._find([memory_id])), self._path_of(memory_id))

    def with_fit_id(self, memory: Memory) -> Memory:
        return with_file_name_id(memory)

    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        incoming = [item._replace(memory=self.with_fit_id(item.memory)) for item in incoming]
        with self._writer.locked(self.path):
            existing = self._possible_rivals([item.memory for item in incoming])
            taken = {memory.id for memory in existing}

            def is_taken(memory_id: str) -> bool:
                return memory_id in taken or self._path_of(memory_id).exists()

            outcomes = self.admit(incoming, existing, is_taken, unless_repeated)
            for count, item in enumerate(self._new_among(outcomes, incoming), start=1):
                self._writer.update(self._path_of(item.memory.id), partial(_created, item))
                if self.on_written:
                    self.on_written(count)
            self._acknowledge_added(outcomes)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, tuple[Memory, Memory]] = {}

        def transform(name: str, data: bytes | None) -> bytes | None:
            if data is None:
                return None
            note = Note(data, name)
            old = self._memory(note)
            new = change(old)
            updated[old.id] = old, new
            return note.revised(replace(new, scope=note.memory.scope))

        with self._writer.locked(self.path):
            for path in self._find(memory_ids):
                self._writer.update(path, partial(transform, path.stem))
            self._writer.acknowledge(updated.values())
        return [new for _, new in updated.values()]

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Memory]:
        def transform(kept: StoredEntry, name: str, data: bytes | None) -> None:
            # An editor may have changed the note since it was kept.
            if keep and data is not None and data != kept.source:
                keep([self._stored(Note(data, name))])

        with self._writer.locked(self.path):
            found = {path: self._stored(note) for path, note in self._find(memory_ids).items()}
            if keep and found:
                keep(list(found.values()))
            for path, kept in found.items():
                self._writer.update(path, partial(transform, kept, path.stem))
            self._acknowledge_removed(found.values())
        return [item.memory for item in found.values()]

    def _find(self, memory_ids: Collection[str] | None) -> dict[Path, Note]:
        """The notes with these ids, or all for None."""
        if memory_ids is None:
            return self._all_notes()
        # A note is nearly always in the file named after its id, which spares reading the others.
        named = [self._path_of(name) for name in memory_ids if re.fullmatch(ids.FIT_FOR_FILE_NAME, name)]
        found = {path: note for path, note in self._notes_at(named).items() if note.memory.id == path.stem}
        if len(found) < len(memory_ids):
            likely = self._notes_that_may_hold(memory_ids)
            found = {path: note for path, note in likely.items() if note.memory.id in memory_ids}
        self.refuse_shared_ids(note.memory for note in found.values())
        return found

    def _all_notes(self) -> dict[Path, Note]:
        return self._notes_at(map(Path, note_files(self.path)))

    def _possible_rivals(self, incoming: Sequence[Memory]) -> list[Memory]:
        """At least the memories that the incoming ones could repeat, and those whose ids they could take."""
        new_ids = {memory.id for memory in incoming}
        notes = self._notes_that_may_hold([*new_ids, *(memory.content for memory in incoming)])
        is_id_in_use = any(path.stem in new_ids or note.memory.id in new_ids for path, note in notes.items())
        if is_id_in_use:
            # Another id will be chosen, which any note could have.
            notes = self._all_notes()
        return [note.memory for note in notes.values()]

    def _notes_that_may_hold(self, texts: Collection[str]) -> dict[Path, Note]:
        """At least the notes that have one of these for their id or their text. The others are not parsed."""
        if len(texts) > _MOST_TRACES:
            return self._all_notes()
        traces = set(map(trace_of, texts))
        notes = {}
        for path, data in self._contents(map(Path, note_files(self.path))):
            searched = os.fsencode(path.name) + Text(data).data
            if any(trace in searched for trace in traces):
                notes[path] = Note(data, path.stem)
        return notes

    def _notes_at(self, paths: Iterable[Path]) -> dict[Path, Note]:
        return {path: Note(data, path.stem) for path, data in self._contents(paths)}

    def _contents(self, paths: Iterable[Path]) -> Iterator[tuple[Path, bytes]]:
        for path in paths:
            if path.is_symlink():
                continue
            try:
                data = read.read(path, MAX_SMALL_FILE_BYTES)
            except StorageError as error:
                self._warn(str(error))
                continue
            if data is not None:
                yield path, data

    def _path_of(self, memory_id: str) -> Path:
        return self.path / f"{memory_id}.md"

    def _memory(self, note: Note) -> Memory:
        return replace(note.memory, scope=self.scope)

    def _stored(self, note: Note) -> StoredEntry:
        return StoredEntry(self._memory(note), note.encode(note.data))


def _created(item: StoredEntry, data: bytes | None) -> bytes:
    if data is not None:
        raise ConflictError(f"Another program has just created {item.memory.id}.md. Try again.")
    if item.source is None:
        return write_note(item.memory)
    note = Note(item.source, item.memory.id)
    return note.revised(replace(item.memory, scope=note.memory.scope))
