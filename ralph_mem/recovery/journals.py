"""What the journals say of each memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ralph_mem.formats.changes.journal import Deed, Record
from ralph_mem.formats.fields import as_list, stand_in
from ralph_mem.formats.patch import EMPTY_PATCH, Patch, make_patch
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import locations
from ralph_mem.store.journal import Journal

#: These only go along with other changes, and are no loss by themselves.
TIMES = frozenset({"last_evaluated", "updated", "fingerprints", "accepted", "allowed_secrets"})
# Of a memory that was added whole, the parts that can be lost by themselves. People change the others by hand.
_SEPARABLE = ("votes", "links")


class Claim(NamedTuple):
    """One thing that a change made true: that the memory exists, or one value or item of it."""

    record: Record
    patch: Patch = EMPTY_PATCH

    @property
    def is_of_existence(self) -> bool:
        return not self.patch.keys

    @property
    def with_its_times(self) -> Patch:
        """The change, with the `TIMES` that were set along with it."""
        if self.record.deed is Deed.ADD:
            return self.patch
        return self.patch.then(self.record.patch.only(TIMES))

    def is_true_of(self, memory: Memory, *, is_there: bool) -> bool:
        """Unless `is_there`, the memory is a stand-in, which can show that a value was given but not that one went."""
        if self.is_of_existence:
            return is_there
        only_drops = not (self.patch.add or self.patch.set)
        if only_drops and not is_there:
            return False
        return self.patch.is_applied_to(memory)


class Story:
    """One memory's records, the oldest first."""

    def __init__(self, records: list[Record]) -> None:
        self.scope, self.memory_id = records[0].key
        self.records = list(_with_moves_as_changes(records))

    @property
    def has_text(self) -> bool:
        """Whether the records have the memory itself, and not only votes or links for it."""
        return any(record.texts or record.deed is Deed.ADD for record in self.records)

    @property
    def was_removed(self) -> bool:
        """Whether a command has removed it since it was last added."""
        for record in reversed(self.records):
            if record.deed in (Deed.ADD, Deed.REMOVE):
                return record.deed is Deed.REMOVE
        return False

    @cached_property
    def claims(self) -> list[Claim]:
        """What should be true of the memory somewhere, since no later change has undone it on purpose."""
        standing: dict[object, Claim] = {}
        for record in self.records:
            if record.deed is Deed.DISMISS:
                standing.clear()
            elif record.deed is Deed.REMOVE:
                # Another worktree has a copy of its own, and what was done to that still stands.
                standing = {key: claim for key, claim in standing.items() if not _is_ended_by(record, claim)}
            elif record.deed is not Deed.MOVE:
                for key, claim in _claims_of(record):
                    # Removing the old claim first puts the new one last, so the claims stay in order of time.
                    standing.pop(key, None)
                    standing[key] = claim
        return list(standing.values())

    def replayed(self) -> Memory:
        """The memory as the records leave it."""
        memory = stand_in(self.memory_id, self.scope)
        for record in self.records:
            if record.deed in (Deed.ADD, Deed.REMOVE):
                memory = record.memory()
            elif not memory.content:
                memory = record.was.then(record.patch).applied_to(memory)
            else:
                memory = record.patch.applied_to(memory)
        # A copy that was added again in another checkout may lack a change that this one had.
        for claim in self.claims:
            if not self.is_overtaken(claim, memory):
                memory = claim.with_its_times.applied_to(memory)
        return memory

    def is_overtaken(self, claim: Claim, current: Memory) -> bool:
        """Whether it is an edit, and the memory has a text that is not one of those before it, and so is newer."""
        if claim.patch.text is None:
            return False
        earlier = set()
        for record in self.records:
            earlier.update(record.texts)
            if record is claim.record:
                break
        return current.content not in earlier


def stories(project: Project) -> list[Story]:
    return stories_in(all_records(project))


def all_records(project: Project) -> list[Record]:
    records = []
    for journal in journals_of(project):
        records += journal.records()
    return records


def stories_in(records: Iterable[Record]) -> list[Story]:
    by_key = defaultdict(list)
    for record in records:
        if record.deed is not Deed.SIGHTING:
            by_key[record.key].append(record)
    return list(map(Story, by_key.values()))


def _claims_of(record: Record) -> Iterator[tuple[object, Claim]]:
    """Each under a key that a later claim about the same value or item has too."""
    patch = record.patch.without(TIMES)
    if record.deed is Deed.ADD:
        yield "exists", Claim(record)
        patch = patch.only(_SEPARABLE)
    # The details are written with the memory, or by a repeat of it, and hold nothing that was asked for by itself.
    for key, value in patch.without({"details"}).set.items():
        yield key, Claim(record, Patch({key: value}, {}, {}))
    for key, items in patch.drop.items():
        for item in as_list(items):
            yield (key, repr(item)), Claim(record, Patch({}, {}, {key: [item]}))
    for key, items in patch.add.items():
        for item in as_list(items):
            yield (key, repr(item)), Claim(record, Patch({}, {key: [item]}, {}))


def _is_ended_by(removal: Record, claim: Claim) -> bool:
    return claim.is_of_existence or removal.scope is not Scope.PROJECT or removal.checkout == claim.record.checkout


def _with_moves_as_changes(records: list[Record]) -> Iterator[Record]:
    """A new type that takes a memory to another file is an addition there, and then a removal here."""
    for previous, record in zip([None, *records], records, strict=False):
        if previous and previous.deed is Deed.ADD and record.deed is Deed.REMOVE:
            before, after = record.memory(), previous.memory()
            if (before.memory_type, before.subtype) != (after.memory_type, after.subtype):
                yield record._replace(deed=Deed.CHANGE, patch=make_patch(before, after), was=record.patch)
                continue
        yield record


def journals_of(project: Project) -> list[Journal]:
    """Those that exist. A project that was once without git has one from that time too."""
    found = [locations.journal_in(project.files[Scope.PERSONAL].folder, project.root, project.now)]
    if project.checkout:
        found += locations.clones_journals(project.checkout, project.now)
    by_path = {journal.path: journal for journal in (*found, project.journal(Scope.GLOBAL))}
    return [journal for path, journal in by_path.items() if path.is_file()]
