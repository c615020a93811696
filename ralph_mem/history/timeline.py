"""Which memory changed how in which commit.

A commit is compared with its first parent by the real parsers, and each memory that differs gets a cached row with its
version before and after. That is the whole memory: its entry, its extras and its pending changes. So a fold, which
only moves text between files, changes nothing. Commits never change, so no row is ever out of date, and a command that
runs out of time leaves less for the next.

A question is about the commits that it is given, which `git.log.list_commits` lists with parents first.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import orjson

from ralph_mem.formats.fields import blank_memory
from ralph_mem.git import log
from ralph_mem.git.log import Blob, Commit
from ralph_mem.git.repo import Checkout
from ralph_mem.history import trees
from ralph_mem.history.trees import Tree, Trees, Version, load_version
from ralph_mem.history.versions import CommittedFiles
from ralph_mem.model import ids
from ralph_mem.model.change import Change, identity_marks
from ralph_mem.model.errors import NotFoundError, Warn
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.cache import Cache
from ralph_mem.store.layout import ScopeFiles

# Raise the version when a parser comes to read the same bytes differently.
_SCHEMA = f"""
    -- Version 2
    CREATE TABLE commits (key INTEGER PRIMARY KEY);
    CREATE TABLE changes (id TEXT, at INTEGER, before BLOB, after BLOB, is_there INTEGER, PRIMARY KEY (id, at));
    CREATE INDEX changes_by_commit ON changes (at);
    {trees.SCHEMA}
