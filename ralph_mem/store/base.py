"""What every store can do, and the rules that they share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.text import Undo
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError, Warn
from ralph_mem.model.memory import MOMENT, NOTE_TYPES, Memory, Scope, normalized
from ralph_mem.store.write import Writer

#: Runs under the lock, on the memory as it then is, and perhaps more than once.
Change = Callable[[Memory], Memory]


class StoredEntry(NamedTuple):
    """A memory and the bytes it had in a store, so that what we do not model can travel with it."""

    memory: Memory
    source: bytes | None = None
    #: Only for a memory that was removed alone.
    undo: Undo | None = None


#: Runs under the lock, before memories go. If it raises, they stay.
Keep = Callable[[list[StoredEntry]], None]


class Added(NamedTuple):
    memory: Memory
    is_new: bool


class Folded(NamedTuple):
    """What a fold did to the main files."""

    added: Sequence[Memory] = ()
    changed: Sequence[Memory] = ()
    removed: Sequence[Memory] = ()
    #: How many pending changes it took in.
    changes: int = 0


class MemoryFile(ABC):
    def __init__(self, path: Path, scope: Scope, writer: Writer, warn: Warn) -> None:
        self.path = path
        self.scope = scope
        self._writer = writer
        self._warn = warn

    @abstractmethod
    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        """The memories with these ids, or all for None."""

    def with_fit_id(self, memory: Memory) -> Memory:
        """The memory with an id that this store can hold."""
        return memory

    @abstractmethod
    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        """Store memories in one write. One whose id is taken by another gets a new id.

        One that is already there is left alone. With `unless_repeated`, the same text is enough for that.
        """

    @abstractmethod
    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        """Change the memories with these ids, and return those that were there as they now are."""

    @abstractmethod
    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Memory]:
        """Remove the memories with these ids, or all for None, and return those that were there."""

    def admit(
        self,
        incoming: Sequence[StoredEntry],
        existing: Iterable[Memory],
        is_taken: Callable[[str], bool],
        unless_repeated: bool,
    ) -> list[Added]:
        """For each incoming memory, the one that is already there, or itself with an id that is free."""
        held = _HeldMemories(existing, by_text_alone=unless_repeated)
        new_ids: set[str] = set()

        def is_used(candidate: str) -> bool:
            return candidate in new_ids or is_taken(candidate)

        outcomes = []
        for item in incoming:
            if twin := held.twin_of(item.memory):
                outcomes.append(Added(replace(twin, scope=self.scope), is_new=False))
                continue
            stored = replace(item.memory, id=ids.unused(item.memory.id, is_used), scope=self.scope)
            held.note(item.memory, stored)
            new_ids.add(stored.id)
            outcomes.append(Added(stored, is_new=True))
        return outcomes

    def _acknowledge_added(self, outcomes: Iterable[Added]) -> None:
        self._writer.acknowledge((None, added.memory) for added in outcomes if added.is_new)

    def _acknowledge_removed(self, removed: Iterable[StoredEntry]) -> None:
        self._writer.acknowledge((item.memory, None) for item in removed)

    def _new_among(self, outcomes: list[Added], incoming: Sequence[StoredEntry]) -> list[StoredEntry]:
        pairs = zip(outcomes, incoming, strict=True)
        return [item._replace(memory=added.memory) for added, item in pairs if added.is_new]

    def refuse_shared_ids(self, memories: Iterable[Memory]) -> None:
        first_with_id: dict[str, Memory] = {}
        for memory in memories:
            first = first_with_id.setdefault(memory.id, memory)
            if not same_memory(first, memory):
                raise ConflictError(
                    f"Different memories in {self.path} share the id {memory.id}, so nothing was changed. "
                    "Run `ralph-mem doctor --fix` to give each its own, or to see a merge conflict to resolve."
                )


class _HeldMemories:
    """Finds the memory that an incoming one would repeat: by its text alone, or by its text, id and title."""

    def __init__(self, existing: Iterable[Memory], *, by_text_alone: bool) -> None:
        self._by_text_alone = by_text_alone
        self._by_key: defaultdict[object, list[Memory]] = defaultdict(list)
        for memory in existing:
            self.note(memory, memory)

    def note(self, incoming: Memory, stored: Memory) -> None:
        self._by_key[self._key(incoming)].append(stored)

    def twin_of(self, memory: Memory) -> Memory | None:
        for other in reversed(self._by_key[self._key(memory)]):
            # One list item under two headings is two memories, told apart by their titles alone.
            if self._by_text_alone or None in (memory.title, other.title) or memory.title == other.title:
                return other
        return None

    def _key(self, memory: Memory) -> object:
        if self._by_text_alone:
            return repeat_key(memory)
        # Two sessions may have had one number and one topic, as on two machines.
        return repeat_key(memory), memory.id, str(memory.details.get(MOMENT))


def same_memory(one: Memory, other: Memory) -> bool:
    return (repeat_key(one), one.tags, one.title) == (repeat_key(other), other.tags, other.title)


def repeat_key(memory: Memory) -> tuple[str, ...]:
    """What two memories share when one is an exact repeat of the other."""
    key = (memory.memory_type, normalized("NFC", memory.content.strip()))
    if memory.memory_type in NOTE_TYPES:
        return (*key, memory.title or "", *memory.files)
    return key
