"""What the index is given: files, each with its rank, a way to tell that it changed, and a way to read it."""

from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.kinds import FileKind
from ralph_mem.formats.text import Parsed
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.layout import read_memory_file

GOVERNANCE_FILES = ("governance/guardrails.md", ".raise/rai/identity/core.yaml")


class Tier(IntEnum):
    """A memory in a lower tier hides its copy in a higher one. A scope's tier is its rank; the rest are only read.

    As exceptions, `SHARED_TIERS` come before global memory, and a package neither hides nor is hidden.
    """

    LAST_SCOPE = Scope.GLOBAL.rank
    #: What must always hold. It is read from `GOVERNANCE_FILES`, with no setting.
    GOVERNANCE = 3
    DOCUMENTS = 4
    #: Those that a personal or global setting names.
    PRIVATE_DOCUMENTS = 5
    #: The store at the top of the repository, for a package that has its own.
    REPOSITORY = 6
    #: Each organisation's store has a tier from here on. Then each package, other project and other worktree has one.
    FIRST_ORGANISATION = 7
    FIRST_PACKAGE = 1000
    FIRST_PROJECT = 1 << 28
    LAST_PROJECT = FIRST_PROJECT + 999
    FIRST_WORKTREE = LAST_PROJECT + 1
    LAST = 1 << 30


#: The stores that this project shares with others: the repository's top, and an organisation's.
SHARED_TIERS = range(Tier.REPOSITORY, Tier.FIRST_PACKAGE)
PACKAGE_TIERS = range(Tier.FIRST_PACKAGE, Tier.FIRST_PROJECT)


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
        rank = f"{Scope.PROJECT.rank:010}+{self.tier:010}" if int(self.tier) in SHARED_TIERS else f"{self.tier:010}"
        if self.kind is None:
            return ascii(f"{rank} other {self.path}")
        return ascii(f"{rank} {self.kind.listing_order} {self.branch} {self.path}")


def read_file(kind: FileKind, path: str, lock_timeout: float) -> Parsed:
    file = Path(path)
    return kind.parse(read_memory_file(kind, file, lock_timeout), file.stem)


def owning_scope(tier: int) -> Scope:
    """The scope that keeps the votes and links. What only this user has named is personal, so no commit names it."""
    if tier == Tier.PRIVATE_DOCUMENTS or Tier.FIRST_PROJECT <= tier <= Tier.LAST_PROJECT:
        return Scope.PERSONAL
    return Scope.PROJECT


def last_recalled(*, local: bool) -> Tier:
    """The last tier that a search reaches. `local` leaves out what other worktrees have added."""
    return Tier.LAST_PROJECT if local else Tier.LAST


def is_binding(memory: Memory) -> bool:
    """Whether it is of the tier `GOVERNANCE`."""
    return memory.path is not None and "always_on" in memory.details
