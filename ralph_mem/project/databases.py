"""Opening the small SQLite files in the cache. They are never synced, since a damaged one is simply started afresh."""

import os
import sqlite3


def open_database(path: str | None, schema: str, busy_seconds: float) -> sqlite3.Connection | None:
    """A connection that starts no transaction by itself, or None if the file is not to be had."""
    if path is None or os.path.islink(path):
        return None
    database = None
    # The thread that lets go of a connection last may not be the one that used it.
    try:
        database = sqlite3.connect(path, timeout=busy_seconds, isolation_level=None, check_same_thread=False)
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.executescript(f"{schema}; PRAGMA user_version = 1")
    except sqlite3.DatabaseError as error:
        if database is not None:
            database.close()
        discard_if_damaged(path, error)
        return None
    return database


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
