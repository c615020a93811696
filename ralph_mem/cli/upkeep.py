"""status, doctor, gc and wipe."""

import sys
from collections import Counter
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.findings import Findings, finding_document, finding_line
from ralph_mem.cli.options import format_option, scope_option, types_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import ChangedMemories, Result, present
from ralph_mem.cli.tables import Row, summary, table
from ralph_mem.cli.wording import UNDO, counted, wiped_message
from ralph_mem.formats import render
from ralph_mem.formats.jsonl.tasks import task_fields
from ralph_mem.model.memory import MemoryType, timestamp

if TYPE_CHECKING:
    from ralph_mem.upkeep.doctor import Status
    from ralph_mem.upkeep.gc import Candidate

_FINDINGS_IN_STATUS = 10
_MOST_GIVEN_IN_STATUS = 3
_RA_AID_TYPES = (MemoryType.FACT, MemoryType.SNIPPET, MemoryType.NOTE)
_scope_option = scope_option(help="The scope to work on; project by default.")


@command("status", "status")
@format_option()
def status(format: str) -> None:
    """Count the memories, and show the current task and any faults."""
    present(_Overview(open_workspace().status()), format)


class _Overview(Result):
    def __init__(self, found: "Status") -> None:
        self._counts = found.counts
        self._totals: Counter[MemoryType] = sum(found.counts.values(), Counter())
        self._task = found.task
        self._findings = found.findings
        self._pending = found.pending
        self._given = found.given
        self._times_given = sum(usage.times for usage in found.given.values())
        self._last_given = max((usage.last for usage in found.given.values()), default=None)
        self._most_given = list(found.given)[:_MOST_GIVEN_IN_STATUS]

    def document(self) -> object:
        by_scope = {}
        for scope, counts in self._counts.items():
            by_scope[scope.value] = {kind.value: count for kind, count in counts.items()}
        return {
            "counts": by_scope,
            "task": self._task and task_fields(self._task),
            "findings": [finding_document(finding) for finding in self._findings],
            "given": self._given_document(),
            "pending": self._pending,
        }

    def _given_document(self) -> object:
        return {
            "memories": len(self._given),
            "times": self._times_given,
            "last": self._last_given and timestamp(self._last_given),
            "most": [{"id": memory_id, **self._given[memory_id].as_json()} for memory_id in self._most_given],
        }

    def text(self) -> str:
        sections = (
            self._headline(),
            self._findings_text() + self._pending_text(),
            self._counts_table(),
            self._given_text() + self._task_text() + self._ra_aid_line(),
        )
        return "\n".join(filter(None, sections))

    def _pending_text(self) -> str:
        if not self._pending:
            return ""
        return line(f"{counted(self._pending, 'change')} waiting for `ralph-mem fold` on the main branch")

    def _headline(self) -> str:
        if not self._totals:
            return output.no_memories('No memories yet. Store one with `ralph-mem add "TEXT"`.')
        return line(counted(self._totals.total()), bold=True)

    def _counts_table(self) -> str:
        return table(self._type_row(kind, self._totals[kind]) for kind in MemoryType if self._totals[kind])

    def _ra_aid_line(self) -> str:
        """The line that RA.Aid prints, for a store that has any of its types."""
        if not any(self._totals[kind] for kind in _RA_AID_TYPES):
            return ""
        counts = ", ".join(f"{self._totals[kind]} {kind}s" for kind in _RA_AID_TYPES)
        return line(f"💾 Memory: {counts} (use `ralph-mem wipe` or --wipe-project-memory to reset)")

    def _type_row(self, kind: MemoryType, total: int) -> Row:
        by_scope = {scope.upper(): counts[kind] for scope, counts in self._counts.items()}
        return {"TYPE": kind, **by_scope, "TOTAL": total}

    def _given_text(self) -> str:
        if self._last_given is None:
            return ""
        totals = f"{counted(len(self._given))}, {counted(self._times_given, 'time')} in all"
        most = ", ".join(f"{memory_id} ({self._given[memory_id].times})" for memory_id in self._most_given)
        return line(f"Given to agents: {totals}, last on {self._last_given.date()}") + line(f"Most given: {most}")

    def _task_text(self) -> str:
        if not self._task:
            return line("No current task")
        return line(f"Task: {render.one_line(self._task.text)} ({self._task.id})")

    def _findings_text(self) -> str:
        if not self._findings:
            return ""
        faults_first = sorted(self._findings, key=attrgetter("is_fault"), reverse=True)
        listed = "".join(map(finding_line, faults_first[:_FINDINGS_IN_STATUS]))
        return listed + line(f"`ralph-mem doctor` has {counted(len(self._findings), 'finding')}.")


@command("doctor", "doctor", "doctor --fix")
@click.option("--fix", is_flag=True, help="Mend what is safe to mend.")
@format_option()
def doctor(fix: bool, format: str) -> int:
    """Check the memory files. Exit 1 while a fault remains."""
    findings = open_workspace().doctor(fix=fix)
    result = Findings(findings, all_clear="No faults found")
    present(result, format)
    mendable = [finding for finding in findings if finding.fix and not finding.is_fixed]
    if mendable and not fix:
        output.notice(f"`ralph-mem doctor --fix` can mend {counted(len(mendable), 'finding')}.")
    return result.exit_status()


@command("gc", "gc --dry-run", "gc --keep 20 -t fact", "gc --judge \"llm -s 'Name the least useful ids'\"")
@click.option(
    "--keep",
    type=click.IntRange(0),
    metavar="N",
    help="Keep N of each type that has a limit, or of each that --type names.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go, and why.")
@click.option("--judge", metavar="COMMAND", help="It reads the candidates as JSON, and prints the ids to drop.")
@types_option
@_scope_option
@format_option()
def gc(dry_run: bool, format: str, **options: Any) -> None:
    """Archive the least valuable memories beyond the limits."""
    chosen = open_workspace().gc(dry_run=dry_run, **options)
    present(_Collected(chosen, dry_run=dry_run), format)


class _Collected(Result):
    def __init__(self, chosen: "list[Candidate]", *, dry_run: bool) -> None:
        self._chosen = chosen
        self._dry_run = dry_run

    def document(self) -> object:
        return [render.memory_json(candidate.memory) | {"reason": candidate.reason} for candidate in self._chosen]

    def text(self) -> str:
        if not self._chosen:
            return line("Nothing to collect")
        return table(map(_candidate_row, self._chosen))

    def hint(self) -> str | None:
        if not self._chosen:
            return None
        if self._dry_run:
            return f"Would archive {counted(len(self._chosen))}."
        return f"Archived {counted(len(self._chosen))}. {UNDO}"


def _candidate_row(candidate: "Candidate") -> Row:
    return {"ID": candidate.memory.id, "REASON": candidate.reason, "TEXT": summary(candidate.memory)}


@command("wipe", "wipe --yes", "wipe --scope personal")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@_scope_option
@format_option()
def wipe(yes: bool, scope: str | None, format: str) -> None:
    """Archive every memory of one scope."""
    scope = scope or "project"
    if not yes:
        if not sys.stdin.isatty():
            raise click.UsageError(f"This archives all {scope} memory. Pass --yes to go ahead.")
        click.confirm(f"Archive all {scope} memory?", abort=True, err=True)
    removed = open_workspace().wipe(scope=scope)
    present(ChangedMemories(wiped_message(scope, len(removed)), removed), format)
