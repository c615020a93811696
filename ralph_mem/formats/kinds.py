"""The kinds of memory file: where each lies, and the format that parses and merges it.

The index, other worktrees, `diff`, the merge driver and `doctor` all work from `KINDS`.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.formats.text import Page, Parsed, ParseWarning, Text
from ralph_mem.model.limits import MAX_FILE_BYTES, MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import MemoryType

if TYPE_CHECKING:
    from ralph_mem.formats.items import Item
    from ralph_mem.formats.merge import Outcome

MEMORIES_FILE = "memories.md"
SIDE_FILE = "memories.meta.jsonl"
NOTES_FOLDER = "notes"
NOTE_SUFFIXES = (".md", ".markdown")
PENDING_FOLDER = "pending"
#: In the pending folder, the receipts for all that was folded.
FOLD_RECORD = "folded.jsonl"
RECORD_FILES = {
    MemoryType.PATTERN: "patterns.jsonl",
    MemoryType.CALIBRATION: "calibration.jsonl",
    MemoryType.SESSION: "sessions/index.jsonl",
}
# Relative to the project's root.
AGENT_FOLDER = ".ralph/agent"
RAISE_FOLDER = ".raise/rai/memory"


class Examined(NamedTuple):
    """A file read whole: each item with the offset at which it starts, and all that is wrong with it."""

    text: Text
    items: Sequence[tuple[int, "Item"]]
    warnings: list[ParseWarning]


@dataclass(eq=False, repr=False)
class FileKind:
    """In every method, `name` is the file's name without its suffix."""

    #: Its `Format`, as FOLDER.CLASS: a class in that folder's format.py.
    format_name: str
    #: The folder that holds the project's files of this kind, relative to the root.
    folder: str
    _: KW_ONLY
    #: How the path of a scope's one such file ends.
    file: str = ""
    #: Or else the suffixes of the many such files in the folder.
    suffixes: tuple[str, ...] = ()
    #: Their patterns in .gitattributes, if two branches may change the same file.
    merge_patterns: tuple[str, ...] = ()
    #: Memories are listed in this order of their files.
    listing_order: int = 3
    #: A larger file is not read.
    size_limit: int = MAX_FILE_BYTES
    #: The type of its records, if it is one of RaiSE's files.
    memory_type: MemoryType | None = None
    #: Each file is one memory, named after its id. It may lie in a subfolder.
    is_one_memory: bool = False
    #: What it holds is laid over the other files, until a fold moves it into them.
    is_pending: bool = False
    #: It holds no memories of its own, only more fields for those in other files.
    is_extras: bool = False

    @property
    def is_one_of_many(self) -> bool:
        """There are many such files, and two with the same name hold the same."""
        return bool(self.suffixes)

    @property
    def needs_final_newline(self) -> bool:
        """`rai` appends to its files, and does not look whether the last line has ended."""
        return self.memory_type is not None

    def is_named(self, path: PurePath) -> bool:
        """Whether the end of `path` is that of such a file."""
        if self.file:
            return path.match(self.file)
        is_in_folder = path.parent.name == self.folder.rpartition("/")[2]
        is_in_subfolder = self.is_one_memory and f"/{self.folder}/" in f"/{path.as_posix()}"
        return (is_in_folder or is_in_subfolder) and path.suffix.lower() in self.suffixes

    def is_at(self, relative: PurePath) -> bool:
        """Whether the project's file at this path from the root is of this kind."""
        if self.is_one_memory and relative.is_relative_to(self.folder):
            is_hidden = any(part.startswith(".") for part in relative.relative_to(self.folder).parts)
            return not is_hidden and self.is_named(relative)
        return relative.parent.as_posix() == self.folder and self.is_named(relative)

    @cached_property
    def format(self) -> "Format":
        """Loaded on first use: a search of an index that is up to date needs no parser, and only notes need YAML."""
        folder, class_name = self.format_name.split(".")
        format_class: type[Format] = getattr(import_module(f"{__package__}.{folder}.format"), class_name)
        return format_class(self)

    def parse(self, data: bytes, name: str) -> Parsed:
        return self.format.parse(data, name)

    def examine(self, data: bytes, name: str) -> Examined:
        return self.format.examine(data, name)


