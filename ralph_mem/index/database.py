"""The connection to the index."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ralph_mem.files import cache
from ralph_mem.index import rows, schema
from ralph_mem.index.files import Source
from ralph_mem.model.errors import Warn, ignore

Answer = TypeVar("Answer")
Row = Sequence[Any]


class Database:
    def __init__(
        self, path: Path | None, sources: Sequence[Source], warn: Warn, warn_of_lag: Warn, report: Warn = ignore
    ) -> None:
        """It is brought up to date with `sources` at the first query. Without a `path` it is kept in memory."""
        self._cache = cache.Database(str(path) if path else None, schema.SCHEMA)
        self._sources = sources
        self._warn = warn
        self._warn_of_lag = warn_of_lag
        self._report = report
        self._lags = False

    def query(self, sql: str, values: Mapping[str, object], read: Callable[[Iterable[Row]], Answer]) -> Answer:
        """What `read` makes of the query's rows. It may raise `DatabaseError` for one that is damaged."""
        return self._cache.retry(lambda: read(self._connected().execute(sql, values)))

    def is_on_disk(self) -> bool:
        """Whether the file, and not a stand-in in memory, was brought up to date with every source."""
        self.query("SELECT 1", {}, list)
        return self._cache.path is not None and not self._lags

    def close(self) -> None:
        self._cache.close()

    def _connected(self) -> sqlite3.Connection:
        """A connection inside a read transaction, so that all of its answers agree."""
        connection = self._cache.connection
        if connection.in_transaction:
            return connection
        rows.define_functions(connection)
        connection.execute("BEGIN")
        if not _is_current(connection, self._sources):
            from ralph_mem.index import refresh

            connection.execute("ROLLBACK")
            with self._cache.transaction():
                update = refresh.Refresh(connection, self._warn_of_lag)
                update.run(self._sources, self._report)
            self._lags = update.lags
            connection.execute("BEGIN")
        for (warnings,) in connection.execute("SELECT warnings FROM sources WHERE warnings NOT NULL ORDER BY key"):
            for warning in warnings.split("\n"):
                self._warn(warning)
        return connection


def _is_current(connection: sqlite3.Connection, sources: Sequence[Source]) -> bool:
    known = dict(connection.execute("SELECT key, stamp FROM sources"))
    # An empty stamp proves nothing, so it is made to equal none that is stored.
    return known == {source.key: source.stamp or None for source in sources}
