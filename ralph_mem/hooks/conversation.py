"""What the hooks remember between events: what each conversation has, and which commands failed in it.

It holds digests, counts, paths and stamps, never a text. It is a cache: losing it costs only a repeat, so
no failure of it is an error.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import ExitStack

from ralph_mem.model import ids
from ralph_mem.store.cache import Cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAME = "hooks-3.db"
_BUSY_SECONDS = 1.0
_FORGET_AFTER_SECONDS = 14 * 24 * 3600
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS marks (
        conversation INTEGER, mark INTEGER, time REAL, PRIMARY KEY (conversation, mark)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS counts (
        conversation INTEGER, name INTEGER, count INTEGER, time REAL, PRIMARY KEY (conversation, name)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS watched (path BLOB, stamp TEXT);
    CREATE TABLE IF NOT EXISTS runs (agent TEXT PRIMARY KEY, time REAL);
    CREATE TABLE IF NOT EXISTS renames (old BLOB, new BLOB)
"""


class Ledger:
    """The marks and counts are those of one conversation. Without one, none are kept."""

    def __init__(self, cache: Cache, conversation: str = "") -> None:
        self._conversation = ids.digest(conversation)
        self._is_named = bool(conversation)
        self._held = ExitStack()
        # Every tool call may write here, and a sync would take longer than all else that its hook does.
        self._database = cache.open(_NAME, _SCHEMA, wait=_BUSY_SECONDS, is_synced=False)

    @property
    def remembers(self) -> bool:
        return self._is_named and bool(self._run("SELECT 1")) and self._database.path is not None

    def close(self) -> None:
        self.release()
        self._database.close()

    def hold(self) -> None:
        """Keep other hooks waiting until `release`, so that two events at once do not give one memory twice."""
        self._database.retry(lambda: self._held.enter_context(self._database.transaction()))

    def release(self) -> None:
        try:
            self._held.close()
        except sqlite3.DatabaseError as error:
            self._database.recover(error)

    def has(self, *mark: str) -> bool:
        query = "SELECT 1 FROM marks WHERE conversation = ? AND mark = ?"
        return bool(self._run(query, self._conversation, ids.digest(*mark)))

    def mark(self, *mark: str) -> None:
        if self._is_named:
            values = (self._conversation, ids.digest(*mark), time.time())
            self._run("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", *values)

    def forget_marks(self) -> None:
        self._run("DELETE FROM marks WHERE conversation = ?", self._conversation)

    def count(self, *name: str) -> int:
        query = "SELECT count FROM counts WHERE conversation = ? AND name = ?"
        return sum(count for (count,) in self._run(query, self._conversation, ids.digest(*name)))

    def set_count(self, *name: str, to: int) -> None:
        if self._is_named:
            values = (self._conversation, ids.digest(*name), to, time.time())
            self._run("INSERT OR REPLACE INTO counts VALUES (?, ?, ?, ?)", *values)

    def forget_old_conversations(self) -> None:
        for table in ("marks", "counts"):
            self._run(f"DELETE FROM {table} WHERE time < ?", time.time() - _FORGET_AFTER_SECONDS)

    def watched(self) -> dict[str, str | None]:
        """The stamp of each path that the index depends on, from a moment at which the index was current."""
        return {os.fsdecode(path): stamp for path, stamp in self._run("SELECT path, stamp FROM watched")}

    def watch(self, stamps: Mapping[str, str | None], new_paths: Mapping[str, str]) -> None:
        self.hold()
        self._run("DELETE FROM watched")
        for path, stamp in stamps.items():
            self._run("INSERT INTO watched VALUES (?, ?)", os.fsencode(path), stamp)
        self._run("DELETE FROM renames")
        for old, new in new_paths.items():
            self._run("INSERT INTO renames VALUES (?, ?)", os.fsencode(old), os.fsencode(new))
        self.release()

    def new_paths(self) -> dict[str, str]:
        """The new path of each cited one that was renamed, from the same moment as `watched`."""
        return {os.fsdecode(old): os.fsdecode(new) for old, new in self._run("SELECT old, new FROM renames")}

    def note_run(self, agent: str) -> None:
        self._run("INSERT OR REPLACE INTO runs VALUES (?, ?)", agent, time.time())

    def runs(self) -> dict[str, float]:
        return dict(self._run("SELECT agent, time FROM runs"))

    def _run(self, sql: str, *values: object) -> list[Any]:
        if sql.startswith("SELECT"):
            return self._database.retry(lambda: self._database.query(sql, values))
        self._database.retry(lambda: self._database.write(sql, values))
        return []


def last_runs(cache: Cache) -> dict[str, float]:
    """For each agent whose hook has run in this checkout, the Unix time of its last start or prompt."""
    ledger = Ledger(cache)
    try:
        return ledger.runs()
    finally:
        ledger.close()
