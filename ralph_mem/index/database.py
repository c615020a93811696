"""The SQLite index: a cache of the files, which is checked against them before every answer."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from ralph_mem.errors import Warn
from ralph_mem.index import rows
from ralph_mem.index.sources import Source

Answer = TypeVar("Answer")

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


def consult(
    path: Path | None, sources: Sequence[Source], question: Callable[[sqlite3.Connection], Answer], warn: Warn
) -> Answer:
    """Answer from the index at `path`. A damaged one is built again; failing that, one is built in memory."""
    for _ in range(2 if path and not os.path.islink(path) else 0):
        try:
            return _answer(str(path), sources, question, warn)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNAVAILABLE:
                break
            for suffix in ("", "-journal"):
                with suppress(OSError):
                    os.unlink(f"{path}{suffix}")
    return _answer(":memory:", sources, question, warn)


def _answer(
    location: str, sources: Sequence[Source], question: Callable[[sqlite3.Connection], Answer], warn: Warn
) -> Answer:
    with closing(sqlite3.connect(location, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
        database.execute("PRAGMA mmap_size = 268435456")
        database.execute("BEGIN")
        if not _is_current(database, sources):
            database.execute("ROLLBACK")
            _refresh(database, sources)
            database.execute("BEGIN")
        for (warnings,) in database.execute("SELECT warnings FROM sources WHERE warnings NOT NULL ORDER BY key"):
            for warning in warnings.split("\n"):
                warn(warning)
        return question(database)


def _is_created(database: sqlite3.Connection) -> bool:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version not in (0, rows.VERSION):
        raise sqlite3.DatabaseError("the index is of another version")
    return bool(version)


def _is_current(database: sqlite3.Connection, sources: Sequence[Source]) -> bool:
    if not _is_created(database):
        return False
    known = dict(database.execute("SELECT key, stamp FROM sources"))
    return known == {source.key: source.stamp or None for source in sources}


def _refresh(database: sqlite3.Connection, sources: Sequence[Source]) -> None:
    from ralph_mem.index import refresh

    # A power cut can then damage the index, which costs one rebuild. A killed process cannot.
    database.execute("PRAGMA synchronous = OFF")
    database.execute("BEGIN IMMEDIATE")
    if not _is_created(database):
        refresh.create(database)
    refresh.refresh(database, sources)
    database.execute("COMMIT")
