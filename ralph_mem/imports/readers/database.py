"""Reading another program's SQLite database without touching it.

Turning a database's rows into texts, times and memories. SQLite lets any cell hold any type.
"""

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
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, timestamp

#: A row's cells, by the name of their column.
Row = dict[str, Any]

_SQLITE_MAGIC = b"SQLite format 3\0"
# Plain tables only: a view can run without end, and a virtual table needs its extension.
_PLAIN_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.tables = {name for (name,) in connection.execute(_PLAIN_TABLES)}

    def rows(self, table: str) -> Iterator[Row]:
        """A table that this version of the schema lacks has no rows."""
        if table not in self.tables:
            return
        cursor = self._connection.execute(f'SELECT * FROM "{table}"')
        names = [column[0] for column in cursor.description]
        for cells in cursor:
            yield dict(zip(names, cells, strict=True))


def is_database(path: Path) -> bool:
    with as_storage_error("read", path), path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


@contextmanager
def open_copy(path: Path) -> Iterator[Database]:
    """Open a copy, with its write-ahead log. Even opening the original read-only would leave files beside it."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "source.db"
        _copy_with_logs(path, copy)
        try:
            with closing(sqlite3.connect(copy)) as connection:
                connection.text_factory = readable
                yield Database(connection)
        except sqlite3.DatabaseError as error:
            raise StorageError(f"Cannot read the database {path}: {error}.") from error


def _copy_with_logs(path: Path, copy: Path) -> None:
    with as_storage_error("read", path):
        shutil.copyfile(path, copy)
        for suffix in ("-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")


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
