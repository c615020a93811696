"""The table of the kinds of memory file: how each is named, read, merged and checked.

The index, other worktrees, `diff`, the merge driver and `doctor` all work from `KINDS`. Parsers are imported
where they are used, because a search of an index that is up to date needs none.

Ruling out, from the bytes alone, that a file holds a memory.
"""

from __future__ import annotations

import os
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ralph_mem.files import read
from ralph_mem.formats.items import Item, NewMemory
from ralph_mem.formats.text import Text
from ralph_mem.model.errors import LimitError, StorageError, Warn, ignore
from ralph_mem.model.limits import MAX_FILE_BYTES, MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory, MemoryType, Scope, normalized
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.formats.jsonl.table import RowReader
    from ralph_mem.formats.merge import Outcome
    from ralph_mem.formats.text import Parsed, ParseWarning, Text


class Examined:
    """A file read whole: all that is wrong with it, and each item with the offset at which it starts."""

    def __init__(self, text: Text, items: Sequence[tuple[int, Item]], warnings: list[ParseWarning]) -> None:
        self.text = text
        self.items = items
        self.warnings = warnings


class FileKind(ABC):
    """In every method, `name` is the file's name without its suffix."""

    #: The folder that holds the project's files of this kind, relative to the root.
    folder: str
    #: Their patterns in .gitattributes, if two branches may change the same file.
    merge_patterns: tuple[str, ...] = ()
    #: Memories are listed in this order of their files.
    listing_order = 3
    #: Each file is one memory, named after its id.
    is_one_memory = False
    #: There are many such files, and two with the same name hold the same.
    is_one_of_many = False
    #: What it holds is laid over the other files, until a fold moves it into them.
    is_pending = False
    #: It holds no memories of its own, only more fields for those in other files.
    is_extras = False
    #: Another program appends lines to it, and does not look whether the last one has ended.
    needs_final_newline = False
    #: A larger file is not read.
    size_limit = MAX_FILE_BYTES

    @abstractmethod
    def paths(self, files: ScopeFiles) -> list[str]:
        """Where a scope keeps this kind. The files need not exist."""

    @abstractmethod
    def is_named(self, path: PurePath) -> bool:
        """Whether the end of `path` is that of such a file."""

    @abstractmethod
    def parse(self, data: bytes, name: str) -> Parsed:
        """The file as pages, each of which is parsed only when it is read."""

    @abstractmethod
    def examine(self, data: bytes, name: str) -> Examined: ...

    @abstractmethod
    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        """With `partly_merged`, what is alike on both sides is what git has merged already."""

    def is_at(self, relative: PurePath) -> bool:
        """Whether the project's file at this path from the root is of this kind."""
        return relative.parent.as_posix() == self.folder and self.is_named(relative)

    def with_distinct_ids(self, data: bytes, name: str) -> bytes:
        """The file, mended so that its memories share no id with an earlier one."""
        return data

    def read(self, path: Path, lock_timeout: float) -> bytes:
        """Empty if there is no such file."""
        return read.read_shared(path, lock_timeout) or b""

    def locked_path(self, path: Path, files: ScopeFiles) -> Path:
        """The file or folder whose lock covers `path`."""
        return path


