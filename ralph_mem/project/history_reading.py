"""Filling the history's tables from git."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from ralph_mem.errors import GitError, OutOfTimeError
from ralph_mem.git import log, questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.model import mentions
from ralph_mem.project.code import CODE_PATHSPECS, names_removed_by
from ralph_mem.stores import layout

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
    def __init__(self, checkout: Checkout, database: sqlite3.Connection) -> None:
        self._checkout = checkout
        self._database = database

    @contextmanager
    def following(self, old_head: str) -> Iterator[None]:
        """Make `commits` those of HEAD, where they were those of `old_head`. The block joins that transaction."""
        if old_head and not questions.commit_named(self._checkout, old_head):
            old_head = ""
        dropped, gained = log.dropped_and_gained(self._checkout, old_head, self._checkout.head)
        with self._transaction():
            if not old_head:
                self._database.execute("DELETE FROM commits")
            self._database.executemany("DELETE FROM commits WHERE hash = ?", [(commit,) for commit in dropped])
            if dropped or not old_head:
                for table in _TABLES:
                    self._database.execute(f"DELETE FROM {table} WHERE at NOT IN (SELECT id FROM commits)")
            self._database.executemany("INSERT OR IGNORE INTO commits (hash, time) VALUES (?, ?)", gained)
            yield

    def read_paths(self) -> None:
        batches = self._batches("NOT has_paths", _COMMITS_FOR_PATHS)
        for batch, changes in _side_by_side(batches, self._path_changes):
            rows = [(os.fsencode(path), batch[at], change == "A") for at, change, path in changes if change in "AD"]
            with_memory = {(batch[at],) for at, _, path in changes if path.startswith(_MEMORY_PATHS)}
            with self._keeping(batch, "has_paths"):
                self._database.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)
                self._database.executemany("UPDATE commits SET touches_memory = 1 WHERE id = ?", with_memory)

    def read_removed(self, since: int) -> None:
        batches = self._batches(f"NOT has_removed AND time >= {since}", _COMMITS_FOR_LINES)
        for batch, patches in _side_by_side(batches, partial(self._patches, "DM", CODE_PATHSPECS)):
            rows: list[tuple[str, bytes, int]] = []
            for patch in patches:
                rows += ((name, os.fsencode(patch.path), batch[patch.commit]) for name in names_removed_by(patch))
            with self._keeping(batch, "has_removed"):
                self._database.executemany("INSERT OR IGNORE INTO removed VALUES (?, ?, ?)", rows)

    def read_written(self) -> None:
        batches = self._batches("NOT has_written AND touches_memory", _COMMITS_FOR_LINES)
        for batch, patches in _side_by_side(batches, partial(self._patches, "AM", (*_MEMORY_PATHS, *_NOT_MEMORY))):
            rows: list[tuple[int, int]] = []
            for patch in patches:
                rows += ((mentions.line_digest(line), batch[patch.commit]) for line in _text_lines(patch.added))
            with self._keeping(batch, "has_written"):
                self._database.executemany("INSERT OR IGNORE INTO written VALUES (?, ?)", rows)

    def _batches(self, condition: str, largest: int) -> Iterator[_Batch]:
        """The commits that meet a condition, the latest first."""
        commits = self._database.execute(f"SELECT hash, id FROM commits WHERE {condition} ORDER BY id DESC").fetchall()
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
            self._database.executemany(f"UPDATE commits SET {flag} = 1 WHERE hash = ?", [(each,) for each in batch])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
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
