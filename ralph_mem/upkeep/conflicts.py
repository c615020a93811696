"""Resolving the conflict markers that a merge without our driver left, by the driver's rules."""

import os
from pathlib import Path

from ralph_mem.errors import ConflictError
from ralph_mem.formats.text import Text
from ralph_mem.git.questions import file_at
from ralph_mem.merging.markdown import merge_markdown
from ralph_mem.project.context import Project
from ralph_mem.stores.kinds import MARKDOWN, FileKind


def resolved(project: Project, kind: FileKind, path: Path, data: bytes) -> bytes:
    """`data` itself if nothing in it can be resolved. What was written since the merge is kept."""
    text = Text(data)
    if not text.conflicts:
        return data
    relative = Path(os.path.relpath(path, project.root)).as_posix()
    auto_merge, *stages = (
        file_at(project.checkout, revision, relative) if project.checkout and path.is_relative_to(project.root) else b""
        for revision in ("AUTO_MERGE", ":1", ":2", ":3")
    )
    is_note = kind.is_one_memory
    if is_note and not any(stages) and not all(conflict.base for conflict in text.conflicts):
        # With no sign of a merge, the markers may be what the note is about.
        return data
    base = stages[0] or text.resolved(lambda conflict: conflict.base)
    ours, theirs = _sides(text)
    try:
        if kind is MARKDOWN and any(stages) and (left := Text(auto_merge)).conflicts:
            ours, theirs = map(_true_side, _sides(left), (ours, theirs), stages[1:])
        merged = kind.merge(path.stem, base, ours, theirs, partly_merged=True).data
    except ConflictError:
        return data
    is_better = any(now < before for now, before in zip(_still_marked(merged), _still_marked(data), strict=True))
    return merged if is_better else data


def _sides(text: Text) -> tuple[bytes, bytes]:
    return text.resolved(lambda conflict: conflict.ours), text.resolved(lambda conflict: conflict.theirs)


def _true_side(as_git_left_it: bytes, now: bytes, stage: bytes) -> bytes:
    """One branch's own file, with what was written since the merge.

    A side of the markers is not that. It has the other branch's lines wherever git could place them, which
    can be half of a move: an entry twice, or a section's heading twice or not at all.
    """
    outcome = merge_markdown(as_git_left_it, now, stage)
    return now if outcome.conflicts else outcome.data


def _still_marked(data: bytes) -> tuple[int, int]:
    """The number of conflicts, and of entries or records inside them."""
    text = Text(data)
    inside = b"\n".join(text.data[slice(*conflict.whole)] for conflict in text.conflicts)
    return len(text.conflicts), inside.count(b"\n### ") + inside.count(b"\n{")
