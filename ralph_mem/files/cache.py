"""SQLite files that may be lost at any time. Every cache is one, and they all recover in the same way.

A file that is damaged, or has another schema, is started afresh. One that is busy, read-only or not to be had gives
way to a database in memory.

SQLite keeps no checksums, and reads a zeroed sector of text without complaint. So each commit leaves a seal beside the
file: the schema's checksum with the file's inode, size and times. A file that does not match its seal is damaged.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, TypeVar

from ralph_mem.model.errors import RalphMemError

Result = TypeVar("Result")
Values = Sequence[object] | Mapping[str, object]

# With 3.26, a hook finds nothing for a prompt that has an answer, and no query fails.
_LEAST_VERSION = (3, 28)
# A query that fails without each optional part of SQLite.
_PROBES = {"FTS5": "SELECT fts5_source_id()", "JSON": "SELECT json(1)"}
# After these errors the file is sound, but not to be had just now.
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
_SEAL_BYTES = 128
_MOST_IDLE = 16


class Database:
    """A cache with the tables of `schema`, whose statements are separated by semicolons.

    Opening never fails. A later statement may raise `sqlite3.DatabaseError`: put the work that depends on it in
    `retry`, or give up and call `recover`. Write only through `write` or `transaction`, which renew the seal.
    """

    #: A server sets this to {}. A closed connection then waits here for the next user of its file, with its parsed
    #: schema, statements and pages. It holds no lock, and the seal is checked at each use.
    idle: ClassVar[dict[tuple[object, ...], sqlite3.Connection] | None] = None

    def __init__(self, path: str | None, schema: str, *, wait: float = 2.0, is_synced: bool = True) -> None:
        """`wait` is the seconds to wait for another process. Without syncs, a power cut may undo the last changes."""
        #: None once the cache is in memory. Outside git, a link may have come with a download.
        self.path = None if path is None or os.path.islink(path) else path
        self._schema = schema
        self._wait = wait
        self._is_synced = is_synced
        self._connection: sqlite3.Connection | None = None
        self._has_failed = False
        self._idle_key: tuple[object, ...] | None = None

    @property
    def connection(self) -> sqlite3.Connection:
        """It starts no transaction by itself."""
        return self._connection or self.retry(self._connect)

    def query(self, sql: str, values: Values = ()) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def write(self, sql: str, values: Values = ()) -> None:
        self.write_many(sql, [values])

    def write_many(self, sql: str, rows: Iterable[Values]) -> None:
        with self.transaction() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Keep other writers waiting, and commit at the end of the block. Inside another, it joins that one."""
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        # After a failure the connection may keep its lock, so it must not wait for another user.
        idle_key, self._idle_key = self._idle_key, None
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield connection
            # This keeps the lock past the commit, so that no reader finds the new file with the old seal.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._write_seal()
        # The lock goes at the end of the next read.
        connection.executescript("PRAGMA locking_mode = NORMAL; PRAGMA user_version")
        self._idle_key = idle_key

    def retry(self, work: Callable[[], Result]) -> Result:
        """Run `work`. If the cache fails, run it again on an empty one."""
        while True:
            try:
                return work()
            except sqlite3.DatabaseError as error:
                if self.path is None:
                    raise
                self.recover(error)

    def recover(self, error: sqlite3.DatabaseError) -> None:
        """Go on with an empty cache: a new file after the first damage, and otherwise one in memory."""
        self._idle_key = None
        self.close()
        is_damaged = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE not in _UNAVAILABLE
        if is_damaged and self.path:
            for suffix in ("", "-journal"):
                with suppress(OSError):
                    os.unlink(self.path + suffix)
        if self._has_failed or not is_damaged:
            self.path = None
        self._has_failed = True

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection and self.idle is not None and self._idle_key:
            connection.rollback()
            if len(self.idle) >= _MOST_IDLE:
                self.idle.clear()
            self.idle[self._idle_key] = connection
        elif connection:
            connection.close()

    __del__ = close

    def _connect(self) -> sqlite3.Connection:
        connection = self._connection = self._take_idle() or self._open()
        with connection:
            connection.execute("BEGIN")
            is_new = _is_empty(connection)
            if not is_new and not self._is_sealed():
                raise sqlite3.DatabaseError(f"{self.path} is not as it was left")
        if is_new:
            _check_sqlite(connection)
            with self.transaction():
                # Another process may have come first.
                if _is_empty(connection):
                    for statement in self._schema.split(";"):
                        connection.execute(statement)
        return connection

    def _take_idle(self) -> sqlite3.Connection | None:
        if self.idle is not None and self.path:
            with suppress(OSError):
                # No other file can get the inode while a connection has it open.
                self._idle_key = self.path, os.stat(self.path).st_ino, self._wait
                return self.idle.pop(self._idle_key, None)
        return None

    def _open(self) -> sqlite3.Connection:
        # The thread that lets go of a connection last may not be the one that used it.
        self._connection = connection = sqlite3.connect(
            self.path or ":memory:", timeout=self._wait, isolation_level=None, check_same_thread=False
        )
        if self._is_synced:
            # With less, a power cut can leave a mix of old and new pages that reads without an error.
            connection.execute("PRAGMA synchronous = FULL")
        else:
            connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        return connection

    def _is_sealed(self) -> bool:
        try:
            with open(f"{self.path}-seal", "rb", opener=_open_seal) as file:
                return file.read(_SEAL_BYTES) == self._seal()
        except OSError:
            return False

    def _write_seal(self) -> None:
        """A seal that is lost costs only a rebuild, so it is not synced."""
        if self.path:
            with suppress(OSError), open(f"{self.path}-seal", "wb", opener=_open_seal) as file:
                file.write(self._seal())

    def _seal(self) -> bytes:
        # Only `stat` may touch the file: to close it would release the locks that SQLite holds on it.
        status = os.stat(str(self.path))
        parts = (
            zlib.crc32(self._schema.encode()),
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        return " ".join(map(str, parts)).encode().ljust(_SEAL_BYTES)


def _open_seal(path: str, flags: int) -> int:
    """Follow no link, and overwrite in place: some file systems sync a file that was truncated."""
    return os.open(path, flags & ~os.O_TRUNC | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0), 0o666)


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()


def _check_sqlite(connection: sqlite3.Connection) -> None:
    """Raise if this SQLite is too old, or was built without a part that we use."""
    fault = "is too old" if sqlite3.sqlite_version_info < _LEAST_VERSION else None
    for part, probe in _PROBES.items():
        try:
            connection.execute(probe).fetchall()
        except sqlite3.OperationalError:
            fault = fault or f"was built without {part}"
    if fault:
        least = ".".join(map(str, _LEAST_VERSION))
        raise RalphMemError(
            f"This Python's SQLite {sqlite3.sqlite_version} {fault}. "
            f"Install ralph-mem with a Python that has SQLite {least} or later, with FTS5 and JSON."
        )
