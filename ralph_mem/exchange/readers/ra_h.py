"""RA-H's database, in the 2025 schema or the 2026 one. Its times are UTC."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import Any

import orjson

from ralph_mem.exchange.readers.contents import Contents, Database, Row, from_row, words
from ralph_mem.formats.fields import as_list
from ralph_mem.model.limits import MAX_LABEL_CHARACTERS, MAX_TEXT_BYTES
from ralph_mem.model.memory import PIN_TAG, Link, Memory, MemoryType
from ralph_mem.model.validation import UNFIT_FOR_TAG

TABLES = {"nodes", "edges"}


def read(database: Database) -> Contents:
    contents = Contents("an RA-H database", has_derived_ids=True)
    tags = defaultdict(list)
    for assignment in _dimensions(database):
        tags[assignment.get("node_id")].append(UNFIT_FOR_TAG.sub(" ", words(assignment.get("dimension"))))
    nodes = {row.get("id"): _node(row, tags[row.get("id")], contents) for row in database.rows("nodes")}
    links = defaultdict(list)
    for row in database.rows("edges"):
        source, target = (row.get(f"{end}_node_id", row.get(f"{end}_id")) for end in ("from", "to"))
        if source in nodes and target in nodes:
            links[source].append(Link(nodes[target].id, _explanation(row)))
        else:
            contents.skipped.append(f"edge {row.get('id')}: one of its nodes does not exist")
    contents.memories = [replace(node, links=tuple(links[number])) for number, node in nodes.items()]
    return contents


def _dimensions(database: Database) -> Iterator[Row]:
    yield from database.rows("node_dimensions")
    # The upgrade to the 2026 schema drops that table and leaves this.
    for snapshot in () if "node_dimensions" in database.tables else database.rows("dimension_migration_snapshots"):
        yield from (item for item in as_list(_json(snapshot.get("payload"))) if isinstance(item, dict))


def _node(row: Row, tags: list[str], contents: Contents) -> Memory:
    parts: list[str] = []
    for column in ("description", "source", "content", "notes", "chunk"):
        part = words(row.get(column))
        if len("\n\n".join([*parts, part]).encode()) > MAX_TEXT_BYTES:
            contents.skipped.append(f"the {column} of node {row.get('id')}: too long for a memory")
        elif part.strip() and not any(part in earlier for earlier in parts):
            parts = [*(earlier for earlier in parts if earlier not in part), part]
    return replace(
        from_row("nodes", row, MemoryType.NODE, "\n\n".join(parts), UTC),
        title=_label(row.get("title")) or "Untitled node",
        url=_label(row.get("link")),
        subtype=_label(row.get("type")),
    ).with_tags(tags + [PIN_TAG] * (row.get("is_pinned") == 1))


def _explanation(row: Row) -> str | None:
    context = _json(row.get("context"))
    in_context = context.get("explanation") if isinstance(context, dict) else None
    return _label(row.get("explanation") or in_context or row.get("description"))


def _label(value: object) -> str | None:
    return " ".join(words(value).split())[:MAX_LABEL_CHARACTERS] or None


def _json(value: object) -> Any:
    try:
        return orjson.loads(words(value))
    except orjson.JSONDecodeError:
        return None
