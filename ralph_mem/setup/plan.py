"""Putting our parts into files that belong to an agent or to git: all or none, and so that it can be undone exactly."""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from ralph_mem.files import read, replace, write
from ralph_mem.formats.text import Text
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.store.cache import Cache


class Step(NamedTuple):
    """What `setup` did to one file, or would do."""

    path: str
    #: created, updated, removed or unchanged.
    action: str

    @classmethod
    def between(cls, path: str, old: object, new: object) -> "Step":
        """None stands for a file that does not exist."""
        if new == old:
            return cls(path, "unchanged")
        if old is None:
            return cls(path, "created")
        return cls(path, "removed" if new is None else "updated")


@dataclass(frozen=True)
class FilePart(ABC):
    """Our part of someone else's file. Both methods keep the rest, and raise ValueError if they cannot parse it."""

    #: Relative to the project's root.
    path: str
    #: What `setup` reports as wired.
    label: ClassVar[str]

    @abstractmethod
    def add(self, text: str) -> str:
        """Return the text with this part in its current form."""

    @abstractmethod
    def remove(self, text: str) -> str:
        """Return the text without this part: empty if nothing else is left."""

    def is_installed(self, root: Path) -> bool:
        return self._would_change(root, remove=True)

    def needs_writing(self, root: Path) -> bool:
        """Whether it is missing or out of date. It is neither if the user has written one of their own."""
        return self._would_change(root, remove=False)

    def _would_change(self, root: Path, *, remove: bool) -> bool:
        try:
            data = read_inside(root, self.path)
            return _edit([self], data, remove=remove) != data
        except StorageError:
            return False


def apply(root: Path, cache: Cache | None, parts: Iterable[FilePart], *, remove: bool, dry_run: bool) -> list[Step]:
    """Install or remove the parts. Every file is worked out before any is written, so a broken one stops them all."""
    by_path = defaultdict(list)
    for part in parts:
        by_path[part.path].append(part)
    files = {path: _SharedFile(group, cache) for path, group in by_path.items()}
    steps = []
    for path, file in files.items():
        old = read_inside(root, path)
        steps.append(Step.between(path, old, file.uninstall(old) if remove else _edit(file.parts, old, remove=False)))
    if dry_run:
        return steps
    for path, action in steps:
        replace.update(_resolve_inside(root, path), files[path].uninstall if remove else files[path].install)
        if action == "removed":
            with suppress(OSError):  # The first folder that holds something else ends it.
                for folder in Path(path).parents[:-1]:
                    (root / folder).rmdir()
    return steps


def read_inside(root: Path, relative: str) -> bytes | None:
    return read.read(_resolve_inside(root, relative), MAX_SMALL_FILE_BYTES)


def _resolve_inside(root: Path, relative: str) -> Path:
    """The real file. CLAUDE.md may be a link to AGENTS.md, but none may lead out of the project or to another kind."""
    real = Path(os.path.realpath(root / relative))
    is_same_kind = real.name == Path(relative).name or real.suffix == Path(relative).suffix == ".md"
    if not (real.is_relative_to(root) and is_same_kind and ".git" not in real.relative_to(root).parts):
        raise StorageError(f"{relative} is a symlink to {real}, so it is left alone. Edit that file by hand.")
    return real


def _edit(parts: list[FilePart], data: bytes | None, *, remove: bool) -> bytes | None:
    """Return one file's bytes with these parts added or removed. None if nothing is left in it."""

    def edit_text(text: str) -> str:
        for part in parts:
            text = part.remove(text) if remove else part.add(text)
        return text

    try:
        new = Text(data or b"").rewritten(edit_text)
    except (ValueError, RecursionError) as error:
        advice = "Nothing was changed. Mend the file and try again."
        raise StorageError(f"Cannot edit {parts[0].path}: {error}. {advice}") from None
    if new == (data or b""):
        return data
    return new if Text(new).data else None


class _SharedFile(NamedTuple):
    """One file with our parts in it.

    Taking them out cannot tell an empty `{}` or a missing final newline that was there before. Where it would not
    give back the original, that is kept in the cache, under a hash of what we made of it.
    """

    parts: list[FilePart]
    cache: Cache | None

    def install(self, old: bytes | None) -> bytes | None:
        new = _edit(self.parts, old, remove=False)
        if new == old:
            return old
        is_first_time = _edit(self.parts, old, remove=True) == old
        original = old if is_first_time else self._read_backup(old)
        if original is not None and _edit(self.parts, new, remove=True) != original and (path := self._backup(new)):
            write.overwrite(path, original)
        return new

    def uninstall(self, old: bytes | None) -> bytes | None:
        new = _edit(self.parts, old, remove=True)
        original = None if new == old else self._read_backup(old)
        return new if original is None else original

    def _read_backup(self, installed: bytes | None) -> bytes | None:
        path = self._backup(installed)
        original = read.read(path) if path else None
        # Both sides are brought up to date, since an earlier version may have installed less.
        if _edit(self.parts, original, remove=False) == _edit(self.parts, installed, remove=False):
            return original
        return None

    def _backup(self, installed: bytes | None) -> Path | None:
        return self.cache.file(f"setup-{ids.digest((installed or b'').hex()):012x}") if self.cache else None
