"""The base for a merge of one file, corrected for what a squash merge has already carried over."""

from collections.abc import Mapping
from pathlib import PurePath

from ralph_mem.git import questions, sides
from ralph_mem.git.checkout import Checkout
from ralph_mem.merging import squashes
from ralph_mem.stores.kinds import MARKDOWN, NOTES, kind_of


def corrected(checkout: Checkout, environ: Mapping[str, str], path: PurePath, base: bytes, theirs: bytes) -> bytes:
    """`base`, with each memory as both branches last had it. Raises `GitError` if the history cannot be read."""
    joined = sides.being_joined(checkout, environ)
    if joined is None:
        return base
    name = path.as_posix()
    fork = questions.merge_base(checkout, joined.ours, joined.theirs)
    if not fork:
        return base
    at_fork, incoming = questions.files_in_commits(checkout, [(fork, name), (joined.replayed or joined.theirs, name)])
    # Git also runs the driver for an autostash and between several merge bases, with the same variables set.
    if incoming != theirs or (not joined.replayed and at_fork != base):
        return base

    shape = _shape_of(path)
    their_commits = sides.commits_since(checkout, fork, joined.theirs)
    their_changes = sides.changes_to(checkout, name, their_commits)
    our_changes = sides.changes_to(checkout, name, sides.commits_since(checkout, fork, joined.ours))
    shared = squashes.last_shared(
        squashes.steps_by_id(shape, at_fork, sides.contents(checkout, our_changes)),
        squashes.steps_by_id(shape, at_fork, sides.contents(checkout, their_changes)),
    )
    states = {memory_id: step.state for memory_id, step in shared.items()}
    if joined.replayed:
        # A commit up to the one that made the shared state has nothing new to say about that memory.
        versions = list(their_changes)
        from_replayed_on = _from(joined.replayed, their_commits)
        landed = [memory_id for memory_id, step in shared.items() if versions[step.version] in from_replayed_on]
        states = squashes.states_of(shape, theirs, landed)
    if not states:
        return base
    return shape.with_states(base, states)


def _from(commit: str, commits: list[str]) -> set[str]:
    """This commit and the later ones. None of them if it is not on their line."""
    if commit not in commits:
        return set()
    return set(commits[commits.index(commit) :])


def _shape_of(path: PurePath) -> squashes.Shape:
    kind = kind_of(path)
    if kind is MARKDOWN:
        return squashes.ENTRIES
    if kind is NOTES:
        return squashes.NOTE
    return squashes.RECORDS
