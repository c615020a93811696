"""Starting and ending a checkout's current task, and reviewing what it used and added."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ralph_mem.errors import InvalidInputError, NotFoundError, StorageError
from ralph_mem.formats.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids, validation
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, timestamp
from ralph_mem.project.context import Project


class Review(NamedTuple):
    task: Task
    primed: list[Memory]
    added: list[Memory]


def start(project: Project, text: str) -> Task:
    """The checkout's earlier task, if any, ends here."""
    if not text.strip():
        raise InvalidInputError("The task's text is empty. Say what was asked for.")
    # It is personal, and what the human asked may well quote a credential.
    validation.check_text("text", text, allow_secret=True)
    task = Task(f"task-{ids.token()}", text, timestamp(project.now), checkout=str(project.root))
    project.tasks.revise(lambda old: _ended(project, old), new=[task])
    return task


def end(project: Project) -> Task:
    task = _current(project)
    project.tasks.revise(lambda old: _ended(project, old))
    return _ended(project, task)


def review(project: Project, name: str | None) -> Review:
    by_id = {task.id: task for task in project.tasks.all}
    try:
        task = by_id[resolve_id(name, by_id)] if name else _current(project)
    except NotFoundError:
        if not name:
            raise
        raise NotFoundError(f"Task not found: {name}") from None
    memories = project.ask(lambda catalog: catalog.memories(EVERYTHING))
    winners = {memory.id: memory for memory in reversed(memories)}
    primed = [winners[memory_id] for memory_id in task.primed if memory_id in winners]
    return Review(
        task, primed, [memory for memory in memories if memory.task == task.id and winners[memory.id] is memory]
    )


def note_primed(project: Project, memories: Sequence[Memory]) -> None:
    task = project.tasks.current
    given = [memory.id for memory in memories]
    if task is None or set(given) <= set(task.primed):
        return
    try:
        project.tasks.revise(
            lambda old: replace(old, primed=tuple(dict.fromkeys([*old.primed, *given]))) if old.id == task.id else old
        )
    except StorageError as error:
        project.warn(f"The task's list of primed memories was not updated. {error}")


def _current(project: Project) -> Task:
    if project.tasks.current is None:
        raise NotFoundError('No current task. Start one with `ralph-mem task start "what was asked"`.')
    return project.tasks.current


def _ended(project: Project, task: Task) -> Task:
    return replace(task, ended=timestamp(project.now)) if task.is_current_in(project.root) else task
