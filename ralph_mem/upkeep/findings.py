"""What `doctor` and `graph validate` report, and running the checks that find it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.project import Project

#: The kind of finding which says that git failed, and why.
GIT_FAILED = "git"
#: The kind which says that acknowledged changes are gone from the files.
LOST = "lost"

Fix = Callable[[], object]


@dataclass(frozen=True)
class Finding:
    #: A short name for the kind of finding, such as `duplicate-id`.
    kind: str
    message: str
    path: Path | None = None
    line: int | None = None
    #: A fault makes the command fail. Anything else is only worth knowing.
    is_fault: bool = True
    is_fixed: bool = False
    #: Mends it, from the files as they then are. Findings that one call mends share that callable.
    fix: Fix | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


Check = Callable[[Project], Iterable[Finding]]


def run_checks(project: Project, checks: Iterable[Check]) -> list[Finding]:
    """What the checks find, each thing once. One that cannot go on is a finding itself, and the others still run."""
    findings: list[Finding] = []
    for check in checks:
        try:
            for finding in check(project):
                findings.append(finding)
        except GitError as error:
            findings.append(Finding(GIT_FAILED, str(error)))
        except StorageError as error:
            findings.append(Finding("unreadable", str(error)))
    # Where git refuses a repository, every question fails for the same reason.
    first_failure = next((finding for finding in findings if finding.kind == GIT_FAILED), None)
    return [finding for finding in dict.fromkeys(findings) if finding.kind != GIT_FAILED or finding is first_failure]