"""
_FIRST_BATCH = 12
_LARGEST_BATCH = 200


class CommitChange(NamedTuple):
    """What one commit did to one memory."""

    commit: Commit
    change: Change
    #: The parent that has `change.before`.
    parent: str


class MemoryHistory(NamedTuple):
    #: The oldest first. On branches that ran side by side, a change need not start where the last one ended.
    changes: list[CommitChange]
    #: The memory as the newest commit has it.
    latest: Memory | None


class Context(Protocol):
    """What a timeline needs of a `Project`."""

    files: dict[Scope, ScopeFiles]
    cache: Cache
    warn: Warn


class Timeline:
    """Its methods raise `GitError` if git fails, or if the checkout's deadline passes."""

    def __init__(self, checkout: Checkout, project: Context) -> None:
        self.checkout = checkout
        self._files = CommittedFiles(checkout, project.files[Scope.PROJECT], project.warn)
        self._database = project.cache.open("timeline.db", _SCHEMA)
        self._trees = Trees(checkout, self._files, self._database)
        self._last_read: tuple[Sequence[Commit], object, dict[int, int]] = (), None, {}

    def changes(self, commits: Sequence[Commit], memory_ids: Collection[str]) -> list[CommitChange]:
        """How each commit differs from its first parent in these memories. So a merge repeats what it brings in."""
        found = []
        for commit, before, after in self._select(commits, "before, after", *_among(memory_ids)):
            change = Change(_load_memory(before), _load_memory(after))
            if change.before != change.after:
                found.append(CommitChange(commit, change, _first_parent(commit)))
        return found

    def changes_in(self, commits: Sequence[Commit], commit: Commit) -> list[Change]:
        """How one of these commits differs from its first parent."""
        rows = self._select(commits, "before, after", "at = ?", [self._key(commit)])
        changes = (Change(_load_memory(before), _load_memory(after)) for _, before, after in rows)
        return [change for change in changes if change.before != change.after]

    def removed_ids(self, commits: Sequence[Commit]) -> set[str]:
        """Those of the memories that these commits removed, and a few that they only have the extras of."""
        return {memory_id for _, memory_id in self._select(commits, "id", "NOT is_there AND before NOT NULL")}

    def versions(self, commits: Sequence[Commit], memory_ids: Collection[str]) -> list[tuple[Commit, Version]]:
        """Each new version of these memories, also where a commit has nothing of one, or only its extras."""
        rows = self._select(commits, "id, after", *_among(memory_ids))
        return [
            (commit, load_version(after) if after else Version(blank_memory(memory_id), is_there=False))
            for commit, memory_id, after in rows
        ]

    def first_commits(self, commits: Sequence[Commit]) -> dict[str, Commit]:
        """For each memory that these commits added or changed, the first that did."""
        return {memory_id: commit for commit, memory_id in reversed(self._select(commits, "id", "is_there"))}

    def first_with_line(self, commits: Sequence[Commit], memory_id: str, lines: Collection[str]) -> Commit | None:
        """The first commit in which a memory's text had one of these lines."""
        if ids.is_generated(memory_id) and not ids.is_derived(memory_id):
            rows = self._select(commits, "after", "is_there AND id = ?", [memory_id])
        else:
            # An edit of another line may have changed its id.
            needles = [orjson.dumps(line).strip(b'"') for line in lines]
            rows = self._select(commits, "after", " OR ".join(["0", *("instr(after, ?)" for _ in needles)]), needles)
        texts = ((commit, load_version(after).memory.content) for commit, after in rows)
        return next((commit for commit, text in texts if not set(lines).isdisjoint(text.splitlines())), None)

    def resolve_id(self, commits: Sequence[Commit], name: str) -> str:
        """The id of a memory that these commits had, given all of it, its start or its end."""
        try:
            return ids.resolve_id(name, self.first_commits(commits))
        except NotFoundError:
            hint = ""
            if log.shallow_ends(self.checkout):
                hint = ". This clone is shallow, and `git fetch --unshallow` gets older history."
            raise NotFoundError(f"Memory not found: {name}{hint}") from None

    def versions_at(self, commit: str, memory_ids: Iterable[str]) -> dict[str, Version]:
        """What one commit has of these memories."""
        tree = self._load_tree(commit)
        dumped = {memory_id: self._trees.dump_version(tree, memory_id) for memory_id in memory_ids}
        return {memory_id: load_version(stored) for memory_id, stored in dumped.items() if stored}

    def ids_at(self, commit: str) -> set[str]:
        """The ids that a commit's files name, be it only in extras, in a pending deletion or in a fold's receipt."""
        return self._trees.list_ids(self._load_tree(commit).values())

    def find_current(self, commit: str, memory: Memory, current: Sequence[Memory]) -> Memory | None:
        """Which of the `current` memories is this one, under its id or one that it has been given since `commit`."""
        if same := next((other for other in current if other.id == memory.id), None):
            return same
        alike = _find_alike(memory, current)
        committed = self.versions_at(commit, [other.id for other in alike]) if alike else {}
        return next((other for other in alike if other.id not in committed or not committed[other.id].is_there), None)

    def find_old_id(self, commit: str, memory: Memory, current: Iterable[Memory]) -> Memory | None:
        """One of the `current` memories as `commit` has it, if it has been given another id since."""
        gone = self.versions_at(commit, self.ids_at(commit) - {other.id for other in current}).values()
        return next(iter(_find_alike(memory, (version.memory for version in gone if version.is_there))), None)

    def find_last_version(self, name: str) -> tuple[Memory, str]:
        """A memory as HEAD's history last had it, and a commit that has it so."""
        commits = log.list_commits(self.checkout, [self.checkout.head])
        changes, latest = self.follow(commits, self.resolve_id(commits, name))
        if latest:
            return latest, self.checkout.head
        removals = [each for each in changes if each.change.after is None]
        last = (removals or changes)[-1]
        return last.change.memory, last.parent

    def follow(self, commits: Sequence[Commit], memory_id: str) -> MemoryHistory:
        """What a whole history did to a memory, under this id and under any that it had before or was given later.

        Each change is told once, in the commit that made it and not in the merges that brought it along.
        """
        changes, latest = self._follow_id(commits, memory_id)
        followed = {memory_id}
        while changes and (renaming := self._find_renaming(changes[0])):
            old = renaming.change.before
            if old is None or old.id in followed:
                break
            followed.add(old.id)
            changes = [*self._follow_id(_ancestry(commits, renaming.parent), old.id).changes, renaming, *changes[1:]]
        while changes and not latest and (renaming := self._find_renaming(changes[-1])):
            new = renaming.change.after
            if new is None or new.id in followed:
                break
            followed.add(new.id)
            later, latest = self._follow_id(commits, new.id)
            changes = [*changes[:-1], renaming, *later[1:]]
        return MemoryHistory(changes, latest)

    def _follow_id(self, commits: Sequence[Commit], memory_id: str) -> MemoryHistory:
        written = {each.commit.id: each.change.after for each in self.changes(commits, [memory_id])}
        # For each commit whose history has had the memory, its version there.
        versions: dict[str, Memory | None] = {}
        changes = []
        for commit in commits:
            parents = {parent: versions[parent] for parent in commit.parents if parent in versions}
            if parents or commit.id in written:
                versions[commit.id] = written.get(commit.id, parents.get(_first_parent(commit)))
                if change := _own_change(commit, parents, versions[commit.id]):
                    changes.append(change)
        return MemoryHistory(changes, versions.get(commits[-1].id) if commits else None)

    def _find_renaming(self, found: CommitChange) -> CommitChange | None:
        """The change of id that an addition or a removal was half of. A repair, a merge or a hand edit makes one."""
        commit, (before, after), parent = found
        if before and after:
            return None
        for other_parent in [parent] if before else commit.parents:
            changes = self._compare(other_parent, commit)
            if before:
                for new in _find_alike(before, (change.after for change in changes if _is_new_text(change))):
                    return CommitChange(commit, Change(before, new), other_parent)
            elif after:
                gone = (change.before for change in changes if _is_new_text(Change(change.after, change.before)))
                for old in _find_alike(after, gone):
                    return CommitChange(commit, Change(old, after), other_parent)
        return None

    def _compare(self, parent: str, commit: Commit) -> list[Change]:
        if parent == _first_parent(commit):
            rows = self._select([commit], "before, after", "at = ?", [self._key(commit)])
        else:
            rows = list(self._trees.compare(self._load_tree(parent), self._load_tree(commit.id)))
        return [Change(_load_memory(before), _load_memory(after)) for _, before, after in rows]

    def _load_tree(self, commit: str) -> Tree:
        tree = self._trees.list_tree(commit)
        self._database.retry(lambda: self._trees.load(tree.values()))
        return tree

    def _select(
        self, commits: Sequence[Commit], columns: str, condition: str, values: Sequence[object] = ()
    ) -> list[Any]:
        """These commits' rows in order, each with its commit before the columns."""

        def read_and_select() -> list[tuple[Any, ...]]:
            positions = self._read_missing(commits)
            rows = self._database.query(f"SELECT at, {columns} FROM changes WHERE {condition}", values)
            found = sorted((row for row in rows if row[0] in positions), key=lambda row: positions[row[0]])
            return [(commits[positions[key]], *rest) for key, *rest in found]

        return self._database.retry(read_and_select)

    def _read_missing(self, commits: Sequence[Commit]) -> dict[int, int]:
        """See that the cache has these commits, and return the position of each by its key."""
        # Doubts ask many questions about the same commits. A cache that has failed has another connection.
        last_commits, connection, positions = self._last_read
        if commits is not last_commits or connection is not self._database.connection:
            positions = {self._key(commit): position for position, commit in enumerate(commits)}
            cached = {key for (key,) in self._database.query("SELECT key FROM commits")}
            unread = [commits[position] for key, position in positions.items() if key not in cached]
            # Batches start small and grow, so that even a hook has the time to finish one.
            start, size = 0, _FIRST_BATCH
            while start < len(unread):
                self._read(unread[start : start + size])
                start, size = start + size, min(4 * size, _LARGEST_BATCH)
            self._last_read = commits, self._database.connection, positions
        return positions

    def _read(self, commits: Sequence[Commit]) -> None:
        """Compare each commit with its first parent, and cache the rows."""
        written: dict[str, dict[str, Blob | None]] = {commit.id: {} for commit in commits}
        for file in log.file_changes(self.checkout, written, self._files.places, with_merges=True):
            if self._files.kind_at(file.path):
                written[file.commit][file.path] = Blob(file.path, file.blob) if file.blob else None
        # Git unpacks an old version from a newer one, so the newest are read first.
        self._trees.load(blob for files in reversed(written.values()) for blob in files.values() if blob)

        known_trees: dict[str, Tree] = {}
        rows = []
        done = []
        for commit in commits:
            key, parent, files = self._key(commit), _first_parent(commit), written[commit.id]
            # A file that cannot be read counts as unchanged. The next command tries again, and warns again.
            readable = {path: blob for path, blob in files.items() if blob is None or self._trees.is_readable(blob)}
            if readable == files:
                done.append((key,))
            if readable:
                if parent not in known_trees:
                    known_trees[parent] = self._trees.list_tree(parent)
                    self._trees.load(known_trees[parent].values())
                old = known_trees[parent]
                new = known_trees[commit.id] = {path: blob for path, blob in (old | readable).items() if blob}
                for memory_id, before, after in self._trees.compare(old, new):
                    rows.append((memory_id, key, before, after, trees.is_there(after)))
            elif parent in known_trees:
                known_trees[commit.id] = known_trees[parent]
        with self._database.transaction() as database:
            database.executemany("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?)", rows)
            database.executemany("INSERT OR IGNORE INTO commits VALUES (?)", done)

    def _key(self, commit: Commit) -> int:
        """It stands for all that decides a commit's rows. The oldest commit of a shallow clone may gain a parent."""
        return ids.digest(commit.id, _first_parent(commit), *self._files.places)


