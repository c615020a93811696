"""RaiSE's node-link graph, and its JSON form."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from ralph_mem.model.memory import PIN_TAG, Votes, casefold

# The index holds every memory again, indented, with up to ten inferred edges for each.
_MAX_INDEX_BYTES = 4 * MAX_FILE_BYTES
# An edge's other keys are its metadata.
_EDGE_KEYS = ("type", "weight", "source", "target", "key")
#: The key in a node's metadata for a second id, by which a lookup finds it too.
ALIAS = "alias"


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


GraphParts = Iterator[Node | Relation]


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Relation] = field(default_factory=list)

    def to_json(self) -> bytes:
        nodes = [node.as_json() for node in self.nodes]
        document = {"directed": True, "multigraph": True, "graph": {}, "nodes": nodes, "edges": self._edge_fields()}
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    def _edge_fields(self) -> list[dict[str, Any]]:
        """An edge's key is the number of earlier edges from its source to its target."""
        earlier: Counter[tuple[str, str]] = Counter()
        written = []
        for edge in self.edges:
            ends = (edge.source, edge.target)
            fields = {"type": edge.type, "weight": edge.weight, **(edge.metadata or {})}
            fields |= {"source": edge.source, "target": edge.target, "key": earlier[ends]}
            written.append(fields)
            earlier[ends] += 1
        return written


def read_index(path: Path) -> Graph:
    data = read.read(path, _MAX_INDEX_BYTES)
    if data is None:
        raise NotFoundError(f"There is no index at {path}. Write one with `ralph-mem graph build`.")
    try:
        document = orjson.loads(Text(data).data)
        nodes = [_node(fields) for fields in document["nodes"]]
        edges = [_relation(fields) for fields in document["edges"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StorageError(f"{path} is not a node-link index. Write it again with `ralph-mem graph build`.") from None
    return Graph(nodes, edges)


def _node(fields: dict[str, Any]) -> Node:
    return Node(
        id=str(fields["id"]),
        type=str(fields.get("type") or ""),
        content=str(fields.get("content") or ""),
        source_file=str(fields.get("source_file") or ""),
        created=str(fields.get("created") or ""),
        metadata=dict(fields.get("metadata") or {}),
    )


def _relation(fields: dict[str, Any]) -> Relation:
    metadata = {key: value for key, value in fields.items() if key not in _EDGE_KEYS}
    return Relation(
        type=str(fields.get("type")),
        source=str(fields["source"]),
        target=str(fields["target"]),
        weight=float(fields.get("weight", 1.0)),
        metadata=metadata or None,
    )


_HALF_LIFE_DAYS = 30
_RECENCY_WEIGHT = 0.3
_RELEVANCE_WEIGHT = 0.7
_SCORE_DECIMALS = 4
_DATE_LENGTH = len("YYYY-MM-DD")


class Concept(NamedTuple):
    node: Node
    score: float


class _Formula(NamedTuple):
    #: The form in which keywords and texts are compared.
    folded: Callable[[str], str]
    searched_text: Callable[[Node], str]
    #: 1 for a node without votes.
    vote_factor: Callable[[Votes], float]


def filter_types(concepts: list[Concept], types: Sequence[str], subtypes: Sequence[str]) -> list[Concept]:
    """An empty list of types or of subtypes admits every one."""
    if types:
        concepts = [concept for concept in concepts if concept.node.type in types]
    if subtypes:
        concepts = [concept for concept in concepts if concept.node.metadata.get("sub_type") in subtypes]
    return concepts


def keyword_search(nodes: Iterable[Node], query: str, today: date, formula_name: str) -> list[Concept]:
    """Best first. Ties keep the order of the nodes."""
    formula = _formula_named(formula_name)
    keywords = formula.folded(query).split()
    concepts = []
    for node in nodes:
        text = formula.folded(formula.searched_text(node))
        found = [keyword for keyword in keywords if keyword in text]
        if found or any(keyword in node.type for keyword in keywords):
            score = _score(node, len(found) / len(keywords), today, formula)
            concepts.append(Concept(node, round(score, _SCORE_DECIMALS)))
    return sorted(concepts, key=attrgetter("score"), reverse=True)


def concept_lookup(graph: Graph, node_id: str, edge_types: Sequence[str]) -> list[Concept]:
    """The node with this id, then its direct neighbours, each scored by the weight of its heaviest edge."""
    nodes = {node.id: node for node in graph.nodes}
    if node_id not in nodes:
        aliased = (node.id for node in graph.nodes if node.metadata.get(ALIAS) == node_id)
        node_id = next(aliased, node_id)
    weights = {node_id: 1.0}
    for edge in sorted(graph.edges, key=attrgetter("weight"), reverse=True):
        if edge_types and edge.type not in edge_types:
            continue
        if edge.source == node_id:
            weights.setdefault(edge.target, edge.weight)
        elif edge.target == node_id:
            weights.setdefault(edge.source, edge.weight)
    return [Concept(nodes[name], weight) for name, weight in weights.items() if name in nodes]


def _formula_named(name: str) -> _Formula:
    if name == "balanced":
        return _Formula(casefold, _content_tags_and_title, _balanced_factor)
    if name == "raise":
        return _Formula(str.lower, attrgetter("content"), _wilson_factor)
    raise InvalidInputError(f"There is no formula {name!r}. Use balanced or raise.")


def _content_tags_and_title(node: Node) -> str:
    """`rai` searches the content alone, but its manual says that tags match too."""
    tags = as_texts(node.metadata.get("context"))
    title = str(node.metadata.get("title", ""))
    return "\n".join([node.content, *tags, title])


def _score(node: Node, relevance: float, today: date, formula: _Formula) -> float:
    if is_true(node.metadata.get(PIN_TAG)) or is_true(node.metadata.get("base")):
        return relevance
    recency: float = 0.5 ** (_age_in_days(node, today) / _HALF_LIFE_DAYS)
    return (_RECENCY_WEIGHT * recency + _RELEVANCE_WEIGHT * relevance) * formula.vote_factor(read_votes(node.metadata))


def _age_in_days(node: Node, today: date) -> int:
    """A node without a date counts as new."""
    try:
        created = date.fromisoformat(node.created[:_DATE_LENGTH])
    except ValueError:
        return 0
    return max(0, (today - created).days)


def _balanced_factor(votes: Votes) -> float:
    return 1 + votes.balance


def _wilson_factor(votes: Votes) -> float:
    """The bound is below 1, so `rai` ranks a node with any votes below one with none."""
    if votes.evaluations and (votes.positives or votes.negatives):
        return votes.wilson
    return 1.0
