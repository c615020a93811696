"""What only a person may put in the global scope."""

from ralph_mem.guards.bans import guards_of
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import Memory


def refuse_global_rule(before: Memory | None, after: Memory) -> None:
    """An agent must not choose what is said at the start of every conversation, or what is held, in every project."""
    if before and (before.content, before.title) != (after.content, after.title):
        before = None
    if after.pinned and not (before and before.pinned):
        raise InvalidInputError(
            "A pinned global memory reaches every project, so an agent cannot make or reword one. "
            "Leave it unpinned, or ask the person to run this in their own terminal."
        )
    if new_guards := [guard for guard in guards_of(after) if not (before and guard in guards_of(before))]:
        raise InvalidInputError(
            f"This would guard {new_guards[0].pattern!r} in every project, so an agent cannot make it global. "
            "Keep it in the project or personal scope, or ask the person to run this in their own terminal."
        )
