"""Resolving the conflict markers that a merge without our driver left, by the driver's rules."""

import os
from collections import Counter
from pathlib import Path

from ralph_mem.errors import ConflictError
from ralph_mem.formats import markdown_edits
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import Text
from ralph_mem.merging.files import merge_file
from ralph_mem.project import Project


def resolved(project: Project, path: Path, data: bytes) -> bytes:
    """`data` itself if nothing in it can be resolved.

    The two sides come from the file rather than from git's stages, so that writes made since are kept.
    """
    text = Text(data)
    if not text.conflicts:
        return data
    relative = Path(os.path.relpath(path, project.root)).as_posix()
    stages = [project.checkout.file_at(f":{stage}", relative) if project.checkout else b"" for stage in (1, 2, 3)]
    is_note = path.parent.name == "notes"
    if is_note and not any(stages) and not all(conflict.base for conflict in text.conflicts):
        # With no sign of a merge, the markers may be what the note is about.
        return data
    base = stages[0] or text.resolved(lambda conflict: conflict.base)
    ours, theirs = text.resolved(lambda conflict: conflict.ours), text.resolved(lambda conflict: conflict.theirs)
    if path.suffix == ".md" and not is_note:
        ours, theirs = _own_copies(ours, stages[1], stages[2]), _own_copies(theirs, stages[2], stages[1])
    try:
        merged = merge_file(path, base, ours, theirs, partly_merged=True).data
    except ConflictError:
        return data
    is_better = any(now < before for now, before in zip(_still_marked(merged), _still_marked(data), strict=True))
    return merged if is_better else data


def _own_copies(side: bytes, own_stage: bytes, other_stage: bytes) -> bytes:
    """To git, an entry's move to another section is an addition that merges cleanly, so both sides show it."""
    document = Document(side)
    own, other = ({entry.memory for entry in Document(stage).entries} for stage in (own_stage, other_stage))
    counts = Counter(entry.memory.id for entry in document.entries)
    borrowed = other - own
    return markdown_edits.remove(
        document, [e for e in document.entries if counts[e.memory.id] > 1 and e.memory in borrowed]
    )


def _still_marked(data: bytes) -> tuple[int, int]:
    """The number of conflicts, and of entries or records inside them."""
    text = Text(data)
    inside = b"\n".join(text.data[slice(*conflict.whole)] for conflict in text.conflicts)
    return len(text.conflicts), inside.count(b"\n### ") + inside.count(b"\n{")
