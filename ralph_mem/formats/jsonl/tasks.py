"""A task, and its line in tasks.jsonl."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ralph_mem.formats.fields import Fields, as_text, as_texts, changes_between, without_empty
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.text import Splice


@dataclass(frozen=True)
class Task:
    """What the human asked for, and in which checkout."""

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


def task_fields(task: Task) -> Fields:
    return without_empty(asdict(task) | {"primed": list(task.primed)})


def read_task(fields: Fields) -> Task | None:
    task_id = as_text(fields.get("id"))
    if not task_id:
        return None
    return Task(
        id=task_id,
        text=str(fields.get("text") or ""),
        started=as_text(fields.get("started")) or "",
        ended=as_text(fields.get("ended")),
        checkout=as_text(fields.get("checkout")),
        primed=tuple(as_texts(fields.get("primed"))),
    )


class TaskFile(table.Table):
    def tasks(self) -> list[Task]:
        return [task for row in self.rows if (task := read_task(row.fields))]

    def revised(self, change: Callable[[Task], Task] | None, new: Iterable[Task]) -> bytes:
        """The file with `change` made to every task, and with those of `new` that are not yet there."""
        additions = {task.id: task for task in new}
        splices = []
        for row in self.rows:
            if not (old := read_task(row.fields)):
                continue
            additions.pop(old.id, None)
            if change is not None and change(old) != old:
                changes = changes_between(task_fields(old), task_fields(change(old)))
                splices.append(Splice(*row.span, table.patch(self.source(row), changes)))
        lines = [table.dump(task_fields(task)) for task in additions.values()]
        return self.spliced([*splices, self.addition(lines)])
