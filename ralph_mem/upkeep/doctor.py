"""`doctor`, which runs every check and the fixes that are safe, and `status`, which sums a project's memory up."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.index.filters import EVERYTHING, Filter
from ralph_mem.model.errors import RalphMemError
from ralph_mem.model.memory import SIGNAL_TYPES, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.recall import usage
from ralph_mem.recovery.hidden import find_hidden
from ralph_mem.upkeep.checks import files, git, lost, memories, rai, ralph
from ralph_mem.upkeep.findings import Check, Finding, run_checks
from ralph_mem.upkeep.queue import review_queue

#: Each takes the project and yields findings, which are reported in this order.
CHECKS = (
    lost.check_raise,
    lost.check_lost,
    lost.check_landed_again,
    files.check_files,
    git.check_stashes,
    memories.check_rewording,
    ralph.check_format,
    ralph.check_old_path,
    ralph.check_loose_text,
    git.check_lock,
    git.check_repository,
    git.check_submodules,
    git.check_merge_driver,
    memories.check_ids,
    rai.check_sessions,
    memories.check_circles,
    git.check_pending,
)
# One fix can uncover the next: a resolved conflict, then a shared id, then an entry that Ralph cannot see.
_MAX_PASSES = 5


def doctor(project: Project, check_wiring: Check, *, fix: bool) -> list[Finding]:
    """What was fixed, then what remains."""
    findings = run_checks(project, [*CHECKS, check_wiring])
    fixed: list[Finding] = []
    for _ in range(_MAX_PASSES if fix else 0):
        fixable = [finding for finding in findings if finding.fix]
        # Faults go first, since the gentler fixes assume ids that name one memory each.
        attempted = [finding for finding in fixable if finding.is_fault] or fixable
        if not attempted:
            break
        for mend in dict.fromkeys(finding.fix for finding in attempted if finding.fix):
            try:
                mend()
            except RalphMemError as error:
                project.notify(f"Not fixed: {error}")
        before, findings = findings, run_checks(project, [*CHECKS, check_wiring])
        if findings == before:
            break
        # A fix may have moved the lines of what remains.
        remaining = {replace(finding, line=None) for finding in findings}
        fixed += (replace(each, is_fixed=True) for each in attempted if replace(each, line=None) not in remaining)
    return fixed + findings


class Status(NamedTuple):
    counts: dict[Scope, Counter[MemoryType]]
    task: Task | None
    findings: list[Finding]
    #: By id, the count of each memory that agents were given, the most given first.
    given: dict[str, usage.Usage]
    #: How many changes are waiting for `fold`.
    pending: int
    #: How many memories of each scope are in the review queue.
    review: dict[Scope, int]
    #: How many more are read from other `worktrees` and from `sources`, and how many such are `hidden`.
    elsewhere: dict[str, int]


def status(project: Project, check_wiring: Check) -> Status:
    counts: dict[Scope, Counter[MemoryType]] = {scope: Counter() for scope in Scope}
    usages = usage.by_id(project)
    given = {}
    own = project.index.memories(EVERYTHING, local=True)
    with project.index.open() as snapshot:
        # Signals have a path, and are counted with their scope.
        others = [each for each in snapshot.elsewhere(Filter()) if not (each.path and each.memory_type in SIGNAL_TYPES)]
    in_worktrees = sum(bool(memory.branch) for memory in others)
    elsewhere = {"worktrees": in_worktrees, "sources": len(others) - in_worktrees, "hidden": len(find_hidden(project))}
    for memory in own:
        counts[memory.scope][memory.memory_type] += 1
    for memory in (*own, *others):
        if memory.id in usages:
            given[memory.id] = usages[memory.id]
    given = dict(sorted(given.items(), key=lambda item: -item[1].times))
    # Only the first few findings are shown.
    findings = sorted(run_checks(project, [*CHECKS, check_wiring]), key=lambda finding: finding.kind != git.OVER_LIMIT)
    if not ralph.uses_ralph(project):
        findings = [finding for finding in findings if finding.kind != ralph.HIDDEN]
    review = {scope: len(review_queue(project, scope)) for scope in Scope}
    pending = project.store(Scope.PROJECT).pending_count()
    return Status(counts, project.current_task, findings, given, pending, review, elsewhere)
