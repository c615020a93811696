"""The order of hits: age, votes and doubts multiply how well a memory matches."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.index.sources import is_binding
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Votes, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.recall.evidence import CITES_FILE
from ralph_mem.recall.excerpt import excerpt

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

    @property
    def applies_in_full(self) -> bool:
        """Whether a file alone called for it, so that no passage says more than another. A document must be a rule."""
        is_for_the_file = self.evidence >= CITES_FILE and not self.stems
        return is_for_the_file and (not self.memory.path or bool(self.memory.files))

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
