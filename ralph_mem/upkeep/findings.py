"""What `doctor` and `graph validate` report."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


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
    fix: Callable[[], object] | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message
