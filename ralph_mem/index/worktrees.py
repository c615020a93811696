"""What other worktrees have added since they diverged from this one, as sources for the index."""

import os
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from ralph_mem.errors import LimitError, LockTimeoutError, StorageError, ignore
from ralph_mem.files import reading
from ralph_mem.formats.text import Page, Parsed, Problem, Text
from ralph_mem.git.checkout import Checkout
from ralph_mem.index.sources import NOTE, SIDE, Source, memory_files, parse, read_file
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.stores.layout import MEMORIES, ScopeFiles

_NOTES = Path(MEMORIES).with_name("notes").as_posix()


def sibling_sources(here: Checkout, own: ScopeFiles, lock_timeout: float) -> Iterator[Source]:
    own_paths = {os.path.realpath(path) for path in (own.memories, *own.records.values())}
    for tier, sibling in enumerate(here.siblings(), start=len(Scope)):
        try:
            files = ScopeFiles.project(sibling.root.joinpath)
        except StorageError:
            continue
        shares_memories = os.path.realpath(files.memories) in own_paths
        divergence = _Divergence(here, sibling, lock_timeout)
        for kind, path in memory_files(files, ignore):
            if kind == NOTE:
                # A note that is here too would be hidden anyway, and most are.
                is_ours = shares_memories or os.path.exists(os.path.join(own.notes, os.path.basename(path)))
            else:
                is_ours = os.path.realpath(path) in own_paths or (shares_memories and kind == SIDE)
            if not is_ours and (stamp := reading.stamp(path)) is not None:
                stamp = stamp and f"{stamp} {here.head} {sibling.head}"
                read = partial(divergence.additions, kind, path)
                yield Source(path, kind, Scope.PROJECT, tier, stamp, read, sibling.branch)


class _Divergence:
    """What is new in a sibling is whatever this checkout's history has never held."""

    def __init__(self, here: Checkout, sibling: Checkout, lock_timeout: float) -> None:
        self._here = here
        self._sibling = sibling
        self._lock_timeout = lock_timeout

    def additions(self, kind: str, path: str) -> Parsed:
        relative = Path(os.path.relpath(path, self._sibling.root)).as_posix()
        if kind == NOTE and relative in self._known_notes:
            return Parsed(Text(b""), [], [])
        try:
            theirs = read_file(kind, path, self._lock_timeout)
        except (LimitError, LockTimeoutError) as error:
            raise StorageError(f"The memory of {self._sibling.branch} is left out. {error}") from None
        pages = list(theirs.pages)
        known: set[str] = set()
        if kind != NOTE:
            base = list(parse(kind, self._here.file_at(self._base, relative) if self._base else b"").pages)
            shared = {page.key for page in base} & {page.key for page in pages}
            pages = [page for page in pages if page.key not in shared]
            had = [*base, *parse(kind, self._lines_added_here(relative)).pages] if pages else []
            known = {memory.id for page in had if page.key not in shared for memory in page.read([])}
        suffix = f" {self._base} {self._here.head}"
        return Parsed(theirs.text, [], [Page(page.key + suffix, partial(_unknown, page, known)) for page in pages])

    @cached_property
    def _base(self) -> str:
        return self._here.ask("merge-base", "HEAD", self._sibling.head).decode().strip()

    @property
    def _since_base(self) -> str:
        return f"{self._base}..HEAD" if self._base else "HEAD"

    @cached_property
    def _known_notes(self) -> set[str]:
        at_base = self._here.paths("ls-tree", "-r", "--name-only", self._base, "--", _NOTES) if self._base else []
        options = ("--format=", "--name-only", "--no-renames", "--relative")
        return {*at_base, *self._here.paths("log", *options, self._since_base, "--", _NOTES)}

    def _lines_added_here(self, relative: str) -> bytes:
        """These cover an entry that came by squash or cherry-pick and was then deleted."""
        options = ("--format=", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
        patches = self._here.ask("log", *options, self._since_base, "--", relative)
        added = (line for line in patches.split(b"\n") if line.startswith(b"+") and not line.startswith(b"+++ "))
        return b"".join(line[1:] + b"\n" for line in added)


def _unknown(page: Page, known: set[str], _problems: list[Problem]) -> list[Memory]:
    # What is wrong with a sibling's file is for that sibling to hear about.
    return [memory for memory in page.read([]) if memory.id not in known]
