"""The connection to the index. A damaged index is built again, and failing that, one is built in memory."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ralph_mem.files import sqlite
from ralph_mem.index import rows, schema
from ralph_mem.index.files import Source
from ralph_mem.model.errors import Warn, ignore

Answer = TypeVar("Answer")
Row = Sequence[Any]

_BUSY_SECONDS = 2.0
# The index is sound, but not to be had just now.
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
}
# The low byte of an extended result code is the primary one.
_PRIMARY_CODE = 0xFF


class Database:
    def __init__(
        self, path: Path | None, sources: Sequence[Source], warn: Warn, warn_of_lag: Warn, report: Warn = ignore
    ) -> None:
        """It is brought up to date with `sources` at the first query. Without a `path` it is kept in memory."""
        self._path = path
        if path and os.path.islink(path):
            self._path = None
        self._sources = sources
        self._warn = warn
        self._warn_of_lag = warn_of_lag
        self._report = report
        self._connection: sqlite3.Connection | None = None
        self._was_rebuilt = False
        self._lags = False

    def query(self, sql: str, values: Mapping[str, object], read: Callable[[Iterable[Row]], Answer]) -> Answer:
        """What `read` makes of the query's rows. It may raise `DatabaseError` for one that is damaged."""
        while True:
            try:
                return read(self._connected().execute(sql, values))
            except sqlite3.DatabaseError as error:
                if self._path is None:
                    raise
                self._recover(error)

    def is_on_disk(self) -> bool:
        """Whether the file, and not a stand-in in memory, was brought up to date with every source."""
        self.query("SELECT 1", {}, list)
        return self._path is not None and not self._lags

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _connected(self) -> sqlite3.Connection:
        """A connection inside a read transaction, so that all of its answers agree."""
        if self._connection is not None:
            return self._connection
        connection = sqlite3.connect(self._path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None)
        self._connection = connection
        rows.define_functions(connection)
        connection.execute("BEGIN")
        if not (self._is_built(connection) and _is_current(connection, self._sources)):
            connection.execute("ROLLBACK")
            self._refresh(connection)
            connection.execute("BEGIN")
        for (warnings,) in connection.execute("SELECT warnings FROM sources WHERE warnings NOT NULL ORDER BY key"):
            for warning in warnings.split("\n"):
                self._warn(warning)
        return connection

    def _refresh(self, connection: sqlite3.Connection) -> None:
        from ralph_mem.index import refresh

        # With less, a power cut can leave a mix of old and new pages that reads without an error.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("BEGIN IMMEDIATE")
        if not self._is_built(connection):
            refresh.create(connection)
        update = refresh.Refresh(connection, self._warn_of_lag)
        update.run(self._sources, self._report)
        self._lags = update.lags
        # This keeps the lock past the commit, so that no reader finds the new file with the old seal.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("COMMIT")
        if self._path:
            sqlite.seal(os.fspath(self._path))
        connection.execute("PRAGMA locking_mode = NORMAL")
        # The lock goes at the end of the next read.
        connection.execute("PRAGMA user_version").fetchall()

    def _is_built(self, connection: sqlite3.Connection) -> bool:
        """Whether the tables exist. Raises `DatabaseError` if they cannot be trusted. It needs a transaction."""
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version not in (0, schema.VERSION):
            raise sqlite3.DatabaseError("the index is of another version")
        if version and self._path and not sqlite.is_intact(os.fspath(self._path)):
            raise sqlite3.DatabaseError("the index is not as it was left")
        return bool(version)

    def _recover(self, error: sqlite3.DatabaseError) -> None:
        """Make ready for another try: with a new file after the first damage, and otherwise in memory."""
        self.close()
        is_damaged = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE not in _UNAVAILABLE
        if is_damaged:
            for suffix in ("", "-journal"):
                with suppress(OSError):
                    os.unlink(f"{self._path}{suffix}")
        if self._was_rebuilt or not is_damaged:
            self._path = None
        self._was_rebuilt = True


def _is_current(connection: sqlite3.Connection, sources: Sequence[Source]) -> bool:
    known = dict(connection.execute("SELECT key, stamp FROM sources"))
    # An empty stamp proves nothing, so it is made to equal none that is stored.
    return known == {source.key: source.stamp or None for source in sources}
