"""Where each scope keeps its files."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from ralph_mem.files import write
from ralph_mem.files.paths import as_storage_error, real_target
from ralph_mem.formats.kinds import (
    AGENT_FOLDER,
    MEMORIES_FILE,
    NOTE_SUFFIXES,
    NOTES_FOLDER,
    PENDING_FOLDER,
    RAISE_FOLDER,
    RECORD_FILES,
)
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import MemoryType, Scope

#: In the pending folder, the receipts for all that was folded.
FOLD_RECORD = "folded.jsonl"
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
    def archive(self) -> Path:
        """That of global memory, or of a project without git."""
        return checked_folder(self.folder / "archive", depth=2)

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
