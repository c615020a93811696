"""What other worktrees have added since they diverged from this one, as sources for the index.

What this checkout's history has held of the memory in each other worktree.

To work that out takes a walk back to where the two diverged. So it is kept in a file, and after a commit only the new
commits are read, once for all worktrees. The file has ids and paths, never a text.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_mem.files import read as reading
from ralph_mem.files import signature
from ralph_mem.formats.items import Item
from ralph_mem.formats.kinds import KINDS, FileKind, kind_at
from ralph_mem.formats.text import Page, Parsed, ParseWarning
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.files import Source, read_file
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, LimitError, LockTimeoutError, StorageError, Warn, ignore
from ralph_mem.model.memory import Scope
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.memory_files import memory_files

_SUFFIX = "-held-1.json"
_FOLDERS = sorted({kind.folder for kind in KINDS})
# Without this, git skips a merged branch whose changes the merge did not keep.
_EVERY_BRANCH = "--full-history"

#: For a file of many memories, the ids that commits wrote to it. For a folder of files, their names.
_Names = dict[str, set[str]]


class Held(NamedTuple):
    here_head: str
    sibling_head: str
    #: The commit at which the two diverged. Empty if they share none.
    base: str
    #: `_Names` since the base, each set as sorted lines, which load faster. A folder has the base's files too.
    lines: dict[str, str]

    def names_in(self, place: str) -> set[str]:
        return set(self.lines.get(place, "").split("\n")) - {""}

    def with_names(self, more: _Names) -> "Held":
        lines = dict(self.lines)
        for place, names in more.items():
            lines[place] = "\n".join(sorted(self.names_in(place) | names))
        return self._replace(lines=lines)


class HeldRecord:
    def __init__(self, here: Checkout, locate_index: Callable[[], Path | None]) -> None:
        self._here = here
        self._locate_index = locate_index
        self._current: dict[str, Held] = {}
        self._written_in: dict[tuple[str, str], _Names] = {}

    def of(self, sibling: Checkout) -> Held:
        key = str(sibling.git_dir)
        if key not in self._current:
            self._current[key] = self._up_to_date(self._saved.get(key), sibling)
        return self._current[key]

    def save(self) -> None:
        if not self._current or self._current == self._saved or self._path is None:
            return
        from ralph_mem.files import write

        with suppress(StorageError):
            write.overwrite(self._path, json.dumps(self._current).encode())

    @cached_property
    def _path(self) -> Path | None:
        if index := self._locate_index():
            return index.with_name(index.name + _SUFFIX)
        return None

    @cached_property
    def _saved(self) -> dict[str, Held]:
        """Empty if the file is damaged. A zeroed part is never valid JSON."""
        if self._path is None:
            return {}
        try:
            saved = json.loads(reading.read(self._path) or b"{}")
            return {key: Held(*fields) for key, fields in saved.items()}
        except (StorageError, LimitError, ValueError, TypeError, AttributeError):
            return {}

    def _up_to_date(self, held: Held | None, sibling: Checkout) -> Held:
        if held and held.here_head != self._here.head:
            held = self._carried_forward(held)
        if held and held.sibling_head == sibling.head:
            return held
        base = queries.merge_base(self._here, self._here.head, sibling.head)
        if held and held.base == base:
            return held._replace(sibling_head=sibling.head)
        fresh = Held(self._here.head, sibling.head, base, {})
        fresh = fresh.with_names(self._files_at(base))
        for start, end in pairwise([base, *self._later_bases(base), self._here.head]):
            fresh = fresh.with_names(self._written(start, end))
        return fresh

    def _later_bases(self, base: str) -> list[str]:
        """Where other worktrees diverged since `base`, each an ancestor of the next.

        A walk that is cut at these shares its stretches with theirs, so no commit is read once for each worktree.
        """
        if base not in self._line_of_bases:
            return []
        return self._line_of_bases[self._line_of_bases.index(base) + 1 :]

    @cached_property
    def _line_of_bases(self) -> list[str]:
        """Those that lie on the line of first parents, the oldest first. It is worth finding only from a cold start."""
        here = self._here
        if self._saved or not here.head:
            return []
        bases = {queries.merge_base(here, here.head, sibling.head) for sibling in here.siblings()}
        if len(bases) < 2:
            return []
        line = here.line("rev-list", "--first-parent", "--reverse", here.head, "--").split()
        return [commit for commit in line if commit in bases]

    def _carried_forward(self, held: Held) -> Held | None:
        """None if the history no longer has all that it had, as after a reset. An amend or a rebase keeps it all."""
        try:
            dropped = self._written(self._here.head, held.here_head)
            gained = self._written(held.here_head, self._here.head)
        except GitError:
            # Git may have collected the old commit.
            return None
        for place, names in dropped.items():
            if not names <= gained.get(place, set()):
                return None
        return held.with_names(gained)._replace(here_head=self._here.head)

    def _files_at(self, commit: str) -> _Names:
        names: _Names = {}
        if not commit:
            return names
        for path in map(PurePosixPath, queries.files_under(self._here, commit, *_FOLDERS)):
            kind = kind_at(path)
            if kind and kind.is_one_of_many:
                names.setdefault(kind.folder, set()).add(path.name)
        return names

    def _written(self, start: str, end: str) -> _Names:
        """What the commits wrote that `end` has and `start` lacks. Either may be empty, for no commit."""
        if not end or start == end:
            return {}
        if (start, end) not in self._written_in:
            commits = [end]
            if start:
                commits.append(f"^{start}")
            self._written_in[start, end] = self._read_commits(commits)
        return self._written_in[start, end]

    def _read_commits(self, commits: list[str]) -> _Names:
        names: _Names = {}
        selection = (_EVERY_BRANCH, "--end-of-options", *commits)
        for relative in set(
            self._here.paths(
                "log", "--format=", "--name-only", "--no-renames", "--relative", *selection, "--", *_FOLDERS
            )
        ):
            path = PurePosixPath(relative)
            kind = kind_at(path)
            if kind is None:
                continue
            if kind.is_one_of_many:
                names.setdefault(kind.folder, set()).add(path.name)
            else:
                names[relative] = self._ids_added(kind, relative, selection)
        return names

    def _ids_added(self, kind: FileKind, relative: str, selection: tuple[str, ...]) -> set[str]:
        """The ids on the lines that commits added. That covers an entry that came by squash and was deleted."""
        options = ("--format=", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
        patches = self._here.run("log", *options, *selection, "--", relative)
        added = (line for line in patches.split(b"\n") if line.startswith(b"+") and not line.startswith(b"+++ "))
        parsed = kind.parse(b"".join(line[1:] + b"\n" for line in added), "")
        return {memory.id for page in parsed.pages for memory in page.read([])}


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
            pages = list(kind.parse(queries.file_at(self._here, commit, relative), "").pages)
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
            stamp = signature.stamp(path)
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


def _memories_on(page: Page, _warnings: list[ParseWarning]) -> Sequence[Item]:
    # What is wrong with a sibling's file is for that sibling to hear about.
    return page.read([])


def _unknown_memories(page: Page, known: set[str], warnings: list[ParseWarning]) -> Sequence[Item]:
    return [memory for memory in page.read(warnings) if memory.id not in known]
