"""A folder of snippets, notes and nodes, one file each. One lock covers the folder."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.notes.note import Note, with_file_name_id, write_note
from ralph_mem.formats.text import Text, literal_part
from ralph_mem.model import ids
from ralph_mem.model.change import Change
from ralph_mem.model.errors import ConflictError, StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Keep, MemoryFile, Revise, StoredEntry, select_new
from ralph_mem.store.layout import note_files
from ralph_mem.store.write import Edited

# To look for more texts than this in a note takes longer than to parse it.
_MOST_TRACES = 50


class NoteFolder(MemoryFile):
    #: Told how many files an `add` has written so far, since thousands take a while.
    on_written: Callable[[int], None] | None = None

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        return [self._memory(note) for note in self._select(memory_ids).values()]

    def locate(self, memory_id: str) -> Path:
        """Return the file that holds this note, or that would if there were one."""
        return next(iter(self._select([memory_id])), self._path(memory_id))

    def fit_id(self, memory: Memory) -> Memory:
        return with_file_name_id(memory)

    def add(self, entries: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Change]:
        def create(entry: StoredEntry, data: bytes | None) -> Edited:
            memory = entry.memory
            if data is not None:
                raise ConflictError(f"Another program has just created {memory.id}.md. Try again.")
            new = write_note(memory) if entry.source is None else _revise(Note(entry.source, memory.id), memory)
            return new, [Change(None, memory)]

        with self._writer.locked(self.path):
            new_ids = {entry.memory.id for entry in entries}
            notes = self._search([*new_ids, *(entry.memory.content for entry in entries)])
            if any(path.stem in new_ids or note.memory.id in new_ids for path, note in notes.items()):
                # Another id will be chosen, which any note could have.
                notes = self._select(None)
            existing = [note.memory for note in notes.values()]
            taken = {memory.id for memory in existing}
            changes = self.plan_additions(
                entries, existing, lambda name: name in taken or self._path(name).exists(), unless_repeated
            )
            for count, entry in enumerate(select_new(entries, changes), start=1):
                self._writer.write(self._path(entry.memory.id), partial(create, entry), lock=self.path)
                if self.on_written:
                    self.on_written(count)
        return changes

    def update(self, memory_ids: Collection[str], revise: Revise) -> list[Change]:
        def edit(name: str, data: bytes | None) -> Edited:
            if data is None:
                return None, []
            note = Note(data, name)
            old = self._memory(note)
            new = revise(old)
            return _revise(note, new), [Change(old, new)]

        changes = []
        with self._writer.locked(self.path):
            for path in self._select(memory_ids):
                changes += self._writer.write(path, partial(edit, path.stem), lock=self.path)
        return changes

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Change]:
        def delete(kept: StoredEntry, name: str, data: bytes | None) -> Edited:
            # An editor may have changed the note since it was kept.
            if keep and data is not None and data != kept.source:
                keep([self._entry(Note(data, name))])
            return None, [Change(kept.memory, None)]

        changes = []
        with self._writer.locked(self.path):
            found = {path: self._entry(note) for path, note in self._select(memory_ids).items()}
            if keep and found:
                keep(list(found.values()))
            for path, kept in found.items():
                changes += self._writer.write(path, partial(delete, kept, path.stem), lock=self.path)
        return changes

    def _select(self, memory_ids: Collection[str] | None) -> dict[Path, Note]:
        if memory_ids is None:
            return {path: Note(data, path.stem) for path, data in self._read(note_files(self.path))}
        # A note is nearly always in the file named after its id, which spares reading the others.
        named = [self._path(name) for name in memory_ids if re.fullmatch(ids.FIT_FOR_FILE_NAME, name)]
        notes = {path: Note(data, path.stem) for path, data in self._read(named)}
        found = {path: note for path, note in notes.items() if note.memory.id == path.stem}
        if len(found) < len(memory_ids):
            found = {path: note for path, note in self._search(memory_ids).items() if note.memory.id in memory_ids}
        self.refuse_shared_ids(note.memory for note in found.values())
        return found

    def _search(self, texts: Collection[str]) -> dict[Path, Note]:
        """Return at least the notes that have one of these for their id or their text. The others are not parsed."""
        if len(texts) > _MOST_TRACES:
            return self._select(None)
        traces = set(map(literal_part, texts))
        notes = {}
        for path, data in self._read(note_files(self.path)):
            searched = os.fsencode(path.name) + Text(data).data
            if any(trace in searched for trace in traces):
                notes[path] = Note(data, path.stem)
        return notes

    def _read(self, paths: Iterable[str | Path]) -> Iterator[tuple[Path, bytes]]:
        for path in map(Path, paths):
            try:
                if not path.is_symlink() and (data := read.read(path, MAX_SMALL_FILE_BYTES)) is not None:
                    yield path, data
            except StorageError as error:
                self._warn(str(error))

    def _path(self, memory_id: str) -> Path:
        return self.path / f"{memory_id}.md"

    def _memory(self, note: Note) -> Memory:
        return replace(note.memory, scope=self.scope)

    def _entry(self, note: Note) -> StoredEntry:
        return StoredEntry(self._memory(note), note.encode(note.data))


def _revise(note: Note, memory: Memory) -> bytes:
    """The scope is that of the folder, and is not written."""
    return note.revised(replace(memory, scope=note.memory.scope))
