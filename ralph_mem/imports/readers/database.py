"""Reading another program's SQLite database without touching it. SQLite lets any cell hold any type."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import orjson

from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.fields import Fields
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, timestamp

_SQLITE_MAGIC = b"SQLite format 3\0"


def is_database(path: Path) -> bool:
    with as_storage_error("read", path), path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


@contextmanager
def open_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a copy, with its write-ahead log. Even opening the original read-only would leave files beside it."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "source.db"
        with as_storage_error("read", path):
            shutil.copyfile(path, copy)
            for suffix in ("-wal", "-journal"):
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        try:
            with closing(sqlite3.connect(copy)) as connection:
                connection.text_factory = readable
                yield connection
        except sqlite3.DatabaseError as error:
            raise StorageError(f"Cannot read the database {path}: {error}.") from error


def cell_text(cell: object) -> str:
    if cell is None:
        return ""
    return readable(cell) if isinstance(cell, bytes) else str(cell)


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


def memory_from_row(table: str, row: Fields, memory_type: MemoryType, content: str, zone: tzinfo | None) -> Memory:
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
    return replace(note, updated=timestamp(updated)) if updated else note
