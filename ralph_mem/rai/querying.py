"""Querying the graph with RaiSE's own formula."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.fields import as_texts, is_true, read_votes
from ralph_mem.model.memory import PIN_TAG, Scope, fold
from ralph_mem.model.votes import Votes
from ralph_mem.project.context import Project
from ralph_mem.rai.building import assemble
from ralph_mem.rai.network import Graph, Node, read_index

_HALF_LIFE_DAYS = 30
_RECENCY_WEIGHT = 0.3
_RELEVANCE_WEIGHT = 0.7


class Concept(NamedTuple):
    node: Node
    score: float


def graph_for(project: Project, index: Path | None, scope: Scope | None, *, with_edges: bool) -> Graph:
    """The graph as the files now are, unless an index is named."""
    if index is None:
        return assemble(project, scope, with_edges=with_edges)
    graph = read_index(index)
    return Graph([node for node in graph.nodes if scope in (None, node.metadata.get("scope", "project"))], graph.edges)


def of_kinds(concepts: list[Concept], types: Sequence[str], subtypes: Sequence[str]) -> list[Concept]:
    return [
        concept
        for concept in concepts
        if (not types or concept.node.type in types)
        and (not subtypes or concept.node.metadata.get("sub_type") in subtypes)
    ]


def wilson_modifier(votes: Votes) -> float:
    return votes.wilson if votes.evaluations and votes.positives + votes.negatives else 1.0


def keyword_search(nodes: Iterable[Node], query: str, today: date) -> list[Concept]:
    """Best first. Ties keep the order of the nodes."""
    keywords = fold(query).split()
    concepts = []
    for node in nodes:
        # RaiSE searches the content alone; its documentation expects tags to match as well.
        searched = fold(
            "\n".join([node.content, *as_texts(node.metadata.get("context")), str(node.metadata.get("title", ""))])
        )
        found = sum(keyword in searched for keyword in keywords)
        if found or any(keyword in node.type for keyword in keywords):
            concepts.append(Concept(node, round(_score(node, found / len(keywords), today), 4)))
    return sorted(concepts, key=lambda concept: -concept.score)


def concept_lookup(graph: Graph, node_id: str, edge_types: Sequence[str]) -> list[Concept]:
    """The node with this id, then its direct neighbours, each scored by the weight of its edge."""
    nodes = {node.id: node for node in graph.nodes}
    weights = {node_id: 1.0}
    for edge in sorted(graph.edges, key=lambda each: -each.weight):
        if node_id in (edge.source, edge.target) and (not edge_types or edge.type in edge_types):
            weights.setdefault(edge.target if edge.source == node_id else edge.source, edge.weight)
    return [Concept(nodes[name], weight) for name, weight in weights.items() if name in nodes]


def _score(node: Node, relevance: float, today: date) -> float:
    if is_true(node.metadata.get(PIN_TAG)) or is_true(node.metadata.get("base")):
        return relevance
    age = 0
    with suppress(ValueError):
        age = max(0, (today - date.fromisoformat(node.created[:10])).days)
    recency: float = 0.5 ** (age / _HALF_LIFE_DAYS)
    return (_RECENCY_WEIGHT * recency + _RELEVANCE_WEIGHT * relevance) * wilson_modifier(read_votes(node.metadata))
