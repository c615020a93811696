"""Changing a memory: its text, tags, type, scope, votes and links, and saying that it is still true."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit.cite import cite
from ralph_mem.edit.move import move, relink
from ralph_mem.formats.fields import blank_memory
from ralph_mem.formats.notes import snippet
from ralph_mem.index.query import Index
from ralph_mem.model import ids, secrets, validation
from ralph_mem.model.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import (
    NOTE_TYPES,
    PIN_TAG,
    SIGNAL_TYPES,
    Ballot,
    Link,
    Memory,
    MemoryType,
    Scope,
    casefold,
    distinct_tags,
    timestamp,
)
from ralph_mem.project import Project
from ralph_mem.store import privacy
from ralph_mem.store.base import Revise, StoredEntry
from ralph_mem.store.store import Store

_VOTES: dict[int | str, int] = {"up": 1, "down": -1, 1: 1, 0: 0, -1: -1}
_NEXT_SCOPE = {Scope.PERSONAL: Scope.PROJECT, Scope.PROJECT: Scope.GLOBAL}


def by_owner(project: Project, names: Iterable[str], scope: Scope | None) -> dict[Project, list[str]]:
    """The names by the project that changes their memories: this one, which comes first, or one of its packages."""
    groups: dict[str, list[str]] = {"": []}
    for name in names:
        groups.setdefault(_find_package(project, name, scope), []).append(name)
    return {project.open_package(folder) if folder else project: group for folder, group in groups.items() if group}


def find_owner(project: Project, name: str, scope: Scope | None) -> Project:
    folder = _find_package(project, name, scope)
    return project.open_package(folder) if folder else project


def _find_package(project: Project, name: str, scope: Scope | None) -> str:
    """The folder of the package that has this memory. Empty if none has."""
    if not project.packages.folders:
        return ""
    with suppress(NotFoundError), project.index.open() as tables:
        memory = tables.find(name, scope)
        if memory.in_package:
            folders = sorted({str(each.origin) for each in tables.with_id(memory.id) if each.in_package})
            if len(folders) > 1:
                raise ConflictError(f"{' and '.join(folders)} each have a {memory.id}. Choose one with --root.")
            project.notify(f"{memory.id} belongs to the package {memory.origin}.")
            return folders[0]
    return ""


def find_own(project: Project, name: str, scope: Scope | None) -> Memory:
    """A memory whose file is ours to write."""
    with project.index.open() as tables:
        memory = tables.find(name, scope)
        with_same_id = tables.namesakes(memory)
    refuse_read_only(memory)
    if memory.branch:
        raise ConflictError(f"{memory.id} belongs to another worktree. Change it there, on the branch {memory.branch}.")
    # A store guards only against the ids that it holds twice itself.
    store = project.store(memory.scope)
    if any(store.file_for(other) is not store.file_for(memory) for other in with_same_id):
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


def update(project: Project, memory: Memory, revise: Revise) -> Memory:
    """Store a change to one memory, and return it as it now is.

    For a memory that lives elsewhere, `revise` may only touch votes, links and verifications, which are kept by id.
    """
    return update_all(project, [memory], revise)[0]


def update_all(project: Project, memories: Sequence[Memory], revise: Revise) -> list[Memory]:
    """As `update`, with one write to each file."""
    updated: dict[tuple[Scope, str], Memory] = {}
    for scope, in_scope in by_scope(memories).items():
        store = project.store(scope)
        for memory in store.update([memory for memory in in_scope if not memory.elsewhere], revise):
            updated.setdefault((scope, memory.id), memory)
        for memory in in_scope:
            if memory.elsewhere:
                store.update_extras(memory, revise)
                updated[scope, memory.id] = project.index.find(memory.id, scope)
    for memory in memories:
        if (memory.scope, memory.id) not in updated:
            raise NotFoundError(f"Memory not found: {memory.id}")
    return [updated[memory.scope, memory.id] for memory in memories]


def apply_edit(store: Store, now: datetime, revise: Revise, old: Memory, *, allow_secret: bool) -> Memory:
    """What an edit makes of a memory: revised, dated and checked, but not yet stored."""
    new = revise(old)
    if new == old:
        return secrets.allowing_all(old) if allow_secret else old
    if old.memory_type is new.memory_type is MemoryType.SNIPPET:
        new = replace(new, content=_keep_code(old.content, new.content))
    updated = timestamp(now) if new.memory_type in NOTE_TYPES else None
    created = new.created
    if created is None and store.file_for(new) is store.markdown:
        # Ralph ignores the tags of an entry that has no date.
        created = now.date()
    dated = replace(new, created=created, updated=updated)
    return validation.admitted(dated, before=old, allow_secret=allow_secret)


def edit(project: Project, memory: Memory, revise: Revise, *, allow_secret: bool) -> Memory:
    """Store an edit. A new type may move the memory to another file, where it may get another id."""
    store = project.store(memory.scope)
    change = partial(apply_edit, store, project.now, revise, allow_secret=allow_secret)
    preview = change(memory)
    if store.file_for(preview) is store.file_for(memory):
        return update(project, memory, change)
    if memory.memory_type in SIGNAL_TYPES or preview.memory_type in SIGNAL_TYPES:
        raise InvalidInputError(f"A {memory.memory_type} cannot become a {preview.memory_type}.")
    moved = move(project, memory, memory.scope, change)
    if moved.id != memory.id:
        # In a scope that has its own memory with the old id, links to that id mean that memory.
        with project.index.open(local=True) as tables:
            scopes_with_old_id = {other.scope for other in tables.with_id(memory.id)}
        relink(project, memory.id, moved.id, set(Scope) - scopes_with_old_id)
    return moved


def vote(project: Project, memory: Memory, value: int | str, source: str | None, why: str | None) -> Memory:
    if value not in _VOTES:
        raise InvalidInputError(f"A vote is 'up', 'down', 1, 0 or -1, not {value!r}.")
    source = (source or "").strip()
    if source:
        validation.check_remark("vote's source", source)
    why = (why or "").strip()
    if why:
        validation.check_remark("vote's reason", why)
    ballot = Ballot(ids.token(), _VOTES[value], source or None, why or None)

    def cast_vote(old: Memory) -> Memory:
        return replace(old, votes=old.votes.cast(ballot, project.today))

    if cast_vote(memory).votes == memory.votes:
        return memory
    return update(project, memory, cast_vote)


def _keep_code(old_text: str, new_text: str) -> str:
    """A snippet's text after an edit. New text without code is a new description for the old code."""
    _, new_code = snippet.split(new_text)
    if new_code is not None:
        return new_text
    old_description, _ = snippet.split(old_text)
    code_block = old_text.removeprefix(old_description).lstrip("\n")
    return "\n\n".join(part for part in (new_text, code_block) if part)


