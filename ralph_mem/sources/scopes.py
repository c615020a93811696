"""The files of the project, personal and global scopes, as sources for the index."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ralph_mem.files.signature import file_signature
from ralph_mem.formats.kinds import FileKind, kind_at
from ralph_mem.formats.text import Parsed
from ralph_mem.index.sources import Source, read_file
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import Scope
from ralph_mem.store.layout import PERSONAL_FOLDER, ScopeFiles, memory_files
from ralph_mem.store.sparse import LeftOut


def scope_sources(files: ScopeFiles, lock_timeout: float, warn: Warn, *, may_lag: bool) -> Iterator[Source]:
    tier = files.scope.rank
    for kind, path in memory_files(files, warn):
        signature = file_signature(path)
        if signature is not None:
            read = partial(read_file, kind, path, lock_timeout)
            yield Source(path, kind, files.scope, tier, signature, read, may_lag=may_lag)
    # RaiSE's signals are in their scope's own tier, and have a path as a document has.
    for name in files.signal_files():
        path = os.path.join(files.folder, name)
        signature = file_signature(path)
        if signature is not None and os.path.isfile(path):
            read = partial(_read_signals, path)
            yield Source(path, None, files.scope, tier, signature, read, f"{PERSONAL_FOLDER}/{name}")


def left_out_sources(left_out: LeftOut) -> Iterator[Source]:
    """The project's files that a sparse checkout lacks, as git has them."""
    for relative, blob in left_out.blobs.items():
        if kind := kind_at(Path(relative)):
            read = partial(_read_left_out, left_out, kind, relative)
            yield Source(str(left_out.root / relative), kind, Scope.PROJECT, Scope.PROJECT.rank, blob, read)


def _read_signals(path: str) -> Parsed:
    from ralph_mem.sources.raise_signals import read_signals  # Loads the parsers.

    return read_signals(path)


def _read_left_out(left_out: LeftOut, kind: FileKind, relative: str) -> Parsed:
    return kind.parse(left_out.read(relative), Path(relative).stem)
