"""Deciding what an import writes: which of a file's memories are here already, and which id each has here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.imports.contents import Contents, Tally, tally_key
from ralph_mem.imports.renames import Renames
from ralph_mem.model import ids
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import MOMENT, SIGNAL_TYPES, Link, Memory, Scope
from ralph_mem.store.base import repeat_key
from ralph_mem.text.similarity import same_text


class MemoriesHere:
    """Our memories, as they will be once all that is planned so far has been written."""

    def __init__(self, existing: Iterable[Memory]) -> None:
        self._by_id: dict[tuple[Scope, str], Memory] = {}
        self._by_text: dict[tuple[str, ...], Memory] = {}
        self._taken_ids: dict[Scope, set[str]] = {scope: set() for scope in Scope}
        for memory in existing:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        self._by_id[memory.scope, memory.id] = memory
        self._by_text[_text_key(memory)] = memory
        self._taken_ids[memory.scope].add(memory.id)

    def remove(self, memory: Memory) -> None:
        self._by_id.pop((memory.scope, memory.id), None)
        self._by_text.pop(_text_key(memory), None)

    def get(self, scope: Scope, memory_id: str) -> Memory | None:
        return self._by_id.get((scope, memory_id))

    def find_duplicate(self, memory: Memory, *, has_derived_id: bool) -> Memory | None:
        """The memory in its scope that has its text, or that an earlier import made from the same row."""
        if same_id := self.get(memory.scope, memory.id):
            # Every machine has its own SES-001, so the time tells two with one topic apart.
            has_same_time = same_id.details.get(MOMENT) == memory.details.get(MOMENT)
            if has_derived_id or (has_same_time and repeat_key(same_id) == repeat_key(memory)):
                return same_id
        return self._by_text.get(_text_key(memory))

    def reserve_id(self, memory: Memory) -> str:
        """Its own id if that is free in its scope, else a new one."""
        taken = self._taken_ids[memory.scope]
        free_id = ids.unused(memory.id, taken.__contains__)
        taken.add(free_id)
        return free_id


def _text_key(memory: Memory) -> tuple[str, ...]:
    """A calibration or a session tells of one event, so its text alone does not make another its duplicate."""
    if memory.memory_type in SIGNAL_TYPES:
        return (memory.scope, *repeat_key(memory), str(memory.created), repr(sorted(memory.details.items())))
    return (memory.scope, *repeat_key(memory))


@dataclass
class Plan:
    """The writes for all the files of one import. All of it names memories by the ids that they have here."""

    here: MemoriesHere
    notify: Warn
    new: list[Memory] = field(default_factory=list)
    #: The files' tasks, whether they are here already or not.
    tasks: list[Task] = field(default_factory=list)
    #: Each memory here that gains links, with all that the files have for it.
    links: dict[Memory, tuple[Link, ...]] = field(default_factory=dict)
    #: Each memory here whose tally has changed, with that tally.
    votes: dict[Memory, Tally] = field(default_factory=dict)
    #: Each memory here whose text has changed in its file, and what it becomes.
    updated: dict[Memory, Memory] = field(default_factory=dict)
    #: The memories here that others take the place of.
    retired: list[Memory] = field(default_factory=list)
    #: How many of the files' memories were imported before, and have been deleted since.
    deleted: int = 0

    def add(self, contents: Contents, known: Mapping[Memory, Memory | None]) -> list[tuple[Memory, Memory, bool]]:
        """Plan one file, and return each of its memories with what it is here and whether that is new.

        `known` says what earlier imports made of some of them. It has None for one that stays deleted.
        """
        renames = Renames()
        found = []
        for incoming in contents.memories:
            if incoming in known and known[incoming] is None:
                continue
            moved = replace(incoming, scope=contents.scope or incoming.scope)
            ours = known.get(incoming) or self.here.find_duplicate(moved, has_derived_id=contents.has_derived_ids)
            new_id = ours.id if ours else self.here.reserve_id(moved)
            renames.record(incoming, new_id)
            found.append((incoming, ours, new_id))

        self.tasks += map(renames.apply_to_task, contents.tasks)
        placed = []
        for incoming, ours, new_id in found:
            renamed = replace(renames.apply(incoming), id=new_id, scope=contents.scope or incoming.scope)
            placed.append((incoming, ours or renamed, ours is None))
            if ours is None:
                self.new.append(renamed)
                self.here.add(renamed)
                continue
            # What was edited here stays as edited. Only links and votes are still to be learned.
            if add_links(ours, renamed.links) != ours:
                self.links[ours] = (*self.links.get(ours, ()), *renamed.links)
            tally = contents.tallies.get(tally_key(incoming))
            if tally and tally.applied_to(ours) != ours:
                self.votes[ours] = tally
            if not same_text(ours.content, renamed.content):
                self.notify(f"{ours.id} reads differently here and in {contents.path}. It stays as it is here.")
        return placed


def add_links(memory: Memory, links: tuple[Link, ...]) -> Memory:
    """`memory` with those of `links` that it lacks."""
    return merge_repeat_into(memory, replace(memory, links=links))


def take_text(memory: Memory, incoming: Memory) -> Memory:
    """`memory` saying what `incoming` says. Its id, votes and links stay."""
    changed = replace(
        memory,
        content=incoming.content,
        title=incoming.title,
        files=tuple(dict.fromkeys([*incoming.files, *memory.files])),
        details={**memory.details, **incoming.details},
        allowed_secrets=incoming.allowed_secrets,
    )
    return changed.with_tags([*memory.tags, *incoming.tags])
