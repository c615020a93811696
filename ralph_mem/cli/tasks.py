"""task start, show, list and end."""

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render
from ralph_mem.stores.tasks import Task, task_fields

task = base.group("task", "Track what this worktree is working on.", 'task start "Fix the flaky login test"')


@base.subcommand(task, "start", 'task start "Fix the flaky login test"')
@click.argument("text")
@base.format_option()
def start(text: str, format: str) -> None:
    """Start a task, and end the one before it. With - for TEXT, read it from stdin."""
    _report("started", base.workspace().task_start(base.text_or_stdin(text)), format)


@base.subcommand(task, "end", "task end")
@base.format_option()
def end(format: str) -> None:
    """End the current task."""
    _report("ended", base.workspace().task_end(), format)


def _report(verb: str, reported: Task, format: str) -> None:
    if format == "json":
        output.json(task_fields(reported))
    else:
        output.line(f"Task {verb}: {reported.id}")


@base.subcommand(task, "show", "task show")
@click.argument("id", required=False)
@base.format_option()
def show(id: str | None, format: str) -> None:
    """Show a task, and the memories primed and added during it."""
    shown, primed, added = base.workspace().task_show(id)
    groups = {"primed": primed, "added": added}
    if format == "json":
        output.json(task_fields(shown) | {name: list(map(render.memory_json, each)) for name, each in groups.items()})
        return
    output.line(f"{shown.id}, started {shown.started}" + (f", ended {shown.ended}" if shown.ended else ""), bold=True)
    output.line(shown.text)
    for name, memories in groups.items():
        output.line(f"\n{name.capitalize()}: {output.counted(len(memories))}")
        output.table(list(map(output.memory_row, memories)))
    if primed:
        output.notice("Say which helped with `ralph-mem vote ID up`, and which misled with `down`.")


@base.subcommand(task, "list", "task list")
@base.format_option()
def list_tasks(format: str) -> None:
    """List the tasks of every worktree."""
    workspace = base.workspace()
    tasks = workspace.task_list()

    def state(each: Task) -> str:
        return "ended" if each.ended else "current" if each.is_current_in(workspace.root) else "elsewhere"

    if format == "json":
        output.json(list(map(task_fields, tasks)))
    elif tasks:
        output.table(
            [{"ID": each.id, "STATE": state(each), "STARTED": each.started, "TEXT": each.text} for each in tasks]
        )
    else:
        output.line("No tasks yet")
