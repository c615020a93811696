"""Moving a memory to another scope, without letting a committed file name a private one."""

from dataclasses import replace

from ralph_mem.editing.linking import attach
from ralph_mem.editing.moving import move, relink
from ralph_mem.errors import InvalidInputError
from ralph_mem.model import validation
from ralph_mem.model.memory import Link, Memory, Scope
from ralph_mem.project.context import Project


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
            attach(project, private[each.other], Link(memory.id, each.why, not each.inbound))
    moved = move(project, memory, scope, change)
    if moved.id != memory.id and memory.scope is not Scope.PROJECT:
        relink(project, memory.id, moved.id, [memory.scope])
    return moved
