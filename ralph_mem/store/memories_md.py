"""A scope's memories.md, and the side file that has the extras of its entries. One lock covers both.

New extras are written before their entry, and old ones removed after it: a line without its entry is harmless, and
the reverse has lost something.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime, time

from ralph_mem.files import read
from ralph_mem.formats.fields import Fields, blank_memory, extras_fields
from ralph_mem.formats.jsonl.side_file import SideFile
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import OWN_ID, Entry
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.change import Change
from ralph_mem.model.errors import AlreadyExistsError, GitError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.base import Keep, MemoryFile, Revise, StoredEntry, select_new
from ralph_mem.store.layout import side_file_beside
from ralph_mem.store.write import Edited, FileEdit, Transform

# Up to this many new memories are checked against the file by searching its bytes, which spares parsing all of it.
_FEW = 4


class MemoriesFile(MemoryFile):
    def read(self) -> bytes:
        """Empty if there is no file."""
        return read.read_shared(self.path, self._writer.lock_timeout) or b""

    def side_file(self) -> SideFile:
        return SideFile(read.read(side_file_beside(self.path)) or b"")

    def load(self) -> list[Memory]:
        """Return every memory in file order, and warn of what is damaged."""
        document, side = Document(self.read()), self.side_file()
        memories = [self._memory(entry, side) for entry in document.entries]
        for file, path in ((document, self.path), (side, side_file_beside(self.path))):
            for warning in file.describe(path, file.warnings):
                self._warn(warning)
        return memories

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        entries, side = Document(self.read()).entries, self.side_file()
        return [self._memory(entry, side) for entry in entries if memory_ids is None or entry.memory.id in memory_ids]

    def fit_id(self, memory: Memory) -> Memory:
        if OWN_ID.fullmatch(memory.id):
            return memory
        seconds = int(datetime.combine(memory.created, time(), UTC).timestamp()) if memory.created else None
        return replace(memory, id=ids.derived_entry_id(memory.id, memory.content, seconds=seconds))

    def add(self, entries: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Change]:
        def add_entries(data: bytes | None) -> Edited:
            document = Document(data or ralph.BLANK_FILE)
            if len(entries) > _FEW:
                existing = [entry.memory for entry in document.entries]
                is_taken = {memory.id for memory in existing}.__contains__
                changes = self.plan_additions(entries, existing, is_taken, unless_repeated)
            else:
                texts = [entry.memory.content for entry in entries]
                likely = [entry.memory for text in texts for entry in document.entries_that_may_hold(text)]
                changes = self.plan_additions(entries, likely, document.has_id, unless_repeated)
            new = select_new(entries, changes)
            if not new:
                return data, changes
            as_it_was = document.undone(new[0].undo) if len(new) == 1 else None
            extras = {memory.id: edit.new_extras(memory, source, bool(as_it_was)) for memory, source, _ in new}
            self.put_extras({memory_id: fields for memory_id, fields in extras.items() if fields})
            return as_it_was or edit.add(document, [(memory, source) for memory, source, _ in new]), changes

        return self._write(add_entries)

    def update(self, memory_ids: Collection[str], revise: Revise) -> list[Change]:
        def update_entries(data: bytes | None) -> Edited:
            document, side = Document(data or b""), self.side_file()
            changes: dict[str, Change] = {}
            revisions, extras = {}, {}
            for entry in self._select(document, memory_ids):
                old = self._memory(entry, side)
                if old.id not in changes:
                    changes[old.id] = Change(old, revise(old))
                new = changes[old.id].memory
                # A title stays in the heading if it is there, and is otherwise one of the extras.
                untitled = replace(new, title=None)
                in_entry, in_extras = (untitled, new) if entry.memory.title is None else (new, untitled)
                if edit.entry_fields(new) != edit.entry_fields(old) or in_entry.title != entry.memory.title:
                    revisions[entry.span] = in_entry
                if new != old:
                    extras[new.id] = extras_fields(in_extras)
            if revisions:
                data = edit.revise(document, revisions)
            self.put_extras(extras)
            return data, list(changes.values())

        return self._write(update_entries)

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Change]:
        with self.locked():
            changes = self.remove_entries(memory_ids, keep)
            self._drop_unshared_extras([change.memory for change in changes], is_archived=keep is not None)
        return changes

    def remove_entries(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Change]:
        """As `remove`, but the side file stays as it is."""

        def cut(data: bytes | None) -> Edited:
            document = Document(data or b"")
            entries = self._select(document, memory_ids)
            if not entries:
                return data, []
            cuts = edit.removals(document, {entry.span for entry in entries})
            undo = document.undo_of(cuts)
            removed = [entry._replace(undo=undo) for entry in self.stored_entries(document, entries)]
            if keep:
                keep(removed)
            return document.spliced(cuts), [Change(entry.memory, None) for entry in removed]

        return self._write(cut)

    def clear(
        self, keep: Keep | None, keep_file: Callable[[bytes, bytes], None] | None, *, afresh: bool
    ) -> list[Memory]:
        """Remove every entry. `afresh` takes the prose too. `keep_file` is given the bytes before and after."""

        def clear_file(data: bytes | None) -> Edited:
            document = Document(data or b"")
            removed = self.stored_entries(document, document.entries)
            if not (removed or afresh):
                return data, []
            rest = ralph.BLANK_FILE if afresh else edit.remove(document, document.entries)
            if keep and removed:
                keep(removed)
            if keep_file and data and data != rest:
                keep_file(data, rest)
            return rest, [Change(entry.memory, None) for entry in removed]

        with self.locked():
            removed = [change.memory for change in self._write(clear_file)]
            self._drop_unshared_extras(removed, is_archived=keep is not None)
        return removed

    def create(self) -> None:
        def start_blank(data: bytes | None) -> bytes:
            if data is not None:
                raise AlreadyExistsError(f"{self.path} already exists. Use --force to start it afresh.")
            return ralph.BLANK_FILE

        with self.locked():
            self._writer.rewrite(self.path, start_blank)

    def rewrite(self, transform: Transform) -> None:
        """Change the file as a whole, and journal what that does to its memories."""

        def rewrite_file(old: bytes | None) -> Edited:
            new = transform(old)
            side = self.side_file()
            before, after = (
                {entry.memory.id: self._memory(entry, side) for entry in Document(data or b"").entries}
                for data in (old, new)
            )
            return new, [Change(before.get(memory_id), after.get(memory_id)) for memory_id in before | after]

        self._write(rewrite_file)

    def update_extras(self, memory_id: str, revise: Revise) -> None:
        """Change the extras of a memory that has no entry here."""
        with self.locked():
            old = self.side_file().apply(blank_memory(memory_id, self.scope))
            new = revise(old)
            self.put_extras({memory_id: extras_fields(new)})
            self._writer.record([Change(old, new)])

    def put_extras(self, extras_by_id: Mapping[str, Fields]) -> None:
        """Make the side file hold these extras. Empty ones take an id's line away."""

        def edit_lines(data: bytes | None) -> bytes | None:
            side = SideFile(data or b"")
            splices = side.edit_lines(extras_by_id)
            # An emptied file stays, or a branch that changed it would meet git's delete conflict.
            return side.spliced(splices) if splices else data

        if extras_by_id:
            with self.locked():
                self._writer.rewrite(side_file_beside(self.path), edit_lines, lock=self.path)

    def drop_extras(self, memory_ids: Iterable[str]) -> None:
        self.put_extras({memory_id: {} for memory_id in self.side_file().lines(memory_ids)})

    def locked(self) -> AbstractContextManager[None]:
        return self._writer.locked(self.path, side_file_beside(self.path))

    def stored_entries(self, document: Document, entries: Iterable[Entry]) -> list[StoredEntry]:
        side = self.side_file()
        return [StoredEntry(self._memory(entry, side), document.at(entry.span)) for entry in entries]

    def _drop_unshared_extras(self, removed: list[Memory], *, is_archived: bool) -> None:
        """An archived entry's committed line stays where an edit on another branch may yet save the entry."""
        memory_ids = set(self.side_file().lines(memory.id for memory in removed))
        path = side_file_beside(self.path)
        if memory_ids and is_archived and self.scope is Scope.PROJECT and (checkout := Checkout.around(path.parent)):
            with suppress(GitError):
                if queries.has_other_branches(checkout):
                    memory_ids -= SideFile(queries.file_at(checkout, "HEAD", path.name)).rows_by_id.keys()
        self.put_extras({memory_id: {} for memory_id in memory_ids})

    def _write(self, file_edit: FileEdit) -> list[Change]:
        with self.locked():
            return self._writer.write(self.path, file_edit)

    def _select(self, document: Document, memory_ids: Collection[str] | None) -> list[Entry]:
        if memory_ids is None:
            return document.entries
        entries = [entry for entry in document.entries if entry.memory.id in memory_ids]
        self.refuse_shared_ids(entry.memory for entry in entries)
        return entries

    def _memory(self, entry: Entry, side: SideFile) -> Memory:
        memory = side.apply(entry.memory)
        return memory if memory.scope is self.scope else replace(memory, scope=self.scope)
