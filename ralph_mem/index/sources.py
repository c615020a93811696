"""The files that the index mirrors, each with a way to tell that it changed and a way to read it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.errors import Warn
from ralph_mem.files import stamps
from ralph_mem.model.memory import Scope
from ralph_mem.stores.kinds import FileKind, memory_files
from ralph_mem.stores.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.formats.text import Parsed


class Source(NamedTuple):
    path: str
    kind: FileKind
    scope: Scope
    #: A lower tier hides a higher one. Other worktrees come after the three scopes.
    tier: int
    #: Empty if it proves nothing, as for a file that changed a moment ago.
    stamp: str
    read: "Callable[[], Parsed]"
    branch: str | None = None
    #: If its lock cannot be had, the command goes on with the file as it was last read.
    may_lag: bool = False

    @property
    def key(self) -> str:
        """Sorts sources into the order in which their memories are listed."""
        return ascii(f"{self.tier:04} {self.kind.listing_order} {self.branch} {self.path}")


def read_file(kind: FileKind, path: str, lock_timeout: float) -> "Parsed":
    file = Path(path)
    return kind.parse(kind.read(file, lock_timeout), file.stem)


def scope_sources(files: ScopeFiles, lock_timeout: float, warn: Warn, *, may_lag: bool) -> Iterator[Source]:
    tier = files.scope.rank
    for kind, path in memory_files(files, warn):
        stamp = stamps.stamp(path)
        if stamp is not None:
            read = partial(read_file, kind, path, lock_timeout)
            yield Source(path, kind, files.scope, tier, stamp, read, may_lag=may_lag)
