"""The files that the index mirrors, each with a way to tell that it changed and a way to read it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files import signature
from ralph_mem.formats.kinds import FileKind, kind_at, memory_files
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import Scope
from ralph_mem.store.layout import PERSONAL_FOLDER, ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.formats.text import Parsed
    from ralph_mem.store.sparse import LeftOut


class Source:
    def __init__(
        self,
        path: str,
        kind: FileKind | None,
        scope: Scope,
        tier: int,
        stamp: str,
        read: Callable[[], Parsed],
        branch: str | None = None,
        *,
        may_lag: bool = False,
    ) -> None:
        self.path = path
        #: None for a document or a file of signals.
        self.kind = kind
        self.scope = scope
        #: A lower tier hides a higher one. Those after the three scopes are in `tiers`.
        self.tier = tier
        #: Empty if it proves nothing, as for a file that changed a moment ago.
        self.stamp = stamp
        self.read = read
        #: Where its memories live, if not here: a worktree's branch, a document's path or a project's name.
        self.branch = branch
        #: If its lock cannot be had, the command goes on with the file as it was last read.
        self.may_lag = may_lag

    @property
    def key(self) -> str:
        """Sorts sources into the order in which their memories are listed."""
        if self.kind is None:
            return ascii(f"{self.tier:04} {self.path}")
        return ascii(f"{self.tier:04} {self.kind.listing_order} {self.branch} {self.path}")


class _SignalSource(Source):
    @property
    def key(self) -> str:
        """Signals are listed after the scope's own files."""
        return ascii(f"{self.tier:04} signals {self.path}")


def read_file(kind: FileKind, path: str, lock_timeout: float) -> Parsed:
    file = Path(path)
    return kind.parse(kind.read(file, lock_timeout), file.stem)


def scope_sources(files: ScopeFiles, lock_timeout: float, warn: Warn, *, may_lag: bool) -> Iterator[Source]:
    tier = files.scope.rank
    for kind, path in memory_files(files, warn):
        stamp = signature.stamp(path)
        if stamp is not None:
            read = partial(read_file, kind, path, lock_timeout)
            yield Source(path, kind, files.scope, tier, stamp, read, may_lag=may_lag)


def signal_sources(files: ScopeFiles) -> Iterator[Source]:
    """RaiSE's signals are in their scope's own tier, and have a path as a document has."""
    for name in files.signal_files():
        path = os.path.join(files.folder, name)
        stamp = signature.stamp(path)
        if stamp is not None and os.path.isfile(path):
            read = partial(_read_signals, path)
            yield _SignalSource(path, None, files.scope, files.scope.rank, stamp, read, f"{PERSONAL_FOLDER}/{name}")


def _read_signals(path: str) -> Parsed:
    from ralph_mem.sources.raise_signals import read_signals  # Loads orjson.

    return read_signals(path)


def left_out_sources(left_out: LeftOut) -> Iterator[Source]:
    """The project's files that a sparse checkout lacks, as git has them."""
    for relative, blob in left_out.blobs.items():
        if kind := kind_at(Path(relative)):
            read = partial(_read_left_out, left_out, kind, relative)
            yield Source(str(left_out.root / relative), kind, Scope.PROJECT, Scope.PROJECT.rank, blob, read)


def _read_left_out(left_out: LeftOut, kind: FileKind, relative: str) -> Parsed:
    return kind.parse(left_out.read(relative), Path(relative).stem)
