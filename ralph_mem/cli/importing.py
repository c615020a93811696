"""import."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, scope_option, secret_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import memory_row, table
from ralph_mem.cli.wording import counted
from ralph_mem.model.errors import InvalidInputError

if TYPE_CHECKING:
    from ralph_mem.imports.run import Report


@command("import", "import .ra-aid/pk.db", "import CLAUDE.md notes/ --dry-run")
@click.argument("path", type=click.Path(), nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Only say what would be taken.")
@click.option("--again", is_flag=True, help="Also take what was imported before and has been deleted since.")
@scope_option(help="Where to store it. By default project, personal for what git ignores, or as an export says.")
@secret_option
@format_option()
def import_(path: tuple[str, ...], dry_run: bool, format: str, **options: Any) -> None:
    """Import Markdown, another tool's memory, or an export."""
    report = open_workspace().import_file(path, dry_run=dry_run, **options)
    present(_Imported(report, dry_run=dry_run), format)
    if report.is_all_refused:
        raise InvalidInputError("There is nothing to import, since all of it was refused. The warnings say why.")


class _Imported(Result):
    def __init__(self, report: "Report", *, dry_run: bool) -> None:
        self._report = report
        self._dry_run = dry_run
        self._counts: Counter[str] = Counter(memory.memory_type.value for memory in report.added)
        self._counts += Counter(link=report.links, task=report.tasks)

    def document(self) -> object:
        report = self._report
        return {
            "kind": report.kind,
            "imported": self._counts,
            "present": report.present,
            "skipped": report.skipped,
            "updated": [memory.id for memory in report.updated],
            "archived": [memory.id for memory in report.retired],
            "deleted": report.deleted,
            "voted": report.voted,
        }

    def text(self) -> str:
        report = self._report
        taken = ", ".join(counted(count, kind) for kind, count in self._counts.items()) or "nothing"
        totals = f"{taken} from {report.kind}; {report.present} already here, {len(report.skipped)} skipped"
        if report.updated:
            totals += f", {len(report.updated)} updated"
        if report.voted:
            totals += f", {report.voted} with new votes"
        if report.retired:
            totals += f", {len(report.retired)} archived"
        if report.deleted:
            totals += f", {report.deleted} left deleted"
        if self._dry_run:
            return table(map(memory_row, report.added)) + line(f"Would import {totals}")
        return line(f"Imported {totals}")
