"""What `doctor` and `graph validate` report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

Fix = Callable[[], object]

#: The kind of finding which says that git failed, and why.
GIT_FAILED = "git"
#: The kind which says that acknowledged changes are gone from the files.
LOST = "lost"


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
        if not place:
            return self.message
        return f"{place}: {self.message}"


def with_one_git_failure(findings: Iterable[Finding]) -> list[Finding]:
    """Only git's first failure is kept. Where it refuses a repository, every question fails for the same reason."""
    kept = []
    has_git_failed = False
    for finding in findings:
        if finding.kind == GIT_FAILED:
            if has_git_failed:
                continue
            has_git_failed = True
        kept.append(finding)
    return kept
