"""Hiding a memory that is only read here, and bringing it back. It is listed and restored like an archived one."""

from collections.abc import Sequence
from operator import attrgetter

from ralph_mem.edit.delete import new_removal
from ralph_mem.model.errors import InvalidInputError, NotFoundError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope, timestamp
from ralph_mem.project import Project
from ralph_mem.recovery.archives import archived, archived_in_packages
from ralph_mem.store.archive import Archived
from ralph_mem.store.hidden import Hidden


def hide(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """If a name fits no memory that lives elsewhere, none is hidden."""
    with project.index.open() as snapshot:
        memories = {memory.id: memory for memory in (snapshot.find(name, scope) for name in names)}
    for memory in memories.values():
        if not memory.elsewhere:
            raise InvalidInputError(f"{memory.id} is in this checkout's own files. Delete it without --hide.")
    at, removal = timestamp(project.now), new_removal(project, Scope.PERSONAL).name
    project.hidden.revise(add=[Hidden(memory_id, at, removal) for memory_id in memories], drop=memories)
    return list(memories.values())


def find_hidden(project: Project, scope: Scope | None = None) -> dict[Hidden, Memory]:
    """Those that still live elsewhere. One that has since come into our own files is given again."""
    lines = project.hidden.read()
    if not lines:
        return {}
    with project.index.open() as snapshot:
        winners = {memory.id: memory for memory in reversed(snapshot.with_any_id(list(lines)))}
    return {lines[each.id]: each for each in winners.values() if each.elsewhere and scope in (None, each.scope)}


def restorable(project: Project) -> list[Archived]:
    """What is archived or hidden, the latest first."""
    hidden = [Archived(memory, "hidden", line.at) for line, memory in find_hidden(project).items()]
    items, others = archived(project), hidden + archived_in_packages(project)
    return sorted([*others, *items], key=attrgetter("removed"), reverse=True) if others else items


def unhide(project: Project, name: str, scope: Scope | None) -> Memory:
    memories = {memory.id: memory for memory in find_hidden(project, scope).values()}
    # A name may fit an archived memory better, or as well.
    others = [item.memory.id for item in archived(project) if scope in (None, item.memory.scope)] if memories else []
    memory = memories.get(resolve_id(name, {*memories, *others}))
    if memory is None:
        raise NotFoundError(f"Memory not hidden: {name}")
    project.hidden.revise(drop=[memory.id])
    return memory


def unhide_last(project: Project, scope: Scope | None, unless_before: str) -> list[Memory]:
    """Undo the latest hiding, unless the named removal came later."""
    hidden = find_hidden(project, scope)
    latest = max((line.removal for line in hidden), default=None)
    if latest is None or unless_before > latest:
        return []
    memories = [memory for line, memory in hidden.items() if line.removal == latest]
    project.hidden.revise(drop=[memory.id for memory in memories])
    return memories
