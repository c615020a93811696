"""prime."""

from typing import Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import command
from ralph_mem.cli.context import locate_citation, open_workspace
from ralph_mem.cli.options import (
    format_option,
    id_option,
    local_option,
    semantic_option,
    shown_scope_option,
    tags_option,
    types_option,
)


@command("prime", 'prime "fix the flaky login test" --budget 2000', "prime --changed --budget 1000")
@click.argument("task", nargs=-1)
@click.option("--budget", type=click.IntRange(0), metavar="TOKENS", help="At most 4 bytes for each; 0 for no limit.")
@click.option("--files", multiple=True, metavar="PATH...", help="Files that the task is about.")
@click.option("--changed", is_flag=True, help="Add the files that git status reports.")
@types_option
@tags_option
@click.option("--recent", type=click.IntRange(0), metavar="DAYS", help="Only memories from the last DAYS days.")
@id_option("--focus", help="Start with this memory and its neighbours.")
@click.option(
    "--hubs/--no-hubs", default=None, help="Name the most-connected memories. Default: the setting auto_context."
)
@click.option("--guide", is_flag=True, help="Start with a few lines on how to use the memory.")
@click.option("--explain", is_flag=True, help="Also say why each memory is there, and which came closest.")
@semantic_option
@shown_scope_option()
@local_option
@format_option("markdown", "json", "quiet", "table")
def prime(task: tuple[str, ...], files: tuple[str, ...], **options: Any) -> None:
    """Print the memories that an agent should know for a task.

    Without TASK it uses the current task. With no task and no budget it prints everything.
    """
    workspace = open_workspace()
    located = [locate_citation(workspace.root, file) for file in files]
    briefing = workspace.prime(" ".join(task), files=located, **options)
    # The briefing comes already in its format, since the budget counts the bytes that are printed.
    output.write(briefing.text)
    if briefing.notice:
        output.notice(briefing.notice)
    if options["format"] in ("markdown", "table"):
        output.write(briefing.explanation)
    elif briefing.explanation:
        # What is printed for a program has to parse.
        output.notice(briefing.explanation.rstrip())
