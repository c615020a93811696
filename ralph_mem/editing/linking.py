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


def link(project: Project, source: Memory, target: Memory, why: str | None) -> None:
    if source.id == target.id:
        raise InvalidInputError("A memory cannot be linked to itself.")
    if why := why and why.strip():
        validation.check_text("link's reason", why)
    # The more private end holds the link, so that no committed file names a private memory.
    privacy = [Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL].index
    is_inbound = privacy(target.scope) > privacy(source.scope)
    holder, other = (target, source) if is_inbound else (source, target)
    attach(project, holder, Link(other.id, why or None, is_inbound))


def attach(project: Project, holder: Memory, new: Link) -> None:
    update(project, holder, partial(_with_link, new))


def _with_link(new: Link, memory: Memory) -> Memory:
    same = [old for old in memory.links if old._replace(why=new.why) == new]
    if not same:
        return replace(memory, links=(*memory.links, new))
    return replace(memory, links=tuple(new if old == same[0] and new.why else old for old in memory.links))


def unlink(project: Project, name: str, other_name: str) -> tuple[Memory, Memory]:
    """Remove the link from the first to the other, or failing that, the link back. The other may be gone."""
    one = project.index.find(name)
    try:
        other = project.index.find(other_name)
    except NotFoundError:
        other = stand_in(resolve_id(other_name, (link.other for link in one.links)))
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
