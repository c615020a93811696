"""Changing one memory: its text, tags, type and votes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from ralph_mem.editing.moving import move, relink
from ralph_mem.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.formats import snippet
from ralph_mem.model import ids, masking, validation
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType, Scope, timestamp
from ralph_mem.model.votes import Ballot
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Change
from ralph_mem.stores.scope import ScopeStore


def find_own(project: Project, name: str, scope: Scope | None) -> Memory:
    """A memory whose file is ours to write."""
    with project.index.open() as catalog:
        memory = catalog.find(name, scope)
        namesakes = catalog.namesakes(memory)
    refuse_read_only(memory)
    if memory.branch:
        raise ConflictError(f"{memory.id} belongs to another worktree. Change it there, on the branch {memory.branch}.")
    # A store guards only against the ids that it holds twice itself.
    store = project.store(memory.scope)
    if any(store.home_of(other) is not store.home_of(memory) for other in namesakes):
        raise ConflictError(
            f"Memories in different files share the id {memory.id}, so nothing was changed. "
            "Run `ralph-mem doctor --fix` to give each its own."
        )
    return memory


def refuse_read_only(memory: Memory) -> None:
    if memory.path and memory.memory_type in SIGNAL_TYPES:
        raise ConflictError(
            f"{memory.id} is a signal in {memory.path}, which belongs to `rai` and is only read. "
            f"Change or remove its line there. To share it, run `ralph-mem signal emit-{memory.memory_type}` "
            "with `--scope project`."
        )
    if memory.path:
        raise ConflictError(f"{memory.id} is the document {memory.path}, which is only read. Change that file itself.")
    if memory.origin:
        raise ConflictError(f"{memory.id} is only read here. Change it where it belongs, in {memory.origin}.")


def by_scope(memories: Iterable[Memory]) -> dict[Scope, list[Memory]]:
    """The memories of each scope that occurs, in their order."""
    groups: dict[Scope, list[Memory]] = {}
    for memory in memories:
        groups.setdefault(memory.scope, []).append(memory)
    return groups


def update(project: Project, memory: Memory, change: Change) -> Memory:
    """Store a change to one memory, and return it as it now is.

    For a memory that lives elsewhere, `change` may only touch votes, links and verifications, which are kept by id.
    """
    return update_all(project, [memory], change)[0]


def update_all(project: Project, memories: Sequence[Memory], change: Change) -> list[Memory]:
    """As `update`, with one write to each file."""
    updated: dict[tuple[Scope, str], Memory] = {}
    for scope, in_scope in by_scope(memories).items():
        store = project.store(scope)
        for memory in store.update([memory for memory in in_scope if not memory.elsewhere], change):
            updated.setdefault((scope, memory.id), memory)
        for memory in in_scope:
            if memory.elsewhere:
                store.annotate(memory, change)
                updated[scope, memory.id] = project.index.find(memory.id, scope)
    for memory in memories:
        if (memory.scope, memory.id) not in updated:
            raise NotFoundError(f"Memory not found: {memory.id}")
    return [updated[memory.scope, memory.id] for memory in memories]


def edited(store: ScopeStore, now: datetime, revise: Change, old: Memory, *, allow_secret: bool) -> Memory:
    """What an edit makes of a memory: revised, dated and checked, but not yet stored."""
    new = revise(old)
    if new == old and allow_secret:
        return masking.allowing_all(old)
    if new == old:
        return old
    if old.memory_type is new.memory_type is MemoryType.SNIPPET:
        new = replace(new, content=_keeping_code(old.content, new.content))
    updated = None
    if new.memory_type in NOTE_TYPES:
        updated = timestamp(now)
    created = new.created
    if created is None and store.home_of(new) is store.markdown:
        # Ralph ignores the tags of an entry that has no date.
        created = now.date()
    dated = replace(new, created=created, updated=updated)
    return validation.admitted(dated, before=old, allow_secret=allow_secret)


def edit(project: Project, memory: Memory, revise: Change, *, allow_secret: bool) -> Memory:
    """Store an edit. A new type may move the memory to another file, where it may get another id."""
    store = project.store(memory.scope)
    change = partial(edited, store, project.now, revise, allow_secret=allow_secret)
    preview = change(memory)
    if store.home_of(preview) is store.home_of(memory):
        return update(project, memory, change)
    if memory.memory_type in SIGNAL_TYPES or preview.memory_type in SIGNAL_TYPES:
        raise InvalidInputError(f"A {memory.memory_type} cannot become a {preview.memory_type}.")
    moved = move(project, memory, memory.scope, change)
    if moved.id != memory.id:
        # In a scope that has its own memory with the old id, links to that id mean that memory.
        with project.index.open(local=True) as catalog:
            scopes_with_old_id = {other.scope for other in catalog.with_id(memory.id)}
        relink(project, memory.id, moved.id, set(Scope) - scopes_with_old_id)
    return moved


def vote(project: Project, memory: Memory, value: int, source: str | None, why: str | None) -> Memory:
    if value not in (-1, 0, 1):
        raise InvalidInputError(f"A vote is 1, 0 or -1, not {value}.")
    source = (source or "").strip()
    if source:
        validation.check_remark("vote's source", source)
    why = (why or "").strip()
    if why:
        validation.check_remark("vote's reason", why)
    ballot = Ballot(ids.token(), value, source or None, why or None)

    def with_vote(old: Memory) -> Memory:
        return replace(old, votes=old.votes.cast(ballot, project.today))

    if with_vote(memory).votes == memory.votes:
        return memory
    return update(project, memory, with_vote)


def _keeping_code(old_text: str, new_text: str) -> str:
    """A snippet's text after an edit. New text without code is a new description for the old code."""
    _, new_code = snippet.split(new_text)
    if new_code is not None:
        return new_text
    old_description, _ = snippet.split(old_text)
    code_block = old_text.removeprefix(old_description).lstrip("\n")
    return "\n\n".join(part for part in (new_text, code_block) if part)
