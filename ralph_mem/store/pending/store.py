"""The project's store where changes may be pending, so that branches merge by lines without a conflict.

With the setting `pull_requests` on, a change is made in place only where no fold and no other branch can collide with
it. With the setting off, that holds only for memories that already have changes pending.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from ralph_mem.formats import kinds
from ralph_mem.formats.changes.pending import write_arrival
from ralph_mem.formats.fields import VERIFICATION_KEYS, VOTE_KEYS, stand_in, with_extras
from ralph_mem.formats.items import Action, NewMemory, PendingChange
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.patch import make_patch
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import GitError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Added, Change, Folded, Keep, MemoryFile, StoredEntry
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.pending.folder import PendingFolder, waiting_in
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF
from ralph_mem.store.pending.view import WORDING, View
from ralph_mem.store.store import Store
from ralph_mem.store.write import Writer

# What others say about a memory. It never goes in the memory's own file, so that the file stays easy to review.
_OPINIONS = (*VOTE_KEYS, *VERIFICATION_KEYS, "links", "files")


class PendingStore(Store):
    can_retype = True

    def __init__(self, files: ScopeFiles, writer: Writer, warn: Warn, now: datetime, *, is_on: bool) -> None:
        super().__init__(files, writer, warn)
        self.folder = PendingFolder(files, writer, warn)
        self._main = Store(files, replace(writer, journal=None), warn)
        self._now = now
        self._is_on = is_on

    @property
    def in_place(self) -> Store:
        return self._main

    def view(self, memory_ids: Collection[str] | None) -> View:
        return View(self._main, self.folder, memory_ids)

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        return [memory for memory in self.view(memory_ids).memories if memory_ids is None or memory.id in memory_ids]

    def entries(self, memory_ids: Collection[str] | None = None) -> list[Memory]:
        """As `find`, for what memories.md will hold after a fold. It warns of damaged pending files."""
        view = self.view(memory_ids)
        for file in view.files:
            for warning in file.damage:
                self._warn(warning)
        wanted = [memory for memory in view.memories if memory_ids is None or memory.id in memory_ids]
        return [memory for memory in wanted if self.file_for(memory) is self.markdown]

    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        incoming = [item._replace(memory=self._fitted(item.memory)) for item in incoming]
        with self.folder.locked():
            if self._is_on and self._create_if_surely_new(incoming):
                self.writer.acknowledge([(None, incoming[0].memory)])
                return [Added(incoming[0].memory, is_new=True)]
            view = self.view(None)
            outcomes = self._admit(view, incoming, unless_repeated)
            pairs = zip(outcomes, incoming, strict=True)
            self._store_new(view, [item._replace(memory=added.memory) for added, item in pairs if added.is_new])
            self.writer.acknowledge((None, added.memory) for added in outcomes if added.is_new)
        return outcomes

    def update(self, memories: Iterable[Memory], change: Change) -> list[Memory]:
        memory_ids = list(dict.fromkeys(memory.id for memory in memories))
        if not memory_ids:
            return []
        with self.folder.locked():
            view = self.view(memory_ids)
            revisions = [(old, change(old)) for old in self._present(view, memory_ids)]
            amendments = []
            for old, new in revisions:
                amendments += self._revise(view, old, new)
            self.folder.append(amendments, self._now)
            self.writer.acknowledge((old, self._fitted(new)) for old, new in revisions)
        return [self._fitted(new) for _, new in revisions]

    def remove(self, memories: Iterable[Memory], keep: Keep | None) -> list[Memory]:
        memory_ids = list(dict.fromkeys(memory.id for memory in memories))
        with self.folder.locked():
            view = self.view(memory_ids)
            present = self._present(view, memory_ids)
            self._main.remove([memory for memory in present if not self._defers(view, memory)], keep)
            deferred = [memory for memory in present if self._defers(view, memory)]
            self._remove_entries(view, [memory for memory in deferred if view.can_delete_in_place(memory)], keep)
            self._remove_later(view, [memory for memory in deferred if not view.can_delete_in_place(memory)], keep)
            self.writer.acknowledge((memory, None) for memory in present)
        return present

    def purge(self, memories: Iterable[Memory]) -> None:
        """Leave no text of these memories. A deletion stays pending for each that another branch may have."""
        memories = list(memories)
        memory_ids = {memory.id for memory in memories}
        with self.folder.locked():
            view = self.view(memory_ids)
            shared = [memory for memory in memories if view.is_known(memory.id) and not view.own_file(memory.id)]
            deletions = [view.amendment(memory, self._now, Action.DELETE)._replace(replaces=None) for memory in shared]
            # The second text of a clash stands on the first, until it is a memory by itself.
            rivals = [each for each in view.memories if str(each.details.get(OTHER_TEXT_OF)) in memory_ids]
            spared = [each for each in rivals if each.id not in memory_ids and each.id not in view.main]
            self.folder.append([view.restoration(memory, self._now) for memory in spared], self._now)
            self._main.purge(memory for memory in view.in_main if memory.id in memory_ids)
            self._main.markdown.drop_extras(memory_ids)
            self.folder.purge(memory_ids)
            self.folder.append(deletions, self._now)

    def annotate(self, memory: Memory, change: Change) -> None:
        with self.folder.locked():
            view = self.view([memory.id])
            if not self._defers(view, memory):
                super().annotate(memory, change)
                return
            line = with_extras(stand_in(memory.id), view.side_lines.get(memory.id, {}))
            for stray in view.overlay.strays:
                if stray.id == memory.id:
                    line = stray.patch.applied_to(line)
            changed = change(line)
            patch = make_patch(line, changed)
            if patch.keys:
                self.folder.append([view.amendment(line, self._now, Action.CHANGE, patch)], self._now)
                self.writer.acknowledge([(line, changed)])

    def pending_count(self) -> int:
        return len(waiting_in(self.folder.read()))

    def fold(self) -> Folded:
        from ralph_mem.store.pending.fold import fold

        with self.folder.locked():
            return fold(self.view(()), self._main, self.folder, self._warn)

    def _defers(self, view: View, memory: Memory) -> bool:
        """Whether a change to this memory must avoid the lines that a fold or another branch may write."""
        return self._is_on or view.is_touched(memory.id)

    def _fitted(self, memory: Memory) -> Memory:
        """The memory with an id that will last through the fold."""
        return replace(self.file_for(memory).with_fit_id(memory), scope=self.files.scope)

    def _present(self, view: View, memory_ids: list[str]) -> list[Memory]:
        """The memories with these ids that are there. Raises if different ones share an id."""
        wanted = set(memory_ids)
        self.markdown.refuse_shared_ids(memory for memory in view.memories if memory.id in wanted)
        return [view.by_id[memory_id] for memory_id in memory_ids if memory_id in view.by_id]

    # Adding

    def _create_if_surely_new(self, incoming: Sequence[StoredEntry]) -> bool:
        """Give a single memory its file, if it is plain without parsing that it is new. Returns whether it did."""
        if len(incoming) != 1 or kinds.may_hold(self.files, incoming[0].memory):
            return False
        return self.folder.create(incoming[0].memory)

    def _admit(self, view: View, incoming: Sequence[StoredEntry], unless_repeated: bool) -> list[Added]:
        """For each incoming memory, the one that the view has already, or itself with an id that is free."""

        def admit_to(home: MemoryFile, group: list[StoredEntry]) -> list[Added]:
            existing = [memory for memory in view.memories if self.file_for(memory) is home]
            return home.admit(group, existing, view.by_id.__contains__, unless_repeated)

        return self._home_by_home(incoming, admit_to)

    def _store_new(self, view: View, new: list[StoredEntry]) -> None:
        self._main.add([item for item in new if not self._defers(view, item.memory)])
        deferred = [item for item in new if self._defers(view, item.memory)]
        back_already = self._withdraw_removals(view, [item.memory for item in deferred])
        restorations = []
        for item in deferred:
            memory = item.memory
            if memory.id in back_already or self._put_entry_back(item):
                continue
            if view.is_known(memory.id) or not self.folder.create(memory):
                restorations.append(view.restoration(memory, self._now))
        self.folder.append(restorations, self._now)

    def _withdraw_removals(self, view: View, memories: list[Memory]) -> set[str]:
        """Take back the removals of these memories that are not yet committed. Returns the ids that are back."""
        removed = {memory.id for memory in memories if view.has_removal(memory)}
        if not removed:
            return set()

        def is_removal(amendment: PendingChange) -> bool:
            return amendment.id in removed and amendment.action in (Action.DELETE, Action.FORGET)

        self.folder.withdraw(is_removal)
        return {memory.id for memory in self.find(removed)}

    def _put_entry_back(self, item: StoredEntry) -> bool:
        """Undo an uncommitted deletion in place, if the file is as that left it. Returns whether it could."""
        memory = item.memory
        markdown = self._main.markdown
        if not (item.undo and Document(markdown.read()).undone(item.undo) and self._is_entry_committed(memory)):
            return False
        # The entry alone, since its line in the side file has stayed.
        entry = Memory(memory.id, memory.memory_type, memory.content, memory.tags, memory.created)
        markdown.add([item._replace(memory=entry)])
        return True

    def _is_entry_committed(self, memory: Memory) -> bool:
        path = self.files.side_file.with_name(self.markdown.path.name)
        checkout = Checkout.around(path.parent)
        try:
            return checkout is None or Document(queries.file_at(checkout, "HEAD", path.name)).has_id(memory.id)
        except GitError:
            return False

    # Changing

    def _revise(self, view: View, old: Memory, new: Memory) -> list[PendingChange]:
        """Make in place what can be, and return the amendments for the rest."""
        patch = make_patch(old, new)
        fitted = self._fitted(new)
        if fitted.id != old.id:
            self._store_new(view, [StoredEntry(fitted)])
            return [view.amendment(old, self._now, Action.DELETE)]
        if not self._defers(view, old) and self.file_for(new) is self.file_for(old):
            self._main.update([old], patch.applied_to)
            return []
        if file := view.own_file(old.id):
            [arrival] = file.items
            assert isinstance(arrival, NewMemory)
            self.folder.replace(file, write_arrival(patch.without(_OPINIONS).applied_to(arrival.memory)))
            patch = patch.only(_OPINIONS)
        elif patch.keys & WORDING and view.can_edit_in_place(old, patch.only(WORDING)):
            self._main.file_for(old).update({old.id}, patch.only(WORDING).applied_to)
            patch = patch.without(WORDING)
        if not patch.keys:
            return []
        return [view.amendment(old, self._now, Action.CHANGE, patch)]

    # Removing

    def _remove_entries(self, view: View, memories: list[Memory], keep: Keep | None) -> None:
        """Delete entries in place. Their side lines stay until the fold, since every fold writes to the side file."""
        if not memories:
            return

        def keep_whole(entries: list[StoredEntry]) -> None:
            if keep:
                keep([item._replace(memory=view.with_amendments(item.memory)) for item in entries])

        self._main.markdown.remove_entries_alone({memory.id for memory in memories}, keep_whole)
        annotated = [memory for memory in memories if memory.id in view.side_lines or view.is_touched(memory.id)]
        self.folder.append([view.amendment(memory, self._now, Action.FORGET) for memory in annotated], self._now)

    def _remove_later(self, view: View, memories: list[Memory], keep: Keep | None) -> None:
        """Delete by amendment. A new memory whose file was never committed just loses that file."""
        if keep and memories:
            keep([StoredEntry(memory) for memory in memories])
        deletions = []
        never_shared = set()
        for memory in memories:
            if file := view.own_file(memory.id):
                self.folder.replace(file, None)
                never_shared.add(memory.id)
            else:
                deletions.append(view.amendment(memory, self._now, Action.DELETE))

        def is_about_never_shared(amendment: PendingChange) -> bool:
            return amendment.id in never_shared

        if never_shared:
            self.folder.withdraw(is_about_never_shared)
        self.folder.append(deletions, self._now)
