"""What happened to the project's memories since a revision."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.errors import NotFoundError
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.index.filters import Filter
from ralph_mem.merging.values import numbered
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.votes import Votes
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import THOROUGH, Doubts
from ralph_mem.stores.assembling import FileVersion, memories_in
from ralph_mem.stores.kinds import KINDS, FileKind, kind_at

# In the order in which they are listed.
_CHANGES = ("added", "changed", "verified", "voted", "removed", "doubted")


class Difference(NamedTuple):
    #: One of `_CHANGES`.
    change: str
    #: As it is now, or as it was if it has been removed.
    memory: Memory
    before: Memory | None = None


def diff(project: Project, revision: str) -> list[Difference]:
    if project.checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository, so there is no revision to compare with.")
    old = _memories_at(project.checkout, revision)
    new = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    doubted = [Difference("doubted", memory) for memory in _put_in_doubt(project, project.checkout, revision)]
    return sorted(_differences(old, new) + doubted, key=_listing_order)


def _put_in_doubt(project: Project, checkout: Checkout, revision: str) -> list[Memory]:
    """The memories that the code's changes have put in doubt since this branch left `revision`."""
    fork = questions.merge_base(checkout, questions.commit_named(checkout, revision), checkout.head)
    if not fork:
        return []
    current = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True, superseded=False), local=True)
    return Doubts(project, THOROUGH).caused_since(current, fork)


def _differences(old: list[Memory], new: list[Memory]) -> list[Difference]:
    old_by_id = _by_id(old)
    new_by_id = _by_id(new)
    found = [Difference("removed", memory) for key, memory in old_by_id.items() if key not in new_by_id]
    for key, memory in new_by_id.items():
        before = old_by_id.get(key)
        if before is None:
            found.append(Difference("added", memory))
            continue
        if _is_edited(before, memory):
            found.append(Difference("changed", memory, before))
        if _is_verified_anew(before, memory):
            found.append(Difference("verified", memory, before))
        if _counters(before.votes) != _counters(memory.votes):
            found.append(Difference("voted", memory, before))
    return found


def _is_edited(before: Memory, after: Memory) -> bool:
    """Whether they differ in more than what votes and verifications write."""
    unedited = replace(before, votes=after.votes, updated=after.updated)
    unedited = replace(unedited, verified=after.verified, fingerprints=after.fingerprints, accepted=after.accepted)
    if _is_verified_anew(before, after) and len(before.files) == len(after.files):
        # A verification moves each citation to where its file and lines now are.
        unedited = replace(unedited, files=after.files)
    return unedited != after


def _is_verified_anew(before: Memory, after: Memory) -> bool:
    """Two verifications within one second have the same time, but may have settled different doubts."""
    if after.verified is None:
        return False
    return after.verified != before.verified or after.accepted != before.accepted


def _by_id(memories: list[Memory]) -> dict[tuple[str, int], Memory]:
    """Memories that share an id are told apart by their order."""
    keys = numbered(memory.id for memory in memories)
    return dict(zip(keys, memories, strict=True))


def _counters(votes: Votes) -> tuple[int, int, int]:
    return votes.positives, votes.negatives, votes.evaluations


def _listing_order(difference: Difference) -> int:
    return _CHANGES.index(difference.change)


def _memories_at(checkout: Checkout, revision: str) -> list[Memory]:
    commit = questions.commit_named(checkout, revision)
    if commit:
        return _memories_in_commit(checkout, commit)
    if revision == "HEAD" and not checkout.head:
        # Nothing has been committed yet.
        return []
    raise NotFoundError(f"Revision not found: {revision}")


def _memories_in_commit(checkout: Checkout, commit: str) -> list[Memory]:
    files = _memory_files(checkout, commit)
    contents = questions.files_at(checkout, commit, [path for _, path in files])
    pairs = zip(files, contents, strict=True)
    return memories_in(FileVersion(kind, PurePosixPath(path).stem, data) for (kind, path), data in pairs)


def _memory_files(checkout: Checkout, commit: str) -> list[tuple[FileKind, str]]:
    """The kind and path of each memory file in a commit."""
    folders = {kind.folder for kind in KINDS}
    files = []
    for path in questions.files_under(checkout, commit, *folders):
        kind = kind_at(PurePosixPath(path))
        # `files_at` cannot ask for a path that holds a line feed.
        if kind and "\n" not in path:
            files.append((kind, path))
    return files
