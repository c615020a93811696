"""What a branch did to the project's memories."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats.kinds import MARKDOWN, FileKind
from ralph_mem.formats.merge import numbered
from ralph_mem.formats.render import label
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.history.versions import CommittedFiles
from ralph_mem.index.filters import Filter
from ralph_mem.model.change import Change, Difference, identity_marks
from ralph_mem.model.errors import NotFoundError, StorageError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.assemble import FileVersion, memories_in
from ralph_mem.store.layout import memory_files, read_memory_file
from ralph_mem.upkeep.queue import Proposal, judge

_LISTING_ORDER = ("added", "changed", "verified", "voted", "removed", "doubted")
_PAIRS = {"disagreement": "disagrees with", "near-duplicate": "nearly repeats", "repeat": "repeats"}
_ABOUT_CODE = ("stale", "doubt")


def diff(project: Project, revision: str) -> list[Difference]:
    """`revision` is A, for the working files since they left A, or A...B or A..B, as `git diff` takes them."""
    checkout = project.checkout
    if checkout is None:
        raise NotFoundError(f"{project.root} is not in a git repository, so there is no revision to compare with.")
    start, end = _resolve_range(project, checkout, revision)
    committed = CommittedFiles(checkout, project.files[Scope.PROJECT], project.warn)
    old_files = committed.read_commit(start)
    if end is None:
        new_files = list(_read_working_files(project, checkout, committed, {file.kind for file in old_files}))
    else:
        new_files = committed.read_commit(end)

    is_checked_out = end in (None, checkout.head)
    found = []
    if set(old_files) != set(new_files):
        old, new = memories_in(old_files), memories_in(new_files)
        known = {memory.id: memory for memory in (*old, *new)}
        found = [difference.naming(known) for change in _pair(old, new) for difference in change.differences]
        # The branch is to be merged with what its base has gained meanwhile.
        base = _resolve_commit(checkout, revision.partition("..")[0] or "HEAD")
        at_base = [] if base == start else memories_in(committed.read_commit(base))
        gained = [memory for memory in at_base if memory.id not in known]
        found = _add_review(project, found, old + gained, new + gained, with_doubts=is_checked_out)
    # Doubts are about the code that is checked out.
    if is_checked_out and (fork := queries.merge_base(checkout, start, checkout.head)):
        current = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True, superseded=False), local=True)
        found += [Difference("doubted", memory) for memory in Doubts(project).caused_since(current, fork)]
    return sorted(found, key=lambda difference: _LISTING_ORDER.index(difference.change))


def _add_review(
    project: Project, differences: list[Difference], old: list[Memory], new: list[Memory], *, with_doubts: bool
) -> list[Difference]:
    """Give the first difference of each memory the reasons for review that are new."""
    touched = {each.memory.id for each in differences if each.change != "removed"}
    after = _find_proposals(project, new, touched)
    if not after:
        return differences
    known = {(each.memory.id, each.kind, each.other) for each in _find_proposals(project, old, touched)}
    by_id = {memory.id: memory for memory in new}
    reasons = defaultdict(list)
    for each in after:
        if (each.memory.id, each.kind, each.other) in known or (each.kind in _ABOUT_CODE and not with_doubts):
            continue
        reason = f"{_PAIRS[each.kind]} {each.other}: {label(by_id[each.other])}" if each.other else each.reason
        reasons[each.memory.id].append(reason)
    return [each._replace(review=tuple(reasons.pop(each.memory.id, ()))) for each in differences]


def _find_proposals(project: Project, memories: list[Memory], memory_ids: set[str]) -> list[Proposal]:
    """The queue's proposals for these ids. Each side of a pair has one that names the other."""
    if not memory_ids:
        return []
    superseded = {name for memory in memories for name in memory.supersedes}
    # What it supersedes is told with the newer memory.
    current = [memory for memory in memories if memory.id not in superseded]
    by_id = {memory.id: memory for memory in current}
    found = []
    for proposal in judge(project, current, ()):
        found.append(proposal)
        if proposal.other:
            found.append(proposal._replace(memory=by_id[proposal.other], other=proposal.memory.id))
    return [proposal for proposal in found if proposal.memory.id in memory_ids]


