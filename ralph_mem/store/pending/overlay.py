"""The one rule by which the items in a scope's files add up to memories, with pending changes laid over the rest.

The result does not depend on the order in which the changes arrived. Laying them over a result that already has them
changes nothing more, which is what makes a fold safe to kill.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter

from ralph_mem.formats.changes.pending import fit_tags, is_entry
from ralph_mem.formats.fields import all_fields, apply_extras, blank_memory
from ralph_mem.formats.items import Action, Extras, Item, NewMemory, PendingChange, PendingItem, Receipt, text_digest
from ralph_mem.formats.jsonl.records import ID_PREFIXES
from ralph_mem.formats.patch import whole_patch
from ralph_mem.model import ids
from ralph_mem.model.memory import NO_VOTES, Memory
from ralph_mem.text.similarity import REWORDED, similarity

#: In the details of a memory that keeps the second text of two clashing edits: the id of the one that was edited.
OTHER_TEXT_OF = "other_text_of"
_BEFORE_ALL = datetime.min.replace(tzinfo=UTC)
_EDIT_KEPT = "{} was deleted on one branch and edited on another; the edit is kept"


class Pending:
    """The pending ones among some items, less those that a fold has already taken in."""

    def __init__(self, items: Iterable[Item]) -> None:
        items = list(items)
        self._receipts: dict[str, list[Receipt]] = defaultdict(list)
        folded: set[str] = set()
        for item in items:
            if isinstance(item, Receipt):
                self._receipts[item.id].append(item)
                folded.update(item.changes)
        new = [item for item in items if isinstance(item, NewMemory) and not self._has_receipt(item.memory)]
        #: Sorted, so that of two files with one id the same one keeps it for every reader.
        self.new = sorted(new, key=attrgetter("id", "memory.content", "memory.tags"))
        by_name = {item.name: item for item in items if isinstance(item, PendingChange) and item.name not in folded}
        #: In the order in which they apply.
        self.changes = sorted(by_name.values(), key=attrgetter("at", "name"))

    def __len__(self) -> int:
        return len(self.new) + len(self.changes)

    @property
    def ids(self) -> set[str]:
        """Those of the memories that it may add, change or delete."""
        items: list[PendingItem] = [*self.new, *self.changes]
        return {memory_id for item in items for memory_id in (item.id, second_text_id(item)) if memory_id}

    def was_folded(self, memory_id: str) -> bool:
        return memory_id in self._receipts

    def last_folded_file(self, memory_id: str) -> Receipt | None:
        return next((receipt for receipt in reversed(self._receipts.get(memory_id, [])) if receipt.text), None)

    def as_edit(self, memory: Memory) -> PendingChange:
        """What a new memory's file means if the memory is there already: the edit that someone made in the file."""
        old, new = self.last_folded_file(memory.id) or Receipt(memory.id, text=""), _make_receipt(memory)
        patch = whole_patch(memory)
        if dropped := [tag for tag in old.tags if tag not in memory.tags]:
            patch.drop["tags"] = dropped
        if new.rest == old.rest:
            patch = patch.only({"content"})
        elif new.text == old.text:
            patch = patch.without({"content"})
        was = whole_patch(memory).without({"content"})
        return PendingChange(memory.id, _edit_name(memory), _BEFORE_ALL, patch=patch, replaces=old.text, was=was)

    def receipts(self) -> list[Receipt]:
        """What a fold of all this records."""
        names = defaultdict(list)
        for change in self.changes:
            names[change.id].append(change.name)
        receipts = [_make_receipt(new.memory)._replace(changes=tuple(names.pop(new.id, ()))) for new in self.new]
        return receipts + [Receipt(memory_id, changes=tuple(each)) for memory_id, each in names.items()]

    def _has_receipt(self, memory: Memory) -> bool:
        if not (receipts := self._receipts.get(memory.id)):
            return False
        new = _make_receipt(memory)
        return any((old.text, old.rest) == (new.text, new.rest) for old in receipts)


