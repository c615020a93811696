"""What the options of `edit` make of a memory."""

from collections.abc import Iterable
from dataclasses import replace

from ralph_mem.errors import InvalidInputError
from ralph_mem.index.access import Index
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Change


def revision(
    project: Project,
    memory: Memory,
    *,
    content: str | None,
    tags: tuple[str, ...] | None,
    memory_type: str | None,
    title: str | None,
    files: Iterable[str] | str | None,
    supersedes: tuple[str, ...] | None,
) -> Change:
    """The change to `memory`. A part that is None stays as it is, and an empty one is cleared.

    Files and other memories are read here, so that the change itself does nothing slow under the lock.
    """
    cited = None
    if files is not None:
        cited = _citing(project, memory.revised(memory_type=memory_type), files)
    retired: tuple[str, ...] = ()
    for name in supersedes or ():
        retired += _retired_by(project.index, memory, project.index.find(name))

    def revise(old: Memory) -> Memory:
        new = old.revised(content=content, tags=tags, memory_type=memory_type)
        if title is not None:
            new = replace(new, title=title.strip() or None)
        if cited is not None:
            new = replace(new, files=cited.files, fingerprints=cited.fingerprints)
        if retired:
            new = replace(new, supersedes=tuple(dict.fromkeys([*old.supersedes, *retired])))
        elif supersedes is not None:
            new = replace(new, supersedes=())
        return new

    return revise


def _citing(project: Project, memory: Memory, files: Iterable[str] | str) -> Memory:
    from ralph_mem.editing import citing

    if isinstance(files, str):
        files = [files]
    citations = citing.citations_of(project.root, filter(None, files), project.notify)
    return citing.with_citations(project.root, memory, citations)


def _retired_by(index: Index, memory: Memory, target: Memory) -> tuple[str, ...]:
    """The ids that `memory` names once it supersedes `target`."""
    if target.id == memory.id:
        raise InvalidInputError(f"{memory.id} cannot supersede itself.")
    if memory.scope is Scope.PROJECT and target.scope is not Scope.PROJECT:
        raise InvalidInputError(f"{target.id} is {target.scope}, and a committed file must not name it.")
    retired = _line_from(index, target)
    if memory.id in retired:
        raise InvalidInputError(
            f"{target.id} supersedes {memory.id}, so neither would be left. "
            f'Undo that first: `ralph-mem edit ID --supersedes ""` on the memory that names {memory.id}.'
        )
    if memory.scope is Scope.PROJECT:
        return tuple(name for name, scope in retired.items() if scope is Scope.PROJECT)
    return tuple(retired)


def _line_from(index: Index, newest: Memory) -> dict[str, Scope]:
    """The id and scope of a memory, and of all that it supersedes, however indirectly."""
    line: dict[str, Scope] = {}
    waiting = [newest]
    with index.open() as catalog:
        while waiting:
            memory = waiting.pop()
            if memory.id in line:
                continue
            line[memory.id] = memory.scope
            for name in memory.supersedes:
                waiting += catalog.with_id(name)
    return line
