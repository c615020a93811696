"""tasks.jsonl: what the human asked for, and in which checkout. It is personal."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.files import reading, writing
from ralph_mem.formats import jsonl
from ralph_mem.formats.fields import Fields, as_text, as_texts, changes_between, without_empty
from ralph_mem.formats.text import Splice
from ralph_mem.stores.layout import ScopeFiles


@dataclass(frozen=True)
class Task:
    id: str
    text: str
    #: UTC, in ISO 8601, as is `ended`.
    started: str
    ended: str | None = None
    checkout: str | None = None
    #: The ids of the memories that `prime` gave during the task.
    primed: tuple[str, ...] = ()

    def is_current_in(self, root: Path) -> bool:
        return self.ended is None and self.checkout == str(root)


class TaskStore:
    def __init__(self, files: ScopeFiles, lock_timeout: float, warn: Warn) -> None:
        self._files = files
        self._path = files.tasks
        self._lock_timeout = lock_timeout
        self._warn = warn

    def load(self) -> list[Task]:
        """Every task, oldest first."""
        table = jsonl.Table(reading.read(self._path) or b"")
        tasks = [task for row in table.rows if (task := read_task(row.fields))]
        for warning in table.describe(self._path, table.problems):
            self._warn(warning)
        return tasks

    def revise(self, change: Callable[[Task], Task] = lambda task: task, new: Iterable[Task] = ()) -> None:
        """In one write, change every task and add those of `new` that are not yet there."""
        additions = {task.id: task for task in new}

        def transform(data: bytes | None) -> bytes | None:
            table = jsonl.Table(data or b"")
            tasks = [(row, task) for row in table.rows if (task := read_task(row.fields))]
            splices = [
                Splice(
                    *row.span, jsonl.patch(table.source(row), changes_between(task_fields(old), task_fields(changed)))
                )
                for row, old in tasks
                if (changed := change(old)) != old
            ]
            known = {task.id for _, task in tasks}
            lines = [jsonl.dump(task_fields(task)) for task in additions.values() if task.id not in known]
            return table.spliced([*splices, table.addition(lines)]) or data

        self._files.make_private()
        writing.rewrite(self._path, transform, self._lock_timeout)


def task_fields(task: Task) -> Fields:
    return without_empty(asdict(task) | {"primed": list(task.primed)})


def read_task(fields: Fields) -> Task | None:
    if not (task_id := as_text(fields.get("id"))):
        return None
    started, ended, checkout = (as_text(fields.get(key)) for key in ("started", "ended", "checkout"))
    return Task(
        task_id, str(fields.get("text") or ""), started or "", ended, checkout, tuple(as_texts(fields.get("primed")))
    )
