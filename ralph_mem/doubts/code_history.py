"""What the checked-out history did to paths and names, cached commit by commit.

Commits are read in batches, and each batch is kept. So a command that runs out of time leaves less for the next.

Filling the history's tables from git.

Which commit shows the code as it was when a memory was written.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, time
from functools import cached_property, partial
from typing import TypeVar

from ralph_mem.doubts.code import CODE_PATHSPECS, names_removed_by
from ralph_mem.files.cache import Database
from ralph_mem.files.signature import stamp
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import citations, ids
from ralph_mem.model.errors import GitError, OutOfTimeError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store import layout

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
        self._database = Database(location, _SCHEMA, wait=_BUSY_SECONDS)
        self._is_read: set[str] = set()

    def recover(self, error: sqlite3.DatabaseError) -> None:
        self._database.recover(error)
        self._is_read.clear()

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
        for known_state, value in self._database.connection.execute(
            "SELECT state, value FROM facts WHERE key = ?", (_raw(key),)
        ):
            if state is None or (state and state == known_state):
                return _text(value)
        return None

    def note(self, key: str, state: str, value: str) -> None:
        self._database.write("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", (_raw(key), state, _raw(value)))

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
        return [_text(path) for (path,) in self._database.connection.execute(query, _ranges(folder))]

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
        return [_text(path) for (path,) in self._database.connection.execute(query, (name,))]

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

        return Reader(self.checkout, self._database)

    def _first(self, query: str, values: tuple[object, ...] | dict[str, bytes]) -> str | None:
        """The first column of the first row, as text."""
        cursor: sqlite3.Cursor = self._database.connection.execute(query, values)
        row = cursor.fetchone()
        cursor.close()
        if row is None or row[0] is None:
            return None
        return str(row[0])


def _ranges(path: str) -> dict[str, bytes]:
    """The paths in a folder sort between these bounds, since "0" follows "/"."""
    return {"path": _raw(path), "below": _raw(f"{path}/"), "after": _raw(f"{path}0")}


_MEMORY_PATHS = (f"{layout.AGENT_FOLDER}/", f"{layout.RAISE_FOLDER}/", layout.OLD_MEMORIES)
_NOT_MEMORY = (f":(exclude){layout.GRAPH_INDEX}", f":(exclude,glob){layout.AGENT_FOLDER}/*.jsonl")
# Batches start small and double, so that even a hook has the time to finish one.
_FIRST_BATCH = 25
_MOST_PROCESSES = 4
_COMMITS_FOR_PATHS = 1000
_COMMITS_FOR_LINES = 200
_TABLES = ("paths", "removed", "written")
# The ids of some commits, by their hashes.
_Batch = dict[str, int]
_Read = TypeVar("_Read")


class Reader:
    def __init__(self, checkout: Checkout, database: Database) -> None:
        self._checkout = checkout
        self._database = database

    @contextmanager
    def following(self, old_head: str) -> Iterator[None]:
        """Make `commits` those of HEAD, where they were those of `old_head`. The block joins that transaction."""
        if old_head and not queries.commit_named(self._checkout, old_head):
            old_head = ""
        dropped, gained = log.dropped_and_gained(self._checkout, old_head, self._checkout.head)
        with self._transaction():
            if not old_head:
                self._database.write("DELETE FROM commits")
            self._database.write_many("DELETE FROM commits WHERE hash = ?", [(commit,) for commit in dropped])
            if dropped or not old_head:
                for table in _TABLES:
                    self._database.write(f"DELETE FROM {table} WHERE at NOT IN (SELECT id FROM commits)")
            self._database.write_many("INSERT OR IGNORE INTO commits (hash, time) VALUES (?, ?)", gained)
            yield

    def read_paths(self) -> None:
        batches = self._batches("NOT has_paths", _COMMITS_FOR_PATHS)
        for batch, changes in _side_by_side(batches, self._path_changes):
            rows = [(os.fsencode(path), batch[at], change == "A") for at, change, path in changes if change in "AD"]
            with_memory = {(batch[at],) for at, _, path in changes if path.startswith(_MEMORY_PATHS)}
            with self._keeping(batch, "has_paths"):
                self._database.write_many("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)
                self._database.write_many("UPDATE commits SET touches_memory = 1 WHERE id = ?", with_memory)

    def read_removed(self, since: int) -> None:
        batches = self._batches(f"NOT has_removed AND time >= {since}", _COMMITS_FOR_LINES)
        for batch, patches in _side_by_side(batches, partial(self._patches, "DM", CODE_PATHSPECS)):
            rows: list[tuple[str, bytes, int]] = []
            for patch in patches:
                rows += ((name, os.fsencode(patch.path), batch[patch.commit]) for name in names_removed_by(patch))
            with self._keeping(batch, "has_removed"):
                self._database.write_many("INSERT OR IGNORE INTO removed VALUES (?, ?, ?)", rows)

    def read_written(self) -> None:
        batches = self._batches("NOT has_written AND touches_memory", _COMMITS_FOR_LINES)
        for batch, patches in _side_by_side(batches, partial(self._patches, "AM", (*_MEMORY_PATHS, *_NOT_MEMORY))):
            rows: list[tuple[int, int]] = []
            for patch in patches:
                rows += ((citations.line_digest(line), batch[patch.commit]) for line in _text_lines(patch.added))
            with self._keeping(batch, "has_written"):
                self._database.write_many("INSERT OR IGNORE INTO written VALUES (?, ?)", rows)

    def _batches(self, condition: str, largest: int) -> Iterator[_Batch]:
        """The commits that meet a condition, the latest first."""
        commits = self._database.connection.execute(
            f"SELECT hash, id FROM commits WHERE {condition} ORDER BY id DESC"
        ).fetchall()
        start = 0
        size = _FIRST_BATCH
        while start < len(commits):
            yield dict(commits[start : start + size])
            start += size
            size = min(2 * size, largest)

    def _path_changes(self, batch: _Batch) -> list[tuple[str, str, str]]:
        return list(log.path_changes(self._checkout, list(batch)))

    def _patches(self, changes: str, pathspecs: Sequence[str], batch: _Batch) -> list[log.FilePatch]:
        """Empty where a partial clone lacks the old files. Fetching them would use the network."""
        try:
            return list(log.patches(self._checkout, list(batch), changes, pathspecs))
        except GitError as error:
            if isinstance(error, OutOfTimeError) or not self._checkout.is_partial:
                raise
            return []

    @contextmanager
    def _keeping(self, batch: _Batch, flag: str) -> Iterator[None]:
        with self._transaction():
            yield
            self._database.write_many(f"UPDATE commits SET {flag} = 1 WHERE hash = ?", [(each,) for each in batch])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database.transaction():
            yield


def _side_by_side(batches: Iterable[_Batch], read: Callable[[_Batch], _Read]) -> Iterator[tuple[_Batch, _Read]]:
    """Each batch in order, with what was read of it. Git uses one core, so several run at once."""
    batches = list(batches)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES)) as pool:
        yield from zip(batches, pool.map(read, batches), strict=True)


def _text_lines(added: list[bytes]) -> Iterator[str]:
    """The lines of the memories' texts, as far as they are among these lines of a Markdown or a JSONL file."""
    for line in (each.decode(errors="replace") for each in added):
        if line.startswith("{"):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                record = json.loads(line)
                # A pending edit has its text among the values that it sets.
                yield from str(record.get("set", record)["content"]).splitlines()
        elif line.strip() and not line.startswith(("### mem-", "<!-- tags:")):
            yield line


_MOST_LINES = 50


def baseline_of(history: History, memory: Memory, word: str = "") -> tuple[str | None, bool]:
    """The commit, and whether it is the one that brought the memory, or the line of it that has `word`.

    For a memory that git does not have, it is the last commit by the memory's date.
    """
    if memory.scope is Scope.PROJECT:
        lines = [line for line in memory.content.splitlines() if word in line and line.strip()]
        # A short line may be in other memories too.
        longest = sorted(lines, key=len, reverse=True)[:_MOST_LINES]
        if not word:
            longest = longest[:1]
        if commit := history.commit_that_wrote(map(citations.line_digest, longest)):
            return commit, True
    written = time_written(memory)
    if written is None:
        return None, False
    return history.last_commit_by(written), False


def time_written(memory: Memory) -> int | None:
    """In Unix seconds. Where only the day is known, its end."""
    if memory.created is None or memory.created == ids.date_in(memory.id):
        return ids.seconds_in(memory.id)
    return int(datetime.combine(memory.created, time.max, UTC).timestamp())
