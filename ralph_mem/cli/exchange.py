"""view and export."""

import sys

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, output_option, scope_option, shown_scope_option
from ralph_mem.cli.results import Document, Message, present


@command("view", "view", "view -o memory.html")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="Write a copy to hand on.")
@click.option("--open/--no-open", "opens", default=None, help="Open it in a browser. Default: when run in a terminal.")
@scope_option(help="Show this scope only. With -o, project by default.")
@format_option()
def view(path: str | None, opens: bool | None, scope: str | None, format: str) -> None:
    """Write one HTML page to browse the memory, and open it."""
    page = open_workspace().view(path, scope=scope)
    present(Message(str(page), {"path": str(page)}), format)
    if opens is None:
        opens = sys.stdout.isatty()
    if opens:
        import webbrowser

        webbrowser.open(page.as_uri())


@command("export", "ralph-mem export > ~/memory-backup.json", "export --scope project -o memory.json")
@output_option
@shown_scope_option(help="Export this scope only.")
@format_option("json")
def export(path: str | None, scope: str | None, format: str) -> None:
    """Print all memory as JSON that `import` reads.

    A file that git would commit gets project memory only.
    """
    present(Document(open_workspace().export(scope=scope)), format, path)