def _resolve_range(project: Project, checkout: Checkout, revision: str) -> tuple[str, str | None]:
    """The two commits to compare. The first is empty before any commit, and the second None for the working files."""
    if "..." in revision:
        one, other = (_resolve_commit(checkout, name or "HEAD") for name in revision.split("...", 1))
        return _find_fork(project, checkout, one, other), other
    if ".." in revision:
        one, other = (_resolve_commit(checkout, name or "HEAD") for name in revision.split("..", 1))
        return one, other
    return _find_fork(project, checkout, _resolve_commit(checkout, revision), checkout.head), None


def _resolve_commit(checkout: Checkout, revision: str) -> str:
    if commit := queries.commit_named(checkout, revision):
        return commit
    if revision == "HEAD" and not checkout.head:
        # Nothing has been committed yet.
        return ""
    if log.shallow_ends(checkout):
        raise NotFoundError(f"Revision not found: {revision}. This clone is shallow, and may not have fetched it.")
    raise NotFoundError(f"Revision not found: {revision}")


def _find_fork(project: Project, checkout: Checkout, base: str, branch: str) -> str:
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


def _read_working_files(
    project: Project, checkout: Checkout, committed: CommittedFiles, committed_kinds: set[FileKind]
) -> Iterator[FileVersion]:
    """The files as `git add --all` would commit them. Any other is left out, with a warning.

    A file outside the checkout counts if it stands in for a committed one, as Ralph's symlink does.
    """
    listed = memory_files(project.files[Scope.PROJECT], project.warn)
    kinds = {Path(os.path.realpath(path)): kind for kind, path in listed if os.path.isfile(path)}
    inside = {path: path.relative_to(project.root).as_posix() for path in kinds if path.is_relative_to(project.root)}
    ignored = queries.ignored(checkout, inside.values())
    for path, kind in kinds.items():
        relative = inside.get(path)
        if relative in ignored or (relative is None and kind not in committed_kinds):
            # The same words for each file give one warning for the folder.
            subject = f"A file in {path.parent}" if kind.is_one_of_many else path
            reason = "is ignored by git" if relative else "is not in this checkout"
            project.warn(f"{subject} {reason}, so no commit will have what it holds, and it is left out.")
            continue
        if kind is MARKDOWN and relative and not queries.tracked(checkout, relative):
            project.notify(f"Git does not track {relative} yet, so all that it holds counts as added.")
        try:
            yield FileVersion(kind, path.stem, read_memory_file(kind, path, project.lock_timeout))
        except StorageError as error:
            if not kind.is_one_of_many:
                raise
            project.warn(str(error))
    # What a sparse checkout does not have is not thereby removed.
    if left_out := set(queries.left_out(checkout, *committed.places)) - set(inside.values()):
        blobs = [blob for blob in committed.list_blobs(checkout.head) if blob.path in left_out]
        yield from (file for _, file in committed.read(blobs))


def _pair(old: list[Memory], new: list[Memory]) -> Iterator[Change]:
    """Each memory with its earlier version, even under another id. Those that share an id are paired in order."""
    before, after = (dict(zip(numbered(memory.id for memory in side), side, strict=True)) for side in (old, new))
    gone = {key: memory for key, memory in before.items() if key not in after}
    keys_by_mark = {mark: key for key, memory in gone.items() for mark in identity_marks(memory)}
    for key, memory in after.items():
        if key in before:
            yield Change(before[key], memory)
        else:
            old_keys = [keys_by_mark[mark] for mark in identity_marks(memory) if keys_by_mark.get(mark) in gone]
            yield Change(gone.pop(old_keys[0]) if old_keys else None, memory)
    yield from (Change(memory, None) for memory in gone.values())
