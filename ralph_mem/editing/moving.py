"""Moving a memory to another file, so that a kill leaves two copies and never none."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

from ralph_mem.editing.adding import merge_repeat_into
from ralph_mem.errors import ConflictError, NotFoundError
from ralph_mem.files import locks
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Change, Stored


def move(project: Project, memory: Memory, scope: Scope, change: Change) -> Memory:
    """The copy is made under the original's lock, so that a vote cannot slip between."""
    origin, destination = project.store(memory.scope), project.store(scope)
    arrived: list[Memory] = []

    def copy(stored: list[Stored]) -> None:
        old, source, _ = stored[0]
        new = change(old)
        is_same_format = type(destination.home_of(new)) is type(origin.home_of(old))
        [(copied, is_new)] = destination.add([Stored(new, source if is_same_format else None)], unless_repeated=True)
        arrived[:] = [copied] if is_new else destination.update([copied], lambda twin: merge_repeat_into(twin, new))
        if not arrived:
            raise ConflictError(f"{copied.id} was deleted while {old.id} was being moved onto it. Try again.")

    with one_at_a_time(project):
        origin.remove([memory], copy)
    if not arrived:
        raise NotFoundError(f"Memory not found: {memory.id}")
    if arrived[0].id != memory.id:
        project.notify(f"{memory.id} is now {arrived[0].id}.")
    return arrived[0]


def relink(project: Project, old_id: str, new_id: str, scopes: Iterable[Scope]) -> None:
    """Make the memories in these scopes that name a memory use its new id."""

    def renamed(name: str) -> str:
        return new_id if name == old_id else name

    def change(memory: Memory) -> Memory:
        return replace(
            memory,
            links=tuple(link._replace(other=renamed(link.other)) for link in memory.links),
            supersedes=tuple(name for name in map(renamed, memory.supersedes) if name != memory.id),
            overrides=tuple(map(renamed, memory.overrides)),
        )

    holders = project.ask(lambda catalog: catalog.pointing_at(old_id), local=True)
    for scope in scopes:
        project.store(scope).update([memory for memory in holders if memory.scope is scope], change)


def one_at_a_time(project: Project) -> AbstractContextManager[None]:
    """For work that holds one file's lock while it takes another's, or that decides before it locks."""
    files = project.files[Scope.PERSONAL]
    files.make_private()
    return locks.exclusive(files.folder / "upkeep", project.store(Scope.PERSONAL).door.lock_timeout)
