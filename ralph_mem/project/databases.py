"""Opening the small SQLite files in the cache. A damaged one is started afresh."""

import os
import sqlite3

from ralph_mem.index import seals

_SYNCED = "PRAGMA synchronous = FULL"
_UNSYNCED = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"


class _SealingConnection(sqlite3.Connection):
    #: Set once the file is known to be sound.
    path: str | None = None

    def close(self) -> None:
        super().close()
        if self.path and not seals.is_intact(self.path):
            seals.seal(self.path)
        self.path = None


def open_database(
    path: str | None, schema: str, busy_seconds: float, *, is_synced: bool = True
) -> sqlite3.Connection | None:
    """A connection that starts no transaction by itself, or None if the file is not to be had.

    A file that is not synced is quicker to write, but a power cut may undo some of its last changes.
    """
    if path is None or os.path.islink(path):
        return None
    database = None
    try:
        # The thread that lets go of a connection last may not be the one that used it.
        database = sqlite3.connect(
            path, timeout=busy_seconds, isolation_level=None, check_same_thread=False, factory=_SealingConnection
        )
        if is_synced:
            database.executescript(_SYNCED)
        else:
            database.executescript(_UNSYNCED)
        _check(database, path)
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.executescript(f"{schema}; PRAGMA user_version = 1")
    except sqlite3.DatabaseError as error:
        if database is not None:
            database.close()
        discard_if_damaged(path, error)
        return None
    database.path = path
    return database


def _check(database: sqlite3.Connection, path: str) -> None:
    """Raise if the file is damaged. A broken seal alone is no proof, since another process may be at work on it."""
    if seals.is_intact(path):
        return
    if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        raise sqlite3.DatabaseError(f"{path} is damaged")


def in_memory(schema: str) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    database.executescript(schema)
    return database


def discard_if_damaged(path: str | None, error: sqlite3.DatabaseError) -> None:
    """A file that is only locked or read-only stays."""
    if path is None or isinstance(error, sqlite3.OperationalError):
        return
    from contextlib import suppress

    with suppress(OSError):
        os.unlink(path)