def edit_parts(
    project: Project,
    memory: Memory,
    *,
    content: str | None,
    tags: Iterable[str] | str | None,
    add_tags: Iterable[str] | str,
    remove_tags: Iterable[str] | str,
    pin: bool | None,
    memory_type: str | None,
    title: str | None,
    files: Iterable[str] | str | None,
    supersedes: Iterable[str] | str | None,
    moments: Mapping[str, Any],
    allow_secret: bool,
) -> Memory:
    """Change the given parts of `memory`. A part that is None stays as it is, and an empty one is cleared.

    Files and other memories are read here, so that the change itself does nothing slow under the lock.
    """
    new_tags = None if tags is None else distinct_tags(tags)
    added = distinct_tags(add_tags) + ((PIN_TAG,) if pin else ())
    removed = {casefold(tag) for tag in distinct_tags(remove_tags)} | ({PIN_TAG} if pin is False else set())
    if both := removed.intersection(map(casefold, added)):
        raise InvalidInputError(f"The tag {min(both)} cannot be both added and removed.")
    cited = None if files is None else cite(project, memory.revised(memory_type=memory_type), files)
    retired: tuple[str, ...] = ()
    for name in distinct_tags(supersedes or ()):
        retired += _ids_to_supersede(project.index, memory, project.index.find(name))

    def revise(old: Memory) -> Memory:
        new = replace(old.revised(content=content, tags=new_tags, memory_type=memory_type), **moments)
        new = new.with_tags(tag for tag in (*new.tags, *added) if casefold(tag) not in removed)
        if new.has_any_tag(removed):
            raise InvalidInputError("A fact always has the tag fact. To drop it, change the type to context.")
        if title is not None:
            new = replace(new, title=title.strip() or None)
        if cited is not None:
            new = replace(new, files=cited.files, fingerprints=cited.fingerprints)
        if retired:
            new = replace(new, supersedes=tuple(dict.fromkeys([*old.supersedes, *retired])))
        elif supersedes is not None:
            new = replace(new, supersedes=())
        return new

    edited = edit(project, memory, revise, allow_secret=allow_secret)
    if content is not None and not allow_secret:
        validation.warn_of_password(edited, project.warn)
    return edited


