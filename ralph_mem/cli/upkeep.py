"""status, doctor, tidy, gc and wipe."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render
from ralph_mem.formats.fields import without_empty
from ralph_mem.model.memory import MemoryType
from ralph_mem.stores.tasks import task_fields

if TYPE_CHECKING:
    from ralph_mem.upkeep.findings import Finding

_FINDINGS_IN_STATUS = 10
_scope_option = base.scope_option("The scope to work on; project by default.")


@base.command("status", "status")
@base.format_option()
def status(format: str) -> None:
    """Count the memories, and show the current task and any faults."""
    counts, task, findings = base.workspace().status()
    if format == "json":
        by_scope = {scope.value: {kind.value: count for kind, count in each.items()} for scope, each in counts.items()}
        output.json(
            {"counts": by_scope, "task": task and task_fields(task), "findings": list(map(_document, findings))}
        )
        return
    totals = sum(counts.values(), Counter())
    collected = ", ".join(f"{totals[MemoryType(kind)]} {kind}s" for kind in ("fact", "snippet", "note"))
    output.line(f"💾 Memory: {collected}" + " (use `ralph-mem wipe` or --wipe-project-memory to reset)" * bool(totals))
    output.write("\n" * bool(totals))
    output.table(
        [
            {"TYPE": kind, **{scope.upper(): each[kind] for scope, each in counts.items()}, "TOTAL": totals[kind]}
            for kind in MemoryType
            if totals[kind]
        ]
    )
    output.line(f"\nTask: {render.one_line(task.text)} ({task.id})" if task else "\nNo current task")
    for finding in sorted(findings, key=lambda each: not each.is_fault)[:_FINDINGS_IN_STATUS]:
        _print_finding(finding)
    if findings:
        output.line(f"`ralph-mem doctor` has {output.counted(len(findings), 'finding')}.")


@base.command("doctor", "doctor", "doctor --fix")
@click.option("--fix", is_flag=True, help="Mend what is safe to mend.")
@base.format_option()
def doctor(fix: bool, format: str) -> int:
    """Check the memory files. Exit 1 while a fault remains."""
    findings = base.workspace().doctor(fix=fix)
    status = report_findings(findings, format, "No faults found")
    if mendable := sum(bool(finding.fix) and not finding.is_fixed for finding in findings) * (not fix):
        output.notice(f"`ralph-mem doctor --fix` can mend {output.counted(mendable, 'finding')}.")
    return status


def report_findings(findings: "list[Finding]", format: str, all_clear: str) -> int:
    """Print findings, and return the exit status."""
    faults = sum(finding.is_fault and not finding.is_fixed for finding in findings)
    if format == "json":
        output.json(list(map(_document, findings)))
    else:
        for finding in findings:
            _print_finding(finding)
        output.line(f"{output.counted(faults, 'fault')} found" if faults else all_clear)
    return int(bool(faults))


def _level(finding: "Finding") -> str:
    return "fixed" if finding.is_fixed else "fault" if finding.is_fault else "note"


def _print_finding(finding: "Finding") -> None:
    color = {"fixed": "green", "fault": "red", "note": "yellow"}[level := _level(finding)]
    output.write(f"{output.styled(level, fg=color)}: {render.printable(str(finding))}\n")


def _document(finding: "Finding") -> dict[str, Any]:
    place = without_empty({"path": finding.path and str(finding.path), "line": finding.line})
    return {"level": _level(finding), "kind": finding.kind, "message": finding.message, **place}


@base.command("tidy", "tidy", "tidy --apply")
@click.option("--apply", is_flag=True, help="Archive all that is proposed, except the near-duplicates.")
@base.types_option
@_scope_option
@base.format_option()
def tidy(apply: bool, format: str, **options: Any) -> None:
    """Propose a clean-up of repeats, logs and stale memories."""
    proposals = base.workspace().tidy(apply=apply, **options)
    if format == "json":
        output.json(
            [render.memory_json(p.memory) | {"action": p.action, "kind": p.kind, "reason": p.reason} for p in proposals]
        )
        return
    rows = [
        {"ID": p.memory.id, "ACTION": p.action, "REASON": p.reason, "TEXT": output.summary(p.memory)} for p in proposals
    ]
    output.table(rows)
    archived = sum(proposal.action == "archive" for proposal in proposals)
    if not proposals:
        output.line("Nothing to tidy")
    elif archived:
        done = f"Archived {output.counted(archived)}. {base.UNDO}"
        output.notice(done if apply else f"Nothing was changed. `ralph-mem tidy --apply` archives {archived} of these.")


@base.command("gc", "gc --dry-run", "gc --keep 20 -t fact", "gc --judge \"llm -s 'Name the least useful ids'\"")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep N of each type, in place of its limit.")
@click.option("--dry-run", is_flag=True, help="Only say what would go, and why.")
@click.option("--judge", metavar="COMMAND", help="It reads the candidates as JSON, and prints the ids to drop.")
@base.types_option
@_scope_option
@base.format_option()
def gc(dry_run: bool, format: str, **options: Any) -> None:
    """Archive the least valuable memories beyond the limits."""
    chosen = base.workspace().gc(dry_run=dry_run, **options)
    if format == "json":
        output.json([render.memory_json(each.memory) | {"reason": each.reason} for each in chosen])
    elif not chosen:
        output.line("Nothing to collect")
    else:
        output.table(
            [{"ID": each.memory.id, "REASON": each.reason, "TEXT": output.summary(each.memory)} for each in chosen]
        )
        count = output.counted(len(chosen))
        output.notice(f"Would archive {count}." if dry_run else f"Archived {count}. {base.UNDO}")


@base.command("wipe", "wipe --yes", "wipe --scope personal")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@_scope_option
@base.format_option()
def wipe(yes: bool, scope: str | None, format: str) -> None:
    """Archive every memory of one scope."""
    scope = scope or "project"
    if not yes:
        if not sys.stdin.isatty():
            raise click.UsageError(f"This archives all {scope} memory. Pass --yes to go ahead.")
        click.confirm(f"Archive all {scope} memory?", abort=True, err=True)
    removed = base.workspace().wipe(scope=scope)
    if format == "json":
        output.memories(removed, format)
    else:
        output.line(base.wiped_message(scope, len(removed)))
