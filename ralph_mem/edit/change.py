"""Changing one memory: its text, tags, type and votes.

What the options of `edit` make of a memory.

Saying that memories are still true, which settles the doubts that they have now.

Making and removing links.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit.move import move, relink
from ralph_mem.formats.fields import stand_in
from ralph_mem.formats.notes import snippet
from ralph_mem.index.access import Index
from ralph_mem.model import ids, secrets, validation
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Ballot, Link, Memory, MemoryType, Scope, timestamp
from ralph_mem.project import Project
from ralph_mem.store.base import Change
from ralph_mem.store.store import Store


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
    if any(store.file_for(other) is not store.file_for(memory) for other in namesakes):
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


def edited(store: Store, now: datetime, revise: Change, old: Memory, *, allow_secret: bool) -> Memory:
    """What an edit makes of a memory: revised, dated and checked, but not yet stored."""
    new = revise(old)
    if new == old and allow_secret:
        return secrets.allowing_all(old)
    if new == old:
        return old
    if old.memory_type is new.memory_type is MemoryType.SNIPPET:
        new = replace(new, content=_keeping_code(old.content, new.content))
    updated = None
    if new.memory_type in NOTE_TYPES:
        updated = timestamp(now)
    created = new.created
    if created is None and store.file_for(new) is store.markdown:
        # Ralph ignores the tags of an entry that has no date.
        created = now.date()
    dated = replace(new, created=created, updated=updated)
    return validation.admitted(dated, before=old, allow_secret=allow_secret)


def edit(project: Project, memory: Memory, revise: Change, *, allow_secret: bool) -> Memory:
    """Store an edit. A new type may move the memory to another file, where it may get another id."""
    store = project.store(memory.scope)
    change = partial(edited, store, project.now, revise, allow_secret=allow_secret)
    preview = change(memory)
    if store.file_for(preview) is store.file_for(memory):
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
    from ralph_mem.edit import cite

    if isinstance(files, str):
        files = [files]
    citations = cite.citations_of(project.root, filter(None, files), project.notify)
    return cite.with_citations(project.root, memory, citations)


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


def verify(project: Project, memories: list[Memory]) -> list[Memory]:
    doubts = Doubts(project)
    memories = list(dict.fromkeys(memories))
    # The checks run here, before any lock is taken.
    settlements = {(memory.scope, memory.id): doubts.verification(memory) for memory in memories}

    def change(old: Memory) -> Memory:
        settle = settlements[old.scope, old.id]
        return replace(settle(old), verified=timestamp(project.now))

    return update_all(project, memories, change)


_PRIVACY = {Scope.PROJECT: 0, Scope.GLOBAL: 1, Scope.PERSONAL: 2}


def link(project: Project, source: Memory, target: Memory, why: str | None) -> None:
    if source.id == target.id:
        raise InvalidInputError("A memory cannot be linked to itself.")
    why = (why or "").strip() or None
    if why:
        validation.check_remark("link's reason", why)
    # The more private end holds the link, so that no committed file names a private memory.
    if _PRIVACY[target.scope] > _PRIVACY[source.scope]:
        attach(project, target, Link(source.id, why, inbound=True))
    else:
        attach(project, source, Link(target.id, why))


def attach(project: Project, holder: Memory, new: Link) -> None:
    """Store a link with `holder`. If it has that link already, only a new reason is taken."""
    update(project, holder, partial(_with_link, new))


def unlink(project: Project, name: str, other_name: str) -> tuple[Memory, Memory]:
    """Remove the link from the first to the other, or failing that, the link back. The other may be gone."""
    one = project.index.find(name)
    try:
        other = project.index.find(other_name)
    except NotFoundError:
        other = stand_in(resolve_id(other_name, (link.other for link in one.links)))
    for source, target in ((one, other), (other, one)):
        source_held_it = _detach(project, source, Link(target.id))
        target_held_it = _detach(project, target, Link(source.id, inbound=True))
        if source_held_it or target_held_it:
            return source, target
    raise NotFoundError(f"No link was made between {one.id} and {other.id}. One that is in the text goes with `edit`.")


def _detach(project: Project, holder: Memory, unwanted: Link) -> bool:
    """Remove a link from `holder`, and return whether it had one."""
    if not _matching_links(holder, unwanted):
        return False
    after = update(project, holder, partial(_without_link, unwanted))
    if _matching_links(after, unwanted):
        if holder.origin:
            raise ConflictError(f"This link was made in {holder.origin}. Remove it there.")
        raise ConflictError(f"This link was made in another worktree. Remove it on {holder.branch}.")
    return True


def _with_link(new: Link, memory: Memory) -> Memory:
    matching = _matching_links(memory, new)
    if not matching:
        return replace(memory, links=(*memory.links, new))
    if not new.why:
        return memory
    replacements = {matching[0]: new}
    return replace(memory, links=tuple(replacements.get(old, old) for old in memory.links))


def _without_link(unwanted: Link, memory: Memory) -> Memory:
    matching = _matching_links(memory, unwanted)
    return replace(memory, links=tuple(link for link in memory.links if link not in matching))


def _matching_links(memory: Memory, wanted: Link) -> list[Link]:
    """The memory's links with the same other end and direction, whatever their reason."""
    return [link for link in memory.links if link.other == wanted.other and link.inbound == wanted.inbound]
