"""What the hooks remember between events: what each conversation has been given, and which commands failed in it.

It holds digests, counts, paths and signatures, never a text. It is a cache: losing it costs only a repeat.
All checkouts of a repository share it, since one conversation may work in several.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from ralph_mem.model import ids
from ralph_mem.store.cache import Cache

_BUSY_SECONDS = 1.0
_FORGET_AFTER_SECONDS = 14 * 24 * 3600
_FAILURES_WORTH_A_CURE = 2
_SCHEMA = """
    CREATE TABLE marks (conversation INTEGER, mark INTEGER, time REAL, PRIMARY KEY (conversation, mark)) WITHOUT ROWID;
    CREATE TABLE counts (
        conversation INTEGER, name INTEGER, count INTEGER, time REAL, PRIMARY KEY (conversation, name)
    ) WITHOUT ROWID;
    CREATE TABLE checkpoints (project TEXT PRIMARY KEY, json TEXT, time REAL);
    CREATE TABLE runs (project TEXT, agent TEXT, time REAL, PRIMARY KEY (project, agent))
"""


class Checkpoint(NamedTuple):
    """The project at a moment at which its index was current. All conversations share it."""

    #: Of each file that the index depends on.
    signatures: dict[str, str | None]
    #: The new path of each cited one that was renamed.
    renames: dict[str, str]


class Conversation:
    """One without a name remembers nothing."""

    def __init__(self, cache: Cache, name: str = "") -> None:
        self._key = ids.digest(name)
        self._project = cache.owner
        self._is_named = bool(name)
        # Every tool call may write here, and a sync would take longer than all else that its hook does.
        self._database = cache.of_clone().open("hooks.db", _SCHEMA, wait=_BUSY_SECONDS, is_synced=False)

    def close(self) -> None:
        self._database.close()

    @property
    def remembers(self) -> bool:
        # Only a query shows whether the file is to be had.
        self._query("SELECT 1")
        return self._is_named and self._database.path is not None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other hooks waiting, so that two events at once do not give one memory twice."""
        try:
            with ExitStack() as held:
                self._database.retry(lambda: held.enter_context(self._database.transaction()))
                yield
        except sqlite3.DatabaseError as error:
            self._database.recover(error)

    def has(self, *mark: str) -> bool:
        return self.marked_at(*mark) is not None

    def marked_at(self, *mark: str) -> float | None:
        """The Unix time at which the mark was first made."""
        rows = self._query("SELECT time FROM marks WHERE conversation = ? AND mark = ?", self._key, ids.digest(*mark))
        return rows[0][0] if rows else None

    def mark(self, *mark: str) -> None:
        if self._is_named:
            self._write("INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", self._key, ids.digest(*mark), time.time())

    def forget_marks(self) -> None:
        """The agent has lost its context. The counts go on."""
        self._write("DELETE FROM marks WHERE conversation = ?", self._key)

    def count(self, *name: str) -> int:
        rows = self._query("SELECT count FROM counts WHERE conversation = ? AND name = ?", self._key, ids.digest(*name))
        return sum(count for (count,) in rows)

    def set_count(self, *name: str, to: int) -> None:
        if self._is_named:
            self._write("REPLACE INTO counts VALUES (?, ?, ?, ?)", self._key, ids.digest(*name), to, time.time())

    def note_outcome(self, job: str, *, is_unexplained: bool) -> None:
        """Count a failure that no memory explained. After a pass or an explanation, the count starts again."""
        failures = self.count("failures", job) if job else 0
        if job and (is_unexplained or failures):
            self.set_count("failures", job, to=failures + 1 if is_unexplained else 0)

    def note_held(self, call: Sequence[str]) -> None:
        self.set_count("last held", to=ids.digest(*call))

    def note_let_pass(self, call: Sequence[str]) -> bool:
        """Returns whether this very call was held, and no other has been made since."""
        last_held = self.count("last held")
        if last_held:
            self.set_count("last held", to=0)
        return last_held == ids.digest(*call)

    def has_struggled(self, job: str) -> bool:
        return bool(job) and self.count("failures", job) >= _FAILURES_WORTH_A_CURE

    def forget_old_conversations(self) -> None:
        for table in ("marks", "counts", "checkpoints"):
            self._write(f"DELETE FROM {table} WHERE time < ?", time.time() - _FORGET_AFTER_SECONDS)

    def checkpoint(self) -> Checkpoint | None:
        rows = self._query("SELECT json FROM checkpoints WHERE project = ?", self._project)
        return Checkpoint(*json.loads(rows[0][0])) if rows else None

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._write("REPLACE INTO checkpoints VALUES (?, ?, ?)", self._project, json.dumps(checkpoint), time.time())

    def note_run(self, agent: str) -> None:
        self._write("REPLACE INTO runs VALUES (?, ?, ?)", self._project, agent, time.time())

    def runs(self) -> dict[str, float]:
        return dict(self._query("SELECT agent, time FROM runs WHERE project = ?", self._project))

    def _query(self, sql: str, *values: object) -> list[Any]:
        return self._database.retry(lambda: self._database.query(sql, values))

    def _write(self, sql: str, *values: object) -> None:
        self._database.retry(lambda: self._database.write(sql, values))


def last_runs(cache: Cache) -> dict[str, float]:
    """For each agent whose hook has run in this checkout, the Unix time of its last start or prompt."""
    with closing(Conversation(cache)) as conversation:
        return conversation.runs()
