"""What the index is given: files, each with its rank, a way to tell that it changed, and a way to read it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.kinds import FileKind
from ralph_mem.formats.text import Parsed
from ralph_mem.model.memory import Scope
from ralph_mem.store.memory_files import read_memory_file


class Source(NamedTuple):
    path: str
    #: None for a document or a file of signals.
    kind: FileKind | None
    scope: Scope
    tier: int
    #: It differs after any change. Empty if it proves nothing, as for a file that changed a moment ago.
    signature: str
    read: Callable[[], Parsed]
    #: Where its memories live, if not here: a worktree's branch, a document's path or a project's name.
    branch: str | None = None
    #: If its lock cannot be had, the command goes on with the file as it was last read.
    may_lag: bool = False

    @property
    def key(self) -> str:
        """Sorts sources into the order in which their memories are listed. Within a tier, memory files come first."""
        if self.kind is None:
            return ascii(f"{self.tier:04} other {self.path}")
        return ascii(f"{self.tier:04} {self.kind.listing_order} {self.branch} {self.path}")


def read_file(kind: FileKind, path: str, lock_timeout: float) -> Parsed:
    file = Path(path)
    return kind.parse(read_memory_file(kind, file, lock_timeout), file.stem)
