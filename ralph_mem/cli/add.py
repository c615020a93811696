"""add."""

import sys
from pathlib import Path
from typing import Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import command
from ralph_mem.cli.context import locate_citation, open_workspace
from ralph_mem.cli.options import STORED_TYPE, ids_option, memory_formats, names_option, scope_option, secret_option
from ralph_mem.cli.results import ChangedMemory, present
from ralph_mem.cli.stdin import has_unread_input, read_stdin, text_or_stdin
from ralph_mem.model.citations import Citation


@command(
    "add",
    'add "Run the linter before the tests" -t pattern --tags build,lint',
    "ralph-mem add - -t fix < lesson.txt",
    'add -t snippet --file src/auth.py:40-55 "Where tokens are checked"',
)
@click.argument("text", required=False)
@click.option("-t", "--type", "memory_type", type=STORED_TYPE, default="pattern", help="Default: pattern.")
@names_option("--tags", help="Tags. The tag foundational pins the memory.")
@click.option("--title", help="A title, which [[title]] in other memories links to.")
@click.option("--url", help="Where it comes from.")
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH[:LINE[-LINE]]",
    help="Cite a file, folder or glob. A snippet copies the lines.",
)
@ids_option("--supersedes", help="Retire this memory from search and prime.")
@ids_option("--overrides", help="Hide this memory of a lower scope.")
@scope_option(help="Where to store it; project by default.")
@secret_option
@memory_formats
def add(text: str | None, memory_type: str, files: tuple[str, ...], format: str, **options: Any) -> None:
    """Store a memory. With - for TEXT, read it from stdin."""
    if text is None and memory_type not in ("snippet", "node"):
        raise click.UsageError("Missing argument 'TEXT'. Give the text, or - to read it from stdin.")
    workspace = open_workspace()
    files = tuple(locate_citation(workspace.root, file) for file in files)
    copies_lines = memory_type == "snippet" and _cites_lines(workspace.root, files)
    code = None
    # A snippet that has no lines to copy takes its code from stdin, and TEXT only describes it.
    if memory_type == "snippet" and not copies_lines:
        if text == "-":
            text = None
            code = read_stdin() or None
        elif not sys.stdin.isatty():
            code = read_stdin() or None
    memory = workspace.add(text_or_stdin(text or ""), memory_type, files=files, code=code, **options)
    if copies_lines and text != "-" and has_unread_input():
        output.warning(
            "The text on stdin was not stored, because the snippet copies the lines that --file names. "
            "To store piped code, give --file without lines."
        )
    present(ChangedMemory(f"Memory stored: {memory.id}", memory), format)


def _cites_lines(root: Path, files: tuple[str, ...]) -> bool:
    """Whether the first of `files` names lines of a file that exists."""
    if not files:
        return False
    citation = Citation.parse(files[0])
    return bool(citation.first) and (root / citation.path).exists()