class Format(ABC):
    """What can be done with the bytes of one kind of file."""

    def __init__(self, kind: FileKind) -> None:
        self.kind = kind

    @abstractmethod
    def examine(self, data: bytes, name: str) -> Examined:
        """Read the whole file."""

    def parse(self, data: bytes, name: str) -> Parsed:
        """The file as pages, each of which is parsed only when it is read. A small file is one page."""
        text, located, warnings = self.examine(data, name)
        items = [item for _, item in located]
        return Parsed(text, warnings, [Page(f"{len(data)}:{zlib.crc32(data)}", lambda _warnings: items)])

    @abstractmethod
    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> "Outcome":
        """With `partly_merged`, what is alike on both sides is what git has merged already."""

    def separate_ids(self, data: bytes, name: str) -> bytes:
        """Mend the file, so that its memories share no id with an earlier one."""
        return data


def _raise_records(memory_type: MemoryType, listing_order: int = FileKind.listing_order) -> FileKind:
    file = RECORD_FILES[memory_type]
    return FileKind(
        "jsonl.RecordsFormat",
        f"{RAISE_FOLDER}/{file}".rpartition("/")[0],
        file=file,
        merge_patterns=(f"{RAISE_FOLDER}/**/*.jsonl",),
        listing_order=listing_order,
        memory_type=memory_type,
    )


_NOTES = f"{AGENT_FOLDER}/{NOTES_FOLDER}"
_PENDING = f"{AGENT_FOLDER}/{PENDING_FOLDER}"

MARKDOWN = FileKind(
    "memories_md.MarkdownFormat",
    AGENT_FOLDER,
    file=MEMORIES_FILE,
    merge_patterns=(f"{AGENT_FOLDER}/{MEMORIES_FILE}",),
    listing_order=0,
)
EXTRAS = FileKind(
    "jsonl.ExtrasFormat",
    AGENT_FOLDER,
    file=SIDE_FILE,
    merge_patterns=(f"{AGENT_FOLDER}/{SIDE_FILE}",),
    is_extras=True,
)
NOTES = FileKind(
    "notes.NoteFormat",
    _NOTES,
    suffixes=NOTE_SUFFIXES,
    merge_patterns=(f"{_NOTES}/*.md", f"{_NOTES}/*/**/*.md", f"{_NOTES}/**/*.markdown"),
    listing_order=2,
    size_limit=MAX_SMALL_FILE_BYTES,
    is_one_memory=True,
)
PATTERNS = _raise_records(MemoryType.PATTERN, listing_order=1)
#: New memories that wait for a fold, each in a file of its own.
PENDING_MEMORIES = FileKind(
    "changes.PendingMemoryFormat", _PENDING, suffixes=(".md",), listing_order=4, is_pending=True
)
#: Changes that wait for a fold, and the receipts of earlier folds.
PENDING_CHANGES = FileKind(
    "changes.PendingChangesFormat",
    _PENDING,
    suffixes=(".jsonl",),
    merge_patterns=(f"{_PENDING}/{FOLD_RECORD}",),
    listing_order=4,
    is_pending=True,
    is_extras=True,
)
# A fold writes the main files before it removes pending ones, so a reader that looks in this order misses nothing.
KINDS = (
    PENDING_MEMORIES,
    PENDING_CHANGES,
    MARKDOWN,
    EXTRAS,
    NOTES,
    PATTERNS,
    _raise_records(MemoryType.CALIBRATION),
    _raise_records(MemoryType.SESSION),
)
MERGE_PATTERNS = tuple(dict.fromkeys(pattern for kind in KINDS for pattern in kind.merge_patterns))


def kind_at(relative: PurePath) -> FileKind | None:
    """The kind of the project's file at this path from the root, if it is a memory file."""
    return next((kind for kind in KINDS if kind.is_at(relative)), None)


def kind_of(path: PurePath) -> FileKind:
    """The kind of a file that git hands to the merge driver, which may lie anywhere and have any name."""
    # A note can be called memories.md.
    for kind in (NOTES, *KINDS):
        if kind.is_named(path):
            return kind
    return PATTERNS if path.suffix == ".jsonl" else MARKDOWN
