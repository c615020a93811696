"""What the checked-out history did to the code's paths and names, cached commit by commit.

Commits are read in batches, and each batch is kept. So a command that runs out of time leaves less for the next.
The same cache remembers the answers to the checks' slow questions.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, time
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.kinds import AGENT_FOLDER, RAISE_FOLDER
from ralph_mem.git import log, queries
from ralph_mem.git.log import FilePatch
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.citations import SHORTEST_NAME
from ralph_mem.model.errors import GitError, OutOfTimeError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import layout

if TYPE_CHECKING:
    from ralph_mem.history.timeline import Timeline

MEMORY_FOLDERS = (".ralph", ".raise", ".agent")
#: The files that count as code. A name that lives on only in prose, logs or memory has left it.
CODE_PATHSPECS = (
    ".",
    *(f":(exclude,icase)*.{suffix}" for suffix in "md markdown mdx mdc rst adoc log jsonl lock map min.js svg".split()),
    *(f":(exclude){folder}" for folder in MEMORY_FOLDERS),
    ":(exclude,icase)*changelog*",
)
#: The state of an answer that no later commit or change can alter.
FOREVER = "forever"

# A commit's id is higher than its parents'. The flags say which of the other tables have its rows.
_SCHEMA = """
    CREATE TABLE commits (
        id INTEGER PRIMARY KEY, hash TEXT UNIQUE, time INTEGER,
        is_revert, touches_memory DEFAULT 0, has_paths DEFAULT 0, has_removed DEFAULT 0
    );
    CREATE INDEX commits_about_memory ON commits (id) WHERE touches_memory OR is_revert;
    CREATE INDEX commits_by_time ON commits (time);
    CREATE TABLE paths (path BLOB, at INTEGER, is_added, PRIMARY KEY (path, at)) WITHOUT ROWID;
    CREATE TABLE removed (name TEXT, path BLOB, at INTEGER, PRIMARY KEY (name, path, at)) WITHOUT ROWID;
    CREATE TABLE answers (question BLOB PRIMARY KEY, state TEXT, answer BLOB) WITHOUT ROWID
