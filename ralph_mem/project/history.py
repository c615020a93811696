"""What the checked-out history did to paths and names, cached commit by commit.

Commits are read in batches, and each batch is kept. So a command that runs out of time leaves less for the next.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ralph_mem.files.stamps import stamp
from ralph_mem.git.checkout import Checkout
from ralph_mem.project.databases import in_memory, open_database

if TYPE_CHECKING:
    from ralph_mem.project.history_reading import Reader

FILE = "history-2.db"
_BUSY_SECONDS = 0.2
# A commit's id is higher than its parents'. The flags say which of the other tables have its rows.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS commits (
        id INTEGER PRIMARY KEY, hash TEXT UNIQUE, time INTEGER,
        touches_memory DEFAULT 0, has_paths DEFAULT 0, has_removed DEFAULT 0, has_written DEFAULT 0
    );
    CREATE INDEX IF NOT EXISTS commits_by_time ON commits (time);
    CREATE TABLE IF NOT EXISTS paths (path BLOB, at INTEGER, is_added, PRIMARY KEY (path, at)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS removed (name TEXT, path BLOB, at INTEGER, PRIMARY KEY (name, path, at)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS written (line INTEGER, at INTEGER, PRIMARY KEY (line, at)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS facts (key BLOB PRIMARY KEY, state TEXT, value BLOB) WITHOUT ROWID
"""
# The files in git's folder that say what is staged, and what is left out.
_STATE_FILES = ("index", "info/sparse-checkout")
#: The state of a fact that no later commit or change can alter.
FOREVER = "forever"
_MOST_FILES = 8
_MOST_FILES_OF_FOLDER = 40


def _raw(path: str) -> bytes:
    """A path may hold bytes that are not UTF-8, which SQLite takes only as a blob."""
    return path.encode(errors="surrogateescape")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


