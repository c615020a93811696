"""The door of a project in a sparse checkout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.stores.door import Door
from ralph_mem.stores.journal import Journal
from ralph_mem.stores.sparse import LeftOut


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
