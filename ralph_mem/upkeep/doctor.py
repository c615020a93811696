"""Running every check, and the fixes that are safe."""

from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import GitError, RalphMemError, StorageError, Warn
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import THOROUGH, Doubts
from ralph_mem.upkeep import (
    check_files,
    check_git,
    check_losses,
    check_memories,
    check_pending,
    check_raise,
    check_ralph,
    check_rewording,
    check_unread,
)
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, with_one_git_failure

# One fix can uncover the next: a resolved conflict, then a shared id, then an entry that Ralph cannot see.
_PASSES = 5


def doctor(project: Project, *, fix: bool) -> list[Finding]:
    """What was fixed, then what remains."""
    doubts = Doubts(project, THOROUGH)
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
        check_raise.findings(project),
        check_losses.findings(project),
        check_files.findings(project),
        check_rewording.findings(project),
        check_ralph.findings(project),
        check_unread.findings(project),
        check_git.findings(project.store(Scope.PROJECT).markdown, project.checkout, needs_driver=needs_driver),
        check_memories.findings(project, doubts),
        check_pending.findings(project),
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
