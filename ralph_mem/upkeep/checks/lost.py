"""The check for what git or an editor has thrown away.

The check for records that RaiSE 3 has moved into its database.
"""

import shlex
from collections.abc import Iterator

from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.recovery import lost as losses
from ralph_mem.recovery.lost import TAKEN_FROM, last_taken, removed_on_purpose, renamed_file
from ralph_mem.upkeep.findings import LOST, Finding


def check_raise(project: Project) -> Iterator[Finding]:
    missing = _missing(project)
    if not missing:
        return
    counts = []
    for memory_type in TAKEN_FROM:
        count = len([memory for memory in missing if memory.memory_type is memory_type])
        if count == 1:
            counts.append(f"1 {memory_type}")
        elif count:
            counts.append(f"{count} {memory_type}s")
    database = shlex.quote(str(project.files[Scope.GLOBAL].folder / "raise.db"))
    message = (
        f"RaiSE 3 renamed this file and moved {' and '.join(counts)} into its database. "
        f"Run `ralph-mem import {database}` to have them here again, with their links, pins and votes"
    )
    yield Finding("moved-by-raise", message, renamed_file(project, missing[0].memory_type))


def kinds_moved(project: Project) -> set[tuple[Scope, MemoryType]]:
    """The kinds of record that this check reports as moved."""
    return {(memory.scope, memory.memory_type) for memory in _missing(project)}


def _missing(project: Project) -> list[Memory]:
    """What RaiSE took that is not here under its id or its text, and that the user has not removed."""
    taken: list[Memory] = []
    for memory_type in TAKEN_FROM:
        taken += last_taken(project, memory_type)
    if not taken:
        return []
    here = project.index.memories(EVERYTHING, local=True)
    known_ids = {(memory.scope, memory.id) for memory in here} | removed_on_purpose(project)
    known_texts = {(memory.memory_type, memory.content) for memory in here}
    absent = [memory for memory in taken if (memory.scope, memory.id) not in known_ids]
    return [memory for memory in absent if (memory.memory_type, memory.content) not in known_texts]


_IDS_NAMED = 3


def findings(project: Project) -> Iterator[Finding]:
    """A loss is no fault of the files, and may be just what the user meant."""
    # What RaiSE 3 has taken has a finding of its own, whose advice also brings the votes that were cast there.
    moved = kinds_moved(project)
    lost = [loss for loss in losses.lost(project) if not _is_among(loss.memory, moved)]
    if not lost:
        return
    named = ", ".join(f"{loss.memory.id} ({loss.what})" for loss in lost[:_IDS_NAMED])
    if unnamed := lost[_IDS_NAMED:]:
        named += f" and {len(unnamed)} more"
    advice = "`ralph-mem list --lost` shows it, `restore --lost` puts it back, and `delete --lost` lets it go"
    yield Finding(LOST, f"lost to git or an editor: {named}. {advice}", is_fault=False)


def _is_among(memory: Memory, kinds: set[tuple[Scope, MemoryType]]) -> bool:
    if memory.memory_type is MemoryType.PATTERN and not memory.subtype:
        # It lives in memories.md, which RaiSE leaves alone.
        return False
    return (memory.scope, memory.memory_type) in kinds
