"""What commands removed, one file for each removal, so that it can come back."""

import base64
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ralph_mem.files import lock, read, write
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.fields import Fields, all_fields, from_fields, without_empty
from ralph_mem.formats.jsonl.table import Table, dump, patch
from ralph_mem.formats.text import ParseWarning, Undo
from ralph_mem.model import ids
from ralph_mem.model.errors import Warn
from ralph_mem.model.limits import MAX_FILE_BYTES
from ralph_mem.model.memory import Memory, Scope, timestamp
from ralph_mem.store.base import StoredEntry

# A cleared file is here three times over: as itself, as memories, and as their sources.
_MAX_REMOVAL_BYTES = 8 * MAX_FILE_BYTES
_REMOVALS = "[0-9]*.jsonl"
_OWNER_ONLY_FOLDER = 0o700
_MOVE_LOCK_SECONDS = 2.0


class Archived(NamedTuple):
    """A memory that can be restored."""

    memory: Memory
    reason: str
    removed: str


class ArchivedFile(NamedTuple):
    """A memories.md before and after it was cleared, from which its prose and order come back."""

    scope: Scope
    before: bytes
    after: bytes


class ArchiveLine(NamedTuple):
    """One line of a removal's file, and where it lies."""

    archive: "Archive"
    path: Path
    source: bytes
    reason: str
    removed: str
    checkout: str
    content: StoredEntry | ArchivedFile

    @property
    def memory(self) -> Memory | None:
        return self.content.memory if isinstance(self.content, StoredEntry) else None

    @property
    def scope(self) -> Scope:
        return self.content.memory.scope if isinstance(self.content, StoredEntry) else self.content.scope

    def is_for_another_checkout(self, root: Path) -> bool:
        """Whether it was removed from the project's files in a checkout other than `root` that still exists."""
        return self.scope is Scope.PROJECT and self.checkout != str(root) and os.path.isdir(self.checkout)

    def source_with(self, snapshot: ArchivedFile) -> bytes:
        """This line, with another snapshot in it."""
        cleared = dict.fromkeys(("before", "before_base64", "after", "after_base64"))
        return patch(self.source, cleared | _pack("before", snapshot.before) | _pack("after", snapshot.after))


class Archive:
    def __init__(self, folder: Path, lock_timeout: float, warn: Warn, others: Sequence[Path] = ()) -> None:
        """It is written in `folder`, and read in `others` too. A removal hides one of its name in an earlier folder."""
        self._folder = folder
        self._others = others
        self._lock_timeout = lock_timeout
        self._warn = warn

    def paths(self) -> list[Path]:
        """The file of each removal, the oldest first."""
        by_name = {path.name: path for folder in (*self._others, self._folder) for path in folder.glob(_REMOVALS)}
        return [by_name[name] for name in sorted(by_name)]

    def memories(self) -> list[Memory]:
        return [line.memory for path in self.paths() for line in self.read(path) if line.memory]

    def read(self, path: Path) -> list[ArchiveLine]:
        table = Table(read.read(path, _MAX_REMOVAL_BYTES) or b"")
        lines = []
        for row in table.rows:
            try:
                reason, removed, checkout = (str(row.fields[key]) for key in ("reason", "removed", "checkout"))
                content = _parse_content(row.fields)
            except (KeyError, TypeError, ValueError, AttributeError):
                table.warnings.append(ParseWarning(row.span.start, "skipped: not an archived memory"))
            else:
                lines.append(ArchiveLine(self, path, table.source(row), reason, removed, checkout, content))
        for warning in table.describe(path, table.warnings):
            self._warn(warning)
        return lines

    def write(self, name: str, data: bytes) -> None:
        write.hide_from_git(self._folder.parent, write.EVERYTHING)
        with lock.exclusive(self._folder, self._lock_timeout):
            _write_private(self._folder / name, data)

    def revise(self, path: Path, replacements: Mapping[bytes, bytes | None]) -> None:
        """Replace lines of a removal, or drop those that map to None. An emptied removal goes.

        One that is read-only is hidden by a revised copy, even an empty one, until `move_archive` replaces it.
        """
        folder = path.parent if os.access(path.parent, os.W_OK) else self._folder
        with lock.exclusive(folder, self._lock_timeout):
            lines = (read.read(path, _MAX_REMOVAL_BYTES) or b"").split(b"\n")
            revised = (replacements.get(line.strip(), line) for line in lines)
            kept = b"".join(line + b"\n" for line in revised if line)
            hides_another = any(other != folder and os.path.exists(other / path.name) for other in self._others)
            if kept or hides_another:
                _write_private(folder / path.name, kept)
            else:
                write.overwrite(path, None)


