"""RA-H's database, in the 2025 schema or the 2026 one. Its times are UTC."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import Any

from ralph_mem.formats.fields import as_list
from ralph_mem.imports.readers.contents import Contents
from ralph_mem.imports.readers.database import Database, Row, cell_json, cell_text, memory_from_row
from ralph_mem.model.limits import MAX_LABEL_CHARACTERS, MAX_TEXT_BYTES
from ralph_mem.model.memory import PIN_TAG, Link, Memory, MemoryType
from ralph_mem.model.validation import UNFIT_FOR_TAG

#: A database with all of these is RA-H's.
TABLES = {"nodes", "edges"}
_TEXT_COLUMNS = ("description", "source", "content", "notes", "chunk")


def read(database: Database) -> Contents:
    skipped: list[str] = []
    tags = _tags_by_node(database)
    nodes = {}
    for row in database.rows("nodes"):
        number = row.get("id")
        nodes[number] = _node(row, _text(row, skipped), tags[number])
    links = _links_by_node(database, nodes, skipped)
    memories = [replace(node, links=tuple(links[number])) for number, node in nodes.items()]
    return Contents("an RA-H database", memories, skipped=skipped, has_derived_ids=True)


def _tags_by_node(database: Database) -> defaultdict[object, list[str]]:
    tags: defaultdict[object, list[str]] = defaultdict(list)
    for assignment in _dimension_assignments(database):
        tag = re.sub(UNFIT_FOR_TAG, " ", cell_text(assignment.get("dimension")))
        tags[assignment.get("node_id")].append(tag)
    return tags


def _dimension_assignments(database: Database) -> Iterator[Row]:
    if "node_dimensions" in database.tables:
        yield from database.rows("node_dimensions")
        return
    # The upgrade to the 2026 schema drops that table and leaves a snapshot of it.
    for snapshot in database.rows("dimension_migration_snapshots"):
        for assignment in as_list(cell_json(snapshot.get("payload"))):
            if isinstance(assignment, dict):
                yield assignment


def _node(row: Row, text: str, tags: list[str]) -> Memory:
    if row.get("is_pinned") == 1:
        tags = [*tags, PIN_TAG]
    node = replace(
        memory_from_row("nodes", row, MemoryType.NODE, text, UTC),
        title=_label(row.get("title")) or "Untitled node",
        url=_label(row.get("link")),
        subtype=_label(row.get("type")),
    )
    return node.with_tags(tags)


def _text(row: Row, skipped: list[str]) -> str:
    """A node's text columns joined, without any that another one contains."""
    parts: list[str] = []
    for column in _TEXT_COLUMNS:
        part = cell_text(row.get(column))
        if len("\n\n".join([*parts, part]).encode()) > MAX_TEXT_BYTES:
            skipped.append(f"the {column} of node {row.get('id')}: too long for a memory")
        elif part.strip() and not any(part in earlier for earlier in parts):
            parts = [earlier for earlier in parts if earlier not in part]
            parts.append(part)
    return "\n\n".join(parts)


def _links_by_node(database: Database, nodes: dict[Any, Memory], skipped: list[str]) -> defaultdict[object, list[Link]]:
    links: defaultdict[object, list[Link]] = defaultdict(list)
    for row in database.rows("edges"):
        source = row.get("from_node_id", row.get("from_id"))
        target = row.get("to_node_id", row.get("to_id"))
        if source in nodes and target in nodes:
            links[source].append(Link(nodes[target].id, _explanation(row)))
        else:
            skipped.append(f"edge {row.get('id')}: one of its nodes does not exist")
    return links


def _explanation(edge: Row) -> str | None:
    context = cell_json(edge.get("context"))
    if not isinstance(context, dict):
        context = {}
    return _label(edge.get("explanation") or context.get("explanation") or edge.get("description"))


def _label(cell: object) -> str | None:
    return " ".join(cell_text(cell).split())[:MAX_LABEL_CHARACTERS] or None
