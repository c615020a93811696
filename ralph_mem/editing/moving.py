"""Moving a memory to another file, so that a kill leaves two copies and never none."""

from contextlib import AbstractContextManager

from ralph_mem.editing.adding import absorbing
from ralph_mem.errors import ConflictError, NotFoundError
from ralph_mem.files import locks
from ralph_mem.model import Memory, Scope
from ralph_mem.project import Project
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
        arrived[:] = [copied] if is_new else destination.update([copied], lambda twin: absorbing(twin, new))
        if not arrived:
            raise ConflictError(f"{copied.id} was deleted while {old.id} was being moved onto it. Try again.")

    with one_at_a_time(project):
        origin.remove([memory], copy)
    if not arrived:
        raise NotFoundError(f"Memory not found: {memory.id}")
    return arrived[0]


def one_at_a_time(project: Project) -> AbstractContextManager[None]:
    """For work that holds one file's lock while it takes another's, or that decides before it locks."""
    files = project.files[Scope.PERSONAL]
    files.make_private()
    return locks.exclusive(files.folder / "upkeep", project.lock_timeout)
