"""What a reader found in a source, and the means to read a database without touching it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

from ralph_mem.errors import StorageError
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.tasks import Task
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, timestamp

Row = dict[str, Any]


@dataclass
class Contents:
    kind: str
    memories: list[Memory] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    #: What could not be taken, each with the reason.
    skipped: list[str] = field(default_factory=list)
    #: The ids were derived from the source's rows, so one that is already here marks an earlier import.
    has_derived_ids: bool = False


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # Plain tables only: a view can run without end, and a virtual table needs its extension.
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        self.tables = {name for (name,) in connection.execute(listing)}

    def rows(self, table: str) -> Iterator[Row]:
        """Nothing for a table that this version of the schema lacks."""
        if table in self.tables:
            cursor = self._connection.execute(f'SELECT * FROM "{table}"')
            names = [column[0] for column in cursor.description]
            yield from (dict(zip(names, row, strict=True)) for row in cursor)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """A copy, with its write-ahead log. Even opening the original read-only would leave files beside it."""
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
                yield Database(connection)
        except sqlite3.DatabaseError as error:
            raise StorageError(f"Cannot read the database {path}: {error}.") from error


def words(value: object) -> str:
    return "" if value is None else readable(value) if isinstance(value, bytes) else str(value)


def moment(value: object, zone: tzinfo | None) -> datetime | None:
    """A time without a zone is in `zone`, or for None in this machine's."""
    try:
        written = datetime.fromisoformat(words(value).strip())
        return written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


def from_row(table: str, row: Row, memory_type: MemoryType, content: str, zone: tzinfo | None) -> Memory:
    """A memory whose id depends on the row alone. Row ids get reused, so the time is part of it."""
    created, updated = moment(row.get("created_at"), zone), moment(row.get("updated_at"), zone)
    identity = (table, words(row.get("id")), words(row.get("created_at")) or content)
    memory_id = ids.derived_entry_id(*identity, seconds=int(created.timestamp()) if created else None)
    if memory_type not in NOTE_TYPES:
        return Memory(memory_id, memory_type, content, (), created and created.date()).with_tags(())
    changed = updated or created
    memory_id += f"{ids.digest(*identity) >> 32:04x}"
    return Memory(
        memory_id, memory_type, content, (), created and created.date(), updated=timestamp(changed) if changed else None
    )
