"""Our own export: every field of every memory, and the tasks, as one JSON object."""

from typing import Any

from ralph_mem.formats.fields import Fields, all_fields
from ralph_mem.formats.jsonl.tasks import Task, task_fields
from ralph_mem.index.access import Index
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Scope
from ralph_mem.store.tasks import TaskStore

_FORMAT = "ralph-mem"
VERSION = 1


def export(index: Index, tasks: TaskStore, scope: Scope | None) -> dict[str, Any]:
    memories = index.memories(Filter(scope=scope, hidden=True), local=True)
    exported_tasks = []
    if scope in (None, Scope.PERSONAL):
        exported_tasks = [_portable_fields(task) for task in tasks.all]
    return {
        "format": _FORMAT,
        "version": VERSION,
        "memories": [all_fields(memory) for memory in memories],
        "tasks": exported_tasks,
    }


def _portable_fields(task: Task) -> Fields:
    """A task's fields without its checkout, which is a path on this machine."""
    fields = task_fields(task)
    fields.pop("checkout", None)
    return fields
