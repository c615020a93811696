"""tasks.jsonl, which is personal."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files import read
from ralph_mem.formats.jsonl.tasks import Task, TaskFile
from ralph_mem.model.errors import Warn

if TYPE_CHECKING:
    from ralph_mem.store.write import Writer


class TaskStore:
    def __init__(self, path: Path, root: Path, open_writer: "Callable[[], Writer]", warn: Warn) -> None:
        """`root` is that of the checkout whose task is the current one. Most commands only read, and need no writer."""
        self.root = root
        self._path = path
        self._open_writer = open_writer
        self._warn = warn

    @cached_property
    def all(self) -> list[Task]:
        """Every worktree's tasks, oldest first, as they were when first asked for."""
        file = TaskFile(read.read(self._path) or b"")
        tasks = file.tasks()
        for warning in file.describe(self._path, file.warnings):
            self._warn(warning)
        return tasks

    @property
    def current(self) -> Task | None:
        return next((task for task in reversed(self.all) if task.is_current_in(self.root)), None)

    def revise(self, change: Callable[[Task], Task] | None = None, new: Sequence[Task] = ()) -> None:
        """In one write, change every task and add those of `new` that are not yet there."""
        self._open_writer().rewrite(self._path, lambda data: TaskFile(data or b"").revised(change, new) or data)