class _Markdown(FileKind):
    folder = layout.AGENT_FOLDER
    merge_patterns = (layout.MEMORIES,)
    listing_order = 0

    def paths(self, files: ScopeFiles) -> list[str]:
        return [os.fspath(files.memories)]

    def is_named(self, path: PurePath) -> bool:
        return path.name == layout.MEMORIES_FILE

    def parse(self, data: bytes, name: str) -> Parsed:
        from ralph_mem.formats.memories_md.document import Document
        from ralph_mem.formats.text import Parsed

        document = Document(data)
        return Parsed(document, document.warnings, document.pages())

    def examine(self, data: bytes, name: str) -> Examined:
        from ralph_mem.formats.memories_md.document import Document

        document = Document(data)
        return Examined(document, [(entry.span.start, entry.memory) for entry in document.entries], document.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        from ralph_mem.formats.memories_md.merge import merge_markdown

        return merge_markdown(base, ours, theirs)

    def with_distinct_ids(self, data: bytes, name: str) -> bytes:
        from ralph_mem.formats import repairs

        return repairs.entries_with_distinct_ids(data)


class _Notes(FileKind):
    folder = f"{layout.AGENT_FOLDER}/{layout.NOTES_FOLDER}"
    merge_patterns = (f"{folder}/*.md", f"{folder}/*/**/*.md", f"{folder}/**/*.markdown")
    listing_order = 2
    is_one_memory = True
    is_one_of_many = True
    size_limit = MAX_SMALL_FILE_BYTES

    def paths(self, files: ScopeFiles) -> list[str]:
        return layout.note_files(files.notes)

    def is_named(self, path: PurePath) -> bool:
        is_in_folder = path.parent.name == layout.NOTES_FOLDER or f"/{self.folder}/" in f"/{path.as_posix()}"
        return is_in_folder and path.suffix.lower() in layout.NOTE_SUFFIXES

    def is_at(self, relative: PurePath) -> bool:
        if not relative.is_relative_to(self.folder):
            return False
        is_hidden = any(part.startswith(".") for part in relative.relative_to(self.folder).parts)
        return not is_hidden and self.is_named(relative)

    def parse(self, data: bytes, name: str) -> Parsed:
        from ralph_mem.formats.notes.note import Note
        from ralph_mem.formats.text import Page, Parsed

        note = Note(data, name)
        page = Page(f"{len(data)}:{zlib.crc32(data)}", lambda _warnings: [note.memory])
        return Parsed(note, note.warnings, [page])

    def examine(self, data: bytes, name: str) -> Examined:
        from ralph_mem.formats.notes.note import Note

        note = Note(data, name)
        return Examined(note, [(0, note.memory)], note.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        from ralph_mem.formats.notes.merge import merge_note

        return merge_note(name, base, ours, theirs)

    def with_distinct_ids(self, data: bytes, name: str) -> bytes:
        from ralph_mem.formats import repairs
        from ralph_mem.formats.notes.note import Note

        note = Note(data, name)
        if note.memory.id != name:
            return repairs.note_named_after_file(data, name)
        # Its namesake is a file of the same name, in another folder or with the other suffix.
        return note.changed({"id": f"{name}-{zlib.crc32(data):08x}", "title": note.memory.title}, note.content)

    def read(self, path: Path, lock_timeout: float) -> bytes:
        return _read_one_of_many(path, self.size_limit)

    def locked_path(self, path: Path, files: ScopeFiles) -> Path:
        return files.notes


class _JsonLines(FileKind):
    #: The type of its records. The side file has none.
    memory_type: MemoryType | None = None

    @abstractmethod
    def _row_reader(self) -> RowReader: ...

    def parse(self, data: bytes, name: str) -> Parsed:
        from ralph_mem.formats.jsonl.table import MemoryTable
        from ralph_mem.formats.text import Parsed

        table = MemoryTable(data)
        return Parsed(table, table.warnings, table.pages(self._row_reader()))

    def examine(self, data: bytes, name: str) -> Examined:
        from ralph_mem.formats.jsonl.table import MemoryTable

        table = MemoryTable(data)
        read_row = self._row_reader()
        items = []
        for row in table.rows:
            if item := read_row(row, table.warnings):
                items.append((row.span.start, item))
        return Examined(table, items, table.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        from ralph_mem.formats.jsonl.merge import merge_records

        return merge_records(self.memory_type, base, ours, theirs, partly_merged=partly_merged)


class _SideFile(_JsonLines):
    folder = layout.AGENT_FOLDER
    merge_patterns = (f"{folder}/{layout.SIDE_FILE}",)
    is_extras = True

    def paths(self, files: ScopeFiles) -> list[str]:
        return [os.fspath(files.side_file)]

    def is_named(self, path: PurePath) -> bool:
        return path.name == layout.SIDE_FILE

    def locked_path(self, path: Path, files: ScopeFiles) -> Path:
        return files.memories

    def _row_reader(self) -> RowReader:
        from ralph_mem.formats.jsonl.records import read_extras

        return read_extras


class _Records(_JsonLines):
    """One of RaiSE's files."""

    memory_type: MemoryType
    merge_patterns = (f"{layout.RAISE_FOLDER}/**/*.jsonl",)
    needs_final_newline = True

    def __init__(self, memory_type: MemoryType, listing_order: int = FileKind.listing_order) -> None:
        self.memory_type = memory_type
        self.listing_order = listing_order
        self._file = layout.RECORD_FILES[memory_type]
        self.folder = f"{layout.RAISE_FOLDER}/{self._file}".rpartition("/")[0]

    def paths(self, files: ScopeFiles) -> list[str]:
        return [os.fspath(files.records[self.memory_type])]

    def is_named(self, path: PurePath) -> bool:
        return path.match(self._file)

    def with_distinct_ids(self, data: bytes, name: str) -> bytes:
        from ralph_mem.formats import repairs

        return repairs.records_with_distinct_ids(data, self.memory_type)

    def _row_reader(self) -> RowReader:
        from ralph_mem.formats.jsonl.records import read_record

        return partial(read_record, self.memory_type)


class _Pending(FileKind):
    folder = f"{layout.AGENT_FOLDER}/{layout.PENDING_FOLDER}"
    listing_order = 4
    is_one_of_many = True
    is_pending = True
    suffix: str

    def paths(self, files: ScopeFiles) -> list[str]:
        if files.scope is not Scope.PROJECT:
            return []
        return layout.files_in(files.pending, self.suffix)

    def is_named(self, path: PurePath) -> bool:
        return path.parent.name == layout.PENDING_FOLDER and path.suffix.lower() == self.suffix

    def read(self, path: Path, lock_timeout: float) -> bytes:
        return _read_one_of_many(path, self.size_limit)

    def locked_path(self, path: Path, files: ScopeFiles) -> Path:
        return files.pending


class _Arrivals(_Pending):
    """New memories, each in a file of its own."""

    suffix = ".md"

    def parse(self, data: bytes, name: str) -> Parsed:
        from ralph_mem.formats.text import Page, Parsed

        file = self.examine(data, name)
        items = [item for _, item in file.items]
        return Parsed(file.text, file.warnings, [Page(f"{len(data)}:{zlib.crc32(data)}", lambda _warnings: items)])

    def examine(self, data: bytes, name: str) -> Examined:
        from ralph_mem.formats.changes.pending import Arrivals

        file = Arrivals(data, name)
        return Examined(file.text, [(start, NewMemory(each.id, each)) for start, each in file.memories], file.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        from ralph_mem.formats.memories_md.outline import front_matter

        like = NOTES if front_matter(ours) else MARKDOWN
        return like.merge(name, base, ours, theirs)


class _Amendments(_Pending, _JsonLines):
    """Changes to memories, and the fold's receipts."""

    suffix = ".jsonl"
    is_extras = True

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        from ralph_mem.formats.jsonl.merge import union_of_lines

        return union_of_lines(ours, theirs)

    def _row_reader(self) -> RowReader:
        from ralph_mem.formats.changes.pending import read_line

        return read_line


def _read_one_of_many(path: Path, limit: int) -> bytes:
    """Only we write such files under a lock, and always by renaming, so a reader needs none."""
    try:
        return read.read(path, limit) or b""
    except LimitError as error:
        # One file too large is a damaged part, which must not stop the rest from being read.
        raise StorageError(str(error)) from None


ARRIVALS = _Arrivals()
AMENDMENTS = _Amendments()
MARKDOWN = _Markdown()
NOTES = _Notes()
PATTERNS = _Records(MemoryType.PATTERN, listing_order=1)
# A fold writes the main files before it removes pending ones, so a reader that looks in this order misses nothing.
KINDS: tuple[FileKind, ...] = (
    ARRIVALS,
    AMENDMENTS,
    MARKDOWN,
    _SideFile(),
    NOTES,
    PATTERNS,
    _Records(MemoryType.CALIBRATION),
    _Records(MemoryType.SESSION),
)
MERGE_PATTERNS = tuple(dict.fromkeys(pattern for kind in KINDS for pattern in kind.merge_patterns))


def memory_files(files: ScopeFiles, warn: Warn) -> Iterator[tuple[FileKind, str]]:
    """The kind and path of each file that may hold a scope's memory."""
    for kind in KINDS:
        try:
            paths = kind.paths(files)
        except StorageError as error:
            warn(str(error))
            continue
        for path in paths:
            yield kind, path


def kind_at(relative: PurePath) -> FileKind | None:
    """The kind of the project's file at this path from the root, if it is a memory file."""
    for kind in KINDS:
        if kind.is_at(relative):
            return kind
    return None


def kind_of(path: PurePath) -> FileKind:
    """The kind of a file that git hands to the merge driver, which may lie anywhere and have any name."""
    # A note can be called memories.md.
    for kind in (NOTES, *KINDS):
        if kind.is_named(path):
            return kind
    if path.suffix == ".jsonl":
        return PATTERNS
    return MARKDOWN


# Every format writes these characters as they are.
_PLAIN_RUN = r"[A-Za-z0-9][A-Za-z0-9 ,.]*[A-Za-z0-9]"


def trace_of(text: str) -> bytes:
    """Bytes that every file has which holds this text. They may be empty."""
    runs: list[str] = re.findall(_PLAIN_RUN, normalized("NFC", text))
    return max(runs, key=len, default="").encode()


def may_hold(files: ScopeFiles, memory: Memory) -> bool:
    """False only if no file has the memory's id, or its text."""
    text = trace_of(memory.content)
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
