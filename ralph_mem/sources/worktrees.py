"""What other worktrees have added since they diverged from this one, as sources for the index.

A memory there is new if this checkout's history has never had it. So one that came here by a squash merge, and was then
deleted, is not found again. What the history has had since each fork is cached, as ids and paths and never a text,
and after a commit only that commit is read.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.kinds import KINDS, FileKind, kind_at
from ralph_mem.formats.text import Page, Parsed, ParseWarning
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.index.sources import Source, Tier, read_file
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, LimitError, LockTimeoutError, StorageError, ignore
from ralph_mem.model.memory import Scope
from ralph_mem.store.layout import ScopeFiles, memory_files

if TYPE_CHECKING:
    from ralph_mem.formats.items import Item
    from ralph_mem.history.timeline import Context, Timeline

_SCHEMA = "CREATE TABLE forks (worktree TEXT PRIMARY KEY, our_head, their_head, base, files, ids)"
_FOLDERS = sorted({kind.folder for kind in KINDS})
# Enough for a write to end. Work here must not stop for a lock that is held for long somewhere else.
_LOCK_SECONDS = 0.25


class _Fork(NamedTuple):
    """Where another worktree left this one, and what this one's history has had. The sets are sorted lines."""

    our_head: str
    their_head: str
    #: Empty if the two share no commit.
    base: str
    #: The notes and pending files that the base or a later commit had, as `_file_key` names them.
    files: str
    #: The memories that commits since the base wrote.
    ids: str


