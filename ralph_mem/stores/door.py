"""The one way in which a memory file changes: past the guards, under the lock, by replacing it whole, and on record."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from ralph_mem.files import locks, updating, writing
from ralph_mem.files.updating import Transform as Transform
from ralph_mem.stores.journal import Journal, Transition
from ralph_mem.stores.layout import AGENT_FOLDER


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
        with locks.exclusive(path, self.lock_timeout):
            yield

    def update(self, path: Path, transform: Transform) -> None:
        """Change one file, inside `locked`."""
        self._check(path)
        updating.update(path, transform)

    def _hide_from_git(self, folder: Path) -> None:
        writing.hide_from_git(folder, writing.WORKING_FILES)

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
        writing.hide_from_git(self._folder, writing.EVERYTHING)

    def _check(self, path: Path) -> None:
        self._refuse_tracked(path)


class CallersDoor(Door):
    """For a file wherever a program chose to keep it. Unless that is Ralph's folder, its .gitignore is not ours."""

    def _hide_from_git(self, folder: Path) -> None:
        if folder.absolute().match(AGENT_FOLDER):
            super()._hide_from_git(folder)
