"""All the stores of one scope, addressed by memory rather than by file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files import lock
from ralph_mem.formats.kinds import memory_files
from ralph_mem.model.errors import LockTimeoutError, Warn, ignore
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType
from ralph_mem.store.base import Added, Change, Folded, Keep, MemoryFile, StoredEntry
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.write import Writer

if TYPE_CHECKING:
    from ralph_mem.store.notes import NoteFolder
    from ralph_mem.store.records import RecordFile


class Store:
    """It changes the main files in place."""

    #: Whether `update` can give a memory a type that belongs in another file.
    can_retype = False

    def __init__(self, files: ScopeFiles, writer: Writer, warn: Warn) -> None:
        self.files = files
        self.writer = self.door = writer
        self._warn = warn
        #: Sees each memory before and after a change, and raises if that is not allowed.
        self.admit: Callable[[Memory | None, Memory], None] = lambda _before, _after: None
        self.markdown = MemoriesFile(files.memories, files.scope, writer, warn)

    @cached_property
    def records(self) -> "dict[MemoryType, RecordFile]":
        from ralph_mem.store.records import RecordFile  # Loads orjson.

        return {
            memory_type: RecordFile(path, self.files.scope, self.writer, self._warn, memory_type)
            for memory_type, path in self.files.records.items()
        }

    @cached_property
    def notes(self) -> "NoteFolder":
        from ralph_mem.store.notes import NoteFolder  # Loads YAML.

        return NoteFolder(self.files.notes, self.files.scope, self.writer, self._warn)

    @property
    def in_place(self) -> "Store":
        """The store of the main files alone, for repairs."""
        return self

    def existing(self) -> list[MemoryFile]:
        stores: list[MemoryFile] = [store for store in (self.markdown, *self.records.values()) if store.path.exists()]
        if self.files.notes.is_dir():
            stores.append(self.notes)
        return stores

    def file_for(self, memory: Memory) -> MemoryFile:
        if memory.memory_type in NOTE_TYPES:
            return self.notes
        if memory.memory_type in SIGNAL_TYPES or (memory.memory_type is MemoryType.PATTERN and memory.subtype):
            return self.records[memory.memory_type]
        return self.markdown

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        """The memories with these ids, or all for None, each with its line in the side file."""
        found = []
        for store in self.existing():
            found += store.find(memory_ids)
        return list(map(self.markdown.side_file().annotate, found))

    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        """The outcomes are in the order of `incoming`."""

        def add_to(store: MemoryFile, group: list[StoredEntry]) -> list[Added]:
            return store.add(group, unless_repeated=unless_repeated)

        for item in incoming:
            self.admit(None, item.memory)
        return self._home_by_home(incoming, add_to)

    def update(self, memories: Iterable[Memory], change: Change) -> list[Memory]:
        def admitted(old: Memory) -> Memory:
            new = change(old)
            self.admit(old, new)
            return new

        updated = []
        for store, memory_ids in self._ids_by_home(memories).items():
            self._take_over_extras(store, memory_ids)
            updated += store.update(memory_ids, admitted)
        return updated

    def remove(self, memories: Iterable[Memory], keep: Keep | None) -> list[Memory]:
        removed = []
        for store, memory_ids in self._ids_by_home(memories).items():
            self._take_over_extras(store, memory_ids)
            removed += store.remove(memory_ids, keep)
        return removed

    def purge(self, memories: Iterable[Memory]) -> None:
        """Leave no text of these memories in any file."""
        self.remove([memory for memory in memories if self.file_for(memory).path.exists()], keep=None)

    def one_at_a_time(self) -> AbstractContextManager[None]:
        """The lock for work that holds one file's lock while it takes another's, or that decides before it locks.

        Take that of the personal store, which all worktrees share.
        """
        self.files.make_private()
        return lock.exclusive(self.files.folder / "upkeep", self.writer.lock_timeout)

    def refuse_locked(self) -> None:
        """Raise `LockTimeoutError` if one of the files stays locked. For a step that is better skipped than late."""
        for locked in {kind.locked_path(Path(path), self.files) for kind, path in memory_files(self.files, ignore)}:
            try:
                with lock.shared([each for each in lock.lock_files(locked) if each.exists()], 0.5):
                    pass
            except LockTimeoutError:
                raise LockTimeoutError(f"Another process has locked {locked}.") from None

    def pending_count(self) -> int:
        """How many changes are waiting for a fold."""
        return 0

    def fold(self) -> Folded:
        """Move the pending changes into the main files."""
        return Folded()

    def annotate(self, memory: Memory, change: Change) -> None:
        """Keep a vote or link for another worktree's memory here, by id."""
        self.markdown.annotate(memory.id, change)

    def _home_by_home(
        self, incoming: Sequence[StoredEntry], admit: Callable[[MemoryFile, list[StoredEntry]], list[Added]]
    ) -> list[Added]:
        """Call `admit` once for each store, with what belongs there. The outcomes are in the order of `incoming`."""
        homes = [self.file_for(item.memory) for item in incoming]
        outcomes = {}
        for store in dict.fromkeys(homes):
            group = [item for item, home in zip(incoming, homes, strict=True) if home is store]
            outcomes[store] = iter(admit(store, group))
        return [next(outcomes[home]) for home in homes]

    def _take_over_extras(self, store: MemoryFile, memory_ids: set[str]) -> None:
        """Move the side file's lines into the records or notes that they are about.

        Such a line was written while the memory was still on another branch.
        """
        if store is self.markdown:
            return
        side = self.markdown.side_file()
        for memory_id in memory_ids:
            if memory_id in side and store.update({memory_id}, side.annotate):
                self.markdown.drop_extras([memory_id])

    def _ids_by_home(self, memories: Iterable[Memory]) -> dict[MemoryFile, set[str]]:
        groups = defaultdict(set)
        for memory in memories:
            groups[self.file_for(memory)].add(memory.id)
        return groups


ScopeStore = Store
