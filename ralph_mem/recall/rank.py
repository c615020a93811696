"""The order of hits: age, votes and doubts multiply the match, duplicates go, and contradictions stand together."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.index.query import Index
from ralph_mem.index.sources import is_binding
from ralph_mem.model import ids
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Votes, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.recall.excerpt import excerpt
from ralph_mem.text.contradiction import disagree, is_duplicate
from ralph_mem.text.similarity import NearDuplicates

_HALF_LIFE_DAYS = 90
# Age only settles near ties. A lesson that fits the question is no worse for being old.
_AGE_WEIGHT = 0.1
_STALE = 0.5
_DOUBTED = 0.7

# The relevance of the latest work session, and of a log or another signal, when there is no task to go by.
_LATEST_SESSION = 10.0
_LOG = 0.05
# Each further memory of one type is worth a little less than the last, so that all types appear.
_SAME_TYPE = 0.9

# Similar texts score alike, so a hit's duplicate is among the next few.
_LOOKAHEAD = 12
# A longer line of corrections is a series of similar facts.
_MOST_CONTRADICTIONS = 5
# A longer document is slow to compare, and only a passage of it is given.
_LONGEST_COMPARED_DOCUMENT = 2000


class Hit(NamedTuple):
    """A memory and the factors of its score."""

    memory: Memory
    relevance: float
    recency: float = 1.0
    votes: float = 1.0
    #: What speaks for it whatever else matched, where there is a floor.
    evidence: float = 0.0
    #: Those of the query.
    stems: tuple[str, ...] = ()

    @property
    def staleness(self) -> float:
        if self.memory.stale:
            return _STALE
        if self.memory.doubts:
            return _DOUBTED
        return 1.0

    @property
    def score(self) -> float:
        return self.relevance * self.recency * self.votes * self.staleness

    def masked(self) -> "Hit":
        """The same, with the credentials masked in its memory."""
        return masked(self)

    def shown(self, size: int) -> Memory:
        """The memory as an agent may see it: masked, and past `size` characters, only the passage that matched."""
        return excerpt(masked(self.memory), self.stems, size)


def freshness(memory: Memory, today: date) -> float:
    """1 for today, halving with each half-life. What is foundational does not decay."""
    if memory.pinned or memory.details.get("base"):
        return 1.0
    if memory.created is None:
        return 0.5
    return float(0.5 ** (max(0, (today - memory.created).days) / _HALF_LIFE_DAYS))


def approval(votes: Votes) -> float:
    """1 without votes. Each up-vote raises it, towards 1.41, and each down-vote lowers it, towards 0."""
    odds = 2 * (votes.positives + 1) / (votes.positives + votes.negatives + 2)
    if odds > 1:
        return float(odds**0.5)
    return odds


def weighed(hit: Hit, today: date) -> Hit:
    """`hit` with the factors for its age and its votes."""
    recency = 1 - _AGE_WEIGHT * (1 - freshness(hit.memory, today))
    return hit._replace(recency=recency, votes=approval(hit.memory.votes))


def best_first(hits: Iterable[Hit], doubts: Doubts) -> Iterator[Hit]:
    """Hits in order of score. Citations are checked only as a hit comes up, as that can only lower it."""
    ordered = sorted(hits, key=_precedence, reverse=True)
    heap = [(-hit.score, position, False, hit) for position, hit in enumerate(ordered)]
    heapq.heapify(heap)
    while heap:
        _, position, is_checked, hit = heapq.heappop(heap)
        if not is_checked:
            hit = hit._replace(memory=doubts.checked(hit.memory))
            if hit.memory.doubts:
                heapq.heappush(heap, (-hit.score, position, True, hit))
                continue
        yield hit


def _precedence(hit: Hit) -> tuple[object, ...]:
    """What settles a tie in score: guardrails, then boundaries, then the newer."""
    memory = hit.memory
    if not is_binding(memory):
        return False, memory.age_order, memory.id
    return True, str(memory.path).endswith(".md"), memory.id


def worth_knowing(memories: list[Memory], named_types: Sequence[MemoryType], today: date) -> list[Hit]:
    """The hits when there is no task to go by: the latest work session, then what is validated and recent.

    Age and votes weigh more than they do in a search. Other signals come only if their type is named.
    """
    memories = newest_first(memories)
    latest = next((memory for memory in memories if memory.memory_type is MemoryType.SESSION), None)
    valued = []
    for memory in memories:
        worth = _LOG if memory.is_run_log or memory.memory_type in SIGNAL_TYPES else 1.0
        valued.append(Hit(memory, worth, recency=(2 + freshness(memory, today)) / 3, votes=approval(memory.votes) ** 3))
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
    alike = seen.alike(memory)
    if not memory.pinned and any(is_duplicate(memory, other) for other in alike):
        return False
    for other in alike:
        if disagree(memory, other):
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
