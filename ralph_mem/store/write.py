"""The one way in which a memory file changes: past the guards, under the lock, by replacing it whole, and on record.

The door of a project in a sparse checkout.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from ralph_mem.files import lock, replace, write
from ralph_mem.files.replace import Transform as Transform
from ralph_mem.model.errors import Warn
from ralph_mem.store.journal import Journal, Transition
from ralph_mem.store.layout import AGENT_FOLDER
from ralph_mem.store.sparse import LeftOut


class Door:
    """For files that git may commit. It sees that git ignores the lock and temporary files beside them."""

    def __init__(self, lock_timeout: float, journal: Journal | None = None) -> None:
        self.lock_timeout = lock_timeout
        self._journal = journal

    def acknowledge(self, transitions: Iterable[Transition]) -> None:
        """Inside `locked`, and after the write, put in the journal what it did to memories."""
        if self._journal:
            self._journal.acknowledge(transitions)

    def off_the_record(self) -> "Door":
        """This door, for writes that only move what the journal has already."""
        door = copy(self)
        door._journal = None
        return door

    def rewrite(self, path: Path, transform: Transform) -> None:
        """Change one file under its own lock."""
        with self.locked(path):
            self.update(path, transform)

    @contextmanager
    def locked(self, path: Path, *covered: Path) -> Iterator[None]:
        """Hold the lock of a file or folder. `covered` are other files that may change under the same lock."""
        for each in (path, *covered):
            self._hide_from_git(each.parent)
            self._check(each)
        with lock.exclusive(path, self.lock_timeout):
            yield

    def update(self, path: Path, transform: Transform) -> None:
        """Change one file, inside `locked`."""
        self._check(path)
        replace.update(path, transform)

    def _hide_from_git(self, folder: Path) -> None:
        write.hide_from_git(folder, write.WORKING_FILES)

    def _check(self, path: Path) -> None:
        """Raise if this file must not be written."""


class PrivateDoor(Door):
    """For the files in `folder`, none of which git may commit."""

    def __init__(
        self, lock_timeout: float, journal: Journal | None, folder: Path, refuse_tracked: Callable[[Path], None]
    ) -> None:
        super().__init__(lock_timeout, journal)
        self._folder = folder
        self._refuse_tracked = refuse_tracked

    def _hide_from_git(self, folder: Path) -> None:
        write.hide_from_git(self._folder, write.EVERYTHING)

    def _check(self, path: Path) -> None:
        self._refuse_tracked(path)


class CallersDoor(Door):
    """For a file wherever a program chose to keep it. Unless that is Ralph's folder, its .gitignore is not ours."""

    def _hide_from_git(self, folder: Path) -> None:
        if folder.absolute().match(AGENT_FOLDER):
            super()._hide_from_git(folder)


class SparseDoor(Door):
    """It lets no write pass while the checkout lacks a committed memory file."""

    def __init__(self, lock_timeout: float, journal: Journal, left_out: LeftOut, notify: Warn) -> None:
        super().__init__(lock_timeout, journal)
        self._left_out = left_out
        self._notify = notify

    @contextmanager
    def locked(self, path: Path, *covered: Path) -> Iterator[None]:
        self._left_out.check_out(self.lock_timeout, self._notify)
        with super().locked(path, *covered):
            yield