"""
_BUSY_SECONDS = 0.2
_MEMORY_PATHS = (f"{AGENT_FOLDER}/", f"{RAISE_FOLDER}/", layout.OLD_MEMORIES)
# Batches start small and double, so that even a hook has the time to finish one.
_FIRST_BATCH = 25
_COMMITS_FOR_PATHS = 1000
_COMMITS_FOR_PATCHES = 200
_MOST_PROCESSES = 4
# It takes an addition, a deletion and a return, or an addition, a fold and a revert.
_COMMITS_OF_A_WITHDRAWAL = 3
_MOST_FILES_OF_NAME = 8
_MOST_FILES_OF_FOLDER = 40
_MOST_LINES = 50
_LONGEST_NAME = 100
# Turns every byte that can be in no name into a space.
_SPACES = bytes(byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))

_Found = TypeVar("_Found")


def split_words(code: bytes) -> set[bytes]:
    return set(code.translate(_SPACES).split())


def removed_names(patch: FilePatch) -> list[str]:
    """The names in the lines that a patch removes from a file, unless it adds them there again."""
    if not patch.path:
        return []
    gone = split_words(b" ".join(patch.removed)) - split_words(b" ".join(patch.added))
    return [word.decode() for word in gone if SHORTEST_NAME <= len(word) <= _LONGEST_NAME and not word[:1].isdigit()]


class CodeHistory:
    """It raises `GitError` if git fails or time runs out, and `DatabaseError` if the cache is busy or damaged."""

    def __init__(self, project: Project, checkout: Checkout) -> None:
        self.checkout = checkout
        self._project = project
        self._database = project.cache.open("history-of-code.db", _SCHEMA, wait=_BUSY_SECONDS)
        self._has_paths = False

    def recover(self, error: sqlite3.DatabaseError) -> None:
        self._database.recover(error)
        self._has_paths = False

    @cached_property
    def state(self) -> str:
        """Differs after a commit, a `git add` or a change to what is ignored. Empty if that cannot be told."""
        checkout = self.checkout
        files = [checkout.git_dir / "index", checkout.git_dir / "info/sparse-checkout"]
        files += [checkout.common_dir / "info/exclude", checkout.top / ".gitignore", checkout.root / ".gitignore"]
        signatures = [file_signature(str(file)) for file in files]
        return "" if "" in signatures else f"{checkout.head} {signatures}"

    def recall(self, question: str, state: str | None) -> str | None:
        """The answer that was remembered in this state, or for None, in any."""
        query = "SELECT state, answer FROM answers WHERE question = ?"
        for known_state, answer in self._database.query(query, (_encode(question),)):
            if state is None or (state and state == known_state):
                return _decode(answer)
        return None

    def remember(self, question: str, state: str, answer: str) -> str:
        row = (_encode(question), state, _encode(answer))
        self._database.write("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)
        return answer

    def answer(self, question: str, find: Callable[[], str], state: str = FOREVER) -> str:
        """The answer that was remembered in this state, or else that of `find`, which then is."""
        known = self.recall(question, state)
        return self.remember(question, state, find()) if known is None else known

    def once_had(self, path: str) -> bool:
        """Whether any commit had this file or folder."""
        query = "SELECT 1 FROM paths WHERE path = ? OR (path > ? AND path < ?) LIMIT 1"
        return bool(self._select(query, _encode(path), *_folder_bounds(path)))

    def once_had_among(self, paths: Iterable[str]) -> list[str]:
        """As `once_had`, for many. Most words that look like paths start with no name that the project's root had."""
        paths = list(paths)
        tops = set(filter(self.once_had, {path.partition("/")[0] for path in paths}))
        return [path for path in paths if path.partition("/")[0] in tops and self.once_had(path)]

    def deleted_in(self, path: str) -> str | None:
        """The commit that deleted a file, unless a later one brought it back."""
        query = """
            SELECT CASE WHEN NOT is_added THEN hash END FROM paths JOIN commits ON id = at
            WHERE path = ? ORDER BY at DESC LIMIT 1
        """
        return self._select_commit(query, _encode(path))

    def added_in(self, path: str) -> str | None:
        """The last commit that added a file."""
        query = "SELECT hash FROM paths JOIN commits ON id = at WHERE path = ? AND is_added ORDER BY at DESC LIMIT 1"
        return self._select_commit(query, _encode(path))

    def files_once_in(self, folder: str) -> list[str]:
        """Some of the files that a folder had, those that changed last first."""
        query = "SELECT path FROM paths WHERE path > ? AND path < ? GROUP BY path ORDER BY max(at) DESC, path LIMIT ?"
        return [_decode(path) for (path,) in self._select(query, *_folder_bounds(folder), _MOST_FILES_OF_FOLDER)]

    def has_removals(self, since: int | None) -> bool:
        """Whether any name was taken out of the code since that time, or since memory files were first committed."""
        self._read_paths()
        starts = [int(start) for start in (since, self.recall("first memory", self._reach)) if start]
        if not starts:
            return False
        read_from = self.recall("removed since", self._reach)
        if read_from is None or min(starts) < int(read_from):
            self._read_removed_names(min(starts))
        return bool(self._select("SELECT 1 FROM removed LIMIT 1"))

    def files_that_lost(self, name: str) -> list[str]:
        """After `has_removals`: some of the files that a commit took this name out of, the latest first."""
        query = "SELECT path FROM removed WHERE name = ? GROUP BY path ORDER BY max(at) DESC, path LIMIT ?"
        return [_decode(path) for (path,) in self._select(query, name, _MOST_FILES_OF_NAME)]

    def find_baseline(self, memory: Memory, word: str = "") -> str | None:
        """The commit that shows the code as it was when a memory, or its line with `word`, was written.

        That is the one which brought the text, and for a text that git does not have, the last by the memory's date.
        """
        if memory.scope is Scope.PROJECT:
            lines = [line for line in memory.content.splitlines() if word in line and line.strip()]
            # A short line may be in other memories too.
            longest = sorted(lines, key=len, reverse=True)[: _MOST_LINES if word else 1]
            if first := self._find_first_with_line(memory.id, longest):
                return first
        if memory.created is None or memory.created == ids.date_in(memory.id):
            written = ids.seconds_in(memory.id)
        else:
            written = int(datetime.combine(memory.created, time.max, UTC).timestamp())
        query = "SELECT hash FROM commits WHERE time <= ? ORDER BY time DESC, id DESC LIMIT 1"
        commit = self._select_commit(query, written)
        # A memory that is newer than every commit may well be about a change that is not committed.
        return None if commit == self.checkout.head else commit

    def last_withdrawals(self) -> dict[str, list[str]]:
        """The last answer of `withdrawals`, however old, at once."""
        return dict(orjson.loads(self.recall("withdrawals", None) or "{}"))

    def withdrawals(self) -> dict[str, list[str]]:
        """By memory id, the fields of each `Withdrawal`."""
        query = "SELECT count(*), hash, max(id) FROM commits WHERE touches_memory OR is_revert"
        [(count, last, _)] = self._select(query) or [(0, "", 0)]
        if count < _COMMITS_OF_A_WITHDRAWAL:
            return {}
        state = f"{count} {last} {self._depth}"
        return dict(orjson.loads(self.answer("withdrawals", self._find_withdrawals, state)))

    def _find_withdrawals(self) -> str:
        from ralph_mem.history.withdrawals import Withdrawals  # As for `_timeline`.

        try:
            found = Withdrawals(self._timeline).standing()
        except GitError as error:
            self._raise_unless_partial(error)
            found = {}
        return orjson.dumps({memory_id: list(each) for memory_id, each in found.items()}).decode()

    def _find_first_with_line(self, memory_id: str, lines: list[str]) -> str:
        """Empty if no commit has any of them. An answer holds for as long as its commit is in the history."""
        question = f"written {memory_id} {ids.digest(*lines)} {self._depth}"
        known = self.recall(question, None)
        if known and self._select("SELECT 1 FROM commits WHERE hash = ?", known):
            return known
        if self.recall(question, self._reach) == "":
            return ""
        try:
            commit = self._timeline.first_with_line(self._commits, memory_id, lines)
        except GitError as error:
            self._raise_unless_partial(error)
            commit = None
        return self.remember(question, self._reach, commit.id if commit else "")

    @cached_property
    def _timeline(self) -> "Timeline":
        from ralph_mem.history.timeline import Timeline  # It loads every parser, which most searches do without.

        return Timeline(self.checkout, self._project)

    @cached_property
    def _commits(self) -> list[log.Commit]:
        return log.list_commits(self.checkout, [self.checkout.head])

    @cached_property
    def _depth(self) -> str:
        """Fetching more of a shallow clone adds commits without moving HEAD."""
        return str(ids.digest(*sorted(log.shallow_ends(self.checkout))))

    @property
    def _reach(self) -> str:
        """Which commits there are."""
        return f"{self.checkout.head} {self._depth}"

    def _select(self, query: str, *values: object) -> list[Any]:
        """The rows of a query, once the tables of commits and paths are up to date."""
        self._read_paths()
        return self._database.query(query, values) if self.checkout.head else []

    def _select_commit(self, query: str, *values: object) -> str | None:
        return next((str(commit) for (commit,) in self._select(query, *values) if commit), None)

    def _read_paths(self) -> None:
        """Bring the tables of commits and paths up to date."""
        if self._has_paths or not self.checkout.head:
            return
        if self.recall("first memory", self._reach) is None:
            self._follow_head()
            for batch, changes in self._read_batches("NOT has_paths", _COMMITS_FOR_PATHS, self._list_file_changes):
                rows = [
                    (_encode(path), batch[commit], status == "A")
                    for commit, status, path, _ in changes
                    if status in "AD"
                ]
                with_memory = {change.commit for change in changes if change.path.startswith(_MEMORY_PATHS)}
                with self._database.transaction() as database:
                    database.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?, ?)", rows)
                    database.executemany(
                        "UPDATE commits SET has_paths = 1, touches_memory = ? WHERE hash = ?",
                        [(commit in with_memory, commit) for commit in batch],
                    )
            [(first_memory,)] = self._database.query("SELECT min(time) FROM commits WHERE touches_memory")
            self.remember("first memory", self._reach, str(first_memory or ""))
        self._has_paths = True

    def _follow_head(self) -> None:
        """Make the table of commits that of HEAD, keeping the rows of those that it still has."""
        head = self.checkout.head
        old_head, _, old_depth = (self.recall("commits", None) or "").partition(" ")
        is_continued = old_depth == self._depth and bool(queries.commit_named(self.checkout, old_head))
        span = f"{old_head}...{head}" if is_continued else head
        listing = self.checkout.line("rev-list", "--left-right", "--timestamp", "--topo-order", "--reverse", span, "--")
        reverts = log.revert_messages(self.checkout, span)
        dropped, gained = [], []
        for seconds, commit in map(str.split, listing.splitlines()):
            if commit.startswith("<"):
                dropped.append((commit.removeprefix("<"),))
            else:
                commit_id = commit.removeprefix(">")
                gained.append((commit_id, int(seconds), commit_id in reverts))
        with self._database.transaction() as database:
            if not is_continued:
                database.execute("DELETE FROM commits")
            database.executemany("DELETE FROM commits WHERE hash = ?", dropped)
            if dropped or not is_continued:
                database.execute("DELETE FROM paths WHERE at NOT IN (SELECT id FROM commits)")
                database.execute("DELETE FROM removed WHERE at NOT IN (SELECT id FROM commits)")
            database.executemany("INSERT OR IGNORE INTO commits (hash, time, is_revert) VALUES (?, ?, ?)", gained)
            self.remember("commits", FOREVER, self._reach)

    def _read_removed_names(self, since: int) -> None:
        unread = f"NOT has_removed AND time >= {since}"
        for batch, patches in self._read_batches(unread, _COMMITS_FOR_PATCHES, self._list_patches):
            rows = [(name, _encode(each.path), batch[each.commit]) for each in patches for name in removed_names(each)]
            with self._database.transaction() as database:
                database.executemany("INSERT OR IGNORE INTO removed VALUES (?, ?, ?)", rows)
                database.executemany("UPDATE commits SET has_removed = 1 WHERE hash = ?", [(each,) for each in batch])
        self.remember("removed since", self._reach, str(since))

    def _read_batches(
        self, condition: str, largest: int, read: Callable[[Sequence[str]], _Found]
    ) -> Iterator[tuple[dict[str, int], _Found]]:
        """The commits that meet a condition, the latest first: each batch's ids by hash, and what was read of it."""
        from concurrent.futures import ThreadPoolExecutor  # It loads `logging`, which a warm cache never needs.

        commits = self._database.query(f"SELECT hash, id FROM commits WHERE {condition} ORDER BY id DESC")
        batches = []
        start, size = 0, _FIRST_BATCH
        while start < len(commits):
            batches.append(dict(commits[start : start + size]))
            start, size = start + size, min(2 * size, largest)
        # Git uses one core, so several run at once.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_PROCESSES)) as pool:
            yield from zip(batches, pool.map(read, map(list, batches)), strict=True)

    def _list_file_changes(self, commits: Sequence[str]) -> list[log.FileChange]:
        return list(log.file_changes(self.checkout, commits))

    def _list_patches(self, commits: Sequence[str]) -> list[FilePatch]:
        try:
            return list(log.patches(self.checkout, commits, CODE_PATHSPECS))
        except GitError as error:
            self._raise_unless_partial(error)
            return []

    def _raise_unless_partial(self, error: GitError) -> None:
        """A partial clone lacks old files, and the checks do without them. Fetching them would use the network."""
        if isinstance(error, OutOfTimeError) or not queries.is_partial(self.checkout):
            raise error


def _encode(text: str) -> bytes:
    """A path may hold bytes that are not UTF-8, which SQLite takes only as a blob."""
    return text.encode(errors="surrogateescape")


def _decode(stored: bytes) -> str:
    return stored.decode(errors="surrogateescape")


def _folder_bounds(folder: str) -> tuple[bytes, bytes]:
    """The paths in a folder sort between these, since "0" follows "/"."""
    return _encode(f"{folder}/"), _encode(f"{folder}0")
