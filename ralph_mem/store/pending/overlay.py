"""Laying pending changes over the memories of the main files.

The result does not depend on the order in which the changes arrived. Laying them over a result that already has them
changes nothing more, which is what makes a fold safe to kill.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter

from ralph_mem.formats.changes.pending import is_entry, with_fit_tags
from ralph_mem.formats.fields import Fields, all_fields, stand_in, with_extras
from ralph_mem.formats.items import Action, NewMemory, PendingChange, PendingItem, Receipt, text_digest
from ralph_mem.formats.jsonl.records import ID_PREFIXES
from ralph_mem.formats.patch import identity_of, make_patch
from ralph_mem.model import ids
from ralph_mem.model.memory import NO_VOTES, Memory

#: In the details of a memory that keeps the text of an edit which clashed: the id of the memory that was edited.
OTHER_TEXT_OF = "other_text_of"
_BEFORE_ALL = datetime.min.replace(tzinfo=UTC)


class Waiting:
    """What the pending files hold, less what a fold has already taken in."""

    def __init__(self, items: Iterable[PendingItem]) -> None:
        items = list(items)
        self._receipts: dict[str, list[Receipt]] = defaultdict(list)
        taken: set[str] = set()
        for item in items:
            if isinstance(item, Receipt):
                self._receipts[item.id].append(item)
                taken.update(item.changes)
        arrivals = [item.memory for item in items if isinstance(item, NewMemory) and not self._has_taken(item.memory)]
        #: Sorted, so that of two files with one id the same one keeps it for every reader.
        self.arrivals = sorted(arrivals, key=attrgetter("id", "content", "tags"))
        by_name = {item.name: item for item in items if isinstance(item, PendingChange) and item.name not in taken}
        #: In the order in which they apply.
        self.amendments = sorted(by_name.values(), key=_order)

    def __len__(self) -> int:
        return len(self.arrivals) + len(self.amendments)

    @property
    def ids(self) -> set[str]:
        """Those of the memories that it may add, change or delete."""
        found: set[str] = set()
        items: list[PendingItem] = [*(NewMemory(each.id, each) for each in self.arrivals), *self.amendments]
        for item in items:
            found.update(filter(None, (item.id, rival_id(item))))
        return found

    def was_folded(self, memory_id: str) -> bool:
        return memory_id in self._receipts

    def last_folded_file(self, memory_id: str) -> Receipt | None:
        latest_first = reversed(self._receipts.get(memory_id, []))
        return next((receipt for receipt in latest_first if receipt.text), None)

    def as_edit(self, arrival: Memory) -> PendingChange:
        """What a file means if its memory is there already: the edit that someone made in the file."""
        receipt = self.last_folded_file(arrival.id) or Receipt(arrival.id, text="")
        now = _receipt_for(arrival)
        whole = make_patch(stand_in(arrival.id), arrival)
        patch = whole
        if now.rest == receipt.rest:
            patch = whole.only({"content"})
        elif now.text == receipt.text:
            patch = whole.without({"content"})
        return PendingChange(
            arrival.id, _edit_name(arrival), _BEFORE_ALL, patch=patch, replaces=receipt.text, was=identity_of(arrival)
        )

    def receipts(self) -> list[Receipt]:
        """What a fold of all this records."""
        names = defaultdict(list)
        for amendment in self.amendments:
            names[amendment.id].append(amendment.name)
        receipts = []
        for arrival in self.arrivals:
            receipts.append(_receipt_for(arrival)._replace(changes=tuple(names.pop(arrival.id, ()))))
        return receipts + [Receipt(memory_id, changes=tuple(each)) for memory_id, each in names.items()]

    def _has_taken(self, arrival: Memory) -> bool:
        if arrival.id not in self._receipts:
            return False
        now = _receipt_for(arrival)
        return any((old.text, old.rest) == (now.text, now.rest) for old in self._receipts[arrival.id])


class Overlay:
    """The outcome for each memory that the pending changes touch."""

    def __init__(self, main: Mapping[str, Memory], side_lines: Mapping[str, Fields], waiting: Waiting) -> None:
        """`main` has whole memories by id. `side_lines` matter only for an id that it lacks."""
        self._main = main
        self._side_lines = side_lines
        self._waiting = waiting
        #: Deleted ones too, since a later edit saves a memory from its deletion.
        self._known: dict[str, Memory] = {}
        self._deleted: set[str] = set()
        #: Amendments to memories that are not here, such as a vote on one of another branch.
        self.strays: list[PendingChange] = []
        #: In plain words, each deletion that gave way to an edit.
        self.remarks: list[str] = []
        amendments = [*self._take_arrivals(), *waiting.amendments]
        self._repeats: dict[str, list[PendingChange]] = defaultdict(list)
        for amendment in waiting.amendments:
            if amendment.is_repeat:
                self._repeats[amendment.id].append(amendment)
        in_effect = self._rewordings_in_effect(amendments)
        for amendment in amendments:
            if amendment.name in in_effect:
                amendment = amendment._replace(patch=amendment.patch.without({"content"}))
            self._apply(amendment)
        self._fit_tags()

    @property
    def outcomes(self) -> dict[str, Memory | None]:
        """By id, the memory as it now is, or None for one that is deleted."""
        return self._known | dict.fromkeys(self._deleted)

    def laid_over(self, memories: Iterable[Memory]) -> list[Memory]:
        """The main files' memories as they now are, and then the new ones."""
        outcomes = self.outcomes
        now = [outcomes.pop(memory.id, memory) for memory in memories]
        return [memory for memory in (*now, *outcomes.values()) if memory]

    def _take_arrivals(self) -> list[PendingChange]:
        """Take in the new memories, and return the edits that the other files amount to."""
        replaced = {(amendment.id, amendment.replaces) for amendment in self._waiting.amendments}
        edits = []
        for arrival in self._waiting.arrivals:
            there = self._get(arrival.id)
            if self._waiting.last_folded_file(arrival.id):
                edits.append(self._waiting.as_edit(arrival))
            elif there is None:
                self._known[arrival.id] = self._with_side_line(arrival)
            elif there.content != arrival.content and (arrival.id, text_digest(arrival.content)) not in replaced:
                edits.append(self._waiting.as_edit(arrival))
        return edits

    def _rewordings_in_effect(self, amendments: list[PendingChange]) -> set[str]:
        """The names of the edits that lead up to a memory's present text, as after a fold that was killed."""
        names = set()
        digests: dict[str, str | None] = {}
        for amendment in reversed(amendments):
            memory = self._main.get(amendment.id)
            if memory is None or not amendment.is_rewording or self._is_repeat(amendment):
                continue
            digest = digests.setdefault(memory.id, text_digest(memory.content))
            if text_digest(amendment.patch.text or "") == digest:
                names.add(amendment.name)
                digests[memory.id] = amendment.replaces
        return names

    def _fit_tags(self) -> None:
        """Changes that are each sound can together give an entry a tag that only a note or a record can hold."""
        for memory in list(self._known.values()):
            before = self._main.get(memory.id)
            is_written_already = before is not None and is_entry(before) and before.tags == memory.tags
            if not is_written_already:
                self._known[memory.id] = with_fit_tags(memory)

    def _get(self, memory_id: str) -> Memory | None:
        return self._known.get(memory_id) or self._main.get(memory_id)

    def _with_side_line(self, memory: Memory) -> Memory:
        return with_extras(memory, self._side_lines.get(memory.id, {}))

    def _apply(self, amendment: PendingChange) -> None:
        memory = self._get(amendment.id)
        if amendment.action is Action.RESTORE:
            self._restore(amendment, memory)
        elif self._is_repeat(amendment) and memory is not None:
            # It changes nothing in a memory that is here, and a deletion has taken it into account.
            return
        elif amendment.is_rewording:
            self._reword(amendment, memory)
        elif memory is None:
            self.strays.append(amendment)
        elif amendment.action is Action.DELETE:
            self._delete(amendment, memory)
        elif amendment.action is Action.CHANGE:
            self._known[memory.id] = amendment.patch.applied_to(memory)

    def _restore(self, amendment: PendingChange, memory: Memory | None) -> None:
        if memory is None or memory.id in self._deleted:
            self._known[amendment.id] = amendment.patch.applied_to(stand_in(amendment.id))
            self._deleted.discard(amendment.id)

    def _delete(self, amendment: PendingChange, memory: Memory) -> None:
        if amendment.replaces not in (None, text_digest(memory.content)):
            self._tell_of_kept_edit(memory.id)
        elif self._missed_a_repeat(amendment):
            self.remarks.append(f"{memory.id} was deleted on one branch and added again on another; it is kept")
        else:
            self._deleted.add(memory.id)

    def _is_repeat(self, amendment: PendingChange) -> bool:
        """A file that arrives again can amount to an edit that keeps the text, which is no repeat."""
        return amendment in self._repeats.get(amendment.id, ())

    def _missed_a_repeat(self, deletion: PendingChange) -> bool:
        unseen = [each for each in self._repeats.get(deletion.id, ()) if each.name not in deletion.despite]
        return any(repeat.replaces == deletion.replaces for repeat in unseen)

    def _reword(self, amendment: PendingChange, memory: Memory | None) -> None:
        memory_id = amendment.id
        if memory is None or memory_id in self._deleted:
            self._tell_of_kept_edit(memory_id)
            self._deleted.discard(memory_id)
            memory = memory or self._with_side_line(amendment.was.applied_to(stand_in(memory_id)))
        elif amendment.replaces != text_digest(memory.content) and amendment.patch.text != memory.content:
            self._keep_rival(amendment, memory)
            return
        self._known[memory_id] = amendment.patch.applied_to(memory)

    def _keep_rival(self, amendment: PendingChange, memory: Memory) -> None:
        new_id = rival_id(amendment) or ""
        if self._get(new_id) is None:
            edited = amendment.patch.applied_to(memory)
            details = {**edited.details, OTHER_TEXT_OF: memory.id}
            self._known[new_id] = replace(edited, id=new_id, votes=NO_VOTES, details=details)

    def _tell_of_kept_edit(self, memory_id: str) -> None:
        self.remarks.append(f"{memory_id} was deleted on one branch and edited on another; the edit is kept")


def rival_id(item: PendingItem) -> str | None:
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


def _edit_name(arrival: Memory) -> str:
    """The name of the amendment that a file amounts to, if its memory is there already."""
    return text_digest(f"{arrival.id} {arrival.content}")


def _receipt_for(arrival: Memory) -> Receipt:
    rest = all_fields(replace(arrival, content=""))
    return Receipt(arrival.id, text_digest(arrival.content), text_digest(repr(rest)))


def _order(amendment: PendingChange) -> tuple[datetime, str]:
    return amendment.at, amendment.name


def first_by_id(memories: Sequence[Memory]) -> dict[str, Memory]:
    return {memory.id: memory for memory in reversed(memories)}
