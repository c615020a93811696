"""Starting and ending a checkout's current task, and reviewing what it used and added."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.index.query import Index
from ralph_mem.model import ids, validation
from ralph_mem.model.errors import InvalidInputError, NotFoundError, StorageError, Warn, WriteForbiddenError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, timestamp
from ralph_mem.store.tasks import TaskStore


class Review(NamedTuple):
    task: Task
    primed: list[Memory]
    added: list[Memory]


def start(tasks: TaskStore, text: str, now: datetime) -> Task:
    """Start a task, and end the checkout's earlier one if it has one."""
    if not text.strip():
        raise InvalidInputError("The task's text is empty. Say what was asked for.")
    # A credential is allowed: the file is personal, and what the human asked may well quote one.
    validation.check_text("text", text, allow_secret=True)
    task = Task(f"task-{ids.token()}", text, timestamp(now), checkout=str(tasks.root))
    tasks.revise(partial(_end_if_current, tasks.root, now), new=[task])
    return task


def end(tasks: TaskStore, now: datetime) -> Task:
    task = _current(tasks)
    change = partial(_end_if_current, tasks.root, now)
    tasks.revise(change)
    return change(task)


def review(tasks: TaskStore, index: Index, name: str | None) -> Review:
    """The task with this id, or else the current one, with the memories that were primed and added during it."""
    task = _find(tasks, name)
    memories = index.memories(EVERYTHING)
    # Of the memories with one id, the first hides the rest.
    winners = {memory.id: memory for memory in reversed(memories)}
    primed = [winners[memory_id] for memory_id in task.primed if memory_id in winners]
    added = [memory for memory in memories if memory.task == task.id and winners[memory.id] is memory]
    return Review(task, primed, added)


def note_primed(tasks: TaskStore, memories: Sequence[Memory], warn: Warn) -> None:
    """Record with the current task that the agent was given these memories."""
    current = tasks.current
    given = [memory.id for memory in memories]
    if current is None or set(given) <= set(current.primed):
        return

    def change(task: Task) -> Task:
        if task.id != current.id:
            return task
        return replace(task, primed=tuple(dict.fromkeys([*task.primed, *given])))

    try:
        tasks.revise(change)
    except WriteForbiddenError:
        # In an agent's sandbox this would be said on every read, and the list is only an aid to the review.
        return
    except StorageError as error:
        warn(f"The task's list of primed memories was not updated. {error}")


def _find(tasks: TaskStore, name: str | None) -> Task:
    if not name:
        return _current(tasks)
    by_id = {task.id: task for task in tasks.all}
    try:
        return by_id[resolve_id(name, by_id)]
    except NotFoundError:
        raise NotFoundError(f"Task not found: {name}") from None


def _current(tasks: TaskStore) -> Task:
    if tasks.current is None:
        raise NotFoundError("No current task. Start one with `ralph-mem task start 'what was asked'`.")
    return tasks.current


def _end_if_current(root: Path, now: datetime, task: Task) -> Task:
    if task.is_current_in(root):
        return replace(task, ended=timestamp(now))
    return task
