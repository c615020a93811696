"""The check for records that RaiSE 3 has moved into its database."""

import shlex
from collections.abc import Iterator

from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import migrated
from ralph_mem.project.context import Project
from ralph_mem.upkeep.findings import Finding


def findings(project: Project) -> Iterator[Finding]:
    missing = _missing(project)
    if not missing:
        return
    counts = []
    for memory_type in migrated.TAKEN_FROM:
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
    yield Finding("moved-by-raise", message, migrated.renamed_file(project, missing[0].memory_type))


def kinds_moved(project: Project) -> set[tuple[Scope, MemoryType]]:
    """The kinds of record that this check reports as moved."""
    return {(memory.scope, memory.memory_type) for memory in _missing(project)}


def _missing(project: Project) -> list[Memory]:
    """What RaiSE took that is not here under its id or its text, and that the user has not removed."""
    taken: list[Memory] = []
    for memory_type in migrated.TAKEN_FROM:
        taken += migrated.last_taken(project, memory_type)
    if not taken:
        return []
    here = project.index.memories(EVERYTHING, local=True)
    known_ids = {(memory.scope, memory.id) for memory in here} | migrated.removed_on_purpose(project)
    known_texts = {(memory.memory_type, memory.content) for memory in here}
    absent = [memory for memory in taken if (memory.scope, memory.id) not in known_ids]
    return [memory for memory in absent if (memory.memory_type, memory.content) not in known_texts]
