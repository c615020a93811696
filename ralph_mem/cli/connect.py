"""Rate and connect memories: vote, verify, link, unlink, hubs and task."""

from pathlib import Path
from typing import Any

import click

from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import (
    command,
    format_option,
    group,
    id_argument,
    memory_formats,
    scope_option,
    shown_scope_option,
    subcommand,
)
from ralph_mem.cli.output import (
    Row,
    memory_row,
    show,
    show_each_memory,
    show_memories,
    show_memory,
    styled,
    table,
)
from ralph_mem.cli.streams import text_or_stdin
from ralph_mem.formats.jsonl.tasks import Task, task_fields
from ralph_mem.formats.render import counted, memory_json
from ralph_mem.model.memory import Memory

_REVIEW_BELOW = 0.15


@command("vote", "vote a101 up", "vote a101 down --why 'the flag is gone'", "vote PAT-001 down --from S3.5")
@id_argument()
@click.argument("direction", type=click.Choice(["up", "down"], case_sensitive=False))
@click.option("--from", "source", help="Who or what votes. It replaces an earlier vote from the same.")
@click.option("--why", help="The reason, which show, diff and log give.")
@scope_option()
@memory_formats
def vote(id: str, direction: str, format: str, **options: Any) -> None:
    """Say that a memory helped, or that it misled."""
    memory = open_workspace().vote(id, direction, **options)
    votes = memory.votes
    show_votes(format, memory, f"Voted {direction}: {memory.id} now has {votes.positives} up, {votes.negatives} down")


def show_votes(format: str, memory: Memory, message: str) -> None:
    votes = memory.votes
    hint = None
    if votes.negatives and votes.wilson < _REVIEW_BELOW:
        hint = "Its votes are low. Review it, then verify, edit or delete it."
    show_memory(format, memory, message, hint=hint, wilson=round(votes.wilson, 4))


@command("verify", "verify a101", "verify a101 a102")
@id_argument("ids", nargs=-1, required=True, metavar="ID...")
@scope_option()
@memory_formats
def verify(ids: tuple[str, ...], scope: str | None, format: str) -> None:
    """Say that memories are still true.

    That settles the doubts that they have now, and moves their citations to where the code now is.
    """
    show_each_memory(format, open_workspace().verify(*ids, scope=scope), "Memory verified", ids)


@command("link", "link a101 a102 --why 'explains the limit'")
@id_argument("source")
@id_argument("target")
@click.option("--why", help="The reason for the link.")
@format_option()
def link(source: str, target: str, why: str | None, format: str) -> None:
    """Link one memory to another."""
    start, end = open_workspace().link(source, target, why=why)
    show(format, table=f"Linked: {start.id} → {end.id}", json={"from": start.id, "to": end.id})


@command("unlink", "unlink a101 a102")
@id_argument("source")
@id_argument("target")
@format_option()
def unlink(source: str, target: str, format: str) -> None:
    """Remove the link between two memories."""
    start, end = open_workspace().unlink(source, target)
    show(format, table=f"Unlinked: {start.id} → {end.id}", json={"from": start.id, "to": end.id})


@command("hubs", "hubs")
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many; 10 by default.")
@shown_scope_option()
@memory_formats
def hubs(limit: int, scope: str | None, format: str) -> None:
    """List the most-connected memories."""
    found = open_workspace().hubs(limit, scope=scope)
    show_memories(
        format,
        [hub.memory for hub in found],
        table=table((memory_row(hub.memory, EDGES=hub.edges) for hub in found), empty="No links yet"),
        json=(memory_json(hub.memory) | {"edges": hub.edges} for hub in found),
    )


task = group("task", "Track what this worktree is working on.", "task start 'Fix the flaky login test'")


@subcommand(task, "start", "task start 'Fix the flaky login test'")
@click.argument("text")
@format_option()
def task_start(text: str, format: str) -> None:
    """Start a task, and end the one before it. With - for TEXT, read it from stdin."""
    started = open_workspace().task_start(text_or_stdin(text))
    show(format, table=f"Task started: {started.id}", json=task_fields(started))


@subcommand(task, "end", "task end")
@format_option()
def task_end(format: str) -> None:
    """End the current task."""
    ended = open_workspace().task_end()
    show(format, table=f"Task ended: {ended.id}", json=task_fields(ended))


@subcommand(task, "show", "task show")
@click.argument("id", required=False)
@format_option()
def task_show(id: str | None, format: str) -> None:
    """Show a task, and the memories primed and added during it."""
    review = open_workspace().task_show(id)
    heading = f"{review.task.id}, started {review.task.started}"
    if review.task.ended:
        heading += f", ended {review.task.ended}"
    lines = [styled(heading, bold=True), review.task.text]
    groups = {"primed": review.primed, "added": review.added}
    for name, memories in groups.items():
        lines += [f"\n{name.capitalize()}: {counted(len(memories))}", *table(map(memory_row, memories))]
    advice = "Say which helped with `ralph-mem vote ID up`, and which misled with `down`."
    show(format, table=lines, json=task_fields(review.task) | groups, hint=advice if review.primed else None)


@subcommand(task, "list", "task list")
@format_option()
def task_list(format: str) -> None:
    """List the tasks of every worktree."""
    workspace = open_workspace()
    tasks = workspace.task_list()
    rows = (_task_row(each, workspace.root) for each in tasks)
    show(format, table=table(rows, empty="No tasks yet"), json=map(task_fields, tasks))


def _task_row(listed: Task, root: Path) -> Row:
    state = "current" if listed.is_current_in(root) else "elsewhere"
    return {
        "ID": listed.id,
        "STATE": "ended" if listed.ended else state,
        "STARTED": listed.started,
        "TEXT": listed.text,
    }
