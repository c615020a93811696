"""RaiSE's node-link graph: its JSON form, and queries by keywords or by id."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ralph_mem.files import read
from ralph_mem.formats.fields import as_texts, is_true, read_votes
from ralph_mem.formats.text import Text
from ralph_mem.model.errors import InvalidInputError, NotFoundError, StorageError
from ralph_mem.model.limits import MAX_FILE_BYTES
from ralph_mem.model.memory import PIN_TAG, casefold

# The index holds every memory again, indented, with up to ten inferred edges for each.
_MAX_INDEX_BYTES = 4 * MAX_FILE_BYTES
# An edge's other keys are its metadata.
_EDGE_KEYS = ("type", "weight", "source", "target", "key")
# RaiSE's scoring.
_HALF_LIFE_DAYS = 30
_RECENCY_WEIGHT = 0.3
_RELEVANCE_WEIGHT = 0.7


class Node(NamedTuple):
    id: str
    type: str
    content: str
    source_file: str
    #: Empty if the source gives no date.
    created: str
    metadata: Mapping[str, Any]
    #: Those of the memory that it stands for.
    allowed_secrets: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "allowed_secrets"}

    @property
    def is_memory(self) -> bool:
        """Whether it stands for a memory. A node from a document has no scope."""
        return "scope" in self.metadata


class Relation(NamedTuple):
    type: str
    source: str
    target: str
    weight: float = 1.0
    metadata: Mapping[str, Any] | None = None


class Concept(NamedTuple):
    """A node that a query found, under RaiSE's name for it."""

    node: Node
    score: float


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Relation] = field(default_factory=list)

    def to_json(self) -> bytes:
        edges = []
        # An edge's key is the number of earlier edges from its source to its target.
        earlier: Counter[tuple[str, str]] = Counter()
        for edge in self.edges:
            ends = {"source": edge.source, "target": edge.target, "key": earlier[edge.source, edge.target]}
            edges.append({"type": edge.type, "weight": edge.weight, **(edge.metadata or {}), **ends})
            earlier[edge.source, edge.target] += 1
        nodes = [node.as_json() for node in self.nodes]
        document = {"directed": True, "multigraph": True, "graph": {}, "nodes": nodes, "edges": edges}
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read_index(path: Path) -> Graph:
    data = read.read(path, _MAX_INDEX_BYTES)
    if data is None:
        raise NotFoundError(f"There is no index at {path}. Write one with `ralph-mem graph build`.")
    graph = Graph()
    try:
        document = orjson.loads(Text(data).data)
        for node in document["nodes"]:
            node_type, content, path_name, created = (
                str(node.get(key) or "") for key in ("type", "content", "source_file", "created")
            )
            metadata = dict(node.get("metadata") or {})
            graph.nodes.append(Node(str(node["id"]), node_type, content, path_name, created, metadata))
        for edge in document["edges"]:
            source, target, weight = str(edge["source"]), str(edge["target"]), float(edge.get("weight", 1.0))
            metadata = {key: value for key, value in edge.items() if key not in _EDGE_KEYS}
            graph.edges.append(Relation(str(edge.get("type")), source, target, weight, metadata or None))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StorageError(f"{path} is not a node-link index. Write it again with `ralph-mem graph build`.") from None
    return graph


def keyword_search(nodes: Iterable[Node], query: str, today: date, formula: str) -> list[Concept]:
    """Best first; ties keep the order of the nodes.

    The formula `raise` is exactly what `rai` does, and `balanced` is what RaiSE's manual describes.
    """
    if formula not in ("balanced", "raise"):
        raise InvalidInputError(f"There is no formula {formula!r}. Use balanced or raise.")
    like_rai = formula == "raise"
    keywords = (query.lower() if like_rai else casefold(query)).split()
    concepts = []
    for node in nodes:
        if like_rai:
            text = node.content.lower()
        else:
            tags = as_texts(node.metadata.get("context"))
            text = casefold("\n".join([node.content, *tags, str(node.metadata.get("title", ""))]))
        found = sum(keyword in text for keyword in keywords)
        if found or any(keyword in node.type for keyword in keywords):
            concepts.append(Concept(node, round(_score(node, found / len(keywords), today, like_rai=like_rai), 4)))
    return sorted(concepts, key=attrgetter("score"), reverse=True)


def _score(node: Node, relevance: float, today: date, *, like_rai: bool) -> float:
    if is_true(node.metadata.get(PIN_TAG)) or is_true(node.metadata.get("base")):
        return relevance
    try:
        age = max(0, (today - date.fromisoformat(node.created[: len("YYYY-MM-DD")])).days)
    except ValueError:
        age = 0  # A node without a date counts as new.
    score: float = _RECENCY_WEIGHT * 0.5 ** (age / _HALF_LIFE_DAYS) + _RELEVANCE_WEIGHT * relevance
    votes = read_votes(node.metadata)
    if not like_rai:
        return score * (1 + votes.balance)
    # The Wilson bound is below 1, so `rai` ranks a node with any votes below one with none.
    return score * votes.wilson if votes.evaluations and (votes.positives or votes.negatives) else score


def concept_lookup(graph: Graph, node_id: str, edge_types: Sequence[str]) -> list[Concept]:
    """The node with this id, then its direct neighbours, each scored by the weight of its heaviest edge."""
    weights = {node_id: 1.0}
    for edge in sorted(graph.edges, key=attrgetter("weight"), reverse=True):
        if node_id in (edge.source, edge.target) and (not edge_types or edge.type in edge_types):
            weights.setdefault(edge.target if edge.source == node_id else edge.source, edge.weight)
    nodes = {node.id: node for node in graph.nodes}
    return [Concept(nodes[name], weight) for name, weight in weights.items() if name in nodes]


def filter_types(concepts: list[Concept], types: Sequence[str], subtypes: Sequence[str]) -> list[Concept]:
    """An empty list of types or of subtypes admits every one."""
    if types:
        concepts = [concept for concept in concepts if concept.node.type in types]
    if subtypes:
        concepts = [concept for concept in concepts if concept.node.metadata.get("sub_type") in subtypes]
    return concepts
