"""The public face of one memories.md, in the shape of Ralph's own store."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ralph_mem.formats.memories_md import ralph
from ralph_mem.git.repo import Checkout
from ralph_mem.model import validation
from ralph_mem.model.errors import InvalidInputError, NotFoundError, ignore, warn_by_default
from ralph_mem.model.limits import LOCK_TIMEOUT
from ralph_mem.model.memory import Memory, MemoryType, Scope, casefold, distinct_tags
from ralph_mem.store import locations, settings
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.journal import Journal
from ralph_mem.store.layout import MEMORIES, PERSONAL_FOLDER, ScopeFiles
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.sparse import left_out_of
from ralph_mem.store.write import Writer

if TYPE_CHECKING:
    from ralph_mem.store.pending.store import PendingStore


@dataclass(frozen=True, init=False)
class MarkdownMemoryStore:
    """One memories.md. Each call locks, reads or writes, and unlocks, so threads and processes can share it.

    A damaged part of the file is skipped with a `MemoryWarning`. Unlike `Workspace`, this keeps no
    archive and does not look for credentials. A project's file is taken together with its pending changes.
    """

    path: Path
    lock_timeout: float = field(repr=False)

    def __init__(self, path: str | os.PathLike[str], *, lock_timeout: float = LOCK_TIMEOUT) -> None:
        """`lock_timeout` is the number of seconds to wait for a lock before `LockTimeoutError`."""
        object.__setattr__(self, "path", Path(path))
        object.__setattr__(self, "lock_timeout", lock_timeout)

    @classmethod
    def with_default_path(cls, root: str | os.PathLike[str]) -> Self:
        """The store at `.ralph/agent/memories.md` under `root`."""
        return cls(Path(root) / MEMORIES)

    def exists(self) -> bool:
        """Whether there is a file, or an entry that is waiting to go into one."""
        if self.path.exists():
            return True
        pending = self._pending()
        return pending is not None and bool(pending.entries())

    def init(self, force: bool = False) -> None:
        """Write a blank file. Raises `AlreadyExistsError` if there is one, unless `force`."""
        self._check_out()
        if force:
            if pending := self._pending():
                pending.fold()
            self._store().clear(keep=None, keep_file=None, afresh=True)
        else:
            self._store().create()

    def load(self) -> list[Memory]:
        """Every memory in file order; none if there is no file."""
        memories = self._store().load()
        if pending := self._pending():
            return pending.entries()
        return memories

    def append(self, memory: Memory) -> Memory:
        """Store a memory and return it as stored: with a new id if another entry has its own."""
        self._check_out()
        entry = replace(_checked(memory.revised()), subtype=None)
        [added] = (self._pending() or self._store()).add([StoredEntry(entry)])
        return added.memory

    def get(self, id: str) -> Memory | None:
        return next((memory for memory in self.load() if memory.id == id), None)

    def update(
        self,
        id: str,
        *,
        content: str | None = None,
        tags: Iterable[str] | str | None = None,
        memory_type: MemoryType | str | None = None,
    ) -> Memory:
        """Change the given parts of one entry, and return it. Raises `NotFoundError` if there is none."""
        if tags is not None:
            tags = distinct_tags(tags)

        def change(old: Memory) -> Memory:
            return _checked(old.revised(content=content, tags=tags, memory_type=memory_type), old)

        self._check_out()
        updated = []
        if pending := self._pending():
            updated = pending.update(pending.entries({id}), change)
        elif self.exists():
            updated = self._store().update({id}, change)
        if not updated:
            raise NotFoundError(f"Memory not found: {id}")
        return updated[0]

    def delete(self, id: str) -> bool:
        """Remove one entry, and say whether it was there."""
        self._check_out()
        if pending := self._pending():
            return bool(pending.remove(pending.entries({id}), keep=None))
        return self.exists() and bool(self._store().remove({id}, keep=None))

    def search(self, query: str) -> list[Memory]:
        """The memories whose text or tags contain `query`, in any letter case."""
        return [memory for memory in self.load() if memory.contains(casefold(query))]

    def filter_by_type(self, memory_type: MemoryType | str) -> list[Memory]:
        return [memory for memory in self.load() if memory.is_a(MemoryType(memory_type))]

    def filter_by_tags(self, tags: Iterable[str] | str) -> list[Memory]:
        """The memories that have any of these tags, in any letter case."""
        wanted = set(map(casefold, distinct_tags(tags)))
        return [memory for memory in self.load() if memory.has_any_tag(wanted)]

    def _store(self) -> MemoriesFile:
        return MemoriesFile(
            self.path,
            Scope.PROJECT,
            Writer(self.lock_timeout, self._journal(), owns_folder=self.path.absolute().parent.match(".ralph/agent")),
            warn_by_default,
        )

    def _pending(self) -> "PendingStore | None":
        """The store with pending changes, if this is the file of a project that has or makes any."""
        root = self._root()
        if root is None:
            return None
        files = ScopeFiles.project(root.joinpath)
        is_on = bool(settings.read(files.settings, ignore).get("pull_requests"))
        if not (is_on or files.pending.is_dir()):
            return None
        from ralph_mem.store.pending.store import PendingStore

        writer = Writer(self.lock_timeout, self._journal())
        return PendingStore(files, writer, warn_by_default, datetime.now(UTC), is_on=is_on)

    def _check_out(self) -> None:
        """A write must not start a blank file in place of one that a sparse checkout leaves out."""
        root = self._root()
        if root and (left_out := left_out_of(Checkout.around(root), warn_by_default)):
            left_out.check_out(self.lock_timeout, ignore)

    def _journal(self) -> Journal | None:
        """Outside git, this store starts no journal, which would take a folder of its own."""
        root = self._root()
        if root is None:
            return None
        if checkout := Checkout.around(root):
            return locations.clones_journal(checkout, datetime.now(UTC))
        journal = locations.journal_in(root / PERSONAL_FOLDER, root, datetime.now(UTC))
        return journal if journal.path.exists() else None

    def _root(self) -> Path | None:
        """The project's folder, if this is a project's file."""
        path = self.path.absolute()
        if not path.match(MEMORIES):
            return None
        return Path(os.path.realpath(path.parents[MEMORIES.count("/")]))


def _checked(memory: Memory, before: Memory | None = None) -> Memory:
    if ralph.section_type(memory.memory_type) not in ralph.SECTIONS:
        raise InvalidInputError(f"memories.md cannot hold a {memory.memory_type}. Use Workspace.add for it.")
    dated = replace(memory, created=memory.created or datetime.now(UTC).date())
    return validation.check(dated, before=before, allow_secret=True)
