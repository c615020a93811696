"""diff, view, import and export."""

import re
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, scope_option, secret_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Document, Message, Result, present
from ralph_mem.cli.tables import Row, cut, memory_row, summary, table
from ralph_mem.cli.wording import counted
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.exchange.diff import Difference
    from ralph_mem.exchange.importing import Report

# The attributes of a memory that diff compares, and what it calls each.
_COMPARED = {
    "memory_type": "type",
    "content": "text",
    "tags": "tags",
    "title": "title",
    "links": "links",
    "files": "files",
    "supersedes": "what it supersedes",
    "allowed_secrets": "allowed credentials",
}
_BULLET_WIDTH = 300


@command("diff", "diff", "diff origin/main --format markdown")
@click.argument("revision", default="HEAD")
@format_option("table", "json", "markdown")
def diff(revision: str, format: str) -> None:
    """List what happened to the memories since a revision.

    That includes those that changes to the code have put in doubt, since this branch left the revision.
    """
    present(_Differences(open_workspace().diff(revision), revision), format)


class _Differences(Result):
    def __init__(self, differences: "list[Difference]", revision: str) -> None:
        self._differences = differences
        self._revision = revision

    def document(self) -> object:
        return [_difference_document(difference) for difference in self._differences]

    def text(self) -> str:
        if not self._differences:
            return line(f"No memory changes since {self._revision}")
        return table(map(_difference_row, self._differences))

    def markdown(self) -> str:
        if not self._differences:
            return self.text()
        lines = ["## Memory changes"]
        for change, differences in groupby(self._differences, attrgetter("change")):
            lines.append(f"\n### {change.capitalize()}\n")
            lines += map(_difference_bullet, differences)
        return "".join(map(line, lines))


def _difference_document(difference: "Difference") -> dict[str, object]:
    document = {"change": difference.change, **render.memory_json(difference.memory)}
    if difference.before:
        document["before"] = render.memory_json(difference.before)
    return document


def _difference_row(difference: "Difference") -> Row:
    return {"CHANGE": difference.change, **memory_row(difference.memory, WHAT=_what_changed(difference))}


def _difference_bullet(difference: "Difference") -> str:
    memory = difference.memory
    remark = ", ".join(filter(None, [memory.memory_type, _what_changed(difference)]))
    text = cut(summary(replace(memory, stale=False, doubts=())), _BULLET_WIDTH)
    reasons = "".join(f"\n  - {_code_span(reason)}" for reason in memory.doubts)
    return f"- {_code_span(memory.id)} ({remark}): {_code_span(text)}{reasons}"


def _what_changed(difference: "Difference") -> str:
    before, after = difference.before, difference.memory
    if before is None:
        return ""
    if difference.change == "voted":
        up = after.votes.positives - before.votes.positives
        down = after.votes.negatives - before.votes.negatives
        return f"{up:+} up, {down:+} down"
    if difference.change == "verified":
        if after.files == before.files:
            return ""
        return "files"
    return " and ".join(name for key, name in _COMPARED.items() if getattr(after, key) != getattr(before, key))


def _code_span(text: str) -> str:
    """The text as Markdown code, where it cannot become markup or mention anyone."""
    if "`" not in text:
        return f"`{render.one_line(text)}`"
    longest_run = max(map(len, re.findall("`+", text)))
    ticks = "`" * (longest_run + 1)
    return f"{ticks} {render.one_line(text)} {ticks}"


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