def _ids_to_supersede(index: Index, memory: Memory, target: Memory) -> tuple[str, ...]:
    """The ids that `memory` names once it supersedes `target`."""
    if target.id == memory.id:
        raise InvalidInputError(f"{memory.id} cannot supersede itself.")
    if memory.scope is Scope.PROJECT and target.scope is not Scope.PROJECT:
        raise InvalidInputError(f"{target.id} is {target.scope}, and a committed file must not name it.")
    retired = _find_superseded(index, target)
    if memory.id in retired:
        raise InvalidInputError(
            f"{target.id} supersedes {memory.id}, so neither would be left. "
            f'Undo that first: `ralph-mem edit ID --supersedes ""` on the memory that names {memory.id}.'
        )
    if memory.scope is Scope.PROJECT:
        return tuple(name for name, scope in retired.items() if scope is Scope.PROJECT)
    return tuple(retired)


def _find_superseded(index: Index, newest: Memory) -> dict[str, Scope]:
    """The id and scope of a memory, and of all that it supersedes, however indirectly."""
    line: dict[str, Scope] = {}
    waiting = [newest]
    with index.open() as tables:
        while waiting:
            memory = waiting.pop()
            if memory.id in line:
                continue
            line[memory.id] = memory.scope
            for name in memory.supersedes:
                waiting += tables.with_id(name)
    return line


def verify(project: Project, marks: Mapping[Memory, Sequence[str]]) -> list[Memory]:
    """Settle these memories' doubts, and what the marks of each stand for."""
    doubts = Doubts(project)
    # The checks run here, before any lock is taken.
    settlements = {(memory.scope, memory.id): doubts.verification(memory, marks[memory]) for memory in marks}

    def change(old: Memory) -> Memory:
        settle = settlements[old.scope, old.id]
        return replace(settle(old), verified=timestamp(project.now))

    return update_all(project, list(marks), change)


def unverify(project: Project, memory: Memory) -> Memory:
    return update(project, memory, partial(replace, verified=None, accepted=()))


def link(project: Project, source: Memory, target: Memory, why: str | None) -> None:
    if source.id == target.id:
        raise InvalidInputError("A memory cannot be linked to itself.")
    why = (why or "").strip() or None
    if why:
        validation.check_remark("link's reason", why)
    # The more private end holds the link, so that no committed file names a private memory.
    if target.scope.privacy > source.scope.privacy:
        attach(project, target, Link(source.id, why, inbound=True))
    else:
        attach(project, source, Link(target.id, why))


def attach(project: Project, holder: Memory, new: Link) -> None:
    """Store a link with `holder`. If it has that link already, only a new reason is taken."""

    def revise(memory: Memory) -> Memory:
        matching = _matching_links(memory, new)
        if not matching:
            return replace(memory, links=(*memory.links, new))
        return replace(memory, links=tuple(new if new.why and old == matching[0] else old for old in memory.links))

    update(project, holder, revise)


def unlink(project: Project, name: str, other_name: str) -> tuple[Memory, Memory]:
    """Remove the link from the first to the other, or failing that, the link back. The other may be gone."""
    one = project.index.find(name)
    try:
        other = project.index.find(other_name)
    except NotFoundError:
        other = blank_memory(resolve_id(other_name, (link.other for link in one.links)))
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

    def revise(memory: Memory) -> Memory:
        matching = _matching_links(memory, unwanted)
        return replace(memory, links=tuple(link for link in memory.links if link not in matching))

    after = update(project, holder, revise)
    if _matching_links(after, unwanted):
        if holder.origin:
            raise ConflictError(f"This link was made in {holder.origin}. Remove it there.")
        raise ConflictError(f"This link was made in another worktree. Remove it on {holder.branch}.")
    return True


