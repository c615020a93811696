"""Some memories as they are with the pending changes laid over the main files, and where each can be changed."""

from collections.abc import Collection
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from ralph_mem.formats.changes.pending import render_new_memory
from ralph_mem.formats.items import Action, Extras, NewMemory, PendingChange, text_digest
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import Entry
from ralph_mem.formats.patch import EMPTY_PATCH, Patch, identity_patch
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory
from ralph_mem.store.pending.folder import PendingFile, PendingFolder, pending_in
from ralph_mem.store.pending.overlay import Overlay, first_by_id
from ralph_mem.store.store import Store

#: What the main files hold of a memory apart from its extras. A change to these may be made in place.
WORDING = frozenset({"content", "tags", "created", "memory_type", "subtype"})
_ENTRY_LINES = frozenset({"content", "tags", "created"})
_TICK = timedelta(microseconds=1)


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
        self._arriving = {arrival.id for arrival in self.pending.new}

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
            return change._replace(replaces=text_digest(memory.content), was=identity_patch(memory))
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
