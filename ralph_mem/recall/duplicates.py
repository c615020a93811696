"""Dropping duplicates from ranked hits, and putting those that contradict each other side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ralph_mem.index.query import Index
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.model.verification import is_settled_pair
from ralph_mem.recall.rank import Hit
from ralph_mem.text.similarity import NearDuplicates

# Similar texts score alike, so a hit's duplicate is among the next few.
_LOOKAHEAD = 12
# A longer line of corrections is a series of similar facts.
_MOST_CONTRADICTIONS = 5
# A longer document is slow to compare, and only a passage of it is given.
_LONGEST_COMPARED_DOCUMENT = 2000


def reconcile(ranked: Iterable[Hit], index: Index) -> Iterator[Hit]:
    """The hits without duplicates. Those that contradict each other name each other, and stand where the best would."""
    seen = NearDuplicates()
    contradictions: defaultdict[str, list[str]] = defaultdict(list)
    distinct = (hit for hit in ranked if _says_something_new(hit.memory, seen, contradictions))
    waiting: list[Hit] = []
    while waiting := waiting + list(islice(distinct, _LOOKAHEAD - len(waiting))):
        best = waiting[0]
        group = [hit for hit in waiting if hit is best or hit.memory.id in contradictions[best.memory.id]]
        waiting = [hit for hit in waiting if not any(hit is member for member in group)]
        for hit in _newer_first(group, index):
            if others := contradictions[hit.memory.id]:
                hit = hit._replace(memory=replace(hit.memory, disagrees_with=tuple(others[:_MOST_CONTRADICTIONS])))
            yield hit


def _says_something_new(memory: Memory, seen: NearDuplicates, contradictions: defaultdict[str, list[str]]) -> bool:
    """Whether a memory duplicates none that was seen. Those that it contradicts are entered in `contradictions`."""
    if memory.path and len(memory.content) > _LONGEST_COMPARED_DOCUMENT:
        return True
    if alike := seen.alike(memory):
        from ralph_mem.text.contradiction import disagree, is_duplicate  # Loads difflib, which few answers need.

        if not memory.pinned and any(is_duplicate(memory, other) for other in alike):
            return False
        for other in alike:
            if disagree(memory, other) and not is_settled_pair(memory, other):
                contradictions[memory.id].append(other.id)
                contradictions[other.id].append(memory.id)
    seen.remember(memory)
    return True


def _newer_first(group: list[Hit], index: Index) -> list[Hit]:
    if len(group) == 1:
        return group
    with index.open(wait=False) as snapshot:
        in_file_order = [memory.id for memory in snapshot.with_any_id([hit.memory.id for hit in group])]

    def newness(hit: Hit) -> tuple[object, ...]:
        """Within one second, the place in the file tells: our entries go on top, and all else at the end."""
        memory = hit.memory
        position = in_file_order.index(memory.id) if memory.id in in_file_order else 0
        return memory.age_order, -position if ids.seconds_in(memory.id) else position

    return sorted(group, key=newness, reverse=True)
