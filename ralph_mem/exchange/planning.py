"""Deciding what an import adds: which of a source's memories are here already, and which id each has here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ralph_mem.editing.repeats import merge_repeat_into
from ralph_mem.exchange.readers.contents import Contents, tally_key
from ralph_mem.exchange.readers.tally import Tally
from ralph_mem.exchange.renames import Renames
from ralph_mem.formats.tasks import Task
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, SIGNAL_TYPES, Link, Memory, Scope, concept
from ralph_mem.stores.base import repeat_key


@dataclass
class Plan:
    """All of it names memories by the ids that they have here. A twin is a memory here that the source has too."""

    new: list[Memory] = field(default_factory=list)
    #: Each twin that gains links, with all that it has in the source.
    links: dict[Memory, tuple[Link, ...]] = field(default_factory=dict)
    #: Each twin whose tally in the source has changed, with that tally.
    votes: dict[Memory, Tally] = field(default_factory=dict)
    #: The twins whose text differs from the source's.
    differing: list[Memory] = field(default_factory=list)
    #: For each of the source's memories, its twin or the new memory.
    counterparts: dict[Memory, Memory] = field(default_factory=dict)
    #: The source's tasks, whether they are here already or not.
    tasks: list[Task] = field(default_factory=list)

    def extend(self, other: "Plan") -> None:
        """Take on the writes that are planned for another source."""
        self.new += other.new
        self.tasks += other.tasks
        self.votes |= other.votes
        for twin, links in other.links.items():
            self.links[twin] = (*self.links.get(twin, ()), *links)


def plan_import(contents: Contents, here: "MemoriesHere", scope: Scope | None, known: Mapping[Memory, Memory]) -> Plan:
    """With a `scope`, every memory goes there. Otherwise each keeps the scope that it has in the source.

    `known` has the twins that earlier imports made, by the source's memory.
    """
    renames = Renames()
    placed = []
    for memory in contents.memories:
        moved = replace(memory, scope=scope or memory.scope)
        twin = known.get(memory) or here.twin_of(moved, has_derived_id=contents.has_derived_ids)
        if twin:
            new_id = twin.id
        else:
            new_id = here.reserve_id(moved)
        renames.record(memory, new_id)
        placed.append((memory, new_id, twin))

    plan = Plan(tasks=[renames.followed_by_task(task) for task in contents.tasks])
    links = {}
    for memory, new_id, twin in placed:
        arriving = replace(renames.followed_by(memory), id=new_id, scope=scope or memory.scope)
        plan.counterparts[memory] = twin or arriving
        if twin is None:
            plan.new.append(arriving)
            continue
        # What was edited here since the last import stays as edited; only links and votes are still to be learned.
        links[twin] = arriving.links
        tally = contents.tallies.get(tally_key(memory))
        if tally and tally.applied_to(twin) != twin:
            plan.votes[twin] = tally
        if concept(twin.content) != concept(arriving.content):
            plan.differing.append(twin)
    plan.links = {twin: found for twin, found in links.items() if with_links(twin, found) != twin}
    return plan


def with_links(twin: Memory, links: tuple[Link, ...]) -> Memory:
    """`twin` with those of `links` that it lacks."""
    return merge_repeat_into(twin, replace(twin, links=links))


class MemoriesHere:
    def __init__(self, existing: Iterable[Memory]) -> None:
        self._by_id: dict[tuple[Scope, str], Memory] = {}
        self._by_text: dict[tuple[Scope, tuple[str, ...]], Memory] = {}
        self._taken_ids: dict[Scope, set[str]] = {scope: set() for scope in Scope}
        self.include(existing)

    def include(self, memories: Iterable[Memory]) -> None:
        """Take these to be here, each in place of the memory with its id."""
        for memory in memories:
            self._by_id[memory.scope, memory.id] = memory
            self._by_text[memory.scope, _twin_key(memory)] = memory
            self._taken_ids[memory.scope].add(memory.id)

    def forget(self, memories: Iterable[Memory]) -> None:
        for memory in memories:
            self._by_id.pop((memory.scope, memory.id), None)
            self._by_text.pop((memory.scope, _twin_key(memory)), None)

    def with_id(self, scope: Scope, memory_id: str) -> Memory | None:
        return self._by_id.get((scope, memory_id))

    def twin_of(self, memory: Memory, *, has_derived_id: bool = False) -> Memory | None:
        """The memory in its scope that has its text, or that an earlier import made from the same row."""
        namesake = self._by_id.get((memory.scope, memory.id))
        if namesake and (has_derived_id or _is_same_record(namesake, memory)):
            return namesake
        return self._by_text.get((memory.scope, _twin_key(memory)))

    def reserve_id(self, memory: Memory) -> str:
        """Its own id if that is free in its scope, else a new one."""
        taken = self._taken_ids[memory.scope]
        free_id = ids.unused(memory.id, taken.__contains__)
        taken.add(free_id)
        return free_id


def _is_same_record(one: Memory, other: Memory) -> bool:
    """Every machine has its own SES-001, so the time tells two with one topic apart."""
    return (repeat_key(one), one.details.get(MOMENT)) == (repeat_key(other), other.details.get(MOMENT))


def _twin_key(memory: Memory) -> tuple[str, ...]:
    """A calibration or a session tells of one event, so its text alone does not make another its twin."""
    if memory.memory_type in SIGNAL_TYPES:
        return (*repeat_key(memory), str(memory.created), repr(sorted(memory.details.items())))
    return repeat_key(memory)
