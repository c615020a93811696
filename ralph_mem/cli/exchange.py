"""diff, view, import and export."""

import re
import sys
from collections import Counter
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.exchange.diff import Difference

_COMPARED = {
    "memory_type": "type",
    "content": "text",
    "tags": "tags",
    "title": "title",
    "links": "links",
    "files": "files",
}


@base.command("diff", "diff", "diff origin/main --format markdown")
@click.argument("revision", default="HEAD")
@base.format_option("table", "json", "markdown")
def diff(revision: str, format: str) -> None:
    """List what happened to the memories since a revision."""
    differences = base.workspace().diff(revision)
    if format == "json":
        output.json(
            [
                {
                    "change": change,
                    **render.memory_json(memory),
                    **({"before": render.memory_json(before)} if before else {}),
                }
                for change, memory, before in differences
            ]
        )
    elif not differences:
        output.line(f"No memory changes since {revision}")
    elif format == "table":
        output.table(
            [{"CHANGE": each.change, **output.memory_row(each.memory, WHAT=_what(each))} for each in differences]
        )
    else:
        output.line("## Memory changes")
        for change, group in groupby(differences, lambda each: each.change):
            output.line(f"\n### {change.capitalize()}\n")
            for each in group:
                remark = ", ".join(filter(None, [each.memory.memory_type, _what(each)]))
                text = output.cut(output.summary(each.memory), 300)
                output.line(f"- {_as_code(each.memory.id)} ({remark}): {_as_code(text)}")


def _what(difference: "Difference") -> str:
    change, memory, before = difference
    if before is None:
        return ""
    if change == "voted":
        up, down = (now - then for now, then in zip(memory.votes[:2], before.votes[:2], strict=True))
        return f"{up:+} up, {down:+} down"
    return " and ".join(name for key, name in _COMPARED.items() if getattr(memory, key) != getattr(before, key))


def _as_code(text: str) -> str:
    """In a code span, stored text cannot become markup or mention anyone."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{render.one_line(text)}{padding}{ticks}"


@base.command("view", "view", "view --scope project -o memory.html")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="By default, a place that git ignores.")
@click.option("--open/--no-open", "opens", default=None, help="Open it in a browser. Default: when run in a terminal.")
@base.scope_option("Show this scope only. With project, the page is safe to share.")
@base.format_option()
def view(path: str | None, opens: bool | None, scope: str | None, format: str) -> None:
    """Write one HTML page to browse the memory, and open it."""
    written = base.workspace().view(path, scope=scope)
    if format == "json":
        output.json({"path": str(written)})
    else:
        output.line(str(written))
    if sys.stdout.isatty() if opens is None else opens:
        import webbrowser

        webbrowser.open(written.as_uri())


@base.command("import", "import .ra-aid/pk.db", "import MEMORY.md --dry-run")
@click.argument("path", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Only say what would be taken.")
@base.scope_option("Where to store it. By default project, or the scopes that an export names.")
@base.secret_option
@base.format_option()
def import_(path: str, dry_run: bool, format: str, **options: Any) -> None:
    """Import from RA.Aid, RA-H, a Markdown file or an export."""
    report = base.workspace().import_file(path, dry_run=dry_run, **options)
    counts: Counter[str] = Counter(memory.memory_type.value for memory in report.added)
    counts += Counter(link=report.links, task=report.tasks)
    if format == "json":
        output.json({"kind": report.kind, "imported": counts, "present": report.present, "skipped": report.skipped})
        return
    output.table(list(map(output.memory_row, report.added if dry_run else ())))
    taken = ", ".join(output.counted(count, kind, "fixes" * (kind == "fix")) for kind, count in counts.items())
    verb = "Would import" if dry_run else "Imported"
    output.line(
        f"{verb} {taken or 'nothing'} from {report.kind}; {report.present} already here, {len(report.skipped)} skipped"
    )


@base.command("export", "ralph-mem export > memory.json", "export --scope project -o memory.json")
@click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="By default, stdout.")
@base.scope_option("Export this scope only.")
@base.format_option("json")
def export(path: str | None, scope: str | None, format: str) -> None:
    """Print all memory as JSON that `import` reads."""
    workspace = base.workspace()
    output.json(workspace.export(scope=workspace.shareable_scope(path, scope)), path)
