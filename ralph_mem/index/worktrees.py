"""What other worktrees have added since they diverged from this one, as sources for the index."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

from ralph_mem.errors import GitError, LimitError, LockTimeoutError, StorageError, Warn, ignore
from ralph_mem.files import stamps
from ralph_mem.formats.text import Page, Parsed, Problem
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.held import Held, HeldRecord
from ralph_mem.index.sources import Source, read_file
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.stores.kinds import FileKind, memory_files
from ralph_mem.stores.layout import ScopeFiles

# Enough for a write to end. Work here must not stop for a lock that is held for long somewhere else.
_LOCK_SECONDS = 0.25


def sibling_sources(
    here: Checkout, own: ScopeFiles, locate_index: Callable[[], Path | None], lock_timeout: float, warn: Warn
) -> Iterator[Source]:
    own_files = _OwnFiles(own)
    record = HeldRecord(here, locate_index)
    reader = _Reader(here, min(lock_timeout, _LOCK_SECONDS))
    for tier, sibling in enumerate(here.siblings(), start=tiers.FIRST_WORKTREE):
        try:
            yield from _Sibling(sibling, record, reader).sources(own_files, tier, warn)
        except GitError as error:
            warn(f"The memory of the worktree {sibling.top} is left out. {error}")
        except StorageError:
            # A symlink there that we do not follow is for that worktree to hear about.
            continue
    record.save()


class _OwnFiles:
    """Tells which of a sibling's files add nothing, because this checkout has them."""

    def __init__(self, files: ScopeFiles) -> None:
        listed = list(memory_files(files, ignore))
        self._real_paths = {os.path.realpath(path) for kind, path in listed if not kind.is_one_of_many}
        self._names = {(kind, os.path.basename(path)) for kind, path in listed if kind.is_one_of_many}

    def has(self, kind: FileKind, path: str) -> bool:
        if kind.is_one_of_many:
            # One with the same name would be hidden by its id anyway, and most are.
            return (kind, os.path.basename(path)) in self._names
        return os.path.realpath(path) in self._real_paths


class _Reader:
    """Reads for all siblings, so that they share one wait for locks, and what was read from commits."""

    def __init__(self, here: Checkout, lock_timeout: float) -> None:
        self._here = here
        self._lock_timeout = lock_timeout
        self._last_committed: dict[str, tuple[str, list[Page]]] = {}

    def file(self, kind: FileKind, path: str) -> Parsed:
        try:
            return read_file(kind, path, self._lock_timeout)
        except LockTimeoutError:
            self._lock_timeout = 0
            raise

    def committed_pages(self, kind: FileKind, relative: str, commit: str) -> list[Page]:
        last_commit, pages = self._last_committed.get(relative, (None, []))
        if not commit:
            return []
        if commit != last_commit:
            pages = list(kind.parse(questions.file_at(self._here, commit, relative), "").pages)
            self._last_committed[relative] = (commit, pages)
        return pages


class _Sibling:
    """What is new in a sibling is whatever this checkout's history has never held."""

    def __init__(self, checkout: Checkout, record: HeldRecord, reader: _Reader) -> None:
        self._checkout = checkout
        self._record = record
        self._reader = reader
        self._files_held: dict[str, set[str]] = {}

    def sources(self, own: _OwnFiles, tier: int, warn: Warn) -> Iterator[Source]:
        branch = self._checkout.branch

        def warn_of_folder(reason: str) -> None:
            warn(f"Some memory of {branch} is left out. {reason}")

        for kind, path in memory_files(ScopeFiles.project(self._checkout.root.joinpath), warn_of_folder):
            if own.has(kind, path) or self._was_held(kind, path):
                continue
            stamp = stamps.stamp(path)
            if stamp is None:
                continue
            if stamp and not kind.is_one_of_many:
                stamp += self._history_stamp(path)
            read = partial(self._additions, kind, path)
            yield Source(path, kind, Scope.PROJECT, tier, stamp, read, branch, may_lag=True)

    @cached_property
    def _held(self) -> Held:
        return self._record.of(self._checkout)

    def _relative(self, path: str) -> str:
        return Path(os.path.relpath(path, self._checkout.root)).as_posix()

    def _was_held(self, kind: FileKind, path: str) -> bool:
        """Whether this checkout's history had a note or pending file of this name."""
        if not kind.is_one_of_many:
            return False
        if kind.folder not in self._files_held:
            self._files_held[kind.folder] = self._held.names_in(kind.folder)
        return os.path.basename(path) in self._files_held[kind.folder]

    def _history_stamp(self, path: str) -> str:
        """Differs only after a commit that can change what is new in this file."""
        return f" {self._held.base} {ids.digest(self._held.lines.get(self._relative(path), ''))}"

    def _additions(self, kind: FileKind, path: str) -> Parsed:
        try:
            theirs = self._reader.file(kind, path)
            pages = list(theirs.pages)
            if not kind.is_one_of_many:
                pages = self._new_pages(kind, path, pages)
        except (GitError, LimitError) as error:
            raise StorageError(f"The memory of {self._checkout.branch} is left out. {error}") from None
        return Parsed(theirs.text, [], [Page(page.key, partial(_memories_on, page)) for page in pages])

    def _new_pages(self, kind: FileKind, path: str, pages: list[Page]) -> list[Page]:
        """The pages that the merge base lacks, without the memories that this checkout has had."""
        relative = self._relative(path)
        base_pages = self._reader.committed_pages(kind, relative, self._held.base)
        shared = {page.key for page in base_pages} & {page.key for page in pages}
        changed = [page for page in pages if page.key not in shared]
        if not changed:
            return []
        known = self._held.names_in(relative)
        for page in base_pages:
            if page.key not in shared:
                known.update(memory.id for memory in page.read([]))
        suffix = self._history_stamp(path)
        return [Page(page.key + suffix, partial(_unknown_memories, page, known)) for page in changed]


def _memories_on(page: Page, _problems: list[Problem]) -> list[Memory]:
    # What is wrong with a sibling's file is for that sibling to hear about.
    return page.read([])


def _unknown_memories(page: Page, known: set[str], problems: list[Problem]) -> list[Memory]:
    return [memory for memory in page.read(problems) if memory.id not in known]
