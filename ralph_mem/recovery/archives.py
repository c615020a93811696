"""Finding what the archives hold."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.archive import Archive, Archived, Item
from ralph_mem.store.base import StoredEntry


class ArchiveEntry(NamedTuple):
    """An item of the archive, and where it lies."""

    archive: Archive
    removal: Path
    item: Item

    @property
    def scope(self) -> Scope:
        if isinstance(self.item.held, StoredEntry):
            return self.item.held.memory.scope
        return self.item.held.scope

    def is_for_another_checkout(self, root: Path) -> bool:
        """Whether it was removed from the project's files in a checkout other than `root` that still exists."""
        return self.scope is Scope.PROJECT and self.item.checkout != str(root) and os.path.isdir(self.item.checkout)


def archived(project: Project, is_wanted: Callable[[Memory], bool]) -> list[Archived]:
    """What can be restored, the latest removal first."""
    found = []
    for entry in archive_entries(project):
        item = entry.item
        if isinstance(item.held, StoredEntry) and is_wanted(item.held.memory):
            found.append(Archived(item.held.memory, item.reason, item.removed))
    return found


def latest_named(project: Project, name: str, scope: Scope | None) -> tuple[ArchiveEntry, Memory]:
    """The latest archived copy of a memory. One that is for another checkout counts only if there is no other."""

    def is_for_another_checkout(entry: ArchiveEntry) -> bool:
        return entry.is_for_another_checkout(project.root)

    latest: dict[str, tuple[ArchiveEntry, Memory]] = {}
    for entry in sorted(archive_entries(project), key=is_for_another_checkout):
        held = entry.item.held
        if isinstance(held, StoredEntry) and scope in (None, entry.scope):
            latest.setdefault(held.memory.id, (entry, held.memory))
    return latest[resolve_id(name, latest)]


def archive_entries(project: Project) -> Iterator[ArchiveEntry]:
    """All that the personal and global archives hold, the latest removal first."""
    for removal in removals(project):
        yield from removal


def removals(project: Project) -> Iterator[list[ArchiveEntry]]:
    """The entries of each removal, the latest first. A removal is read only when it is reached."""
    files_by_name: dict[str, dict[Path, Archive]] = defaultdict(dict)
    for scope in (Scope.PERSONAL, Scope.GLOBAL):
        archive = project.archive(scope)
        for path in archive.removals():
            files_by_name[path.name][path] = archive
    for name in sorted(files_by_name, reverse=True):
        entries: list[ArchiveEntry] = []
        for path, archive in files_by_name[name].items():
            entries += (ArchiveEntry(archive, path, item) for item in archive.items(path))
        yield entries
