"""The project's store where changes may be pending, so that branches merge by lines without a conflict.

With the setting `pull_requests` on, a change is made in place only where no fold and no other branch can collide with
it. With the setting off, that holds only for memories that already have changes pending.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from ralph_mem.formats.changes.pending import render_new_memory
from ralph_mem.formats.fields import VERIFICATION_KEYS, VOTE_KEYS, apply_extras, blank_memory
from ralph_mem.formats.items import Action, PendingChange
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.patch import Patch, make_patch, whole_patch
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model.change import Change
from ralph_mem.model.errors import GitError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Folded, Keep, MemoryFile, Revise, StoredEntry, select_new
from ralph_mem.store.layout import ScopeFiles, may_hold
from ralph_mem.store.pending.fold import fold
from ralph_mem.store.pending.folder import WORDING, PendingFolder, View, pending_in
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF
from ralph_mem.store.store import Store
from ralph_mem.store.write import Writer

# What others say about a memory. It never goes in the memory's own file, so that the file stays easy to review.
_OPINIONS = (*VOTE_KEYS, *VERIFICATION_KEYS, "links", "files")


class PendingStore(Store):
    can_retype = True

    def __init__(self, files: ScopeFiles, writer: Writer, warn: Warn, now: datetime, *, is_on: bool) -> None:
        super().__init__(files, writer, warn)
        self._folder = PendingFolder(files, writer, warn, now)
        # Its writes are parts of a change that is journalled whole, or of a fold, which changes no memory.
        self._main = Store(files, replace(writer, journal=None), warn)
        self._is_on = is_on

    @property
    def in_place(self) -> Store:
        return self._main

    def view(self, memory_ids: Collection[str] | None) -> View:
        return View(self._main, self._folder, memory_ids)

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        return [memory for memory in self.view(memory_ids).memories if memory_ids is None or memory.id in memory_ids]

    def entries(self) -> list[Memory]:
        """Return what memories.md will hold after a fold."""
        self.markdown.load()  # For its warnings.
        view = self.view(None)
        for file in view.files:
            for warning in file.damage:
                self._warn(warning)
        return [memory for memory in view.memories if self.file_for(memory) is self.markdown]

    def update(self, memories: Iterable[Memory], revise: Revise) -> list[Memory]:
        memory_ids = [memory.id for memory in memories]
        if not memory_ids:
            return []
        with self._folder.locked():
            view = self.view(memory_ids)
            versions = [(old, revise(old)) for old in self._select(view, memory_ids)]
            deferred = []
            for old, new in versions:
                deferred += self._revise(view, old, new)
            self._folder.append(deferred)
            changes = [Change(old, self._fit_id(new)) for old, new in versions]
            self.writer.record(changes)
        return [change.memory for change in changes]

    def remove(self, memories: Iterable[Memory], keep: Keep | None) -> list[Memory]:
        memory_ids = [memory.id for memory in memories]
        with self._folder.locked():
            view = self.view(memory_ids)
            present = self._select(view, memory_ids)
            self._main.remove([memory for memory in present if not self._defers(view, memory)], keep)
            deferred = [memory for memory in present if self._defers(view, memory)]
            self._remove_entries(view, [memory for memory in deferred if view.can_delete_in_place(memory)], keep)
            self._remove_later(view, [memory for memory in deferred if not view.can_delete_in_place(memory)], keep)
            self.writer.record(Change(memory, None) for memory in present)
        return present

    def move_out(self, memory: Memory, keep: Keep) -> None:
        if self._defers(self.view([memory.id]), memory):
            self.remove([memory], keep)
        else:
            super().move_out(memory, keep)

    def purge(self, memories: Iterable[Memory]) -> None:
        """Leave no text of these memories. A deletion stays pending for each that another branch may have."""
        memories = list(memories)
        memory_ids = {memory.id for memory in memories}
        with self._folder.locked():
            view = self.view(memory_ids)
            shared = [memory for memory in memories if view.is_known(memory.id) and not view.own_file(memory.id)]
            deletions = [view.new_change(memory, Action.DELETE)._replace(replaces=None) for memory in shared]
            # The second text of a clash stands on the first, until it is a memory by itself.
            second_texts = [each for each in view.memories if str(each.details.get(OTHER_TEXT_OF)) in memory_ids]
            spared = [each for each in second_texts if each.id not in memory_ids and each.id not in view.main]
            self._folder.append([view.new_change(memory, Action.RESTORE, whole_patch(memory)) for memory in spared])
            self._main.purge(memory for memory in view.in_main if memory.id in memory_ids)
            self._main.markdown.drop_extras(memory_ids)
            self._folder.purge(memory_ids)
            self._folder.append(deletions)

    def update_extras(self, memory: Memory, revise: Revise) -> None:
        with self._folder.locked():
            view = self.view([memory.id])
            if not self._defers(view, memory):
                super().update_extras(memory, revise)
                return
            old = apply_extras(blank_memory(memory.id), view.extras.get(memory.id, {}))
            for change in view.overlay.unmatched:
                if change.id == memory.id:
                    old = change.patch.applied_to(old)
            new = revise(old)
            patch = make_patch(old, new)
            if patch.keys:
                self._folder.append([view.new_change(old, Action.CHANGE, patch)])
                self.writer.record([Change(old, new)])

    def defer_repeat(self, memory: Memory, mark: str) -> bool:
        with self._folder.locked():
            view = self.view([memory.id])
            if not self._defers(view, memory):
                return False
            present = view.by_id.get(memory.id)
            if present and not view.own_file(memory.id) and mark not in view.repeat_marks(memory.id):
                same_text = Patch({"content": present.content}, {}, {})
                self._folder.append([view.new_change(present, Action.CHANGE, same_text)._replace(name=mark)])
        return True

    def pending_count(self) -> int:
        return len(pending_in(self._folder.read()))

    def fold(self) -> Folded:
        with self._folder.locked():
            return fold(self.view(()), self._main, self._folder, self._warn)

    def _defers(self, view: View, memory: Memory) -> bool:
        """Whether a change to this memory must avoid the lines that a fold or another branch may write."""
        return self._is_on or view.is_touched(memory.id)

    def _fit_id(self, memory: Memory) -> Memory:
        """Return the memory with an id that will last through the fold."""
        return replace(self.file_for(memory).fit_id(memory), scope=self.files.scope)

    def _select(self, view: View, memory_ids: list[str]) -> list[Memory]:
        """Return the memories with these ids that are there. Raises if different ones share an id."""
        wanted = dict.fromkeys(memory_ids)
        self.markdown.refuse_shared_ids(memory for memory in view.memories if memory.id in wanted)
        return [view.by_id[memory_id] for memory_id in wanted if memory_id in view.by_id]

    # Adding

    def _add(self, entries: list[StoredEntry], unless_repeated: bool) -> list[Change]:
        def plan(file: MemoryFile, group: list[StoredEntry]) -> list[Change]:
            existing = [memory for memory in view.memories if self.file_for(memory) is file]
            return file.plan_additions(group, existing, view.by_id.__contains__, unless_repeated)

        with self._folder.locked():
            # Where the files' bytes show that a single memory is new, none of them is parsed.
            only = self._fit_id(entries[0].memory) if len(entries) == 1 else None
            if self._is_on and only and not may_hold(self.files, only) and self._folder.create(only):
                changes = [Change(None, only)]
            else:
                view = self.view(None)
                changes = self._file_by_file(entries, plan)
                self._store_new(view, select_new(entries, changes))
            self.writer.record(changes)
        return changes

    def _store_new(self, view: View, entries: list[StoredEntry]) -> None:
        self._main.add([entry for entry in entries if not self._defers(view, entry.memory)])
        deferred = [entry for entry in entries if self._defers(view, entry.memory)]

        # A removal that is not yet committed is simply taken back.
        removed = {memory.id for memory, _, _ in deferred if view.has_removal(memory)}
        back_already = set()
        if removed:
            self._folder.withdraw(lambda each: each.id in removed and each.action in (Action.DELETE, Action.FORGET))
            back_already = {memory.id for memory in self.find(removed)}

        restorations = []
        for entry in deferred:
            memory = entry.memory
            if memory.id in back_already or self._put_entry_back(entry):
                continue
            if view.is_known(memory.id) or not self._folder.create(memory):
                restorations.append(view.new_change(memory, Action.RESTORE, whole_patch(memory)))
        self._folder.append(restorations)

    def _put_entry_back(self, entry: StoredEntry) -> bool:
        """Undo an uncommitted deletion in place, if the file is as that left it. Returns whether it could."""
        memory = entry.memory
        markdown = self._main.markdown
        if not (entry.undo and Document(markdown.read()).undone(entry.undo)):
            return False
        checkout = Checkout.around(self.files.side_file.parent)
        try:
            if checkout and not Document(queries.file_at(checkout, "HEAD", markdown.path.name)).has_id(memory.id):
                return False
        except GitError:
            return False
        # Without its extras, since its line in the side file has stayed.
        bare = Memory(memory.id, memory.memory_type, memory.content, memory.tags, memory.created)
        markdown.add([entry._replace(memory=bare)])
        return True

    # Changing

    def _revise(self, view: View, old: Memory, new: Memory) -> list[PendingChange]:
        """Make in place what can be, and return the pending changes for the rest."""
        patch = make_patch(old, new)
        fitted = self._fit_id(new)
        if fitted.id != old.id:
            self._store_new(view, [StoredEntry(fitted)])
            return [view.new_change(old, Action.DELETE)]
        if not self._defers(view, old) and self.file_for(new) is self.file_for(old):
            self._main.update([old], patch.applied_to)
            return []
        if own := view.own_file(old.id):
            file, in_file = own
            self._folder.replace(file, render_new_memory(patch.without(_OPINIONS).applied_to(in_file)))
            patch = patch.only(_OPINIONS)
        elif patch.keys & WORDING and view.can_edit_in_place(old, patch.only(WORDING)):
            self._main.file_for(old).update({old.id}, patch.only(WORDING).applied_to)
            patch = patch.without(WORDING)
        return [view.new_change(old, Action.CHANGE, patch)] if patch.keys else []

    # Removing

    def _remove_entries(self, view: View, memories: list[Memory], keep: Keep | None) -> None:
        """Delete entries in place. Their extras stay until the fold, since every fold writes to the side file."""
        if not memories:
            return

        def add_pending_opinions(entry: StoredEntry) -> StoredEntry:
            patch = make_patch(view.main[entry.memory.id], view.by_id[entry.memory.id])
            return entry._replace(memory=patch.applied_to(entry.memory))

        def keep_whole(entries: list[StoredEntry]) -> None:
            if keep:
                keep(list(map(add_pending_opinions, entries)))

        self._main.markdown.remove_entries({memory.id for memory in memories}, keep_whole)
        annotated = [memory for memory in memories if memory.id in view.extras or view.is_touched(memory.id)]
        self._folder.append([view.new_change(memory, Action.FORGET) for memory in annotated])

    def _remove_later(self, view: View, memories: list[Memory], keep: Keep | None) -> None:
        """Delete by a pending change. A new memory whose file was never committed just loses that file.

        Nor does one that only this branch has committed keep its text, which would be merged with its deletion.
        """
        if keep and memories:
            keep([StoredEntry(memory) for memory in memories])
        deletions = []
        never_shared = set()
        for memory in memories:
            if own := view.own_file(memory.id):
                self._folder.replace(own[0], None)
                never_shared.add(memory.id)
            else:
                deletions.append(view.new_change(memory, Action.DELETE))
        if never_shared:
            self._folder.withdraw(lambda change: change.id in never_shared)
        unfolded = {each.id for each in deletions if each.id not in view.main and not view.pending.was_folded(each.id)}
        if unfolded:
            self._folder.purge_unmerged(unfolded)
        self._folder.append(deletions)
