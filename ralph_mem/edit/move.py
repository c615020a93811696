"""Moving a memory to another file or id, so that a kill leaves two copies and never none."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ralph_mem.doubts.check import withdrawn_by
from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.withdrawals import Withdrawals
from ralph_mem.index.sources import Tier
from ralph_mem.model.errors import ConflictError, GitError, NotFoundError
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.base import Keep, Revise, StoredEntry
from ralph_mem.store.store import Store


def move(project: Project, memory: Memory, scope: Scope, revise: Revise) -> Memory:
    """Put the changed memory in its file in `scope`, remove the original, and return the copy."""
    destination = project.store(scope)
    if scope is memory.scope and destination.can_retype:
        moved = _expect_one(destination.update([memory], revise), memory)
    else:
        moved = transfer(project, memory, destination, revise)
    if scope is not memory.scope:
        moved = next(iter(settle_deletions(project, destination, [moved])), moved)
    if (moved.scope, moved.id) != (memory.scope, memory.id):
        project.journal(memory.scope).note_move(memory, moved)
    if moved.id != memory.id:
        project.notify(f"{memory.id} is now {moved.id}.")
    return moved


def transfer(project: Project, memory: Memory, destination: Store, revise: Revise, keep: Keep | None = None) -> Memory:
    """The copy is made under the original's lock, so that a vote cannot slip between. `keep` gets the original."""
    origin = project.store(memory.scope)
    copies = []

    def copy(leaving: list[StoredEntry]) -> None:
        copies.append(_copy_entry(leaving[0], revise, origin, destination))
        if keep:
            keep(leaving)

    with project.store(Scope.PERSONAL).one_at_a_time():
        origin.move_out(memory, copy)
    return _expect_one(copies, memory)


def _expect_one(results: list[Memory], memory: Memory) -> Memory:
    if not results:
        raise NotFoundError(f"Memory not found: {memory.id}")
    return results[0]


def settle_deletions(project: Project, store: Store, memories: list[Memory]) -> list[Memory]:
    """Mark those that a commit has deleted as back on purpose, and return them."""
    if not (memories and project.checkout and store.files.scope is Scope.PROJECT):
        return []
    try:
        deletions = Withdrawals(Timeline(project.checkout, project)).deletions()
    except GitError:
        return []

    def settle(memory: Memory) -> Memory:
        mark = withdrawn_by(deletions[memory.id]).key
        return memory if mark in memory.accepted else replace(memory, accepted=(*memory.accepted, mark))

    return store.update([memory for memory in memories if memory.id in deletions], settle)


def rename(project: Project, memory: Memory, new_id: str, relinked_scopes: list[Scope]) -> None:
    """Give a memory a new id. Links to the old id follow it in `relinked_scopes`, and a record remembers that id."""
    store = project.store(memory.scope).in_place
    is_record = store.file_for(memory) is not store.markdown and memory.memory_type not in NOTE_TYPES

    def revise(old: Memory) -> Memory:
        if is_record:
            return replace(old, id=new_id, details={**old.details, "original_id": memory.id})
        return replace(old, id=new_id)

    if store.update([memory], revise):
        relink(project, memory.id, new_id, relinked_scopes)


def relink(project: Project, old_id: str, new_id: str, scopes: Iterable[Scope]) -> None:
    """Make the memories in these scopes that name a memory use its new id."""

    def renamed(name: str) -> str:
        return new_id if name == old_id else name

    def revise(memory: Memory) -> Memory:
        return replace(
            memory,
            links=tuple(link._replace(other=renamed(link.other)) for link in memory.links),
            supersedes=tuple(name for name in map(renamed, memory.supersedes) if name != memory.id),
            overrides=tuple(map(renamed, memory.overrides)),
        )

    with project.index.open(up_to=Tier.PRIVATE_DOCUMENTS) as tables:
        holders = tables.pointing_at(old_id)
    for scope in scopes:
        store = project.store(scope)
        store.update([memory for memory in holders if memory.scope is scope and not memory.elsewhere], revise)
        for memory in holders:
            if memory.scope is scope and memory.path:
                store.update_extras(memory, revise)


def _copy_entry(original: StoredEntry, revise: Revise, origin: Store, destination: Store) -> Memory:
    """Store the changed memory in `destination`, or merge it into one there that has its text."""
    old = original.memory
    new = revise(old)
    is_same_format = type(destination.file_for(new)) is type(origin.file_for(old))
    source = original.source if is_same_format else None
    # Two sessions or calibrations with one name are still two events.
    [added] = destination.add([StoredEntry(new, source)], unless_repeated=new.memory_type not in SIGNAL_TYPES)
    if added.is_new:
        return added.memory
    merged = destination.update([added.memory], partial(merge_repeat_into, repeat=new))
    if not merged:
        raise ConflictError(f"{added.memory.id} was deleted while {old.id} was being moved onto it. Try again.")
    return merged[0]
