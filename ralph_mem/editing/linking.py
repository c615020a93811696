"""Making and removing links."""

from dataclasses import replace
from functools import partial

from ralph_mem.editing.changing import update
from ralph_mem.errors import ConflictError, InvalidInputError, NotFoundError
from ralph_mem.formats.fields import stand_in
from ralph_mem.model import validation
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Link, Memory, Scope
from ralph_mem.project.context import Project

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
