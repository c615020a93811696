"""RaiSE's node-link graph, and its JSON form."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ralph_mem.files import read
from ralph_mem.formats.text import Text
from ralph_mem.model.errors import NotFoundError, StorageError
from ralph_mem.model.limits import MAX_FILE_BYTES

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
