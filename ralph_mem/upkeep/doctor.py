"""Running every check, and the fixes that are safe.

The state of a project's memory at a glance.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import GitError, RalphMemError, StorageError, Warn
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.recall import usage
from ralph_mem.upkeep.checks import files, git, lost, ralph
from ralph_mem.upkeep.checks import memories as check_memories
from ralph_mem.upkeep.checks.git import OVER_LIMIT
from ralph_mem.upkeep.checks.memories import check_rewording
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, with_one_git_failure

# One fix can uncover the next: a resolved conflict, then a shared id, then an entry that Ralph cannot see.
_PASSES = 5


def doctor(project: Project, *, fix: bool) -> list[Finding]:
    """What was fixed, then what remains."""
    doubts = Doubts(project)
    findings = examine(project, doubts)
    if not fix:
        return findings
    fixed: list[Finding] = []
    for _ in range(_PASSES):
        attempted = _next_to_fix(findings)
        if not attempted:
            break
        _run_fixes(attempted, project.notify)
        before = findings
        findings = examine(project, doubts)
        if findings == before:
            break
        remaining = {_identity(finding) for finding in findings}
        fixed += (replace(finding, is_fixed=True) for finding in attempted if _identity(finding) not in remaining)
    return fixed + findings


def examine(project: Project, doubts: Doubts) -> list[Finding]:
    """What every check finds. A check that cannot go on is a finding itself, and the others still run."""
    needs_driver = not project.settings.is_on("pull_requests")
    # These are generators, so each runs only inside the `try` below.
    checks = (
        lost.check_raise(project),
        lost.findings(project),
        files.findings(project),
        check_rewording(project),
        ralph.findings(project),
        files.check_unread(project),
        git.findings(project.store(Scope.PROJECT).markdown, project.checkout, needs_driver=needs_driver),
        check_memories.findings(project, doubts),
        git.check_pending(project),
    )
    findings = []
    for check in checks:
        try:
            for finding in check:
                findings.append(finding)
        except GitError as error:
            findings.append(Finding(GIT_FAILED, str(error)))
        except StorageError as error:
            findings.append(Finding("unreadable", str(error)))
    return with_one_git_failure(dict.fromkeys(findings))


def _next_to_fix(findings: list[Finding]) -> list[Finding]:
    """Faults go first, since the gentler fixes assume ids that name one memory each."""
    fixable = [finding for finding in findings if finding.fix]
    faults = [finding for finding in fixable if finding.is_fault]
    return faults or fixable


def _run_fixes(findings: list[Finding], notify: Warn) -> None:
    for fix in dict.fromkeys(finding.fix for finding in findings if finding.fix):
        try:
            fix()
        except RalphMemError as error:
            notify(f"Not fixed: {error}")


def _identity(finding: Finding) -> tuple[str, str, Path | None]:
    """What a finding is known by after a fix, which may have moved its line."""
    return finding.kind, finding.message, finding.path


class Status(NamedTuple):
    counts: dict[Scope, Counter[MemoryType]]
    task: Task | None
    findings: list[Finding]
    #: By id, the count of each memory that agents were given, the most given first.
    given: dict[str, usage.Usage]
    #: How many changes are waiting for `fold`.
    pending: int = 0


def status(project: Project) -> Status:
    counts: dict[Scope, Counter[MemoryType]] = {scope: Counter() for scope in Scope}
    memories = project.index.memories(EVERYTHING, local=True)
    for memory in memories:
        counts[memory.scope][memory.memory_type] += 1
    findings = examine(project, Doubts(project))
    # Only the first few findings are shown.
    findings.sort(key=lambda finding: finding.kind != OVER_LIMIT)
    given = _most_given_first(memories, usage.by_id(project))
    return Status(counts, project.tasks.current, findings, given, project.store(Scope.PROJECT).pending_count())


def _most_given_first(memories: list[Memory], usages: dict[str, usage.Usage]) -> dict[str, usage.Usage]:
    """The counts of the memories that are still there."""
    times = Counter({memory.id: usages[memory.id].times for memory in memories if memory.id in usages})
    return {memory_id: usages[memory_id] for memory_id, _ in times.most_common()}
