"""Deciding what an import adds: which of a source's memories are here already, and which id each has here.

Making the fields that name an id follow the memories that an import gives a new one.

An id in a memory's text stays as it is written, since the text is how a second import knows the memory.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.imports.readers.contents import Contents, Tally, tally_key
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, SIGNAL_TYPES, Link, Memory, MemoryType, Scope, concept
from ralph_mem.store.base import repeat_key

# Where a memory of each scope looks for an id. It never means a more private memory if there is another.
_NEAREST_FIRST = {
    Scope.PERSONAL: (Scope.PERSONAL, Scope.PROJECT, Scope.GLOBAL),
    Scope.PROJECT: (Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL),
    Scope.GLOBAL: (Scope.GLOBAL, Scope.PROJECT, Scope.PERSONAL),
}
# The details of a RaiSE record that may name sessions: in any letter case, and with commas between them.
_SESSION_DETAILS = ("learned_from", "session")

_NewIds = dict[str, dict[Scope, str]]


class Renames:
    """The id that each memory of a source has here, by its id and scope in the source.

    The same id can be renamed in one scope and not in another, so record the memories that keep their id too.
    """

    def __init__(self) -> None:
        self._new_ids: _NewIds = {}
        self._new_session_ids: _NewIds = {}
        self._has_any = False

    def record(self, memory: Memory, new_id: str) -> None:
        """Of two memories with one id in one scope, the id means the first."""
        self._new_ids.setdefault(memory.id, {}).setdefault(memory.scope, new_id)
        if memory.memory_type is MemoryType.SESSION:
            self._new_session_ids.setdefault(memory.id.lower(), {}).setdefault(memory.scope, new_id)
        if new_id != memory.id:
            self._has_any = True

    def followed_by(self, memory: Memory) -> Memory:
        """A recorded memory, naming the others by their new ids. Its own id is left as it is."""
        if not self._has_any:
            return memory
        return replace(
            memory,
            links=self.links_seen_from(memory.scope, memory.links),
            supersedes=tuple(self._new_id(name, memory.scope) for name in memory.supersedes),
            overrides=self._overrides(memory),
            details=self._details(memory),
        )

    def followed_by_task(self, task: Task) -> Task:
        return replace(task, primed=tuple(self._new_id(name, Scope.PERSONAL) for name in task.primed))

    def links_seen_from(self, scope: Scope, links: tuple[Link, ...]) -> tuple[Link, ...]:
        return tuple(link._replace(other=self._new_id(link.other, scope)) for link in links)

    def id_in(self, scope: Scope, name: str) -> str:
        """The new id of the memory that had this id in this very scope."""
        return self._new_ids.get(name, {}).get(scope, name)

    def _new_id(self, name: str, seen_from: Scope) -> str:
        return _nearest(self._new_ids.get(name, {}), seen_from) or name

    def _overrides(self, memory: Memory) -> tuple[str, ...]:
        """An override hides its id in every lower scope, so one old id can become several new ones."""
        overrides = []
        for name in memory.overrides:
            overrides += self._new_ids_below(name, memory.scope) or [name]
        # A memory also hides those that share its id. Once the ids differ, it has to name them.
        own_id = self._new_id(memory.id, memory.scope)
        overrides += [name for name in self._new_ids_below(memory.id, memory.scope) if name != own_id]
        return tuple(dict.fromkeys(overrides))

    def _new_ids_below(self, name: str, scope: Scope) -> list[str]:
        by_scope = self._new_ids.get(name, {})
        return [new_id for other, new_id in by_scope.items() if other.rank > scope.rank]

    def _details(self, memory: Memory) -> Mapping[str, Any]:
        details = dict(memory.details)
        for key in _SESSION_DETAILS:
            written = details.get(key)
            if isinstance(written, str):
                details[key] = ",".join(self._session(part, memory.scope) for part in written.split(","))
        return details

    def _session(self, written: str, seen_from: Scope) -> str:
        """`written`, or with the spaces around it, the new id of the session that it names."""
        name = written.strip()
        new_id = _nearest(self._new_session_ids.get(name.lower(), {}), seen_from)
        if new_id is None or new_id.lower() == name.lower():
            return written
        return written.replace(name, new_id)


def _nearest(by_scope: dict[Scope, str], seen_from: Scope) -> str | None:
    for scope in _NEAREST_FIRST[seen_from]:
        if scope in by_scope:
            return by_scope[scope]
    return None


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
