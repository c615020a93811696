"""init and add."""

import sys
from typing import Any

import click

from ralph_mem.cli import base, output
from ralph_mem.model.citations import Citation


@base.command("init", "init")
@click.option("--force", is_flag=True, help="Start afresh. `restore --last` brings the old file back.")
@base.scope_option("Whose file to create; project by default.")
@base.format_option()
def init(force: bool, scope: str | None, format: str) -> None:
    """Create the memory file, and set up git to merge it."""
    path = base.workspace().init(force=force, scope=scope)
    if format == "json":
        output.json({"path": str(path)})
    else:
        output.line(f"Initialized memories file at {path}")


@base.command(
    "add",
    'add "Run the linter before the tests" -t pattern --tags build,lint',
    "ralph-mem add - -t fix < lesson.txt",
    'add -t snippet --file src/auth.py:40-55 "Where tokens are checked"',
)
@click.argument("text", required=False)
@click.option("-t", "--type", "memory_type", type=base.STORED_TYPE, default="pattern", help="Default: pattern.")
@base.names_option("--tags", help="Tags. The tag foundational pins the memory.")
@click.option("--title", help="A title, which [[title]] in other memories links to.")
@click.option("--url", help="Where it comes from.")
@click.option(
    "--file", "files", multiple=True, metavar="PATH[:LINE[-LINE]]", help="Cite a file. A snippet copies the lines."
)
@click.option(
    "--supersedes", metavar="ID", shell_complete=base.complete_id, help="Retire this memory from search and prime."
)
@click.option("--overrides", metavar="ID", shell_complete=base.complete_id, help="Hide this memory of a lower scope.")
@base.scope_option("Where to store it; project by default.")
@base.secret_option
@base.memory_formats
def add(text: str | None, memory_type: str, files: tuple[str, ...], format: str, **options: Any) -> None:
    """Store a memory. With - for TEXT, read it from stdin."""
    if text is None and memory_type not in ("snippet", "node"):
        raise click.UsageError("Missing argument 'TEXT'. Give the text, or - to read it from stdin.")
    workspace, code = base.workspace(), None
    files = tuple(base.from_here(workspace.root, file) for file in files)
    if memory_type == "snippet":
        cited = Citation.parse(files[0]) if files else None
        has_lines = cited is not None and cited.first and (workspace.root / cited.path).exists()
        if not has_lines and (text == "-" or not sys.stdin.isatty()):
            text, code = None if text == "-" else text, base.read_stdin() or None
    memory = workspace.add(base.text_or_stdin(text or ""), memory_type, files=files, code=code, **options)
    output.result(memory, format, f"Memory stored: {memory.id}")
