"""Changing one memory: its text, tags, type and votes."""

from dataclasses import replace
from functools import partial

from ralph_mem.editing.moving import move, relink
from ralph_mem.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.formats import snippet
from ralph_mem.index.catalog import Catalog
from ralph_mem.model import ids, validation
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope, timestamp
from ralph_mem.model.votes import Ballot
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Change


def find_own(project: Project, name: str, scope: Scope | None) -> Memory:
    """A memory whose file is ours to write."""

    def lookup(catalog: Catalog) -> tuple[Memory, list[Memory]]:
        found = catalog.find(name, scope)
        return found, catalog.namesakes(found)

    memory, namesakes = project.ask(lookup)
    if memory.branch:
        raise ConflictError(f"{memory.id} belongs to another worktree. Change it there, on the branch {memory.branch}.")
    # A store guards only against the ids that it holds twice itself.
    home_of = project.store(memory.scope).home_of
    if any(home_of(other) is not home_of(memory) for other in namesakes):
        raise ConflictError(
            f"Memories in different files share the id {memory.id}, so nothing was changed. "
            "Run `ralph-mem doctor --fix` to give each its own."
        )
    return memory


def update(project: Project, memory: Memory, change: Change) -> Memory:
    """For another worktree's memory, `change` may only touch votes and links, which are kept here by id."""
    store = project.store(memory.scope)
    if memory.branch:
        store.annotate(memory, change)
        return project.index.find(memory.id, memory.scope)
    for updated in store.update([memory], change):
        return updated
    raise NotFoundError(f"Memory not found: {memory.id}")


def edited(project: Project, revise: Change, old: Memory, *, allow_secret: bool) -> Memory:
    """What an edit makes of a memory: revised, dated and checked, but not yet stored."""
    new = revise(old)
    if new == old:
        return old
    if old.memory_type is new.memory_type is MemoryType.SNIPPET and snippet.split(new.content)[1] is None:
        # New text without code is a new description.
        block = old.content.removeprefix(snippet.split(old.content)[0]).lstrip("\n")
        new = replace(new, content="\n\n".join(filter(None, [new.content, block])))
    updated = timestamp(project.now) if new.memory_type in NOTE_TYPES else None
    store = project.store(old.scope)
    # Ralph ignores the tags of an entry that has no date.
    created = new.created or (project.today if store.home_of(new) is store.markdown else None)
    return validation.check(replace(new, created=created, updated=updated), before=old, allow_secret=allow_secret)


def edit(project: Project, memory: Memory, revise: Change, *, allow_secret: bool) -> Memory:
    store = project.store(memory.scope)
    change = partial(edited, project, revise, allow_secret=allow_secret)
    preview = change(memory)
    if store.home_of(preview) is store.home_of(memory):
        return update(project, memory, change)
    if SIGNAL_TYPES & {memory.memory_type, preview.memory_type}:
        raise InvalidInputError(f"A {memory.memory_type} cannot become a {preview.memory_type}.")
    moved = move(project, memory, memory.scope, change)
    if moved.id != memory.id:
        # Another scope's memory with the old id would be the one that its own scope means.
        namesakes = project.ask(lambda catalog: catalog.with_id(memory.id), local=True)
        relink(project, memory.id, moved.id, set(Scope) - {other.scope for other in namesakes})
    return moved


def vote(project: Project, memory: Memory, value: int, source: str | None) -> Memory:
    if value not in (-1, 0, 1):
        raise InvalidInputError(f"A vote is 1, 0 or -1, not {value}.")
    if source := source and source.strip():
        validation.check_text("vote's source", source)
    ballot = Ballot(ids.token(), value, source or None)
    if memory.votes.cast(ballot, project.today) == memory.votes:
        return memory
    return update(project, memory, lambda old: replace(old, votes=old.votes.cast(ballot, project.today)))
