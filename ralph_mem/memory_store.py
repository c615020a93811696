"""The public face of one memories.md, in the shape of Ralph's own store."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from ralph_mem.formats.fields import blank_memory
from ralph_mem.formats.kinds import AGENT_FOLDER
from ralph_mem.formats.memories_md import ralph
from ralph_mem.model import validation
from ralph_mem.model.errors import InvalidInputError, NotFoundError, ignore, warn_by_default
from ralph_mem.model.limits import LOCK_TIMEOUT
from ralph_mem.model.memory import Memory, MemoryType, Scope, casefold, distinct_tags
from ralph_mem.project import Project
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.layout import MEMORIES, ScopeFiles
from ralph_mem.store.pending.store import PendingStore
from ralph_mem.store.store import Store
from ralph_mem.store.write import Writer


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
        return self.path.exists() or bool(self._open().entries())

    def init(self, force: bool = False) -> None:
        """Write a blank file. Raises `AlreadyExistsError` if there is one, unless `force`."""
        store = self._open(will_write=True)
        if force:
            store.fold()
            store.markdown.clear(keep=None, keep_file=None, afresh=True)
        else:
            store.markdown.create()

    def load(self) -> list[Memory]:
        """Every memory in file order; none if there is no file."""
        return self._open().entries()

    def append(self, memory: Memory) -> Memory:
        """Store a memory and return it as stored: with a new id if another entry has its own."""
        entry = replace(_check(memory.revised()), subtype=None)
        [added] = self._open(will_write=True).add([StoredEntry(entry)])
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

        def revise(old: Memory) -> Memory:
            return _check(old.revised(content=content, tags=tags, memory_type=memory_type), old)

        store = self._open(will_write=True)
        updated = store.update(_find_entry(store, id), revise)
        if not updated:
            raise NotFoundError(f"Memory not found: {id}")
        return updated[0]

    def delete(self, id: str) -> bool:
        """Remove one entry, and say whether it was there."""
        store = self._open(will_write=True)
        return bool(store.remove(_find_entry(store, id), keep=None))

    def search(self, query: str) -> list[Memory]:
        """The memories whose text or tags contain `query`, in any letter case."""
        return [memory for memory in self.load() if memory.contains(casefold(query))]

    def filter_by_type(self, memory_type: MemoryType | str) -> list[Memory]:
        return [memory for memory in self.load() if memory.is_a(MemoryType(memory_type))]

    def filter_by_tags(self, tags: Iterable[str] | str) -> list[Memory]:
        """The memories that have any of these tags, in any letter case."""
        wanted = set(map(casefold, distinct_tags(tags)))
        return [memory for memory in self.load() if memory.has_any_tag(wanted)]

    def _open(self, *, will_write: bool = False) -> Store:
        """Return the project's own store if this is a project's file, and else one of this file alone."""
        path = self.path.absolute()
        writer = Writer(self.lock_timeout, owns_folder=path.parent.match(AGENT_FOLDER))
        if path.match(MEMORIES):
            root = Path(os.path.realpath(path.parents[MEMORIES.count("/")]))
            now, timeout = datetime.now(UTC), self.lock_timeout
            project = Project(
                root, os.environ, now, warn_by_default, ignore, lock_timeout=timeout, will_write=will_write
            )
            store = project.store(Scope.PROJECT)
            writer = store.writer
            if project.checkout is None and not project.journal(Scope.PROJECT).path.exists():
                # Outside git, a first journal would take a folder of its own.
                writer.journal = None
            # A linked worktree may use the main checkout's file, which is not the one that was asked for.
            if store.markdown.path == root / MEMORIES:
                return store
        # The caller chose the folder, so it may be a symlink to any other.
        file = path.parent.resolve() / path.name if path.parent.is_symlink() else self.path
        return Store(ScopeFiles(Scope.PROJECT, file, {}, settings=Path(os.devnull)), writer, warn_by_default)


def _find_entry(store: Store, memory_id: str) -> list[Memory]:
    """Return what to give the store so that it changes the entry with this id, and no note or record."""
    if isinstance(store, PendingStore):
        return [memory for memory in store.entries() if memory.id == memory_id]
    return [blank_memory(memory_id)] if store.markdown.path.exists() else []


def _check(memory: Memory, before: Memory | None = None) -> Memory:
    if ralph.section_type(memory.memory_type) not in ralph.SECTIONS:
        raise InvalidInputError(f"memories.md cannot hold a {memory.memory_type}. Use Workspace.add for it.")
    dated = replace(memory, created=memory.created or datetime.now(UTC).date())
    return validation.check(dated, before=before, allow_secret=True)
