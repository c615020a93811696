"""What a verification vouches for. `Memory.accepted` keeps these marks, so that they lapse when a text changes."""

from ralph_mem.model import ids
from ralph_mem.model.memory import Memory

#: The mark of a memory that is to stay although another supersedes it.
SUPERSEDED = "superseded"
_WORDING = "wording "


def wording_mark(memory: Memory) -> str:
    """It stands for what the memory says and what it guards."""
    parts = (memory.title or "", memory.content, *memory.before_command, *memory.before_edit)
    return f"{_WORDING}{ids.digest(*parts):012x}"


def pair_mark(one: Memory, other: Memory) -> str:
    """It stands for two memories that only look like repeats, or like a contradiction."""
    return f"pair {ids.digest(*sorted([one.content, other.content])):012x}"


def has_changed_since_verified(memory: Memory) -> bool:
    marks = [mark for mark in memory.accepted if mark.startswith(_WORDING)]
    return bool(marks) and wording_mark(memory) not in marks


def is_verified(memory: Memory) -> bool:
    return memory.verified is not None and not has_changed_since_verified(memory)


def is_settled_pair(one: Memory, other: Memory) -> bool:
    accepted = one.accepted + other.accepted
    return bool(accepted) and pair_mark(one, other) in accepted