class Overlay:
    """What some items add up to. The store, the index and history all read memories through this."""

    def __init__(self, items: Iterable[Item]) -> None:
        items = list(items)
        self._extras: dict[str, list[Extras]] = defaultdict(list)
        for item in items:
            if isinstance(item, Extras):
                self._extras[item.id].append(item)
        self._stored = [self._add_extras(item) for item in items if isinstance(item, Memory)]
        self._main = first_by_id(self._stored)
        self._pending = Pending(items)
        # Deleted ones too, since a later edit saves a memory from its deletion.
        self._changed: dict[str, Memory] = {}
        self._deleted: set[str] = set()
        #: Changes to memories that are not here, such as a vote on one of another branch.
        self.unmatched: list[PendingChange] = []
        #: In plain words, each deletion that gave way.
        self.remarks: list[str] = []
        # A new memory's file can amount to an edit that keeps the text, which is no repeat.
        self._repeats: dict[str, list[PendingChange]] = defaultdict(list)
        for change in self._pending.changes:
            if change.is_repeat:
                self._repeats[change.id].append(change)

        changes = [*self._take_new_memories(), *self._pending.changes]
        applied = self._find_applied_rewordings(changes)
        for change in changes:
            self._apply(change._replace(patch=change.patch.without({"content"})) if change.name in applied else change)
        # Changes that are each sound can together give an entry a tag that only a note or a record can hold.
        for memory_id, memory in self._changed.items():
            before = self._main.get(memory_id)
            if not (before and is_entry(before) and before.tags == memory.tags):
                self._changed[memory_id] = fit_tags(memory)

    @property
    def outcomes(self) -> dict[str, Memory | None]:
        """Each memory that the pending changes touch as it now is, or None for one that is deleted."""
        return self._changed | dict.fromkeys(self._deleted)

    @property
    def memories(self) -> list[Memory]:
        """The main files' memories as they now are, in the order of the items, and then the new ones."""
        outcomes = self.outcomes
        current = [outcomes.pop(memory.id, memory) for memory in self._stored]
        return [memory for memory in (*current, *outcomes.values()) if memory]

    def _get(self, memory_id: str) -> Memory | None:
        return self._changed.get(memory_id) or self._main.get(memory_id)

    def _add_extras(self, memory: Memory) -> Memory:
        for extras in self._extras.get(memory.id, ()):
            memory = apply_extras(memory, extras.fields)
        return memory

    def _take_new_memories(self) -> list[PendingChange]:
        """Add those that are not there yet, and return the edits that the other files amount to."""
        replaced = {(change.id, change.replaces) for change in self._pending.changes}
        edits = []
        for memory_id, memory in self._pending.new:
            present = self._get(memory_id)
            if present and _is_namesake(memory, present):
                second_id = second_text_id(NewMemory(memory_id, memory)) or memory_id
                if self._get(second_id) is None:
                    self._changed[second_id] = replace(memory, id=second_id)
            elif self._pending.last_folded_file(memory_id):
                edits.append(self._pending.as_edit(memory))
            elif present is None:
                self._changed[memory_id] = self._add_extras(memory)
            elif present.content != memory.content and (memory_id, text_digest(memory.content)) not in replaced:
                edits.append(self._pending.as_edit(memory))
        return edits

    def _find_applied_rewordings(self, changes: list[PendingChange]) -> set[str]:
        """The names of the edits that lead up to a memory's text in the main files, as after a fold that was killed."""
        names = set()
        digests: dict[str, str | None] = {}
        for change in reversed(changes):
            if change.id in self._main and change.is_rewording and change not in self._repeats[change.id]:
                digest = digests.setdefault(change.id, text_digest(self._main[change.id].content))
                if text_digest(change.patch.text or "") == digest:
                    names.add(change.name)
                    digests[change.id] = change.replaces
        return names

    def _apply(self, change: PendingChange) -> None:
        memory = self._get(change.id)
        if change.action is Action.RESTORE:
            if memory is None or change.id in self._deleted:
                self._changed[change.id] = change.patch.applied_to(blank_memory(change.id))
                self._deleted.discard(change.id)
        elif memory and change in self._repeats[change.id]:
            return  # It changes nothing in a memory that is here, and a deletion has taken it into account.
        elif change.is_rewording:
            self._reword(change, memory)
        elif memory is None:
            self.unmatched.append(change)
        elif change.action is Action.DELETE:
            self._delete(change, memory)
        elif change.action is Action.CHANGE:
            self._changed[change.id] = change.patch.applied_to(memory)

    def _delete(self, deletion: PendingChange, memory: Memory) -> None:
        """A deletion gives way to an edit or a repeat that it did not know of."""
        unknown_repeats = (repeat for repeat in self._repeats[memory.id] if repeat.name not in deletion.despite)
        if deletion.replaces not in (None, text_digest(memory.content)):
            self.remarks.append(_EDIT_KEPT.format(memory.id))
        elif any(repeat.replaces == deletion.replaces for repeat in unknown_repeats):
            self.remarks.append(f"{memory.id} was deleted on one branch and added again on another; it is kept")
        else:
            self._deleted.add(memory.id)

    def _reword(self, change: PendingChange, memory: Memory | None) -> None:
        """A new text saves a deleted memory. If another text got there first, it becomes a memory of its own."""
        if memory is None or change.id in self._deleted:
            self.remarks.append(_EDIT_KEPT.format(change.id))
            self._deleted.discard(change.id)
            memory = memory or self._add_extras(change.was.applied_to(blank_memory(change.id)))
        elif change.replaces != text_digest(memory.content) and change.patch.text != memory.content:
            second_id = second_text_id(change)
            if second_id and self._get(second_id) is None:
                second = change.patch.applied_to(memory)
                details = {**second.details, OTHER_TEXT_OF: memory.id}
                self._changed[second_id] = replace(second, id=second_id, votes=NO_VOTES, details=details)
            return
        self._changed[change.id] = change.patch.applied_to(memory)


def second_text_id(item: PendingItem) -> str | None:
    """The id under which an item's text is kept, if another edit got there first. None if it brings no text."""
    if isinstance(item, NewMemory):
        name = _edit_name(item.memory)
    elif isinstance(item, PendingChange) and item.is_rewording:
        name = item.name
    else:
        return None
    prefix, _, _ = item.id.partition("-")
    if prefix in ID_PREFIXES.values():
        return ids.derived_record_id(prefix, name)
    return ids.derived_entry_id(name, seconds=ids.seconds_in(item.id))


def first_by_id(memories: Sequence[Memory]) -> dict[str, Memory]:
    return {memory.id: memory for memory in reversed(memories)}


def _is_namesake(memory: Memory, present: Memory) -> bool:
    """Whether a hand-written file only has the name that an unrelated memory's file had, such as notes.md."""
    return not ids.is_generated(memory.id) and similarity(memory.content, present.content) < REWORDED


def _edit_name(memory: Memory) -> str:
    """The name of the change that a new memory's file amounts to, if the memory is there already."""
    return text_digest(f"{memory.id} {memory.content}")


def _make_receipt(memory: Memory) -> Receipt:
    # Stored receipts rest on the order of `all_fields`, and on its leaving out the fields that are not set.
    rest = all_fields(replace(memory, content=""))
    return Receipt(memory.id, text_digest(memory.content), text_digest(repr(rest)), tags=memory.tags)
