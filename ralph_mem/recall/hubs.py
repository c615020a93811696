"""The most-connected memories."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ralph_mem.index.catalog import Catalog, Edge
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Memory, MemoryType, Scope

HUB_COUNT = 10
#: The subtype of the nodes that RA-H's retired pipeline wrote. RA-H leaves them out of its top ten.
RETIRED_NODE = "memory"


class Hub(NamedTuple):
    memory: Memory
    edges: int


def most_linked(catalog: Catalog, scope: Scope | None = None, limit: int = HUB_COUNT) -> list[Hub]:
    """The memories with the most links in either direction, the newer first on a tie."""
    ids_by_count = defaultdict(list)
    for memory_id, count in link_counts(catalog.edges(scope)).most_common():
        ids_by_count[count].append(memory_id)
    wanted = Filter(scope=scope, superseded=False)
    found: list[Hub] = []
    for count, memory_ids in ids_by_count.items():
        if len(found) >= limit:
            break
        tied = []
        for memory_id in memory_ids:
            tied += catalog.with_id(memory_id, wanted)[:1]
        newer_first = sorted(tied, key=_last_touched, reverse=True)
        found += (Hub(memory, count) for memory in newer_first if not _is_retired_node(memory))
    return found[:limit]


def _is_retired_node(memory: Memory) -> bool:
    return memory.memory_type is MemoryType.NODE and memory.subtype == RETIRED_NODE


def link_counts(edges: Iterable[Edge]) -> Counter[str]:
    return Counter(end for edge in edges for end in {edge.source, edge.target})


def _last_touched(memory: Memory) -> tuple[object, ...]:
    return memory.updated or memory.age_order[0].isoformat(), memory.age_order, memory.id
