"""Look after memories: status, doctor, fold, tidy, gc and wipe."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.context import describe_wipe, open_workspace
from ralph_mem.cli.options import command, format_option, id_argument, scope_option, types_option
from ralph_mem.cli.output import UNDO, Row, cut, show, styled, summarize, table
from ralph_mem.formats.fields import without_empty
from ralph_mem.formats.jsonl.tasks import task_fields
from ralph_mem.formats.render import counted, memory_json, one_line, printable
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.memory import MemoryType, Scope, timestamp
from ralph_mem.upkeep.findings import LOST, Finding

if TYPE_CHECKING:
    from ralph_mem.upkeep.doctor import Status
    from ralph_mem.upkeep.queue import Proposal

_FINDINGS_IN_STATUS = 10
_MOST_GIVEN_IN_STATUS = 3
_RA_AID_TYPES = (MemoryType.FACT, MemoryType.SNIPPET, MemoryType.NOTE)
_LEVEL_COLORS = {"fixed": "green", "fault": "red", "note": "yellow"}
_ASKED_TEXT_WIDTH = 600
_ELSEWHERE = {
    "worktrees": "from other worktrees: `ralph-mem list --worktrees`",
    "sources": "from documents and other projects: `ralph-mem list --worktrees`",
    "hidden": "hidden: `ralph-mem list --archived`",
}

_scope_option = scope_option(help="The scope to work on; project by default.")


@command("status", "status")
@format_option()
def status(format: str) -> None:
    """Count the memories and those to review, and show the current task and any faults."""
    found = open_workspace().status()
    last_given = max((usage.last for usage in found.given.values()), default=None)
    most_given = list(found.given.items())[:_MOST_GIVEN_IN_STATUS]
    document = {
        "counts": found.counts,
        "elsewhere": found.elsewhere,
        "task": found.task and task_fields(found.task),
        "findings": map(_finding_json, found.findings),
        "given": {
            "memories": len(found.given),
            "times": sum(usage.times for usage in found.given.values()),
            "last": last_given and timestamp(last_given),
            "most": [{"id": memory_id, **usage.as_json()} for memory_id, usage in most_given],
        },
        "pending": found.pending,
        "review": sum(found.review.values()),
    }
    show(format, table=_describe_status(found), json=document)


def _describe_status(found: Status) -> Iterator[str]:
    totals: Counter[MemoryType] = sum(found.counts.values(), Counter())
    if totals:
        yield styled(counted(totals.total()), bold=True)
    elif any(found.elsewhere.values()):
        yield "No memories of this checkout's own"
    else:
        yield output.no_memories("No memories yet. Store one with `ralph-mem add 'TEXT'`.")
    yield from (f"{counted(count)} {_ELSEWHERE[kind]}" for kind, count in found.elsewhere.items() if count)
    yield ""

    if found.findings:
        faults_first = sorted(found.findings, key=attrgetter("is_fault"), reverse=True)
        yield from map(_finding_line, faults_first[:_FINDINGS_IN_STATUS])
        yield f"{counted(len(found.findings), 'finding')} to look at: `ralph-mem doctor`"
    if found.pending:
        yield f"{counted(found.pending, 'change')} waiting for `ralph-mem fold` on the main branch"
    for scope in filter(found.review.get, found.review):
        tidy = "ralph-mem tidy" if scope is Scope.PROJECT else f"ralph-mem tidy --scope {scope}"
        yield f"{counted(found.review[scope])} to review: `{tidy}`, or `ralph-mem view`"
    if found.findings or found.pending or any(found.review.values()):
        yield ""

    if totals:
        rows = []
        for kind in filter(totals.get, MemoryType):
            by_scope = {scope.upper(): counts[kind] for scope, counts in found.counts.items()}
            rows.append({"TYPE": kind, **by_scope, "TOTAL": totals[kind]})
        yield from table(rows)
        yield ""

    if found.given:
        times = counted(sum(usage.times for usage in found.given.values()), "time")
        last = max(usage.last for usage in found.given.values())
        most = [f"{memory_id} ({usage.times})" for memory_id, usage in found.given.items()]
        yield f"Given to agents: {counted(len(found.given))}, {times} in all, last on {last.date()}"
        yield f"Most given: {', '.join(most[:_MOST_GIVEN_IN_STATUS])}"
    yield f"Task: {one_line(found.task.text)} ({found.task.id})" if found.task else "No current task"
    if any(totals[kind] for kind in _RA_AID_TYPES):
        # RA.Aid prints such a line.
        ra_aid_counts = ", ".join(counted(totals[kind], kind) for kind in _RA_AID_TYPES)
        yield f"💾 Memory: {ra_aid_counts} (use `ralph-mem wipe` or --wipe-project-memory to reset)"


@command("doctor", "doctor", "doctor --fix")
@click.option("--fix", is_flag=True, help="Mend what is safe to mend.")
@format_option()
def doctor(fix: bool, format: str) -> int:
    """Check the memory files. Exit 1 while a fault remains."""
    findings = open_workspace().doctor(fix=fix)
    exit_status = show_findings(format, findings, all_clear="No faults found")
    mendable = [finding for finding in findings if finding.fix and not finding.is_fixed]
    if mendable and not fix:
        output.notice(f"`ralph-mem doctor --fix` can mend {counted(len(mendable), 'finding')}.")
    return exit_status


def show_findings(format: str, findings: list[Finding], all_clear: str) -> int:
    """Print findings, and return the exit status. `all_clear` is the last line where no fault remains."""
    faults = [finding for finding in findings if _level(finding) == "fault"]
    if faults:
        verdict = f"{counted(len(faults), 'fault')} found"
    elif any(finding.kind == LOST for finding in findings):
        verdict = "The files are sound, but something is lost"
    else:
        verdict = all_clear
    show(format, table=[*map(_finding_line, findings), verdict], json=map(_finding_json, findings))
    return 1 if faults else 0


def _finding_line(finding: Finding) -> str:
    level = _level(finding)
    # An id or a file's name can hold a line feed, which would start what looks like another finding.
    text = printable(str(finding)).replace("\n", "\\n")
    return styled(level, f": {text}", fg=_LEVEL_COLORS[level])


def _finding_json(finding: Finding) -> dict[str, object]:
    place = without_empty({"path": finding.path and str(finding.path), "line": finding.line})
    return {"level": _level(finding), "kind": finding.kind, "message": finding.message, **place}


def _level(finding: Finding) -> str:
    if finding.is_fixed:
        return "fixed"
    return "fault" if finding.is_fault else "note"


@command("fold", "fold", "fold --force")
@click.option("--force", is_flag=True, help="Fold off the default branch, for a pull request that only folds.")
@format_option()
def fold(force: bool, format: str) -> None:
    """Move pending changes into the files that Ralph and rai read.

    Run it on the main branch, and commit the result. See `setup pull-requests`.
    """
    folded = open_workspace().fold(force=force)
    groups = {"added": folded.added, "changed": folded.changed, "removed": folded.removed}
    counts = ", ".join(f"{len(memories)} {name}" for name, memories in groups.items())
    message = f"Folded {counted(folded.changes, 'change')}. Memories: {counts}" if folded.changes else "Nothing to fold"
    show(format, table=message, json={"changes": folded.changes, **groups})


@command("tidy", "tidy", "tidy --apply", "tidy --apply a101 a102", "tidy --interactive")
@id_argument("ids", nargs=-1)
@click.option("--apply", is_flag=True, help="Archive all that is proposed, except what is for review.")
@click.option("-i", "--interactive", is_flag=True, help="Go through the proposals one by one, in a terminal.")
@types_option
@_scope_option
@format_option()
def tidy(apply: bool, interactive: bool, format: str, **options: Any) -> None:
    """List the review queue: doubts, contradictions, repeats and logs.

    `verify` takes a memory out of it. With IDs, only the proposals for those memories are listed or applied.
    """
    if interactive and not sys.stdin.isatty():
        raise click.UsageError("--interactive needs a terminal. To apply some proposals, pass --apply and their ids.")
    workspace = open_workspace()
    interview = _Interview(workspace)
    proposals = workspace.tidy(apply=apply, approve=interview.approve if interactive else None, **options)
    to_archive = sum(proposal.action == "archive" for proposal in proposals)
    if apply or interactive:
        outcome = f"Archived {counted(to_archive)}. {UNDO}"
    else:
        outcome = f"Nothing was changed. `ralph-mem tidy --apply` archives {to_archive} of these."
    show(
        format,
        table=table(map(_proposal_row, proposals), "Nothing was archived" if interview.answer else "Nothing to tidy"),
        json=map(_proposal_json, proposals),
        hint=outcome if to_archive else None,
    )


def _proposal_row(proposal: Proposal) -> Row:
    text = summarize(proposal.memory, with_doubts=False)  # The reason has them.
    return {"ID": proposal.memory.id, "ACTION": proposal.action, "REASON": proposal.reason, "TEXT": text}


def _proposal_json(proposal: Proposal) -> dict[str, object]:
    verdict = {"action": proposal.action, "kind": proposal.kind, "reason": proposal.reason, "other": proposal.other}
    return memory_json(proposal.memory) | without_empty(verdict)


class _Interview:
    """Asks on stderr about one proposal at a time."""

    def __init__(self, workspace: MaskedWorkspace) -> None:
        self._workspace = workspace
        #: The latest one, if anything was asked.
        self.answer: str | None = None

    def approve(self, proposal: Proposal) -> bool:
        if self.answer == "quit":
            return False
        memory = proposal.memory
        text = cut(one_line(summarize(memory, with_doubts=False)), _ASKED_TEXT_WIDTH)
        output.notice(f"\n{memory.id} ({proposal.action}): {proposal.reason}\n  {text}")
        choices = [] if proposal.is_protected else ["archive"]
        self.answer = _ask([*choices, "verify", "keep", "quit"])
        if self.answer == "verify":
            self._workspace.verify(memory.id, scope=memory.scope)
        return self.answer == "archive"


def _ask(choices: list[str]) -> str:
    """Ask for one of `choices`, of which the start is enough. No answer keeps the memory."""
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        answer = click.prompt(question, default="k", err=True).strip().lower() or "k"
        for choice in choices:
            if choice.startswith(answer):
                return choice


@command("gc", "gc --dry-run", "gc --keep 20 -t fact", "gc --judge 'llm -s \"Name the least useful ids\"'")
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
    rows = ({"ID": each.memory.id, "REASON": each.reason, "TEXT": summarize(each.memory)} for each in chosen)
    outcome = f"Would archive {counted(len(chosen))}." if dry_run else f"Archived {counted(len(chosen))}. {UNDO}"
    show(
        format,
        table=table(rows, empty="Nothing to collect"),
        json=(memory_json(each.memory) | {"reason": each.reason} for each in chosen),
        hint=outcome if chosen else None,
    )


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
    show(format, table=describe_wipe(scope, len(removed)), json=removed)
