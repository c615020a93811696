"""Moving a memory to another scope, without letting a committed file name a private one."""

from dataclasses import replace

from ralph_mem.edit.change import attach
from ralph_mem.edit.move import move, relink
from ralph_mem.index.access import Index
from ralph_mem.model import ids, validation
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import Link, Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import privacy
from ralph_mem.store.base import StoredEntry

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
