"""init."""

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, scope_option
from ralph_mem.cli.results import Message, present


@command("init", "init")
@click.option("--force", is_flag=True, help="Start afresh. `restore --last` brings the old file back.")
@scope_option(help="Whose file to create; project by default.")
@format_option()
def init(force: bool, scope: str | None, format: str) -> None:
    """Create the memory file, and set up git to merge it."""
    path = open_workspace().init(force=force, scope=scope)
    present(Message(f"Initialized memories file at {path}", {"path": str(path)}), format)
