"""The memory files of one scope, addressed by memory rather than by file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files import lock
from ralph_mem.model.change import Change
from ralph_mem.model.errors import LockTimeoutError, Warn, ignore
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType
from ralph_mem.store.base import Added, Folded, Keep, MemoryFile, Revise, StoredEntry
from ralph_mem.store.layout import ScopeFiles, locked_path, memory_files
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.records import RecordFile
from ralph_mem.store.write import Writer

if TYPE_CHECKING:
    from ralph_mem.store.notes import NoteFolder

# Long enough for an ordinary write to end.
_BRIEF_WAIT_SECONDS = 0.5


class Store:
    """It changes the files in place. `PendingStore` is the one for pull-request mode."""

    #: Whether `update` can give a memory a type that belongs in another file.
    can_retype = False

    def __init__(self, files: ScopeFiles, writer: Writer, warn: Warn) -> None:
        self.files = files
        self.writer = writer
        self._warn = warn
        #: Sees each memory before and after a change, and raises if that is not allowed.
        self.admit: Callable[[Memory | None, Memory], None] = lambda _before, _after: None
        self.markdown = MemoriesFile(files.memories, files.scope, writer, warn)
        self.records = {kind: RecordFile(path, files.scope, writer, warn, kind) for kind, path in files.records.items()}

    @cached_property
    def notes(self) -> "NoteFolder":
        from ralph_mem.store.notes import NoteFolder  # Loads YAML.

        return NoteFolder(self.files.notes, self.files.scope, self.writer, self._warn)

    @property
    def in_place(self) -> "Store":
        """The store of the main files alone, for repairs."""
        return self

    def existing(self) -> list[MemoryFile]:
        files = [file for file in (self.markdown, *self.records.values()) if file.path.exists()]
        if self.files.notes.is_dir():
            files.append(self.notes)
        return files

    def file_for(self, memory: Memory) -> MemoryFile:
        if memory.memory_type in NOTE_TYPES:
            return self.notes
        if memory.memory_type in SIGNAL_TYPES or (memory.memory_type is MemoryType.PATTERN and memory.subtype):
            return self.records[memory.memory_type]
        return self.markdown

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        """Return the memories with these ids, or all for None, each with its extras."""
        found = [memory for file in self.existing() for memory in file.find(memory_ids)]
        return list(map(self.markdown.side_file().apply, found))

    def entries(self) -> list[Memory]:
        """Return the memories of memories.md alone, in file order, and warn of what is damaged."""
        return self.markdown.load()

    def add(self, entries: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        """Store memories, with one write to each file. The outcomes are in the order of `entries`.

        One whose id is taken gets another. A duplicate is left alone: see `MemoryFile.plan_additions`.
        """
        for entry in entries:
            self.admit(None, entry.memory)
        fitted = [entry._replace(memory=self.file_for(entry.memory).fit_id(entry.memory)) for entry in entries]
        return [Added(change.memory, change.before is None) for change in self._add(fitted, unless_repeated)]

    def update(self, memories: Iterable[Memory], revise: Revise) -> list[Memory]:
        """Change these memories, and return those that were there as they now are."""

        def revise_and_check(old: Memory) -> Memory:
            new = revise(old)
            self.admit(old, new)
            return new

        updated: list[Memory] = []
        for file, memory_ids in self._ids_by_file(memories).items():
            self._take_over_extras(file, memory_ids)
            changes = file.update(memory_ids, revise_and_check)
            # Exact copies of one memory are all changed, and count as one.
            updated += {change.memory.id: change.memory for change in changes}.values()
        return updated

    def remove(self, memories: Iterable[Memory], keep: Keep | None) -> list[Memory]:
        """Remove these memories, and return those that were there."""
        removed: list[Memory] = []
        for file, memory_ids in self._ids_by_file(memories).items():
            self._take_over_extras(file, memory_ids)
            removed += (change.memory for change in file.remove(memory_ids, keep))
        return removed

    def move_out(self, memory: Memory, keep: Keep) -> None:
        """As `remove`, for a memory that `keep` stores elsewhere. Its extras go with it."""
        self.remove([memory], keep)
        if self.file_for(memory) is self.markdown:
            self.markdown.drop_extras([memory.id])

    def purge(self, memories: Iterable[Memory]) -> None:
        """Leave no text of these memories in any file."""
        self.remove([memory for memory in memories if self.file_for(memory).path.exists()], keep=None)

    def update_extras(self, memory: Memory, revise: Revise) -> None:
        """Keep a vote or link here, by id, for a memory of a source."""
        self.markdown.update_extras(memory.id, revise)

    def defer_repeat(self, memory: Memory, mark: str) -> bool:
        """Record as a pending change that a branch added this text again. False if the mark belongs in its file."""
        return False

    def pending_count(self) -> int:
        """How many changes are waiting for a fold."""
        return 0

    def fold(self) -> Folded:
        """Move the pending changes into the main files."""
        return Folded()

    def one_at_a_time(self) -> AbstractContextManager[None]:
        """The lock for work that holds one file's lock while it takes another's, or that decides before it locks.

        Take that of the personal store, which all worktrees share.
        """
        self.files.make_private()
        return lock.exclusive(self.files.folder / "upkeep", self.writer.lock_timeout)

    def refuse_locked(self) -> None:
        """Raise `LockTimeoutError` if one of the files stays locked. For a step that is better skipped than late."""
        for path in {locked_path(kind, Path(file), self.files) for kind, file in memory_files(self.files, ignore)}:
            try:
                with lock.shared([each for each in lock.lock_files(path) if each.exists()], _BRIEF_WAIT_SECONDS):
                    pass
            except LockTimeoutError:
                raise LockTimeoutError(f"Another process has locked {path}.") from None

    def _add(self, entries: list[StoredEntry], unless_repeated: bool) -> list[Change]:
        return self._file_by_file(entries, lambda file, group: file.add(group, unless_repeated=unless_repeated))

    def _file_by_file(
        self, entries: list[StoredEntry], add: Callable[[MemoryFile, list[StoredEntry]], list[Change]]
    ) -> list[Change]:
        """Call `add` once for each file, with what belongs there, and return the changes in the order of `entries`."""
        groups = defaultdict(list)
        for entry in entries:
            groups[self.file_for(entry.memory)].append(entry)
        changes = {file: iter(add(file, group)) for file, group in groups.items()}
        return [next(changes[self.file_for(entry.memory)]) for entry in entries]

    def _ids_by_file(self, memories: Iterable[Memory]) -> dict[MemoryFile, set[str]]:
        groups = defaultdict(set)
        for memory in memories:
            groups[self.file_for(memory)].add(memory.id)
        return groups

    def _take_over_extras(self, file: MemoryFile, memory_ids: set[str]) -> None:
        """Move into records or notes the extras that the side file took while they were on another branch."""
        if file is self.markdown:
            return
        side = self.markdown.side_file()
        for memory_id in memory_ids:
            if memory_id in side and file.update({memory_id}, side.apply):
                self.markdown.drop_extras([memory_id])
