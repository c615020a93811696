"""What other worktrees have added since they diverged from this one, as sources for the index."""

import os
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from ralph_mem.errors import GitError, LimitError, LockTimeoutError, StorageError, Warn, ignore
from ralph_mem.files import stamps
from ralph_mem.formats.text import Page, Parsed, Problem, Text
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.index.sources import Source, read_file
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.stores.kinds import FileKind, memory_files
from ralph_mem.stores.layout import ScopeFiles


def sibling_sources(here: Checkout, own: ScopeFiles, lock_timeout: float, warn: Warn) -> Iterator[Source]:
    own_files = _OwnFiles(own)
    for tier, sibling in enumerate(here.siblings(), start=len(Scope)):
        try:
            yield from _sources_of(_Divergence(here, sibling, lock_timeout), own_files, tier)
        except GitError as error:
            warn(f"The memory of the worktree {sibling.top} is left out. {error}")
        except StorageError:
            # A symlink there that we do not follow is for that worktree to hear about.
            continue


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


def _sources_of(divergence: "_Divergence", own: _OwnFiles, tier: int) -> Iterator[Source]:
    sibling = divergence.sibling
    for kind, path in memory_files(ScopeFiles.project(sibling.root.joinpath), ignore):
        if own.has(kind, path):
            continue
        stamp = stamps.stamp(path)
        if stamp is None:
            continue
        if stamp:
            stamp += f" {divergence.here.head} {sibling.head}"
        read = partial(divergence.additions, kind, path)
        yield Source(path, kind, Scope.PROJECT, tier, stamp, read, sibling.branch)


class _Divergence:
    """What is new in a sibling is whatever this checkout's history has never held."""

    def __init__(self, here: Checkout, sibling: Checkout, lock_timeout: float) -> None:
        self.here = here
        self.sibling = sibling
        self._lock_timeout = lock_timeout
        self._files_had: dict[str, set[str]] = {}

    def additions(self, kind: FileKind, path: str) -> Parsed:
        try:
            return self._additions(kind, path)
        except (GitError, LimitError, LockTimeoutError) as error:
            raise StorageError(f"The memory of {self.sibling.branch} is left out. {error}") from None

    def _additions(self, kind: FileKind, path: str) -> Parsed:
        relative = Path(os.path.relpath(path, self.sibling.root)).as_posix()
        if kind.is_one_of_many and relative in self._files_had_in(kind.folder):
            return Parsed(Text(b""), [], [])
        theirs = read_file(kind, path, self._lock_timeout)
        pages = list(theirs.pages)
        known: set[str] = set()
        if not kind.is_one_of_many:
            pages, known = self._changed_pages(kind, relative, pages)
        suffix = f" {self._base} {self.here.head}"
        new_pages = [Page(page.key + suffix, partial(_unknown_memories, page, known)) for page in pages]
        return Parsed(theirs.text, [], new_pages)

    def _changed_pages(self, kind: FileKind, relative: str, pages: list[Page]) -> tuple[list[Page], set[str]]:
        """The pages that the merge base lacks, and the ids on them that this checkout may have had."""
        base_pages: list[Page] = []
        if self._base:
            base_pages += kind.parse(questions.file_at(self.here, self._base, relative), "").pages
        shared = {page.key for page in base_pages} & {page.key for page in pages}
        changed = [page for page in pages if page.key not in shared]
        known: set[str] = set()
        if changed:
            for page in (*base_pages, *kind.parse(self._lines_added_here(relative), "").pages):
                if page.key not in shared:
                    known.update(memory.id for memory in page.read([]))
        return changed, known

    @cached_property
    def _base(self) -> str:
        return questions.merge_base(self.here, self.here.head, self.sibling.head)

    @property
    def _since_base(self) -> str:
        if self._base:
            return f"{self._base}..HEAD"
        return "HEAD"

    def _files_had_in(self, folder: str) -> set[str]:
        if folder not in self._files_had:
            had: set[str] = set()
            if self._base:
                had.update(questions.files_under(self.here, self._base, folder))
            if self.here.head:
                had.update(self.here.paths("log", *questions.PATHS_ONLY, self._since_base, "--", folder))
            self._files_had[folder] = had
        return self._files_had[folder]

    def _lines_added_here(self, relative: str) -> bytes:
        """What this checkout's commits added to a file. That covers an entry that came by squash and was deleted."""
        if not self.here.head:
            return b""
        options = ("--format=", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
        patches = self.here.run("log", *options, self._since_base, "--", relative)
        added = (line for line in patches.split(b"\n") if line.startswith(b"+") and not line.startswith(b"+++ "))
        return b"".join(line[1:] + b"\n" for line in added)


def _unknown_memories(page: Page, known: set[str], _problems: list[Problem]) -> list[Memory]:
    # What is wrong with a sibling's file is for that sibling to hear about.
    return [memory for memory in page.read([]) if memory.id not in known]