class Worktrees:
    """One command's view of the other worktrees. They share one wait for locks, and what is read from commits."""

    def __init__(self, here: Checkout, project: "Context", lock_timeout: float) -> None:
        self._here = here
        self._project = project
        self._warn = project.warn
        self._lock_timeout = min(lock_timeout, _LOCK_SECONDS)
        self._database = project.cache.open("worktrees.db", _SCHEMA, is_synced=False)
        self._forks: dict[Path, _Fork] = {}
        self._written: dict[tuple[str, str], tuple[set[str], set[str]]] = {}
        # By path, the pages of the version that was last read, with its commit.
        self._base_pages: dict[str, tuple[str, list[Page]]] = {}

    def sources(self) -> Iterator[Source]:
        for tier, sibling in enumerate(self._here.siblings(), start=Tier.FIRST_WORKTREE):
            try:
                yield from self._list_sources(sibling, tier)
            except GitError as error:
                self._warn(f"The memory of the worktree {sibling.top} is left out. {error}")
            except StorageError:
                # A symlink there that we do not follow is for that worktree to hear about.
                continue

    def _list_sources(self, sibling: Checkout, tier: int) -> Iterator[Source]:
        def warn_of_folder(reason: str) -> None:
            self._warn(f"Some memory of {sibling.branch} is left out. {reason}")

        old_files: set[str] | None = None
        for kind, path in memory_files(ScopeFiles.project(sibling.root.joinpath), warn_of_folder):
            key = _file_key(kind, path)
            if key in self._own_files or (signature := file_signature(path)) is None:
                continue
            fork = self._find_fork(sibling)
            if kind.is_one_of_many:
                old_files = old_files or set(fork.files.split("\n"))
                if key in old_files:
                    continue
            elif signature:
                signature += _history_signature(fork)
            read = partial(self._read_new_pages, sibling, kind, path)
            yield Source(path, kind, Scope.PROJECT, tier, signature, read, sibling.branch, may_lag=True)

    @cached_property
    def _own_files(self) -> set[str]:
        return {_file_key(kind, path) for kind, path in memory_files(self._project.files[Scope.PROJECT], ignore)}

    def _read_new_pages(self, sibling: Checkout, kind: FileKind, path: str) -> Parsed:
        """A sibling's file, without the pages that the base has and the memories that this checkout has had."""
        try:
            theirs = read_file(kind, path, self._lock_timeout)
            if kind.is_one_of_many:
                return Parsed(theirs.text, [], [Page(page.key, _skipping(page, set())) for page in theirs.pages])
            fork = self._find_fork(sibling)
            base_pages = self._read_base(kind, Path(os.path.relpath(path, sibling.root)).as_posix(), fork.base)
        except LockTimeoutError:
            self._lock_timeout = 0
            raise
        except (GitError, LimitError) as error:
            raise StorageError(f"The memory of {sibling.branch} is left out. {error}") from None
        pages = list(theirs.pages)
        shared = {page.key for page in base_pages} & {page.key for page in pages}
        changed = [page for page in pages if page.key not in shared]
        if not changed:
            return Parsed(theirs.text, [], [])
        known = set(fork.ids.split("\n"))
        known.update(item.id for page in base_pages if page.key not in shared for item in page.read([]))
        suffix = _history_signature(fork)
        return Parsed(theirs.text, [], [Page(page.key + suffix, _skipping(page, known)) for page in changed])

    def _read_base(self, kind: FileKind, path: str, base: str) -> list[Page]:
        if not base:
            return []
        if path not in self._base_pages or self._base_pages[path][0] != base:
            self._base_pages[path] = base, list(kind.parse(queries.file_at(self._here, base, path), "").pages)
        return self._base_pages[path][1]

    def _find_fork(self, sibling: Checkout) -> _Fork:
        if sibling.git_dir not in self._forks:
            self._forks[sibling.git_dir] = self._database.retry(partial(self._update_fork, sibling))
        return self._forks[sibling.git_dir]

    def _update_fork(self, sibling: Checkout) -> _Fork:
        """The cached fork, brought up to date with both checkouts' commits."""
        here, worktree = self._here, ascii(str(sibling.git_dir))
        rows = self._database.query("SELECT * FROM forks WHERE worktree = ?", (worktree,))
        fork = cached = _Fork(*rows[0][1:]) if rows else None
        if fork and fork.our_head != here.head:
            fork = self._carry_forward(fork)
        if fork is None or fork.their_head != sibling.head:
            base = queries.merge_base(here, here.head, sibling.head)
            if fork is None or fork.base != base:
                at_base = _file_keys(queries.files_under(here, base, *_FOLDERS) if base else [])
                files, memory_ids = self._read_commits(base, here.head)
                fork = _Fork(here.head, sibling.head, base, _join(at_base | files), _join(memory_ids))
            fork = fork._replace(their_head=sibling.head)
        if fork != cached:
            self._database.write("INSERT OR REPLACE INTO forks VALUES (?, ?, ?, ?, ?, ?)", (worktree, *fork))
        return fork

    def _carry_forward(self, fork: _Fork) -> _Fork | None:
        """None if the history no longer has all that it had, as after a reset. An amend or a rebase keeps it all."""
        head = self._here.head
        try:
            dropped_files, dropped_ids = self._read_commits(head, fork.our_head)
            files, memory_ids = self._read_commits(fork.our_head, head)
        except GitError:
            # Git may have pruned the old commit.
            return None
        if not (dropped_files <= files and dropped_ids <= memory_ids):
            return None
        return fork._replace(
            our_head=head,
            files=_join(files.union(fork.files.split("\n"))),
            ids=_join(memory_ids.union(fork.ids.split("\n"))),
        )

    def _read_commits(self, start: str, end: str) -> tuple[set[str], set[str]]:
        """The files and the memories that the commits after `start`, up to `end`, wrote."""
        if start == end:
            return set(), set()
        if (start, end) not in self._written:
            commits = log.list_commits(self._here, [end], exclude=start)
            changes = list(log.file_changes(self._here, (each.id for each in commits), _FOLDERS, with_merges=True))
            memory_ids = set(self._timeline.first_commits(commits)) if changes else set()
            self._written[start, end] = _file_keys([change.path for change in changes]), memory_ids
        return self._written[start, end]

    @cached_property
    def _timeline(self) -> "Timeline":
        from ralph_mem.history.timeline import Timeline  # It loads every parser, and only a new commit calls for it.

        return Timeline(self._here, self._project)


def _file_key(kind: FileKind, path: str) -> str:
    """Files with one key hold the same. A note that is here too would be hidden by its id anyway, and most are."""
    if kind.is_one_of_many:
        return ascii(f"{kind.folder} {os.path.basename(path)}")
    return os.path.realpath(path)


def _file_keys(paths: list[str]) -> set[str]:
    """Those of the notes and pending files among these paths from the root."""
    kinds = {path: kind_at(PurePosixPath(path)) for path in set(paths)}
    return {_file_key(kind, path) for path, kind in kinds.items() if kind and kind.is_one_of_many}


def _join(lines: set[str]) -> str:
    return "\n".join(sorted(lines - {""}))


def _history_signature(fork: _Fork) -> str:
    """Differs only after a commit that can change what is new in a file of many memories."""
    return f" {fork.base} {ids.digest(fork.ids)}"


def _skipping(page: Page, known_ids: set[str]) -> Callable[[list[ParseWarning]], Sequence["Item"]]:
    """A reader of the page's other items. What is wrong with a sibling's file is for that sibling to hear about."""
    return lambda _warnings: [item for item in page.read([]) if item.id not in known_ids]
