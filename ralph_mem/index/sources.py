"""The files that the index mirrors, each with a way to tell that it changed and a way to read it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.errors import LimitError, StorageError, Warn
from ralph_mem.files import reading
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.stores.layout import ScopeFiles, note_files

if TYPE_CHECKING:
    from ralph_mem.formats.text import Parsed

SIDE, MARKDOWN, NOTE = "side", "markdown", "note"


class Source(NamedTuple):
    path: str
    #: `SIDE`, `MARKDOWN`, `NOTE`, or the type of a JSONL file's records.
    kind: str
    scope: Scope
    #: A lower tier hides a higher one. Other worktrees come after the three scopes.
    tier: int
    #: Empty if it proves nothing, as for a file that changed a moment ago.
    stamp: str
    read: "Callable[[], Parsed]"
    branch: str | None = None

    @property
    def key(self) -> str:
        """Sorts sources into the order in which their memories are listed."""
        order = {MARKDOWN: 0, MemoryType.PATTERN: 1, NOTE: 2}.get(self.kind, 3)
        return ascii(f"{self.tier:04} {order} {self.branch} {self.path}")


def parse(kind: str, data: bytes, name: str = "") -> "Parsed":
    """The parsers are imported here because a search of an index that is up to date needs none."""
    from ralph_mem.formats.text import Page, Parsed

    if kind == MARKDOWN:
        from ralph_mem.formats.markdown import Document

        document = Document(data)
        return Parsed(document, document.problems, document.pages())
    if kind == NOTE:
        from zlib import crc32

        from ralph_mem.formats.note import Note

        note = Note(data, name)
        return Parsed(note, note.problems, [Page(f"{len(data)}:{crc32(data)}", lambda _: [note.memory])])
    from ralph_mem.formats.jsonl import Table
    from ralph_mem.formats.records import read_record, read_side_line

    table = Table(data)
    reader = read_side_line if kind == SIDE else partial(read_record, MemoryType(kind))
    return Parsed(table, table.problems, table.pages(reader))


def read_file(kind: str, path: str, lock_timeout: float) -> "Parsed":
    if kind != NOTE:
        return parse(kind, reading.read_shared(Path(path), lock_timeout) or b"")
    try:
        return parse(kind, reading.read(Path(path), MAX_SMALL_FILE_BYTES) or b"", Path(path).stem)
    except LimitError as error:
        # One note too large is a damaged part, which must not stop the rest from being read.
        raise StorageError(str(error)) from None


def memory_files(files: ScopeFiles, warn: Warn) -> Iterator[tuple[str, str]]:
    """The kind and path of each file that may hold a scope's memory."""
    yield MARKDOWN, os.fspath(files.memories)
    yield from ((kind, os.fspath(path)) for kind, path in files.records.items())
    try:
        yield SIDE, os.fspath(files.side_file)
        yield from ((NOTE, path) for path in note_files(files.notes))
    except StorageError as error:
        warn(str(error))


def scope_sources(files: ScopeFiles, lock_timeout: float, warn: Warn) -> Iterator[Source]:
    tier = files.scope.rank
    for kind, path in memory_files(files, warn):
        if (stamp := reading.stamp(path)) is not None:
            yield Source(path, kind, files.scope, tier, stamp, partial(read_file, kind, path, lock_timeout))
