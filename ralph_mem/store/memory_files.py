"""Finding and reading a scope's files of each kind."""

import os
from collections.abc import Iterator
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.kinds import EXTRAS, KINDS, MARKDOWN, NOTES, FileKind
from ralph_mem.formats.text import Text, literal_part
from ralph_mem.model.errors import LimitError, StorageError, Warn, ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.layout import ScopeFiles, files_in, note_files


def list_files(kind: FileKind, files: ScopeFiles) -> list[str]:
    """Where a scope keeps this kind. The files need not exist."""
    if kind is MARKDOWN:
        return [os.fspath(files.memories)]
    if kind is EXTRAS:
        return [os.fspath(files.side_file)]
    if kind is NOTES:
        return note_files(files.notes)
    if kind.is_pending:
        return files_in(files.pending, kind.suffixes) if files.scope is Scope.PROJECT else []
    if kind.memory_type:
        return [os.fspath(files.records[kind.memory_type])]
    return [os.path.join(files.folder, kind.file)]


def memory_files(files: ScopeFiles, warn: Warn) -> Iterator[tuple[FileKind, str]]:
    """The kind and path of each file that may hold a scope's memory."""
    for kind in KINDS:
        try:
            paths = list_files(kind, files)
        except StorageError as error:
            warn(str(error))
            continue
        for path in paths:
            yield kind, path


def read_memory_file(kind: FileKind, path: Path, lock_timeout: float) -> bytes:
    """Empty if there is no such file."""
    if not kind.is_one_of_many:
        return read.read_shared(path, lock_timeout) or b""
    try:
        # Only we write such files under a lock, and always by renaming, so a reader needs none.
        return read.read(path, kind.size_limit) or b""
    except LimitError as error:
        # One file too large is a damaged part, which must not stop the rest from being read.
        raise StorageError(str(error)) from None


def locked_path(kind: FileKind, path: Path, files: ScopeFiles) -> Path:
    """The file or folder whose lock covers `path`."""
    if kind.is_pending:
        return files.pending
    if kind is NOTES:
        return files.notes
    return files.memories if kind is EXTRAS else path


def may_hold(files: ScopeFiles, memory: Memory) -> bool:
    """False only if no file has the memory's id, or its text."""
    text = literal_part(memory.content)
    memory_id = memory.id.encode()
    for _, path in memory_files(files, ignore):
        try:
            if not os.path.isfile(path):
                continue
            with open(path, "rb", buffering=0) as file:
                data = Text(file.read()).data
        except OSError:
            return True
        if text in data or memory_id in data:
            return True
    return False
