"""Dropping true repeats from ranked hits, and putting those that disagree side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ralph_mem.index.access import Index
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.recall.rank import Hit
from ralph_mem.text.similarity import NearDuplicates

# Texts that are alike score alike, so a hit's twin is among the next few.
_LOOKAHEAD = 12
# A longer line of corrections is a series of similar facts.
_MOST_IN_A_GROUP = 5
# A longer document is slow to compare, and only a passage of it is given.
_LONGEST_COMPARED_DOCUMENT = 2000


def reconciled(best_first: Iterable[Hit], index: Index) -> Iterator[Hit]:
    """Hits that disagree stand where the best of them would, the newer first, and each names the others."""
    remaining = iter(best_first)
    seen = NearDuplicates()
    rivals: defaultdict[str, list[str]] = defaultdict(list)
    waiting: list[Hit] = []
    while True:
        while len(waiting) < _LOOKAHEAD and (batch := list(islice(remaining, _LOOKAHEAD - len(waiting)))):
            waiting += [hit for hit in batch if _says_something_new(hit.memory, seen, rivals)]
        if not waiting:
            return
        best = waiting[0]
        group = [hit for hit in waiting if hit is best or hit.memory.id in rivals.get(best.memory.id, ())]
        waiting = [hit for hit in waiting if not any(hit is member for member in group)]
        for hit in _newer_first(group, index):
            if others := rivals.get(hit.memory.id):
                hit = hit._replace(memory=replace(hit.memory, disagrees_with=tuple(others[:_MOST_IN_A_GROUP])))
            yield hit


def _says_something_new(memory: Memory, seen: NearDuplicates, rivals: defaultdict[str, list[str]]) -> bool:
    """Whether a memory repeats none that was seen. Those that it disagrees with are entered in `rivals`."""
    if memory.path and len(memory.content) > _LONGEST_COMPARED_DOCUMENT:
        return True
    if alike := seen.alike(memory):
        from ralph_mem.text.contradiction import disagree, is_repeat

        if not memory.pinned and any(is_repeat(memory, other) for other in alike):
            return False
        for other in alike:
            if disagree(memory, other):
                rivals[memory.id].append(other.id)
                rivals[other.id].append(memory.id)
    seen.remember(memory)
    return True


def _newer_first(group: list[Hit], index: Index) -> list[Hit]:
    if len(group) == 1:
        return group
    with index.open(wait=False) as catalog:
        in_file_order = [memory.id for memory in catalog.with_any_id([hit.memory.id for hit in group])]

    def newness(hit: Hit) -> tuple[object, ...]:
        """Within one second, the place in the file tells: our entries go on top, and all else at the end."""
        memory = hit.memory
        position = 0
        if memory.id in in_file_order:
            position = in_file_order.index(memory.id)
        if ids.seconds_in(memory.id):
            position = -position
        return memory.age_order, position

    return sorted(group, key=newness, reverse=True)
