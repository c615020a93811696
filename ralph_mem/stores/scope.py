"""All the stores of one scope, addressed by memory rather than by file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ralph_mem.errors import Warn
from ralph_mem.files import writing
from ralph_mem.formats.fields import stand_in
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope
from ralph_mem.stores.base import Added, Change, Keep, Store, Stored
from ralph_mem.stores.layout import ScopeFiles
from ralph_mem.stores.markdown import MarkdownStore

if TYPE_CHECKING:
    from ralph_mem.stores.notes import NoteStore
    from ralph_mem.stores.records import RecordStore

_Item = TypeVar("_Item")


class ScopeStore:
    def __init__(
        self, files: ScopeFiles, lock_timeout: float, warn: Warn, check_private: Callable[[Path], None]
    ) -> None:
        """`check_private` raises if a private file is one that git would commit."""
        self.files = files
        self._check_private = check_private
        self._options = (files.scope, lock_timeout, warn)
        self.markdown = MarkdownStore(files.memories, *self._options)

    @cached_property
    def records(self) -> "dict[MemoryType, RecordStore]":
        from ralph_mem.stores.records import RecordStore  # Loads orjson.

        return {kind: RecordStore(path, *self._options, kind) for kind, path in self.files.records.items()}

    @cached_property
    def notes(self) -> "NoteStore":
        from ralph_mem.stores.notes import NoteStore  # Loads YAML.

        return NoteStore(self.files.notes, *self._options)

    def existing(self) -> list[Store]:
        stores: list[Store] = [store for store in (self.markdown, *self.records.values()) if store.path.exists()]
        return [*stores, self.notes] if self.files.notes.is_dir() else stores

    def home_of(self, memory: Memory) -> Store:
        if memory.memory_type in NOTE_TYPES:
            return self.notes
        if memory.memory_type in SIGNAL_TYPES or (memory.memory_type is MemoryType.PATTERN and memory.subtype):
            return self.records[memory.memory_type]
        return self.markdown

    def ready(self, store: Store) -> None:
        """See that git will not pick up what a write to this store leaves behind."""
        if self.files.scope is not Scope.PROJECT:
            self._check_private(store.path)
            self.files.make_private()
            return
        for folder in {store.path.parent, self._real_folder(store)}:
            writing.hide_from_git(folder, writing.WORKING_FILES)

    def add(self, incoming: Sequence[Stored], *, unless_repeated: bool = False) -> list[Added]:
        outcomes: dict[int, Added] = {}
        for store, group in self._by_home(enumerate(incoming), lambda item: item[1].memory):
            added = store.add([item for _, item in group], unless_repeated=unless_repeated)
            outcomes.update(zip((position for position, _ in group), added, strict=True))
        return [outcomes[position] for position in range(len(incoming))]

    def update(self, memories: Iterable[Memory], change: Change) -> list[Memory]:
        updated = []
        for store, group in self._by_home(memories, lambda memory: memory):
            self._absorb_side_lines(store, group)
            updated += store.update({memory.id for memory in group}, change)
        return updated

    def remove(self, memories: Iterable[Memory], keep: Keep) -> list[Memory]:
        removed = []
        for store, group in self._by_home(memories, lambda memory: memory):
            self._absorb_side_lines(store, group)
            removed += store.remove({memory.id for memory in group}, keep)
        return removed

    def annotate(self, memory: Memory, change: Change) -> None:
        """Keep a vote or link for another worktree's memory here, by id."""
        self.ready(self.markdown)
        self.markdown.annotate(memory.id, change)

    def _absorb_side_lines(self, store: Store, memories: list[Memory]) -> None:
        """A record or note that was voted on from another branch takes that line over once it is here."""
        if store is self.markdown:
            return
        side = self.markdown.side_file()
        for memory in memories:
            if memory.id in side and store.update({memory.id}, side.annotate):
                self.annotate(memory, lambda line: stand_in(line.id))

    def _by_home(self, items: Iterable[_Item], memory_of: Callable[[_Item], Memory]) -> list[tuple[Store, list[_Item]]]:
        groups: defaultdict[Store, list[_Item]] = defaultdict(list)
        for item in items:
            groups[self.home_of(memory_of(item))].append(item)
        for store in groups:
            self.ready(store)
        return list(groups.items())

    def _real_folder(self, store: Store) -> Path:
        return self.files.side_file.parent if store is self.markdown else store.path.parent