def _matching_links(memory: Memory, wanted: Link) -> list[Link]:
    """The memory's links with the same other end and direction, whatever their reason."""
    return [link for link in memory.links if link.other == wanted.other and link.inbound == wanted.inbound]


def promote(project: Project, name: str, scope: Scope | None, to: Scope | None, *, allow_secret: bool) -> Memory:
    """Move a memory to another scope, or copy another worktree's here."""
    memory = project.index.find(name, scope)
    if memory.branch:
        return _copy_here(project, memory, to, allow_secret=allow_secret)
    return _change_scope(project, find_own(project, name, scope), to, allow_secret=allow_secret)


def _change_scope(project: Project, memory: Memory, to: Scope | None, *, allow_secret: bool) -> Memory:
    """Move a memory to another scope, without letting a committed file name a private one."""
    if to is memory.scope:
        raise InvalidInputError(f"{memory.id} is already in the {to} scope.")
    scope = to or _NEXT_SCOPE.get(memory.scope)
    if scope is None:
        raise InvalidInputError(f"{memory.id} is already global. Name the scope to move it to with --to.")
    if scope is Scope.PERSONAL:
        # No one new gets to see it, so what it already holds is not held against it.
        admitted = validation.admitted(memory, before=memory, allow_secret=allow_secret)
    else:
        admitted = validation.admitted(replace(memory, scope=scope), allow_secret=allow_secret)

    privacy.refuse_ignored_snippet(project.root, replace(memory, scope=scope))
    in_destination: set[str] = set()
    private: dict[str, Memory] = {}
    names = (*(link.other for link in memory.links), *memory.supersedes, *memory.overrides)
    with project.index.open() as tables:
        named = {name: tables.with_id(name) for name in names}
    for name, others in named.items():
        if any(other.scope is scope for other in others):
            in_destination.add(name)
        elif others and scope is Scope.PROJECT:
            private[name] = others[0]

    def change(old: Memory) -> Memory:
        # Within one scope nothing is hidden, so there an override can only supersede.
        retired = [name for name in old.overrides if name in in_destination]
        return replace(
            _drop_session_number(old, scope),
            links=tuple(link for link in old.links if link.other not in private),
            supersedes=tuple(name for name in (*old.supersedes, *retired) if name not in private),
            overrides=tuple(name for name in old.overrides if name not in retired),
            allowed_secrets=admitted.allowed_secrets,
        )

    # A link with a private memory is handed over to that end.
    for link in memory.links:
        if link.other in private:
            attach(project, private[link.other], Link(memory.id, link.why, not link.inbound))
    moved = move(project, memory, scope, change)
    if moved.id != memory.id and memory.scope is not Scope.PROJECT:
        relink(project, memory.id, moved.id, [memory.scope])
    if memory.scope is Scope.PROJECT and scope is Scope.GLOBAL:
        project.notify(
            f"Global memory is yours alone, so teammates will lose {moved.id} once you commit this. "
            "To share it between repositories, promote it --to an organisation's store."
        )
    return moved


def _copy_here(project: Project, memory: Memory, to: Scope | None, *, allow_secret: bool) -> Memory:
    """Keep another worktree's memory. It has the same id, so that a merge of that branch makes one of the two."""
    admitted = validation.admitted(memory, before=memory, allow_secret=allow_secret)
    copy = replace(admitted, branch=None, scope=to or Scope.PROJECT)
    [added] = project.store(copy.scope).add([StoredEntry(copy)])
    project.notify(f"{added.memory.id} was copied from the branch {memory.branch}, which still has it.")
    return added.memory


def _drop_session_number(memory: Memory, scope: Scope) -> Memory:
    """A session that leaves the personal scope gets a new id, since everyone's own SES-001 would hide a shared one."""
    if scope is Scope.PERSONAL or ids.session_number(memory.id) is None:
        return memory
    new_id = ids.derived_record_id("SES", memory.id, memory.content, str(memory.created), repr(memory.details))
    return replace(memory, id=new_id, details={**memory.details, "original_id": memory.id})
