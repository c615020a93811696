"""Where each scope keeps its files, and finding and reading those of each kind."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from ralph_mem.files import read, write
from ralph_mem.files.paths import as_storage_error, real_target
from ralph_mem.formats.kinds import (
    AGENT_FOLDER,
    EXTRAS,
    KINDS,
    MARKDOWN,
    MEMORIES_FILE,
    NOTE_SUFFIXES,
    NOTES,
    NOTES_FOLDER,
    PENDING_FOLDER,
    RAISE_FOLDER,
    RECORD_FILES,
    FileKind,
)
from ralph_mem.formats.text import Text, literal_part
from ralph_mem.model.errors import LimitError, StorageError, Warn, ignore
from ralph_mem.model.memory import Memory, MemoryType, Scope

SIGNALS_FILE = "signals.jsonl"
SESSIONS_FOLDER = "sessions"

# Relative to the project's root.
MEMORIES = f"{AGENT_FOLDER}/{MEMORIES_FILE}"
OLD_MEMORIES = ".agent/memories.md"
PROJECT_SETTINGS = ".ralph/memory.toml"
PERSONAL_FOLDER = ".raise/rai/personal"
GRAPH_INDEX = f"{RAISE_FOLDER}/index.json"

PROJECT_FILES = (MEMORIES, PROJECT_SETTINGS, *(f"{RAISE_FOLDER}/{name}" for name in RECORD_FILES.values()))


class ScopeFiles:
    """The paths of one scope. None of them need exist."""

    def __init__(self, scope: Scope, memories: Path, records: dict[MemoryType, Path], settings: Path) -> None:
        self.scope = scope
        self.memories = memories
        self.records = records
        self.settings = settings
        self.folder = checked_folder(memories.parent)
        for path in records.values():
            checked_folder(path.parent)

    @classmethod
    def private(cls, scope: Scope, folder: Path) -> "ScopeFiles":
        records = {kind: folder / name for kind, name in RECORD_FILES.items()}
        return cls(scope, folder / MEMORIES_FILE, records, folder / "memory.toml")

    @classmethod
    def project(cls, locate: Callable[[str], Path]) -> "ScopeFiles":
        """`locate` turns a path relative to the root into the one to use."""
        records = {kind: locate(f"{RAISE_FOLDER}/{name}") for kind, name in RECORD_FILES.items()}
        return cls(Scope.PROJECT, locate(MEMORIES), records, locate(PROJECT_SETTINGS))

    @cached_property
    def side_file(self) -> Path:
        return side_file_beside(self.memories)

    @cached_property
    def notes(self) -> Path:
        return checked_folder(self.side_file.with_name(NOTES_FOLDER), depth=2)

    @cached_property
    def pending(self) -> Path:
        """Only the project has changes pending."""
        return checked_folder(self.side_file.with_name(PENDING_FOLDER), depth=2)

    @property
    def tasks(self) -> Path:
        return self.folder / "tasks.jsonl"

    @property
    def hidden(self) -> Path:
        return self.folder / "hidden.jsonl"

    @property
    def archive(self) -> Path:
        """That of global memory, or of a project without git."""
        return checked_folder(self.folder / "archive", depth=2)

    @property
    def journal(self) -> Path:
        """Like `archive`, that of global memory or of a project without git."""
        return self.folder / "journal.log"

    def session_folders(self) -> list[str]:
        """The names of the folders that `rai` has made for its sessions."""
        return [os.path.basename(folder) for folder in reversed(_list_folders(self.folder / SESSIONS_FOLDER))]

    def signal_files(self) -> list[str]:
        """Where `rai` may keep signals, relative to the folder. It writes them in the personal scope alone."""
        if self.scope is not Scope.PERSONAL:
            return []
        moved = [f"{SESSIONS_FOLDER}/{name}/{SIGNALS_FILE}" for name in self.session_folders()]
        return [f"telemetry/{SIGNALS_FILE}", *moved]

    def page(self, scope: Scope | None) -> Path:
        """Where `view` writes by default."""
        return self.folder / f"view-{scope or 'all'}.html"

    def make_private(self) -> None:
        """Create the folder, hidden from git."""
        write.hide_from_git(self.folder, write.EVERYTHING)


def side_file_beside(memories: Path) -> Path:
    target = real_target(memories)
    # A dangling link would otherwise make any folder's `notes` ours to read and wipe.
    if target != memories and not os.path.exists(target) and target.parent.name != memories.parent.name:
        raise StorageError(f"{memories} is a symlink to {target}, which does not exist. Remove the link.")
    return target.with_name(f"{target.stem}.meta.jsonl")


def note_files(notes: Path) -> list[str]:
    """The notes in a notes folder and in its subfolders."""
    paths = files_in(notes, NOTE_SUFFIXES)
    for folder in subfolders(notes):
        try:
            paths += files_in(Path(folder), NOTE_SUFFIXES)
        except StorageError:
            # Whoever reads this path warns of it, and the other notes are still read.
            paths.append(folder)
    return paths


def subfolders(top: str | Path) -> Iterator[str]:
    """The folders at any depth, each given before it is listed. Symlinks and hidden folders do not count."""
    waiting = _list_folders(top)
    while waiting:
        folder = waiting.pop()
        yield folder
        waiting += _list_folders(folder)


def _list_folders(parent: str | Path) -> list[str]:
    """The last by name comes first."""
    try:
        with os.scandir(parent) as listing:
            found = [item.path for item in listing if item.is_dir(follow_symlinks=False) and item.name[0] != "."]
    except OSError:
        return []
    return sorted(found, reverse=True)


def files_in(folder: Path, suffix: str | tuple[str, ...]) -> list[str]:
    """The files in a folder that end in `suffix`, by name. Symlinks and hidden files do not count."""
    with as_storage_error("read", folder):
        try:
            with os.scandir(folder) as listing:
                found = [item for item in listing if item.name.lower().endswith(suffix) and item.name[0] != "."]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(item.path for item in found if item.is_file(follow_symlinks=False))


def checked_folder(folder: Path, depth: int = 1) -> Path:
    """Refuse a folder of ours that is a symlink to one whose last `depth` names differ."""
    if os.path.islink(folder) and Path(os.path.realpath(folder)).parts[-depth:] != folder.parts[-depth:]:
        raise StorageError(
            f"{folder} is a symlink to {os.path.realpath(folder)}, which is not a memory folder, so it is not "
            f"followed. Remove the link, or point it at a folder that ends in {Path(*folder.parts[-depth:])}."
        )
    return folder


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


def memory_files(files: ScopeFiles, warn: Warn, kinds: Iterable[FileKind] = KINDS) -> Iterator[tuple[FileKind, str]]:
    """The kind and path of each file that may hold a scope's memory."""
    for kind in kinds:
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
