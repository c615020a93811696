"""Resolving the conflict markers that a merge without our driver left, by the driver's rules."""

import os
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ralph_mem.errors import ConflictError
from ralph_mem.formats.text import Text
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.questions import file_at
from ralph_mem.merging.markdown import merge_markdown
from ralph_mem.stores.kinds import MARKDOWN, FileKind


class _InGit(NamedTuple):
    """The versions of a file that git keeps while a merge is unfinished. Each is empty if git has none."""

    #: With its markers, before anyone wrote to it again.
    as_left: bytes = b""
    base: bytes = b""
    ours: bytes = b""
    theirs: bytes = b""

    @property
    def is_unmerged(self) -> bool:
        return bool(self.base or self.ours or self.theirs)


def resolved(checkout: Checkout | None, kind: FileKind, path: Path, data: bytes) -> bytes:
    """The file with fewer conflicts, or `data` itself if none can be resolved. What was written since is kept."""
    text = Text(data)
    if not text.conflicts:
        return data
    in_git = _versions_in_git(checkout, path)
    marked_bases = [conflict.base for conflict in text.conflicts]
    if kind.is_one_memory and not in_git.is_unmerged and not all(marked_bases):
        # With no sign of a merge, the markers may be what the note is about.
        return data
    base = in_git.base or _side(text, "base")
    ours = _side(text, "ours")
    theirs = _side(text, "theirs")
    as_left = Text(in_git.as_left)
    try:
        if kind is MARKDOWN and in_git.is_unmerged and as_left.conflicts:
            ours = _branchs_file(_side(as_left, "ours"), ours, in_git.ours)
            theirs = _branchs_file(_side(as_left, "theirs"), theirs, in_git.theirs)
        outcome = kind.merge(path.stem, base, ours, theirs, partly_merged=True)
    except ConflictError:
        return data
    if outcome.conflicts and any(marked_bases) and not in_git.base:
        # Our markers show no base, and these hold its only copy. Without it, two edits would pass for two additions.
        return data
    if _is_less_conflicted(Text(outcome.data), text):
        return outcome.data
    return data


def _versions_in_git(checkout: Checkout | None, path: Path) -> _InGit:
    if checkout is None or not path.is_relative_to(checkout.root):
        return _InGit()
    relative = Path(os.path.relpath(path, checkout.root)).as_posix()
    return _InGit(
        as_left=file_at(checkout, "AUTO_MERGE", relative),
        base=file_at(checkout, ":1", relative),
        ours=file_at(checkout, ":2", relative),
        theirs=file_at(checkout, ":3", relative),
    )


def _side(text: Text, name: str) -> bytes:
    """The file with each conflict replaced by its part of this name: base, ours or theirs."""
    return text.resolved(attrgetter(name))


def _branchs_file(side_as_left: bytes, side_now: bytes, in_git: bytes) -> bytes:
    """One branch's own file, with what was written since the merge.

    A side of the markers is not that. It has the other branch's lines wherever git could place them, which
    can be half of a move: an entry twice, or a section's heading twice or not at all.
    """
    outcome = merge_markdown(side_as_left, side_now, in_git)
    if outcome.conflicts:
        return side_now
    return outcome.data


def _is_less_conflicted(after: Text, before: Text) -> bool:
    if len(after.conflicts) < len(before.conflicts):
        return True
    return _memories_in_conflicts(after) < _memories_in_conflicts(before)


def _memories_in_conflicts(text: Text) -> int:
    """The number of entries and records between markers."""
    inside = b"\n".join(text.at(conflict.whole) for conflict in text.conflicts)
    return inside.count(b"\n### ") + inside.count(b"\n{")
