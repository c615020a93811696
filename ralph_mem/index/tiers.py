"""The index's tiers after the three scopes. Their memories are only read, and a lower tier hides a higher."""

from ralph_mem.model.memory import Scope

LAST_OWN = Scope.GLOBAL.rank
DOCUMENTS = 3
#: Those that a personal or global setting names.
PRIVATE_DOCUMENTS = 4
#: The store at the top of the repository, for a package that has its own.
REPOSITORY = 5
OTHER_PROJECTS = range(6, 1000)
FIRST_WORKTREE = OTHER_PROJECTS.stop
LAST = 1 << 30


def last_recalled(*, local: bool) -> int:
    """The last tier that a search reaches. `local` leaves out what other worktrees have added."""
    if local:
        return FIRST_WORKTREE - 1
    return LAST


def scope_of(tier: int) -> Scope:
    """The scope that keeps the votes and links. What only this user has named is personal, so no commit names it."""
    if tier == PRIVATE_DOCUMENTS or tier in OTHER_PROJECTS:
        return Scope.PERSONAL
    return Scope.PROJECT


def field_of_home(tier: int) -> str:
    """The field of `Memory` that says where a memory of this tier lives."""
    if tier >= FIRST_WORKTREE:
        return "branch"
    if tier >= REPOSITORY:
        return "origin"
    return "path"
