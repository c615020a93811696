"""Changing files that belong to an agent or to git: all of them or none, and so that it can be undone exactly.

Putting our part into an agent's file, and taking it out again. Everything else keeps its bytes.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ralph_mem.files import read, replace, write
from ralph_mem.files.replace import Transform
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.store.cache import Cache


class Step(NamedTuple):
    path: str
    #: created, updated, removed or unchanged.
    action: str


class Plan(NamedTuple):
    """How our part goes into one file, and how it comes out."""

    install: Transform
    uninstall: Transform


def carry_out(root: Path, cache: Cache | None, plans: Mapping[str, Plan], *, remove: bool, dry_run: bool) -> list[Step]:
    """Every file is worked out before any is written, so one that cannot be parsed leaves all as they were."""
    changes = [_FileChange(root, relative, plan, cache, remove=remove) for relative, plan in plans.items()]
    steps = [change.step() for change in changes]
    if not dry_run:
        for change in changes:
            change.write()
    return steps


def read_inside(root: Path, relative: str) -> bytes | None:
    return read.read(_path_inside(root, relative), MAX_SMALL_FILE_BYTES)


class _FileChange:
    """Taking our part out cannot tell an empty `{}` or a missing final newline that was there before.

    So where it would not give back the original, that is kept in the cache, filed under what we made of it.
    """

    def __init__(self, root: Path, relative: str, plan: Plan, cache: Cache | None, *, remove: bool) -> None:
        self._root = root
        self._relative = relative
        self._plan = plan
        self._cache = cache
        self._remove = remove

    def step(self) -> Step:
        old = read_inside(self._root, self._relative)
        new = self._uninstalled(old) if self._remove else self._plan.install(old)
        return Step(self._relative, action_between(old, new))

    def write(self) -> None:
        path = _path_inside(self._root, self._relative)
        if not self._remove:
            replace.update(path, self._installed)
            return
        existed = path.exists()
        replace.update(path, self._uninstalled)
        if existed and not path.exists():
            self._remove_emptied_folders()

    def _installed(self, old: bytes | None) -> bytes | None:
        new = self._plan.install(old)
        if new == old:
            return old
        is_first_time = self._plan.uninstall(old) == old
        original = old if is_first_time else self._kept_original(old)
        if original is not None and self._plan.uninstall(new) != original and (place := self._place_of_original(new)):
            write.overwrite(place, original)
        return new

    def _uninstalled(self, old: bytes | None) -> bytes | None:
        new = self._plan.uninstall(old)
        if new == old:
            return old
        kept = self._kept_original(old)
        if kept is None:
            return new
        return kept

    def _kept_original(self, installed: bytes | None) -> bytes | None:
        place = self._place_of_original(installed)
        if place is None:
            return None
        kept = read.read(place)
        # Both sides are brought up to date, since an earlier version may have installed less.
        if kept is not None and self._plan.install(kept) == self._plan.install(installed):
            return kept
        return None

    def _place_of_original(self, installed: bytes | None) -> Path | None:
        if self._cache is None:
            return None
        return self._cache.file(f"setup-{ids.digest((installed or b'').hex()):012x}")

    def _remove_emptied_folders(self) -> None:
        with suppress(OSError):
            for folder in Path(self._relative).parents[:-1]:
                (self._root / folder).rmdir()


def action_between(old: bytes | None, new: bytes | None) -> str:
    if new == old:
        return "unchanged"
    if old is None:
        return "created"
    if new is None:
        return "removed"
    return "updated"


def at_least_empty(data: bytes | None) -> bytes:
    """The transform that creates a missing file."""
    return data or b""


def unless_empty(data: bytes | None) -> bytes | None:
    """The transform that removes an empty file."""
    return data or None


def _path_inside(root: Path, relative: str) -> Path:
    """The real file. CLAUDE.md may be a link to AGENTS.md, but none may lead out of the project or to another kind."""
    real = Path(os.path.realpath(root / relative))
    is_same_kind = real.name == Path(relative).name or real.suffix == Path(relative).suffix == ".md"
    if not (real.is_relative_to(root) and is_same_kind and ".git" not in real.relative_to(root).parts):
        raise StorageError(f"{relative} is a symlink to {real}, so it is left alone. Edit that file by hand.")
    return real


SERVER_NAME = "ralph-mem"
SERVER_PART = "MCP server"


@dataclass(frozen=True)
class Edit(ABC):
    """Text has line feeds for line ends. Both methods raise ValueError for a file that they cannot parse."""

    #: Relative to the project's root.
    path: str
    #: What this gives the agent, for `setup` to report.
    part: ClassVar[str]

    @abstractmethod
    def added(self, text: str) -> str: ...

    @abstractmethod
    def removed(self, text: str) -> str:
        """Empty if nothing else is left."""


def appended(text: str, block: str) -> str:
    """`text` with `block` at its end, after a blank line."""
    if not text:
        return block
    return text.removesuffix("\n") + "\n\n" + block


def expect_object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is not an object")
    return value


def expect_list(value: object, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name} is not a list")
    return value