class Removal:
    """All that one command puts in one archive. What it puts in another has the same `name`."""

    def __init__(self, archive: Archive, checkout: Path, now: datetime, name: str) -> None:
        self.name = name
        self._archive = archive
        self._common = {"removed": timestamp(now), "checkout": str(checkout)}
        self._lines: dict[bytes, None] = {}

    def keep(self, entries: list[StoredEntry], reason: str | Mapping[str, str]) -> None:
        """`reason` is one for all, or one for each id."""
        records = []
        for memory, source, undo in entries:
            why = reason if isinstance(reason, str) else reason[memory.id]
            origin = without_empty(_pack("source", source) | {"undo": undo})
            records.append({"reason": why, "memory": all_fields(memory)} | origin)
        self._write(records)

    def keep_file(self, snapshot: ArchivedFile, reason: str) -> None:
        texts = _pack("before", snapshot.before) | _pack("after", snapshot.after)
        self._write([{"reason": reason, "scope": snapshot.scope.value} | texts])

    def _write(self, records: list[Fields]) -> None:
        self._lines |= dict.fromkeys(dump(self._common | record) + b"\n" for record in records)
        self._archive.write(self.name, b"".join(self._lines))


def next_removal_name(archives: Iterable[Archive]) -> str:
    """A name that sorts after every removal in these archives, even if the clock has stepped back."""
    prefixes = (path.name.partition("-")[0] for archive in archives for path in archive.paths())
    number = max([time.time_ns(), *(int(prefix) + 1 for prefix in prefixes if prefix.isdecimal())])
    return f"{number:019}-{ids.token()}.jsonl"


def read_removals(archives: Iterable[Archive]) -> Iterator[list[ArchiveLine]]:
    """The lines that each command left in these archives, the latest first. A file is read only when it is reached."""
    files_by_name: dict[str, dict[Path, Archive]] = defaultdict(dict)
    for archive in archives:
        for path in archive.paths():
            files_by_name[path.name][path] = archive
    for name in sorted(files_by_name, reverse=True):
        yield [line for path, archive in files_by_name[name].items() for line in archive.read(path)]


def move_archive(source: Path, target: Path) -> None:
    """Each removal is in `target` before it leaves `source`, so that a kill leaves a spare copy."""
    with lock.exclusive(source, _MOVE_LOCK_SECONDS), lock.exclusive(target, _MOVE_LOCK_SECONDS):
        for path in sorted(source.glob(_REMOVALS)):
            if data := read.read(path, _MAX_REMOVAL_BYTES):
                _write_private(target / path.name, data)
            else:
                write.overwrite(target / path.name, None)
            write.overwrite(path, None)
        with suppress(OSError):
            source.rmdir()


def _write_private(path: Path, data: bytes) -> None:
    with as_storage_error("write", path):
        path.parent.mkdir(_OWNER_ONLY_FOLDER, exist_ok=True)
    write.overwrite(path, data)
    with suppress(OSError):  # Some file systems have no modes.
        path.chmod(write.OWNER_ONLY)


def _parse_content(fields: Fields) -> StoredEntry | ArchivedFile:
    if "memory" not in fields:
        return ArchivedFile(Scope(fields["scope"]), _unpack("before", fields) or b"", _unpack("after", fields) or b"")
    undo = Undo(*fields["undo"]) if "undo" in fields else None
    return StoredEntry(from_fields(fields["memory"]), _unpack("source", fields), undo)


def _pack(key: str, data: bytes | None) -> Fields:
    """Bytes as a field: as text where they are UTF-8, or else in Base64."""
    try:
        return {key: None if data is None else data.decode()}
    except UnicodeDecodeError as error:
        return {f"{key}_base64": base64.b64encode(error.object).decode()}


def _unpack(key: str, fields: Fields) -> bytes | None:
    if f"{key}_base64" in fields:
        return base64.b64decode(fields[f"{key}_base64"])
    return None if fields.get(key) is None else str(fields[key]).encode()
