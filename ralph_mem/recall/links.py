"""Reading links: a memory with its neighbours."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from ralph_mem.formats import render
from ralph_mem.index.catalog import Catalog, Edge
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.model.masking import masked
from ralph_mem.model.memory import Link, Memory, MemoryType, Scope
from ralph_mem.project.usage import Usage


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
    #: How often agents were given it, if ever. Only `show` looks that up.
    given: Usage | None = None

    def masked(self) -> "Detail":
        """The same, with the credentials masked in every memory."""
        return masked(self)

    def as_json(self) -> dict[str, Any]:
        document = render.memory_json(self.memory)
        for written, link in zip(document.get("links", ()), self.memory.links, strict=True):
            written["title"] = render.label(self.neighbours[link.other])
        for key, memories in (("hides", self.hides), ("learned", self.learned), ("namesakes", self.namesakes)):
            if memories:
                document[key] = list(map(render.memory_json, memories))
        if self.given:
            document["given"] = self.given.as_json()
        return document


def _links_by_id(edges: list[Edge]) -> dict[str, list[Link]]:
    """Each memory's own links, then those that point at it."""
    links = defaultdict(list)
    for source, target, why in edges:
        links[source].append(Link(target, why))
    for source, target, why in edges:
        if target != source:
            links[target].append(Link(source, why, inbound=True))
    return links


def details(catalog: Catalog, names: Iterable[str], scope: Scope | None = None) -> list[Detail]:
    links = _links_by_id(catalog.edges(scope))
    in_sight = within_sight(scope)
    found = []
    for name in names:
        memory = catalog.find(name, scope)
        [marked] = catalog.with_successors([memory], scope)
        own_links = tuple(links.get(memory.id, ()))
        detail = Detail(
            memory=replace(marked, links=own_links),
            neighbours={link.other: catalog.with_id(link.other, in_sight)[0] for link in own_links},
            hides=list(filter(in_sight.admits, catalog.hidden_by(memory))),
            learned=_learned_in(catalog, memory, in_sight.scope),
            namesakes=catalog.namesakes(memory),
        )
        found.append(detail)
    return found


def _learned_in(catalog: Catalog, memory: Memory, scope: Scope | None) -> list[Memory]:
    if memory.memory_type is not MemoryType.SESSION:
        return []
    names = names_of(memory)
    patterns = catalog.memories(Filter(types=[MemoryType.PATTERN], scope=scope))
    return [pattern for pattern in patterns if names & origins_of(pattern)]


def names_of(session: Memory) -> set[str]:
    """What a session may go by: its id, its whole topic, and each word of that, so that S1.1 is not S1.10."""
    topic = session.content.lower()
    return {session.id.lower(), topic.strip(), *(word.strip(",;:()[]") for word in topic.split())}


def origins_of(pattern: Memory) -> set[str]:
    written = str(pattern.details.get("learned_from", "")).lower()
    return {part.strip() for part in (written, *written.split(","))} - {""}
