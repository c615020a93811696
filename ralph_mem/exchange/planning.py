"""Deciding what an import adds: which of a source's memories are here already, and which id each has here."""

from dataclasses import dataclass, field, replace

from ralph_mem.editing.repeats import merge_repeat_into
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.renames import Renames
from ralph_mem.formats.tasks import Task
from ralph_mem.model import ids
from ralph_mem.model.memory import Link, Memory, Scope
from ralph_mem.stores.base import repeat_key


@dataclass
class Plan:
    """All of it names memories by the ids that they have here. A twin is a memory here that the source has too."""

    new: list[Memory] = field(default_factory=list)
    #: Each twin that gains links, with all that it has in the source.
    links: dict[Memory, tuple[Link, ...]] = field(default_factory=dict)
    #: The twins whose text differs from the source's.
    differing: list[Memory] = field(default_factory=list)
    #: The source's tasks, whether they are here already or not.
    tasks: list[Task] = field(default_factory=list)


def plan_import(contents: Contents, existing: list[Memory], scope: Scope | None) -> Plan:
    """With a `scope`, every memory goes there. Otherwise each keeps the scope that it has in the source."""
    here = _MemoriesHere(existing, has_derived_ids=contents.has_derived_ids)
    renames = Renames()
    placed = []
    for memory in contents.memories:
        moved = replace(memory, scope=scope or memory.scope)
        twin = here.twin_of(moved)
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
        if twin is None:
            plan.new.append(arriving)
            continue
        # What was edited here since the last import stays as edited; only links are still to be learned.
        links[twin] = arriving.links
        if repeat_key(twin) != repeat_key(arriving):
            plan.differing.append(twin)
    plan.links = {twin: found for twin, found in links.items() if with_links(twin, found) != twin}
    return plan


def with_links(twin: Memory, links: tuple[Link, ...]) -> Memory:
    """`twin` with those of `links` that it lacks."""
    return merge_repeat_into(twin, replace(twin, links=links))


class _MemoriesHere:
    def __init__(self, existing: list[Memory], *, has_derived_ids: bool) -> None:
        self._has_derived_ids = has_derived_ids
        self._by_id = {(memory.scope, memory.id): memory for memory in existing}
        self._by_text = {(memory.scope, repeat_key(memory)): memory for memory in existing}
        self._taken_ids: dict[Scope, set[str]] = {scope: set() for scope in Scope}
        for memory in existing:
            self._taken_ids[memory.scope].add(memory.id)

    def twin_of(self, memory: Memory) -> Memory | None:
        """The memory in its scope that has its text, or that an earlier import made from the same row."""
        namesake = self._by_id.get((memory.scope, memory.id))
        if namesake and (self._has_derived_ids or repeat_key(namesake) == repeat_key(memory)):
            return namesake
        return self._by_text.get((memory.scope, repeat_key(memory)))

    def reserve_id(self, memory: Memory) -> str:
        """Its own id if that is free in its scope, else a new one."""
        taken = self._taken_ids[memory.scope]
        free_id = ids.unused(memory.id, taken.__contains__)
        taken.add(free_id)
        return free_id
