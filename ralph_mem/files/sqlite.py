"""Opening the small SQLite files in the cache. A damaged one is started afresh.

Noticing that something other than ourselves wrote to a database, since SQLite keeps no checksums.

A seal is a small file beside the database, with the size and times that we left it with. Only `os.stat` touches the
database here: to close a file would release the locks that SQLite holds on it.

What the index needs of the SQLite that Python was built with.
"""

import os
import sqlite3

from ralph_mem.model.errors import RalphMemError

SUFFIX = "-seal"


def is_intact(path: str) -> bool:
    try:
        with open(path + SUFFIX, "rb", opener=_open_no_link) as file:
            return file.read() == _state(path)
    except OSError:
        return False


def seal(path: str) -> None:
    """A seal that is lost or cannot be written costs only a check or a rebuild, so it is not synced."""
    try:
        with open(path + SUFFIX, "wb", opener=_open_no_link) as file:
            file.write(_state(path))
    except OSError:
        return


def _state(path: str) -> bytes:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()


def _open_no_link(path: str, flags: int) -> int:
    """Outside git the cache lies in the project, where a link may have come with a download."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0), 0o666)


_SYNCED = "PRAGMA synchronous = FULL"
_UNSYNCED = "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY"


class _SealingConnection(sqlite3.Connection):
    #: Set once the file is known to be sound.
    path: str | None = None

    def close(self) -> None:
        super().close()
        if self.path and not is_intact(self.path):
            seal(self.path)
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
    if is_intact(path):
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


# With 3.26, a hook finds nothing for a prompt that has an answer, and no query fails.
_LEAST_VERSION = (3, 28)
# A query that fails without each optional part.
_PROBES = {"FTS5": "SELECT fts5_source_id()", "JSON": "SELECT json(1)"}


def check_sqlite(database: sqlite3.Connection) -> None:
    """Raise if this SQLite is too old, or was built without a part that we use."""
    if sqlite3.sqlite_version_info < _LEAST_VERSION:
        raise _unfit("is too old")
    for part, probe in _PROBES.items():
        try:
            database.execute(probe).fetchall()
        except sqlite3.OperationalError:
            raise _unfit(f"was built without {part}") from None


def _unfit(fault: str) -> RalphMemError:
    least = ".".join(map(str, _LEAST_VERSION))
    return RalphMemError(
        f"This Python's SQLite {sqlite3.sqlite_version} {fault}. "
        f"Install ralph-mem with a Python that has SQLite {least} or later, with FTS5 and JSON."
    )
