"""Finding what the personal and the global archive hold."""

from collections.abc import Iterator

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


def find_archived(project: Project, name: str, scope: Scope | None) -> tuple[ArchiveLine, Memory]:
    """The latest archived copy of a memory. One that is for another checkout counts only if there is no other."""
    lines = [line for removal in removals(project) for line in removal if scope in (None, line.scope)]
    latest: dict[str, tuple[ArchiveLine, Memory]] = {}
    for line in sorted(lines, key=lambda line: line.is_for_another_checkout(project.root)):
        if line.memory:
            latest.setdefault(line.memory.id, (line, line.memory))
    return latest[resolve_id(name, latest)]
