"""RaiSE's node-link graph, and its JSON form."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from ralph_mem.errors import NotFoundError, StorageError
from ralph_mem.files import reading
from ralph_mem.formats.text import Text
from ralph_mem.model.limits import MAX_FILE_BYTES

# It holds every memory again, indented, with up to ten inferred edges for each.
_MAX_INDEX_BYTES = 4 * MAX_FILE_BYTES


class Node(NamedTuple):
    id: str
    type: str
    content: str
    source_file: str
    #: Empty if the source gives no date.
    created: str
    metadata: Mapping[str, Any]


class Relation(NamedTuple):
    type: str
    source: str
    target: str
    weight: float = 1.0
    metadata: Mapping[str, Any] | None = None


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Relation] = field(default_factory=list)

    def to_json(self) -> bytes:
        keys: Counter[tuple[str, str]] = Counter()
        edges = []
        for kind, source, target, weight, metadata in self.edges:
            ends = {"source": source, "target": target, "key": keys[source, target]}
            edges.append({"type": kind, "weight": weight, **(metadata or {}), **ends})
            keys[source, target] += 1
        nodes = [node._asdict() for node in self.nodes]
        document = {"directed": True, "multigraph": True, "graph": {}, "nodes": nodes, "edges": edges}
        return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read_index(path: Path) -> Graph:
    if (data := reading.read(path, _MAX_INDEX_BYTES)) is None:
        raise NotFoundError(f"There is no index at {path}. Write one with `ralph-mem graph build`.")
    try:
        document = orjson.loads(Text(data).data)
        return Graph([_node(each) for each in document["nodes"]], [_relation(each) for each in document["edges"]])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise StorageError(f"{path} is not a node-link index. Write it again with `ralph-mem graph build`.") from None


def _node(fields: dict[str, Any]) -> Node:
    kind, content, source, created = (str(fields.get(key) or "") for key in Node._fields[1:5])
    return Node(str(fields["id"]), kind, content, source, created, dict(fields.get("metadata") or {}))


def _relation(fields: dict[str, Any]) -> Relation:
    metadata = {key: value for key, value in fields.items() if key not in ("type", "weight", "source", "target", "key")}
    ends = str(fields["source"]), str(fields["target"])
    return Relation(str(fields.get("type")), *ends, float(fields.get("weight", 1.0)), metadata or None)
