"""Changing a memory, in place or by moving it to another file."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from ralph_mem import ids, validation
from ralph_mem.editing.adding import absorbing
from ralph_mem.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.files import locks
from ralph_mem.formats import snippet
from ralph_mem.formats.records import blank
from ralph_mem.model import NOTE_TYPES, SIGNAL_TYPES, Ballot, Link, Memory, MemoryType, Scope, timestamp
from ralph_mem.project import Project
from ralph_mem.recall.catalog import the_id_meant
from ralph_mem.stores.base import Change, Stored


def find_own(project: Project, name: str, scope: Scope | None) -> Memory:
    """A memory whose file is ours to write."""
    memory = project.find(name, scope)
    if memory.branch:
        raise ConflictError(f"{memory.id} belongs to another worktree. Change it there, on the branch {memory.branch}.")
    return memory


def update(project: Project, memory: Memory, change: Change) -> Memory:
    """For another worktree's memory, `change` may only touch votes and links, which are kept here by id."""
    store = project.store(memory.scope)
    if memory.branch:
        store.annotate(memory, change)
        return project.find(memory.id, memory.scope)
    for updated in store.update([memory], change):
        return updated
    raise NotFoundError(f"Memory not found: {memory.id}")


def edit(project: Project, memory: Memory, revise: Change, *, allow_secret: bool) -> Memory:
    store = project.store(memory.scope)

    def change(old: Memory) -> Memory:
        new = revise(old)
        if new == old:
            return old
        if old.memory_type is new.memory_type is MemoryType.SNIPPET and snippet.split(new.content)[1] is None:
            # New text without code is a new description.
            block = old.content.removeprefix(snippet.split(old.content)[0]).lstrip("\n")
            new = replace(new, content="\n\n".join(filter(None, [new.content, block])))
        updated = timestamp(project.now) if new.memory_type in NOTE_TYPES else None
        # Ralph ignores the tags of an entry that has no date.
        created = new.created or (project.today if store.home_of(new) is store.markdown else None)
        new = replace(new, created=created, updated=updated)
        return validation.check(new, before=old, allow_secret=allow_secret)

    preview = change(memory)
    if store.home_of(preview) is store.home_of(memory):
        return update(project, memory, change)
    if SIGNAL_TYPES & {memory.memory_type, preview.memory_type}:
        raise InvalidInputError(f"A {memory.memory_type} cannot become a {preview.memory_type}.")
    return _move(project, memory, memory.scope, change)


def vote(project: Project, memory: Memory, value: int, source: str | None) -> Memory:
    if value not in (-1, 0, 1):
        raise InvalidInputError(f"A vote is 1, 0 or -1, not {value}.")
    if source := source and source.strip():
        validation.check_text("vote's source", source)
    ballot = Ballot(ids.token(), value, source or None)
    if memory.votes.cast(ballot, project.today) == memory.votes:
        return memory
    return update(project, memory, lambda old: replace(old, votes=old.votes.cast(ballot, project.today)))


def link(project: Project, source: Memory, target: Memory, why: str | None) -> None:
    if source.id == target.id:
        raise InvalidInputError("A memory cannot be linked to itself.")
    if why := why and why.strip():
        validation.check_text("link's reason", why)
    # The more private end holds the link, so that no committed file names a private memory.
    privacy = [Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL].index
    is_inbound = privacy(target.scope) > privacy(source.scope)
    holder, other = (target, source) if is_inbound else (source, target)
    update(project, holder, partial(_with_link, Link(other.id, why or None, is_inbound)))


def _with_link(new: Link, memory: Memory) -> Memory:
    same = [old for old in memory.links if old._replace(why=new.why) == new]
    if not same:
        return replace(memory, links=(*memory.links, new))
    return replace(memory, links=tuple(new if old == same[0] and new.why else old for old in memory.links))


def unlink(project: Project, name: str, other_name: str) -> tuple[Memory, Memory]:
    """Remove the link from the first to the other, or failing that, the link back. The other may be gone."""
    one = project.find(name)
    try:
        other = project.find(other_name)
    except NotFoundError:
        other = blank(the_id_meant(other_name, (link.other for link in one.links)))
    for source, target in ((one, other), (other, one)):
        removed = False
        for holder, unwanted in ((source, Link(target.id)), (target, Link(source.id, inbound=True))):
            if _without_link(unwanted, holder) != holder:
                after = update(project, holder, partial(_without_link, unwanted))
                if _without_link(unwanted, after) != after:
                    raise ConflictError(f"This link was made in another worktree. Remove it on {holder.branch}.")
                removed = True
        if removed:
            return source, target
    raise NotFoundError(f"No link was made between {one.id} and {other.id}. One that is in the text goes with `edit`.")


def _without_link(unwanted: Link, memory: Memory) -> Memory:
    return replace(memory, links=tuple(link for link in memory.links if link._replace(why=None) != unwanted))


def promote(project: Project, memory: Memory, to: Scope | None, *, allow_secret: bool) -> Memory:
    if to is None and memory.scope is Scope.GLOBAL:
        raise InvalidInputError(f"{memory.id} is already global. Name the scope to move it to with --to.")
    scope = to or list(Scope)[memory.scope.rank + 1]
    if scope is memory.scope:
        raise InvalidInputError(f"{memory.id} is already in the {scope} scope.")
    validation.check(memory, before=memory if scope is Scope.PERSONAL else None, allow_secret=allow_secret)
    found = project.ask(
        lambda catalog: {
            name: catalog.with_id(name)
            for name in (*(link.other for link in memory.links), *memory.supersedes, *memory.overrides)
        }
    )
    in_scope = {name for name, others in found.items() if any(other.scope is scope for other in others)}
    private = {
        name: others[0] for name, others in found.items() if others and scope is Scope.PROJECT and name not in in_scope
    }

    def change(old: Memory) -> Memory:
        # Within one scope nothing is hidden, so there an override can only supersede.
        retired = [name for name in old.overrides if name in in_scope]
        return replace(
            old,
            links=tuple(link for link in old.links if link.other not in private),
            supersedes=tuple(name for name in (*old.supersedes, *retired) if name not in private),
            overrides=tuple(name for name in old.overrides if name not in retired),
        )

    for each in memory.links:
        if each.other in private:
            update(project, private[each.other], partial(_with_link, Link(memory.id, each.why, not each.inbound)))
    moved = _move(project, memory, scope, change)
    if moved.id != memory.id and memory.scope is not Scope.PROJECT:
        relink(project, memory.id, moved.id, [memory.scope])
    return moved


def relink(project: Project, old_id: str, new_id: str, scopes: Iterable[Scope]) -> None:
    """Point the links that these scopes hold at a memory's new id."""

    def change(memory: Memory) -> Memory:
        return replace(memory, links=tuple(k._replace(other=new_id) if k.other == old_id else k for k in memory.links))

    holders = project.ask(lambda catalog: catalog.pointing_at(old_id), local=True)
    for scope in scopes:
        project.store(scope).update([memory for memory in holders if memory.scope is scope], change)


def one_at_a_time(project: Project) -> AbstractContextManager[None]:
    """For work that holds one file's lock while it takes another's, or that decides before it locks."""
    files = project.files[Scope.PERSONAL]
    files.make_private()
    return locks.exclusive(files.folder / "upkeep", project.lock_timeout)


def _move(project: Project, memory: Memory, scope: Scope, change: Change) -> Memory:
    """The copy is made under the original's lock, so a vote cannot slip between, and a kill leaves two."""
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
