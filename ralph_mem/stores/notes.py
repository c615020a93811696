"""The store for a folder of snippets, notes and nodes, one file each. One lock guards the folder."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.errors import ConflictError, StorageError
from ralph_mem.files import locks, reading, writing
from ralph_mem.formats.note import Note, write_note
from ralph_mem.model import ids
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory
from ralph_mem.stores.base import Added, Change, Keep, Store, Stored
from ralph_mem.stores.layout import note_files

_FIT_FOR_FILE_NAME = r"\w[\w .,()+-]{0,100}"


class NoteStore(Store):
    #: Told how many files an `add` has written so far, since thousands take a while.
    on_written: Callable[[int], None] | None = None

    def load(self) -> list[Memory]:
        memories = []
        for path, note in self.notes():
            memories.append(self._memory(note))
            for warning in note.describe(path, note.problems):
                self.warn(warning)
        return memories

    def notes(self, paths: Iterable[Path] | None = None) -> Iterator[tuple[Path, Note]]:
        # Only we write notes under a lock, and always by renaming, so a reader needs none.
        for path in map(Path, note_files(self.path)) if paths is None else paths:
            try:
                if not path.is_symlink() and (data := reading.read(path, MAX_SMALL_FILE_BYTES)) is not None:
                    yield path, Note(data, path.stem)
            except StorageError as error:
                self.warn(str(error))

    def add(self, incoming: Sequence[Stored], *, unless_repeated: bool = False) -> list[Added]:
        incoming = [item._replace(memory=_with_fit_id(item.memory)) for item in incoming]
        with locks.exclusive(self.path, self.lock_timeout):
            existing = [note.memory for _, note in self.notes()]
            taken = {memory.id for memory in existing}
            outcomes = self._admit(
                incoming, existing, lambda name: name in taken or self._path_of(name).exists(), unless_repeated
            )
            for count, (memory, source, _) in enumerate(self._new_among(outcomes, incoming), start=1):
                writing.update(self._path_of(memory.id), partial(_created, memory, source))
                if self.on_written:
                    self.on_written(count)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, Memory] = {}

        def transform(name: str, data: bytes | None) -> bytes | None:
            if data is None:
                return None
            note = Note(data, name)
            new = updated[note.memory.id] = change(self._memory(note))
            return note.revised(replace(new, scope=note.memory.scope))

        with locks.exclusive(self.path, self.lock_timeout):
            for path, _ in self._find(memory_ids):
                writing.update(path, partial(transform, path.stem))
        return list(updated.values())

    def remove(self, memory_ids: Collection[str] | None, keep: Keep) -> list[Memory]:
        def stored(note: Note) -> Stored:
            return Stored(self._memory(note), note.encode(note.data))

        def transform(kept: Stored, name: str, data: bytes | None) -> None:
            if data is not None and data != kept.source:
                keep([stored(Note(data, name))])

        with locks.exclusive(self.path, self.lock_timeout):
            found = {
                path: stored(note) for path, note in (self.notes() if memory_ids is None else self._find(memory_ids))
            }
            if found:
                keep(list(found.values()))
            for path, kept in found.items():
                writing.update(path, partial(transform, kept, path.stem))
        return [item.memory for item in found.values()]

    def _find(self, memory_ids: Collection[str]) -> list[tuple[Path, Note]]:
        """A note is nearly always in the file named after its id, which spares reading the others."""
        named = [self._path_of(name) for name in memory_ids if re.fullmatch(_FIT_FOR_FILE_NAME, name)]
        found = [(path, note) for path, note in self.notes(named) if note.memory.id == path.stem]
        if len(found) < len(memory_ids):
            found = [(path, note) for path, note in self.notes() if note.memory.id in memory_ids]
        self._refuse_shared_ids(note.memory for _, note in found)
        return found

    def _path_of(self, memory_id: str) -> Path:
        return self.path / f"{memory_id}.md"

    def _memory(self, note: Note) -> Memory:
        return replace(note.memory, scope=self.scope)


def _with_fit_id(memory: Memory) -> Memory:
    if re.fullmatch(_FIT_FOR_FILE_NAME, memory.id):
        return memory
    return replace(memory, id=ids.derived_entry_id(memory.id, memory.content))


def _created(memory: Memory, source: bytes | None, data: bytes | None) -> bytes:
    if data is not None:
        raise ConflictError(f"Another program has just created {memory.id}.md. Try again.")
    if source is None:
        return write_note(memory)
    note = Note(source, memory.id)
    return note.revised(replace(memory, scope=note.memory.scope))
