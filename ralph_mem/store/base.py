"""What every kind of memory file can do, and the rules for ids and duplicates that they share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.text import Undo
from ralph_mem.model import ids
from ralph_mem.model.change import Change
from ralph_mem.model.errors import ConflictError, Warn
from ralph_mem.model.memory import MOMENT, NOTE_TYPES, Memory, Scope, normalized
from ralph_mem.store.write import Writer


class StoredEntry(NamedTuple):
    """A memory and the bytes it had in its file, so that what we do not model can travel with it."""

    memory: Memory
    source: bytes | None = None
    #: Only for a memory that was removed alone.
    undo: Undo | None = None


#: From a memory to its new version. It runs under the lock, on the memory as it then is, and perhaps more than once.
Revise = Callable[[Memory], Memory]
#: Runs under the lock, before entries are removed. If it raises, they stay.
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
    """A file of memories, or a folder of them under one lock. For `memory_ids`, None means all."""

    def __init__(self, path: Path, scope: Scope, writer: Writer, warn: Warn) -> None:
        self.path = path
        self.scope = scope
        self._writer = writer
        self._warn = warn

    @abstractmethod
    def find(self, memory_ids: Collection[str] | None) -> list[Memory]: ...

    @abstractmethod
    def add(self, entries: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Change]:
        """Store memories whose ids are fit for this file, with the outcomes that `plan_additions` gives."""

    @abstractmethod
    def update(self, memory_ids: Collection[str], revise: Revise) -> list[Change]: ...

    @abstractmethod
    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Change]: ...

    def fit_id(self, memory: Memory) -> Memory:
        """Return the memory with an id that this file can hold."""
        return memory

    def plan_additions(
        self,
        entries: Sequence[StoredEntry],
        existing: Iterable[Memory],
        is_taken: Callable[[str], bool],
        unless_repeated: bool,
    ) -> list[Change]:
        """Return a change for each entry: its addition under a free id, or an empty one to its duplicate.

        A duplicate has the same text, id and title. With `unless_repeated`, the text is enough.
        """

        def key(memory: Memory) -> object:
            if unless_repeated:
                return repeat_key(memory)
            # Two sessions may have had one number and one topic, as on two machines.
            return repeat_key(memory), memory.id, str(memory.details.get(MOMENT))

        by_key = defaultdict(list)
        for memory in existing:
            by_key[key(memory)].append(memory)
        new_ids: set[str] = set()
        changes = []
        for memory, _, _ in entries:
            duplicates = by_key[key(memory)]
            if not unless_repeated and memory.title is not None:
                # One list item under two headings is two memories, told apart by their titles alone.
                duplicates = [other for other in duplicates if other.title in (None, memory.title)]
            if duplicates:
                duplicate = replace(duplicates[-1], scope=self.scope)
                changes.append(Change(duplicate, duplicate))
                continue
            free_id = ids.unused(memory.id, lambda name: name in new_ids or is_taken(name))
            new = replace(memory, id=free_id, scope=self.scope)
            by_key[key(memory)].append(new)
            new_ids.add(free_id)
            changes.append(Change(None, new))
        return changes

    def refuse_shared_ids(self, memories: Iterable[Memory]) -> None:
        first_with_id: dict[str, Memory] = {}
        for memory in memories:
            if not same_memory(first_with_id.setdefault(memory.id, memory), memory):
                raise ConflictError(
                    f"Different memories in {self.path} share the id {memory.id}, so nothing was changed. "
                    "Run `ralph-mem doctor --fix` to give each its own, or to see a merge conflict to resolve."
                )


def select_new(entries: Sequence[StoredEntry], plan: list[Change]) -> list[StoredEntry]:
    """Return the entries that `plan_additions` found new, under the ids that it gave them."""
    pairs = zip(entries, plan, strict=True)
    return [entry._replace(memory=change.memory) for entry, change in pairs if change.before is None]


def same_memory(one: Memory, other: Memory) -> bool:
    return (repeat_key(one), one.tags, one.title) == (repeat_key(other), other.tags, other.title)


def repeat_key(memory: Memory) -> tuple[str, ...]:
    """What two memories share when one is an exact duplicate of the other."""
    key = (memory.memory_type, normalized("NFC", memory.content.strip()))
    if memory.memory_type in NOTE_TYPES:
        return (*key, memory.title or "", *memory.files)
    return key
