"""Moving a memory to another file or id, so that a kill leaves two copies and never none."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.index import tiers
from ralph_mem.index.access import Index
from ralph_mem.model import ids, validation
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Link, Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import privacy
from ralph_mem.store.base import Change, StoredEntry
from ralph_mem.store.store import Store


def move(project: Project, memory: Memory, scope: Scope, change: Change) -> Memory:
    """Put the changed memory in its file in `scope`, remove the original, and return the copy.

    The copy is made under the original's lock, so that a vote cannot slip between.
    """
    origin = project.store(memory.scope)
    destination = project.store(scope)
    moved: Memory | None = None

    def copy(leaving: list[StoredEntry]) -> None:
        nonlocal moved
        moved = _copy(leaving[0], change, origin, destination)

    if scope is memory.scope and origin.can_retype:
        moved = next(iter(origin.update([memory], change)), None)
    else:
        with project.store(Scope.PERSONAL).one_at_a_time():
            origin.remove([memory], copy)
    if moved is None:
        raise NotFoundError(f"Memory not found: {memory.id}")
    if (moved.scope, moved.id) != (memory.scope, memory.id):
        project.journal(memory.scope).note_move(memory, moved)
    if moved.id != memory.id:
        project.notify(f"{memory.id} is now {moved.id}.")
    return moved


def rename(project: Project, memory: Memory, new_id: str, relinked_scopes: list[Scope]) -> None:
    """Give a memory a new id. Links to the old id follow it in `relinked_scopes`, and a record remembers that id."""
    store = project.store(memory.scope).in_place
    is_record = store.file_for(memory) is not store.markdown and memory.memory_type not in NOTE_TYPES

    def change(old: Memory) -> Memory:
        if is_record:
            return replace(old, id=new_id, details={**old.details, "original_id": memory.id})
        return replace(old, id=new_id)

    if store.update([memory], change):
        relink(project, memory.id, new_id, relinked_scopes)


def relink(project: Project, old_id: str, new_id: str, scopes: Iterable[Scope]) -> None:
    """Make the memories in these scopes that name a memory use its new id."""

    def renamed(name: str) -> str:
        if name == old_id:
            return new_id
        return name

    def change(memory: Memory) -> Memory:
        return replace(
            memory,
            links=tuple(link._replace(other=renamed(link.other)) for link in memory.links),
            supersedes=tuple(name for name in map(renamed, memory.supersedes) if name != memory.id),
            overrides=tuple(map(renamed, memory.overrides)),
        )

    with project.index.open(up_to=tiers.PRIVATE_DOCUMENTS) as catalog:
        holders = catalog.pointing_at(old_id)
    for scope in scopes:
        store = project.store(scope)
        store.update([memory for memory in holders if memory.scope is scope and not memory.elsewhere], change)
        for memory in holders:
            if memory.scope is scope and memory.path:
                store.annotate(memory, change)


def _copy(original: StoredEntry, change: Change, origin: Store, destination: Store) -> Memory:
    """Store the changed memory in `destination`, or merge it into one there that has its text."""
    old = original.memory
    new = change(old)
    source = None
    is_same_format = type(destination.file_for(new)) is type(origin.file_for(old))
    if is_same_format:
        source = original.source
    # Two sessions or calibrations with one name are still two events.
    [added] = destination.add([StoredEntry(new, source)], unless_repeated=new.memory_type not in SIGNAL_TYPES)
    if added.is_new:
        return added.memory
    merged = destination.update([added.memory], partial(merge_repeat_into, repeat=new))
    if not merged:
        raise ConflictError(f"{added.memory.id} was deleted while {old.id} was being moved onto it. Try again.")
    return merged[0]


_NEXT_SCOPE = {Scope.PERSONAL: Scope.PROJECT, Scope.PROJECT: Scope.GLOBAL}


def promote(project: Project, memory: Memory, to: Scope | None, *, allow_secret: bool) -> Memory:
    scope = _destination(memory, to)
    if scope is Scope.PERSONAL:
        # No one new gets to see it, so what it already holds is not held against it.
        admitted = validation.admitted(memory, before=memory, allow_secret=allow_secret)
    else:
        admitted = validation.admitted(replace(memory, scope=scope), allow_secret=allow_secret)

    privacy.refuse_ignored_snippet(project.root, replace(memory, scope=scope))
    in_destination: set[str] = set()
    private: dict[str, Memory] = {}
    for name, others in _named_by(project.index, memory).items():
        if any(other.scope is scope for other in others):
            in_destination.add(name)
        elif others and scope is Scope.PROJECT:
            private[name] = others[0]

    def change(old: Memory) -> Memory:
        # Within one scope nothing is hidden, so there an override can only supersede.
        retired = [name for name in old.overrides if name in in_destination]
        return replace(
            _unnumbered(old, scope),
            links=tuple(link for link in old.links if link.other not in private),
            supersedes=tuple(name for name in (*old.supersedes, *retired) if name not in private),
            overrides=tuple(name for name in old.overrides if name not in retired),
            allowed_secrets=admitted.allowed_secrets,
        )

    # A link with a private memory is handed over to that end.
    from ralph_mem.edit.change import attach

    for link in memory.links:
        if link.other in private:
            attach(project, private[link.other], Link(memory.id, link.why, not link.inbound))
    moved = move(project, memory, scope, change)
    if moved.id != memory.id and memory.scope is not Scope.PROJECT:
        relink(project, memory.id, moved.id, [memory.scope])
    return moved


def copy_here(project: Project, memory: Memory, to: Scope | None, *, allow_secret: bool) -> Memory:
    """Keep another worktree's memory. It has the same id, so that a merge of that branch makes one of the two."""
    admitted = validation.admitted(memory, before=memory, allow_secret=allow_secret)
    copy = replace(admitted, branch=None, scope=to or Scope.PROJECT)
    [added] = project.store(copy.scope).add([StoredEntry(copy)])
    project.notify(f"{added.memory.id} was copied from the branch {memory.branch}, which still has it.")
    return added.memory


def _unnumbered(memory: Memory, scope: Scope) -> Memory:
    """A session that leaves the personal scope gets a new id, since everyone's own SES-001 would hide a shared one."""
    if scope is Scope.PERSONAL or ids.session_number(memory.id) is None:
        return memory
    new_id = ids.derived_record_id("SES", memory.id, memory.content, str(memory.created), repr(memory.details))
    return replace(memory, id=new_id, details={**memory.details, "original_id": memory.id})


def _destination(memory: Memory, chosen: Scope | None) -> Scope:
    if chosen is memory.scope:
        raise InvalidInputError(f"{memory.id} is already in the {chosen} scope.")
    if chosen:
        return chosen
    if memory.scope is Scope.GLOBAL:
        raise InvalidInputError(f"{memory.id} is already global. Name the scope to move it to with --to.")
    return _NEXT_SCOPE[memory.scope]


def _named_by(index: Index, memory: Memory) -> dict[str, list[Memory]]:
    """The memories with each id that this one links to, supersedes or overrides."""
    linked = [link.other for link in memory.links]
    with index.open() as catalog:
        return {name: catalog.with_id(name) for name in (*linked, *memory.supersedes, *memory.overrides)}
