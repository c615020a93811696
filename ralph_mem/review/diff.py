"""What a branch did to the project's memories."""

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats.merge import numbered
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.history.versions import Versions
from ralph_mem.index.filters import Filter
from ralph_mem.model.change import Change, Difference, identity_marks
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.assemble import FileVersion, memories_in

__all__ = ["Difference", "diff"]

# In the order in which they are listed.
_CHANGES = ("added", "changed", "verified", "voted", "removed", "doubted")


def diff(project: Project, revision: str) -> list[Difference]:
    """`revision` is A, for the working files since they left A, or A...B or A..B, as `git diff` takes them."""
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository, so there is no revision to compare with.")
    start, end = _ends(project, checkout, revision)
    versions = Versions(project, checkout)
    old_files = versions.files_at(start)
    if end is None:
        new_files = versions.working_files(old_files)
    else:
        new_files = versions.files_at(end)
    found = _differences(old_files, new_files)
    # Doubts are about the code that is checked out.
    if end in (None, checkout.head):
        found += [Difference("doubted", memory) for memory in _put_in_doubt(project, checkout, start)]
    return sorted(found, key=_listing_order)


def _ends(project: Project, checkout: Checkout, revision: str) -> tuple[str, str | None]:
    """The two commits to compare. The first is empty before any commit, and the second None for the working files."""
    if "..." in revision:
        one, other = (_commit(checkout, name or "HEAD") for name in revision.split("...", 1))
        return _fork(project, checkout, one, other), other
    if ".." in revision:
        one, other = (_commit(checkout, name or "HEAD") for name in revision.split("..", 1))
        return one, other
    return _fork(project, checkout, _commit(checkout, revision), checkout.head), None


def _commit(checkout: Checkout, revision: str) -> str:
    if commit := queries.commit_named(checkout, revision):
        return commit
    if revision == "HEAD" and not checkout.head:
        # Nothing has been committed yet.
        return ""
    if log.shallow_ends(checkout):
        raise NotFoundError(f"Revision not found: {revision}. This clone is shallow, and may not have fetched it.")
    raise NotFoundError(f"Revision not found: {revision}")


def _fork(project: Project, checkout: Checkout, base: str, branch: str) -> str:
    """The commit at which `branch` left `base`. Failing that, `base` itself."""
    if base == branch:
        return base
    if fork := queries.merge_base(checkout, base, branch):
        return fork
    cause = "The two sides share no history"
    if log.shallow_ends(checkout):
        cause = "This shallow clone lacks the merge base, which `git fetch --unshallow` gets"
    project.warn(f"{cause}. What only {base[:7]} has is listed as removed.")
    return base


def _put_in_doubt(project: Project, checkout: Checkout, start: str) -> list[Memory]:
    """The memories that the code's changes have put in doubt since this branch left `start`."""
    current = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True, superseded=False), local=True)
    fork = queries.merge_base(checkout, start, checkout.head)
    if not fork:
        return []
    return Doubts(project).caused_since(current, fork)


def _differences(old_files: list[FileVersion], new_files: list[FileVersion]) -> list[Difference]:
    if set(old_files) == set(new_files):
        return []
    old = _by_id(memories_in(old_files))
    new = _by_id(memories_in(new_files))
    gone = {key: memory for key, memory in old.items() if key not in new}
    gone_by_mark = {}
    for key, memory in gone.items():
        for mark in identity_marks(memory):
            gone_by_mark[mark] = key

    def under_old_id(memory: Memory) -> Memory | None:
        for mark in identity_marks(memory):
            if mark in gone_by_mark and gone_by_mark[mark] in gone:
                return gone.pop(gone_by_mark[mark])
        return None

    found = []
    for key, memory in new.items():
        found += Change(old.get(key) or under_old_id(memory), memory).differences
    for memory in gone.values():
        found += Change(memory, None).differences
    known = {memory.id: memory for memory in (*old.values(), *new.values())}
    return [difference.naming(known) for difference in found]


def _by_id(memories: list[Memory]) -> dict[tuple[str, int], Memory]:
    """Memories that share an id are told apart by their order."""
    keys = numbered(memory.id for memory in memories)
    return dict(zip(keys, memories, strict=True))


def _listing_order(difference: Difference) -> int:
    return _CHANGES.index(difference.change)
