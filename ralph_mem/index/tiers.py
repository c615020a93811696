"""The index's tiers after the three scopes. Their memories are only read, and a lower tier hides a higher."""

from ralph_mem.model.memory import Memory, Scope

LAST_OWN = Scope.GLOBAL.rank
#: What must always hold. It is read from `GOVERNANCE_FILES`, with no setting.
GOVERNANCE = 3
DOCUMENTS = 4
#: Those that a personal or global setting names.
PRIVATE_DOCUMENTS = 5
#: The store at the top of the repository, for a package that has its own.
REPOSITORY = 6
OTHER_PROJECTS = range(7, 1000)
FIRST_WORKTREE = OTHER_PROJECTS.stop
LAST = 1 << 30

GOVERNANCE_FILES = ("governance/guardrails.md", ".raise/rai/identity/core.yaml")


def is_binding(memory: Memory) -> bool:
    """Whether it is of the tier `GOVERNANCE`."""
    return memory.path is not None and "always_on" in memory.details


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
