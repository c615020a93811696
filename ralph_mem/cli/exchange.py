"""view, import and export."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, scope_option, secret_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Document, Message, Result, present
from ralph_mem.cli.tables import memory_row, table
from ralph_mem.cli.wording import counted

if TYPE_CHECKING:
    from ralph_mem.exchange.importing import Report


@command("view", "view", "view --scope project -o memory.html")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="By default, a place that git ignores.")
@click.option("--open/--no-open", "opens", default=None, help="Open it in a browser. Default: when run in a terminal.")
@scope_option(help="Show this scope only. With project, the page is safe to share.")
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


@command("import", "import .ra-aid/pk.db", "import MEMORY.md --dry-run")
@click.argument("path", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Only say what would be taken.")
@scope_option(help="Where to store it. By default project, or the scopes that an export names.")
@secret_option
@format_option()
def import_(path: str, dry_run: bool, format: str, **options: Any) -> None:
    """Import from RA.Aid, RA-H, a Markdown file or an export."""
    report = open_workspace().import_file(path, dry_run=dry_run, **options)
    present(_Imported(report, dry_run=dry_run), format)


class _Imported(Result):
    def __init__(self, report: "Report", *, dry_run: bool) -> None:
        self._report = report
        self._dry_run = dry_run
        self._counts: Counter[str] = Counter(memory.memory_type.value for memory in report.added)
        self._counts += Counter(link=report.links, task=report.tasks)

    def document(self) -> object:
        report = self._report
        return {"kind": report.kind, "imported": self._counts, "present": report.present, "skipped": report.skipped}

    def text(self) -> str:
        report = self._report
        taken = ", ".join(counted(count, kind) for kind, count in self._counts.items()) or "nothing"
        totals = f"{taken} from {report.kind}; {report.present} already here, {len(report.skipped)} skipped"
        if self._dry_run:
            return table(map(memory_row, report.added)) + line(f"Would import {totals}")
        return line(f"Imported {totals}")


@command("export", "ralph-mem export > memory.json", "export --scope project -o memory.json")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="By default, stdout.")
@scope_option(help="Export this scope only.")
@format_option("json")
def export(path: str | None, scope: str | None, format: str) -> None:
    """Print all memory as JSON that `import` reads."""
    workspace = open_workspace()
    document = workspace.export(scope=workspace.shareable_scope(path, scope))
    present(Document(document), format, path)