def _own_change(commit: Commit, parents: dict[str, Memory | None], memory: Memory | None) -> CommitChange | None:
    """What a commit itself did to a memory. `parents` are those whose history has had it, each with its version."""
    holders = {parent: version for parent, version in parents.items() if version}
    if not holders:
        return CommitChange(commit, Change(None, memory), _first_parent(commit)) if memory else None
    parent, before = next(iter(holders.items()))
    if memory is None:
        was_removed_earlier = len(holders) < len(parents)
        return None if was_removed_earlier else CommitChange(commit, Change(before, None), parent)
    if len(commit.parents) == 1 and memory != before:
        return CommitChange(commit, Change(before, memory), parent)
    if any(memory.content == version.content for version in holders.values()):
        return None
    # The merge made a text that no side had.
    return CommitChange(commit, Change(replace(memory, content=before.content), memory), parent)


def _find_alike(memory: Memory, others: Iterable[Memory | None]) -> list[Memory]:
    """Those that may be the same memory under another id."""
    marks = set(identity_marks(memory))
    return [other for other in others if other and other.id != memory.id and marks.intersection(identity_marks(other))]


def _is_new_text(change: Change) -> bool:
    """Whether an id has come to stand for a text, as opposed to having been voted on."""
    return change.after is not None and (change.before is None or change.before.content != change.after.content)


def _ancestry(commits: Sequence[Commit], tip: str) -> list[Commit]:
    wanted = {tip}
    for commit in reversed(commits):
        if commit.id in wanted:
            wanted.update(commit.parents)
    return [commit for commit in commits if commit.id in wanted]


def _first_parent(commit: Commit) -> str:
    return commit.parents[0] if commit.parents else ""


def _among(memory_ids: Collection[str]) -> tuple[str, list[str]]:
    return "id IN (SELECT value FROM json_each(?))", [orjson.dumps(list(memory_ids)).decode()]


def _load_memory(stored: bytes | None) -> Memory | None:
    return load_version(stored).memory if stored and trees.is_there(stored) else None