class History:
    """It raises `GitError` if git fails or time runs out, and `DatabaseError` if the cache is busy or damaged."""

    def __init__(self, checkout: Checkout, location: str | None) -> None:
        self.checkout = checkout
        self._database = open_database(location, _SCHEMA, _BUSY_SECONDS) or in_memory(_SCHEMA)
        self._is_read: set[str] = set()

    def __del__(self) -> None:
        self._database.close()

    @cached_property
    def state(self) -> str:
        """Differs after a commit, a `git add` or a change to what is ignored. Empty if that cannot be told."""
        checkout = self.checkout
        files = [checkout.git_dir / name for name in _STATE_FILES]
        files += [checkout.common_dir / "info/exclude", checkout.top / ".gitignore", checkout.root / ".gitignore"]
        stamps = [stamp(str(file)) for file in files]
        if "" in stamps:
            return ""
        return f"{checkout.head} {stamps}"

    def fact(self, key: str, state: str | None) -> str | None:
        """What was noted under `key` in this state, or for None, in any."""
        for known_state, value in self._database.execute("SELECT state, value FROM facts WHERE key = ?", (_raw(key),)):
            if state is None or (state and state == known_state):
                return _text(value)
        return None

    def note(self, key: str, state: str, value: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", (_raw(key), state, _raw(value)))

    def once_had(self, path: str) -> bool:
        """Whether any commit had this file or folder."""
        self._read_paths()
        query = "SELECT 1 FROM paths WHERE path = :path OR (path > :below AND path < :after) LIMIT 1"
        return bool(self.checkout.head) and self._first(query, _ranges(path)) is not None

    def once_had_among(self, paths: Iterable[str]) -> list[str]:
        """As `once_had`, for many. Most words that look like paths start with no name that the project's root had."""
        paths = list(paths)
        tops = set(filter(self.once_had, {path.partition("/")[0] for path in paths}))
        return [path for path in paths if path.partition("/")[0] in tops and self.once_had(path)]

    def deleted_in(self, path: str) -> str | None:
        """The commit that deleted a file, unless a later one brought it back."""
        self._read_paths()
        query = """
            SELECT CASE WHEN NOT is_added THEN hash END FROM paths JOIN commits ON id = at
            WHERE path = ? ORDER BY at DESC
        """
        return self._first(query, (_raw(path),))

    def added_in(self, path: str) -> str | None:
        """The last commit that added a file."""
        self._read_paths()
        query = "SELECT hash FROM paths JOIN commits ON id = at WHERE path = ? AND is_added ORDER BY at DESC"
        return self._first(query, (_raw(path),))

    def files_once_in(self, folder: str) -> list[str]:
        """Some of the files that a folder had, those that changed last first."""
        self._read_paths()
        query = f"""
            SELECT path FROM paths WHERE path > :below AND path < :after
            GROUP BY path ORDER BY max(at) DESC, path LIMIT {_MOST_FILES_OF_FOLDER}
        """
        return [_text(path) for (path,) in self._database.execute(query, _ranges(folder))]

    def has_removals(self, since: int | None) -> bool:
        """Whether any name was taken out of the code since that time, or since memory files were first committed."""
        self._read_paths()
        first_memory = self.fact("first memory", self._reach)
        start = min((int(time) for time in (since, first_memory) if time), default=None)
        if start is None:
            return False
        read_from = self.fact("removed since", self._reach)
        if read_from is None or start < int(read_from):
            self._reader().read_removed(start)
            self.note("removed since", self._reach, str(start))
        return self._first("SELECT 'some' FROM removed LIMIT 1", ()) is not None

    def files_that_lost(self, name: str) -> list[str]:
        """After `has_removals`: some of the files that a commit took this name out of, the latest first."""
        query = f"SELECT path FROM removed WHERE name = ? GROUP BY path ORDER BY max(at) DESC, path LIMIT {_MOST_FILES}"
        return [_text(path) for (path,) in self._database.execute(query, (name,))]

    def commit_that_wrote(self, lines: Iterable[int]) -> str | None:
        """The first commit that put one of these lines, given as digests, in a memory file."""
        self._read_paths()
        if not self._has_read("written"):
            self._reader().read_written()
            self.note("written", self._reach, "")
        digests = ", ".join(map(str, lines))
        return self._first(
            f"SELECT hash FROM written JOIN commits ON id = at WHERE line IN ({digests}) ORDER BY at", ()
        )

    def last_commit_by(self, time: int) -> str | None:
        self._read_paths()
        return self._first("SELECT hash FROM commits WHERE time <= ? ORDER BY time DESC, id DESC", (time,))

    @cached_property
    def _reach(self) -> str:
        """Which commits there are. Fetching more of a shallow clone adds some without moving HEAD."""
        shallow = self.checkout.common_dir / "shallow"
        return f"{self.checkout.head} {shallow.exists() and shallow.stat().st_mtime_ns}"

    def _has_read(self, table: str) -> bool:
        if table not in self._is_read and self.fact(table, self._reach) is not None:
            self._is_read.add(table)
        return table in self._is_read

    def _read_paths(self) -> None:
        if not self.checkout.head or self._has_read("paths"):
            return
        reader = self._reader()
        old_head, _, old_depth = (self.fact("commits", None) or "").partition(" ")
        if self._reach.partition(" ")[2] != old_depth:
            old_head = ""
        with reader.following(old_head):
            self.note("commits", FOREVER, self._reach)
        reader.read_paths()
        first_memory = self._first("SELECT min(time) FROM commits WHERE touches_memory", ())
        self.note("first memory", self._reach, str(first_memory or ""))
        self.note("paths", self._reach, "")

    def _reader(self) -> Reader:
        from ralph_mem.project.history_reading import Reader

        return Reader(self.checkout, self._database)

    def _first(self, query: str, values: tuple[object, ...] | dict[str, bytes]) -> str | None:
        """The first column of the first row, as text."""
        cursor: sqlite3.Cursor = self._database.execute(query, values)
        row = cursor.fetchone()
        cursor.close()
        if row is None or row[0] is None:
            return None
        return str(row[0])


def _ranges(path: str) -> dict[str, bytes]:
    """The paths in a folder sort between these bounds, since "0" follows "/"."""
    return {"path": _raw(path), "below": _raw(f"{path}/"), "after": _raw(f"{path}0")}
