"""Turning a database's rows into texts, times and memories. SQLite lets any cell hold any type."""

from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import Any

import orjson

from ralph_mem.exchange.readers.database import Row
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, timestamp


def cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bytes):
        return readable(cell)
    return str(cell)


def cell_json(cell: object) -> Any:
    """None if the cell holds no valid JSON."""
    try:
        return orjson.loads(cell_text(cell))
    except orjson.JSONDecodeError:
        return None


def cell_time(cell: object, zone: tzinfo | None) -> datetime | None:
    """The time in UTC, if the cell holds one. A time without a zone is in `zone`, or for None in this machine's."""
    try:
        written = datetime.fromisoformat(cell_text(cell).strip())
        return written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


def memory_from_row(table: str, row: Row, memory_type: MemoryType, content: str, zone: tzinfo | None) -> Memory:
    """A memory whose id depends on the row alone. Row ids get reused, so the time is part of it."""
    identity = (table, cell_text(row.get("id")), cell_text(row.get("created_at")) or content)
    created = cell_time(row.get("created_at"), zone)
    if created:
        memory_id = ids.derived_entry_id(*identity, seconds=int(created.timestamp()))
        memory = Memory(memory_id, memory_type, content, created=created.date())
    else:
        memory = Memory(ids.derived_entry_id(*identity), memory_type, content)
    if memory_type not in NOTE_TYPES:
        # This gives a fact its tag.
        return memory.with_tags(())
    # A note's id has four more hex digits than an entry's.
    note = replace(memory, id=f"{memory.id}{ids.digest(*identity) >> 32:04x}")
    updated = cell_time(row.get("updated_at"), zone) or created
    if updated is None:
        return note
    return replace(note, updated=timestamp(updated))
