"""What commands removed, one file for each removal, so that it can come back."""

import base64
import os
import time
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


class Snapshot(NamedTuple):
    """A memories.md before and after it was cleared, from which its prose and order come back."""

    scope: Scope
    before: bytes
    after: bytes


class Item(NamedTuple):
    """One line of a removal's file."""

    line: bytes
    reason: str
    removed: str
    checkout: str
    held: StoredEntry | Snapshot


class Removal:
    """All that one command puts in one archive. What it puts in another has the same `name`."""

    def __init__(self, archive: "Archive", checkout: Path, now: datetime, name: str | None = None) -> None:
        self._archive = archive
        self._common = {"removed": timestamp(now), "checkout": str(checkout)}
        self.name = name or next_removal_name([archive])
        self._lines: dict[bytes, None] = {}

    def keep(self, stored: list[StoredEntry], reason: str | Mapping[str, str]) -> None:
        """`reason` is one for all, or one for each id."""
        records = []
        for memory, source, undo in stored:
            if isinstance(reason, str):
                why = reason
            else:
                why = reason[memory.id]
            origin = without_empty(_packed("source", source) | {"undo": undo})
            records.append({"reason": why, "memory": all_fields(memory)} | origin)
        self._write(records)

    def keep_file(self, snapshot: Snapshot, reason: str) -> None:
        texts = _packed("before", snapshot.before) | _packed("after", snapshot.after)
        self._write([{"reason": reason, "scope": snapshot.scope.value} | texts])

    def _write(self, records: list[Fields]) -> None:
        self._lines |= dict.fromkeys(dump(self._common | record) + b"\n" for record in records)
        self._archive.write(self.name, b"".join(self._lines))


class Archive:
    def __init__(self, folder: Path, lock_timeout: float, warn: Warn, others: Sequence[Path] = ()) -> None:
        """It is written in `folder`, and read in `others` too. A removal hides one of its name in an earlier folder."""
        self._folder = folder
        self._others = others
        self._lock_timeout = lock_timeout
        self._warn = warn

    def removals(self) -> list[Path]:
        by_name = {path.name: path for folder in (*self._others, self._folder) for path in folder.glob(_REMOVALS)}
        return [by_name[name] for name in sorted(by_name)]

    def write(self, name: str, lines: bytes) -> None:
        write.hide_from_git(self._folder.parent, write.EVERYTHING)
        with lock.exclusive(self._folder, self._lock_timeout):
            _write_private(self._folder / name, lines)

    def items(self, removal: Path) -> Iterator[Item]:
        table = Table(read.read(removal, limit=_MAX_REMOVAL_BYTES) or b"")
        for row in table.rows:
            try:
                yield _item(table.source(row), row.fields)
            except (KeyError, TypeError, ValueError, AttributeError):
                table.warnings.append(ParseWarning(row.span.start, "skipped: not an archived memory"))
        for warning in table.describe(removal, table.warnings):
            self._warn(warning)

    def revise(self, removal: Path, replacements: dict[bytes, bytes | None]) -> None:
        """Replace lines of a removal, or drop those that map to None. An emptied removal goes.

        One that is read-only is hidden by a revised copy, even an empty one, until `move_archive` replaces it.
        """
        folder = removal.parent if os.access(removal.parent, os.W_OK) else self._folder
        with lock.exclusive(folder, self._lock_timeout):
            lines = (read.read(removal, limit=_MAX_REMOVAL_BYTES) or b"").split(b"\n")
            revised = (replacements.get(line.strip(), line) for line in lines)
            kept = b"".join(line + b"\n" for line in revised if line)
            has_twin = any(other != folder and os.path.exists(other / removal.name) for other in self._others)
            if kept or has_twin:
                _write_private(folder / removal.name, kept)
            else:
                write.overwrite(removal, None)


def move_archive(older: Path, home: Path) -> None:
    """Each removal is at `home` before it leaves `older`, so that a kill leaves a spare copy."""
    with lock.exclusive(older, _MOVE_LOCK_SECONDS), lock.exclusive(home, _MOVE_LOCK_SECONDS):
        for removal in sorted(older.glob(_REMOVALS)):
            if lines := read.read(removal, limit=_MAX_REMOVAL_BYTES):
                _write_private(home / removal.name, lines)
            else:
                write.overwrite(home / removal.name, None)
            write.overwrite(removal, None)
        with suppress(OSError):
            older.rmdir()


def _write_private(removal: Path, lines: bytes) -> None:
    with as_storage_error("write", removal):
        removal.parent.mkdir(_OWNER_ONLY_FOLDER, exist_ok=True)
    write.overwrite(removal, lines)
    # Some file systems have no modes.
    with suppress(OSError):
        removal.chmod(write.OWNER_ONLY)


def next_removal_name(archives: Iterable[Archive]) -> str:
    """A name that sorts after every removal in these archives, even if the clock has stepped back."""
    number = time.time_ns()
    for archive in archives:
        for removal in archive.removals():
            earlier = removal.name.partition("-")[0]
            if earlier.isdecimal():
                number = max(number, int(earlier) + 1)
    return f"{number:019}-{ids.token()}.jsonl"


def snapshot_line(item: Item, snapshot: Snapshot) -> bytes:
    """The line of `item`, with another snapshot in it."""
    cleared = dict.fromkeys(("before", "before_base64", "after", "after_base64"))
    return patch(item.line, cleared | _packed("before", snapshot.before) | _packed("after", snapshot.after))


def _item(line: bytes, fields: Fields) -> Item:
    return Item(line, str(fields["reason"]), str(fields["removed"]), str(fields["checkout"]), _held(fields))


def _held(fields: Fields) -> StoredEntry | Snapshot:
    if "memory" not in fields:
        return Snapshot(Scope(fields["scope"]), _unpacked("before", fields) or b"", _unpacked("after", fields) or b"")
    undo = None
    if "undo" in fields:
        undo = Undo(*fields["undo"])
    return StoredEntry(from_fields(fields["memory"]), _unpacked("source", fields), undo)


def _packed(key: str, data: bytes | None) -> Fields:
    """Bytes as a field: as text where they are UTF-8, or else in Base64."""
    if data is None:
        return {key: None}
    try:
        return {key: data.decode()}
    except UnicodeDecodeError:
        return {f"{key}_base64": base64.b64encode(data).decode()}


def _unpacked(key: str, fields: Fields) -> bytes | None:
    if f"{key}_base64" in fields:
        return base64.b64decode(fields[f"{key}_base64"])
    if fields.get(key) is None:
        return None
    return str(fields[key]).encode()
