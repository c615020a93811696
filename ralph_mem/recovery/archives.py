"""Finding what the personal and the global archive hold."""

from collections.abc import Iterator
from dataclasses import replace

from ralph_mem.model.errors import ConflictError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.archive import Archived, ArchiveLine, read_removals


def removals(project: Project) -> Iterator[list[ArchiveLine]]:
    """The lines of each removal, the latest first. Project memories are in the personal archive."""
    return read_removals([project.archive(Scope.PERSONAL), project.archive(Scope.GLOBAL)])


def archived(project: Project) -> list[Archived]:
    """What can be restored, the latest removal first."""
    lines = (line for removal in removals(project) for line in removal)
    return [Archived(line.memory, line.reason, line.removed) for line in lines if line.memory]


def open_packages(project: Project, scope: Scope | None) -> dict[str, Project]:
    """By folder, the packages whose archives are reached from here. Only their project memory is."""
    folders = project.packages.folders if scope in (None, Scope.PROJECT) else []
    return {folder: project.open_package(folder) for folder in folders}


def archived_in_packages(project: Project, scope: Scope | None = None) -> list[Archived]:
    return [
        item._replace(memory=replace(item.memory, origin=folder, in_package=True))
        for folder, package in open_packages(project, scope).items()
        for item in archived(package)
        if item.memory.scope is Scope.PROJECT
    ]


def find_package_of_archived(project: Project, name: str, scope: Scope | None) -> Project:
    """The package whose archive has this memory."""
    memories = [item.memory for item in archived_in_packages(project, scope)]
    memory_id = resolve_id(name, {memory.id for memory in memories})
    folders = sorted({str(memory.origin) for memory in memories if memory.id == memory_id})
    if len(folders) > 1:
        raise ConflictError(f"{' and '.join(folders)} each had a {memory_id}. Choose one with --root.")
    return project.open_package(folders[0])


def last_removal(project: Project, scope: Scope | None) -> str:
    """The name of this checkout's latest removal, by which it sorts. Empty if there is none."""
    lines = (line for removal in removals(project) for line in removal if scope in (None, line.scope))
    return next((line.path.name for line in lines if line.checkout == str(project.root)), "")


def find_archived(project: Project, name: str, scope: Scope | None) -> tuple[ArchiveLine, Memory]:
    """The latest archived copy of a memory. One that is for another checkout counts only if there is no other."""
    lines = [line for removal in removals(project) for line in removal if scope in (None, line.scope)]
    latest: dict[str, tuple[ArchiveLine, Memory]] = {}
    for line in sorted(lines, key=lambda line: line.is_for_another_checkout(project.root)):
        if line.memory:
            latest.setdefault(line.memory.id, (line, line.memory))
    return latest[resolve_id(name, latest)]
