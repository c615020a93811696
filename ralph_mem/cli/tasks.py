"""task start, show, list and end."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ralph_mem.cli.base import group, subcommand
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Message, Result, present
from ralph_mem.cli.stdin import text_or_stdin
from ralph_mem.cli.tables import Row, memory_row, table
from ralph_mem.cli.wording import counted
from ralph_mem.formats import render
from ralph_mem.formats.jsonl.tasks import Task, task_fields
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.edit.tasks import Review

task = group("task", "Track what this worktree is working on.", 'task start "Fix the flaky login test"')


@subcommand(task, "start", 'task start "Fix the flaky login test"')
@click.argument("text")
@format_option()
def start(text: str, format: str) -> None:
    """Start a task, and end the one before it. With - for TEXT, read it from stdin."""
    started = open_workspace().task_start(text_or_stdin(text))
    present(Message(f"Task started: {started.id}", task_fields(started)), format)


@subcommand(task, "end", "task end")
@format_option()
def end(format: str) -> None:
    """End the current task."""
    ended = open_workspace().task_end()
    present(Message(f"Task ended: {ended.id}", task_fields(ended)), format)


@subcommand(task, "show", "task show")
@click.argument("id", required=False)
@format_option()
def show(id: str | None, format: str) -> None:
    """Show a task, and the memories primed and added during it."""
    present(_TaskReview(open_workspace().task_show(id)), format)


class _TaskReview(Result):
    def __init__(self, review: "Review") -> None:
        self._task = review.task
        self._primed = review.primed
        self._added = review.added

    def document(self) -> object:
        return task_fields(self._task) | {
            "primed": [render.memory_json(memory) for memory in self._primed],
            "added": [render.memory_json(memory) for memory in self._added],
        }

    def text(self) -> str:
        heading = f"{self._task.id}, started {self._task.started}"
        if self._task.ended:
            heading += f", ended {self._task.ended}"
        text = line(heading, bold=True) + line(self._task.text)
        return text + _section("Primed", self._primed) + _section("Added", self._added)

    def hint(self) -> str | None:
        if self._primed:
            return "Say which helped with `ralph-mem vote ID up`, and which misled with `down`."
        return None


def _section(heading: str, memories: list[Memory]) -> str:
    return line(f"\n{heading}: {counted(len(memories))}") + table(map(memory_row, memories))


@subcommand(task, "list", "task list")
@format_option()
def list_tasks(format: str) -> None:
    """List the tasks of every worktree."""
    workspace = open_workspace()
    present(_Tasks(workspace.task_list(), workspace.root), format)


class _Tasks(Result):
    def __init__(self, tasks: list[Task], root: Path) -> None:
        self._tasks = tasks
        self._root = root

    def document(self) -> object:
        return list(map(task_fields, self._tasks))

    def text(self) -> str:
        if not self._tasks:
            return line("No tasks yet")
        return table(map(self._row, self._tasks))

    def _row(self, listed: Task) -> Row:
        return {"ID": listed.id, "STATE": self._state(listed), "STARTED": listed.started, "TEXT": listed.text}

    def _state(self, listed: Task) -> str:
        if listed.ended:
            return "ended"
        if listed.is_current_in(self._root):
            return "current"
        return "elsewhere"
