"""What is worth knowing when there is no task to go by."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from operator import attrgetter

from ralph_mem.model.logs import is_run_log
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, newest_first
from ralph_mem.recall.ranking import Hit, approval, freshness

_LATEST_SESSION = 10.0
_LOG = 0.05
# Each further memory of one type is worth a little less than the last, so that all types appear.
_SAME_TYPE = 0.9


def worth_knowing(memories: list[Memory], named_types: Sequence[MemoryType], today: date) -> list[Hit]:
    """The latest work session, then what is validated and recent. Other signals come only if their type is named."""
    latest = _latest_session(memories)
    valued = [_valued(memory, today) for memory in newest_first(memories)]
    seen: Counter[MemoryType] = Counter()
    hits = []
    for hit in sorted(valued, key=attrgetter("score"), reverse=True):
        memory_type = hit.memory.memory_type
        if hit.memory is latest:
            hits.append(Hit(latest, _LATEST_SESSION))
        elif memory_type not in SIGNAL_TYPES or memory_type in named_types:
            variety = (1 + _SAME_TYPE ** seen[memory_type]) / 2
            seen[memory_type] += 1
            hits.append(hit._replace(relevance=hit.relevance * variety))
    return hits


def _latest_session(memories: list[Memory]) -> Memory | None:
    sessions = [memory for memory in memories if memory.memory_type is MemoryType.SESSION]
    return next(iter(newest_first(sessions)), None)


def _valued(memory: Memory, today: date) -> Hit:
    """With no match to go by, age and votes weigh more than they do in a search."""
    worth = 1.0
    if is_run_log(memory) or memory.memory_type in SIGNAL_TYPES:
        worth = _LOG
    return Hit(memory, worth, recency=(2 + freshness(memory, today)) / 3, votes=approval(memory.votes) ** 3)
