"""Reading another program's SQLite database without touching it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ralph_mem.errors import StorageError
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.text import readable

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
