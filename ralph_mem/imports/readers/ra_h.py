"""RA-H's database, in the 2025 schema or the 2026 one. Its times are UTC."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC

from ralph_mem.formats.fields import Fields, as_list
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.imports.readers.database import cell_json, cell_text, memory_from_row
from ralph_mem.model.limits import MAX_LABEL_CHARACTERS, MAX_TEXT_BYTES
from ralph_mem.model.memory import PIN_TAG, Link, Memory, MemoryType
from ralph_mem.model.validation import UNFIT_FOR_TAG

_TEXT_COLUMNS = ("description", "source", "content", "notes", "chunk")


def recognizes(file: ImportedFile) -> bool:
    return file.tables >= {"nodes", "edges"}


def read(file: ImportedFile) -> Contents:
    skipped: list[str] = []
    tags = defaultdict(list)
    for assignment in _read_dimensions(file):
        tags[assignment.get("node_id")].append(re.sub(UNFIT_FOR_TAG, " ", cell_text(assignment.get("dimension"))))
    nodes = {row.get("id"): _node(row, _text(row, skipped), tags[row.get("id")]) for row in file.rows("nodes")}

    links = defaultdict(list)
    for edge in file.rows("edges"):
        source = edge.get("from_node_id", edge.get("from_id"))
        target = edge.get("to_node_id", edge.get("to_id"))
        if source in nodes and target in nodes:
            context = cell_json(edge.get("context"))
            in_context = context.get("explanation") if isinstance(context, dict) else None
            why = _label(edge.get("explanation") or in_context or edge.get("description"))
            links[source].append(Link(nodes[target].id, why))
        else:
            skipped.append(f"edge {edge.get('id')}: one of its nodes does not exist")
    memories = [replace(node, links=tuple(links[number])) for number, node in nodes.items()]
    return Contents("an RA-H database", memories, skipped=skipped, has_derived_ids=True)


def _read_dimensions(file: ImportedFile) -> list[Fields]:
    if "node_dimensions" in file.tables:
        return list(file.rows("node_dimensions"))
    # The upgrade to the 2026 schema drops that table and leaves a snapshot of it.
    payloads = [cell_json(snapshot.get("payload")) for snapshot in file.rows("dimension_migration_snapshots")]
    return [assignment for payload in payloads for assignment in as_list(payload) if isinstance(assignment, dict)]


def _node(row: Fields, text: str, tags: list[str]) -> Memory:
    node = replace(
        memory_from_row("nodes", row, MemoryType.NODE, text, UTC),
        title=_label(row.get("title")) or "Untitled node",
        url=_label(row.get("link")),
        subtype=_label(row.get("type")),
    )
    return node.with_tags([*tags, PIN_TAG] if row.get("is_pinned") == 1 else tags)


def _text(row: Fields, skipped: list[str]) -> str:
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


def _label(cell: object) -> str | None:
    return " ".join(cell_text(cell).split())[:MAX_LABEL_CHARACTERS] or None
