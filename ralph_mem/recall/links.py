"""Reading links: a memory with its neighbours, and the most-connected memories."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from ralph_mem.formats import render
from ralph_mem.index.catalog import Catalog, Edge, Filter
from ralph_mem.model.memory import Link, Memory, MemoryType, Scope

HUB_COUNT = 10
#: The subtype of the nodes that RA-H's retired pipeline wrote. RA-H leaves them out of its top ten.
RETIRED_NODE = "memory"


class Hub(NamedTuple):
    memory: Memory
    edges: int


class Detail(NamedTuple):
    """A memory with its links in both directions, and what else there is to say about it."""

    memory: Memory
    #: The memories at the other ends of its links, by id.
    neighbours: dict[str, Memory]
    #: What it hides in lower scopes.
    hides: list[Memory]
    #: For a work session, the patterns learned from its story.
    learned: list[Memory]
    #: The others in its scope that have its id, until `doctor --fix` or you settle that.
    namesakes: list[Memory]

    def as_json(self) -> dict[str, Any]:
        document = render.memory_json(self.memory)
        for written, link in zip(document.get("links", ()), self.memory.links, strict=True):
            written["title"] = render.label(self.neighbours[link.other])
        for key, memories in (("hides", self.hides), ("learned", self.learned), ("namesakes", self.namesakes)):
            document |= {key: list(map(render.memory_json, memories))} if memories else {}
        return document


def hubs(catalog: Catalog, scope: Scope | None = None, limit: int = HUB_COUNT) -> list[Hub]:
    """The memories with the most links in either direction, the newer first on a tie."""
    counts = link_counts(catalog.edges())
    wanted = Filter(scope=scope, superseded=False)
    found: list[Hub] = []
    for count, group in groupby(counts.most_common(), key=lambda pair: pair[1]):
        if len(found) >= limit:
            break
        tied = (memory for memory_id, _ in group for memory in catalog.with_id(memory_id, wanted)[:1])
        eligible = (
            memory for memory in tied if (memory.memory_type, memory.subtype) != (MemoryType.NODE, RETIRED_NODE)
        )
        found += (Hub(memory, count) for memory in sorted(eligible, key=_last_touched, reverse=True))
    return found[:limit]


def link_counts(edges: Iterable[Edge]) -> Counter[str]:
    return Counter(end for edge in edges for end in {edge.source, edge.target})


def _last_touched(memory: Memory) -> tuple[object, ...]:
    return memory.updated or memory.age_order[0].isoformat(), memory.age_order, memory.id


def links_by_id(edges: Iterable[Edge]) -> dict[str, list[Link]]:
    links = defaultdict(list)
    for source, target, why in edges:
        links[source].append(Link(target, why))
        if target != source:
            links[target].append(Link(source, why, inbound=True))
    return {memory_id: sorted(found, key=lambda link: link.inbound) for memory_id, found in links.items()}


def details(catalog: Catalog, names: Iterable[str], scope: Scope | None = None) -> list[Detail]:
    links = links_by_id(catalog.edges())
    found = []
    for memory in [catalog.find(name, scope) for name in names]:
        own = tuple(links.get(memory.id, ()))
        neighbours = {link.other: catalog.with_id(link.other)[0] for link in own}
        learned = _learned_in(catalog, memory) if memory.memory_type is MemoryType.SESSION else []
        hides, namesakes = catalog.hidden_by(memory), catalog.namesakes(memory)
        found.append(Detail(replace(memory, links=own), neighbours, hides, learned, namesakes))
    return found


def _learned_in(catalog: Catalog, session: Memory) -> list[Memory]:
    names = names_of(session)
    return [each for each in catalog.memories(Filter(types=[MemoryType.PATTERN])) if names & origins_of(each)]


def names_of(session: Memory) -> set[str]:
    """What a session may go by: its id, its whole topic, and each word of that, so that S1.1 is not S1.10."""
    topic = session.content.lower()
    return {session.id.lower(), topic.strip(), *(word.strip(",;:()[]") for word in topic.split())}


def origins_of(pattern: Memory) -> set[str]:
    written = str(pattern.details.get("learned_from", "")).lower()
    return {part.strip() for part in (written, *written.split(","))} - {""}
