"""Reading links: a memory with its neighbours, and the most-connected memories."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats import render
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.index.query import Edge, Snapshot
from ralph_mem.index.sources import last_recalled
from ralph_mem.model import ids
from ralph_mem.model.memory import Link, Memory, MemoryType, Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recall import usage

HUB_COUNT = 10
#: The subtype of the nodes that RA-H's retired pipeline wrote. RA-H leaves them out of its top ten.
RETIRED_NODE = "memory"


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
    given: usage.Usage | None = None
    holds: usage.Holds = usage.NO_HOLDS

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
        if self.holds.held:
            document["holds"] = self.holds._asdict()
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


def show(project: Project, names: Iterable[str], scope: Scope | None, *, local: bool) -> list[Detail]:
    """The details of each memory, with its doubts and how often agents were given it."""
    with project.index.open(up_to=last_recalled(local=local)) as snapshot:
        found = details(snapshot, names, scope)
    checked = Doubts(project, sees_uncommitted=True).checked_all([detail.memory for detail in found])
    usages = usage.by_id(project)
    return [
        detail._replace(memory=memory, given=usages.get(memory.id), holds=usage.holds_of(detail.memory, usages))
        for detail, memory in zip(found, checked, strict=True)
    ]


def details(snapshot: Snapshot, names: Iterable[str], scope: Scope | None = None) -> list[Detail]:
    links = _links_by_id(snapshot.edges(scope))
    in_sight = within_sight(scope)
    found = []
    for name in names:
        memory = snapshot.find(name, scope)
        [marked] = snapshot.with_successors([memory], scope)
        own_links = tuple(links.get(memory.id, ()))
        detail = Detail(
            memory=replace(marked, links=own_links),
            neighbours={link.other: snapshot.with_id(link.other, in_sight)[0] for link in own_links},
            hides=list(filter(in_sight.admits, snapshot.hidden_by(memory))),
            learned=_learned_in(snapshot, memory, in_sight.scope),
            namesakes=snapshot.namesakes(memory),
        )
        found.append(detail)
    return found


def _learned_in(snapshot: Snapshot, memory: Memory, scope: Scope | None) -> list[Memory]:
    if memory.memory_type is not MemoryType.SESSION:
        return []
    sessions = sessions_by_name(all_sessions(snapshot, scope))
    patterns = snapshot.memories(Filter(types=[MemoryType.PATTERN], scope=scope))
    return [pattern for pattern in patterns if any(memory in named for named in cited_sessions(pattern, sessions))]


def all_sessions(snapshot: Snapshot, scope: Scope | None) -> list[Memory]:
    """Also those that another with the same id hides."""
    return snapshot.memories(Filter(types=[MemoryType.SESSION], scope=scope, hidden=True))


def sessions_by_name(sessions: Iterable[Memory]) -> dict[str, list[Memory]]:
    """A session goes by its id, its whole topic, and each word of that, so that S1.1 is not S1.10."""
    by_name = defaultdict(list)
    for session in sessions:
        topic = session.content.lower()
        for name in {session.id.lower(), topic.strip(), *(word.strip(",;:()[]") for word in topic.split())}:
            by_name[name].append(session)
    return by_name


def cited_sessions(pattern: Memory, by_name: Mapping[str, list[Memory]]) -> Iterator[list[Memory]]:
    """For each name that a pattern says it was learned from, the sessions that it may mean."""
    written = str(pattern.details.get("learned_from", "")).lower()
    for name in {part.strip() for part in (written, *written.split(","))} - {""}:
        sessions = by_name.get(name, [])
        if ids.session_number(name.upper()) is not None:
            # Everyone has a SES-001. Another scope's is meant only if the pattern's has none, and the dates agree.
            own = [session for session in sessions if session.scope is pattern.scope]
            sessions = own or [each for each in sessions if abs(each.age_order[0] - pattern.age_order[0]).days <= 1]
        if sessions:
            yield sessions


class Hub(NamedTuple):
    memory: Memory
    edges: int


def most_linked(snapshot: Snapshot, scope: Scope | None = None, limit: int = HUB_COUNT) -> list[Hub]:
    """The memories with the most links in either direction, the newer first on a tie."""
    ids_by_count = defaultdict(list)
    for memory_id, count in link_counts(snapshot.edges(scope)).most_common():
        ids_by_count[count].append(memory_id)
    wanted = Filter(scope=scope, superseded=False)
    found: list[Hub] = []
    for count, memory_ids in ids_by_count.items():
        if len(found) >= limit:
            break
        tied = []
        for memory_id in memory_ids:
            tied += snapshot.with_id(memory_id, wanted)[:1]
        newer_first = sorted(tied, key=_last_touched, reverse=True)
        found += (Hub(memory, count) for memory in newer_first if not _is_retired_node(memory))
    return found[:limit]


def _is_retired_node(memory: Memory) -> bool:
    return memory.memory_type is MemoryType.NODE and memory.subtype == RETIRED_NODE


def link_counts(edges: Iterable[Edge]) -> Counter[str]:
    return Counter(end for edge in edges for end in {edge.source, edge.target})


def _last_touched(memory: Memory) -> tuple[object, ...]:
    return memory.updated or memory.age_order[0].isoformat(), memory.age_order, memory.id
