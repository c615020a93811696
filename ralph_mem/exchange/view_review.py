"""What the page puts before a person to decide on."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from ralph_mem.model.memory import SIGNAL_TYPES, Memory
from ralph_mem.upkeep.likeness import likenesses

_NEW_FOR = timedelta(days=7)


def review(memories: list[Memory], today: date) -> dict[str, Any]:
    """`memories` are checked for doubts, the newest first. One that is superseded needs no decision."""
    current = [memory for memory in memories if not memory.superseded_by]
    lessons = [memory for memory in current if memory.memory_type not in SIGNAL_TYPES]
    repeats, contradictions = _lookalikes([memory for memory in lessons if not memory.elsewhere])
    return {
        "doubted": [memory.id for memory in current if memory.doubts],
        "down_voted": [memory.id for memory in current if memory.votes.negatives],
        "repeats": repeats,
        "contradictions": contradictions,
        "new": [memory.id for memory in lessons if memory.created and today - memory.created < _NEW_FOR],
    }


def _lookalikes(memories: list[Memory]) -> tuple[list[list[str]], list[list[str]]]:
    """The groups that say the same, and the pairs that disagree, as `tidy` finds them. Each has its newest first."""
    repeats = defaultdict(list)
    contradictions = []
    for memory, twin, opponent in likenesses(memories):
        if opponent and opponent.id != memory.id:
            contradictions.append([opponent.id, memory.id])
        if twin and twin.id != memory.id:
            repeats[twin.id].append(memory.id)
    return [[newest, *older] for newest, older in repeats.items()], contradictions
