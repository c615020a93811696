"""The checks for memories that are gone: thrown away by git or an editor, or moved by RaiSE 3 into its database."""

import shlex
from collections import Counter
from collections.abc import Iterator
from functools import partial

from ralph_mem.formats.render import counted
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.rai.migrated import TAKEN_FROM, last_taken, renamed_file
from ralph_mem.recovery.journals import removed_on_purpose
from ralph_mem.recovery.lost import advise, find_lost, name_losses
from ralph_mem.recovery.restore import find_landed_again, restore_landed_again
from ralph_mem.upkeep.findings import LOST, Finding


def check_lost(project: Project) -> Iterator[Finding]:
    """A loss is no fault of the files, and may be just what the user meant."""
    # What RaiSE 3 has taken has a finding of its own, whose advice also brings the votes that were cast there.
    moved = {(memory.scope, memory.memory_type) for memory in _find_moved(project)}

    def was_moved(memory: Memory) -> bool:
        is_in_markdown = memory.memory_type is MemoryType.PATTERN and not memory.subtype
        return not is_in_markdown and (memory.scope, memory.memory_type) in moved

    losses = [loss for loss in find_lost(project) if not (loss.is_direct or was_moved(loss.memory))]
    if not losses:
        return
    advice = f"`ralph-mem list --lost` shows it, {advise(losses)}"
    yield Finding(LOST, f"lost to git or an editor: {name_losses(losses)}. {advice}", is_fault=False)


def check_landed_again(project: Project) -> Iterator[Finding]:
    restore = partial(restore_landed_again, project)
    for memory in find_landed_again(project):
        message = (
            f"{memory.id} was deleted after a revert, and its pull request has landed again. A fold brings it back"
        )
        yield Finding("landed-again", message, is_fault=False, fix=restore)


def check_raise(project: Project) -> Iterator[Finding]:
    moved = _find_moved(project)
    if not moved:
        return
    counts = Counter(memory.memory_type for memory in moved)
    what = " and ".join(counted(count, kind) for kind, count in counts.items())
    database = shlex.quote(str(project.files[Scope.GLOBAL].folder / "raise.db"))
    message = (
        f"RaiSE 3 renamed this file and moved {what} into its database. "
        f"Run `ralph-mem import {database}` to have them here again, with their links, pins and votes"
    )
    yield Finding("moved-by-raise", message, renamed_file(project, moved[0].memory_type))


def _find_moved(project: Project) -> list[Memory]:
    """What RaiSE took that is not here under its id or its text, and that the user has not removed."""
    taken = [memory for memory_type in TAKEN_FROM for memory in last_taken(project, memory_type)]
    if not taken:
        return []
    here = project.index.memories(EVERYTHING, local=True)
    known_ids = {(memory.scope, memory.id) for memory in here} | removed_on_purpose(project)
    known_texts = {(memory.memory_type, memory.content) for memory in here}
    absent = [memory for memory in taken if (memory.scope, memory.id) not in known_ids]
    return [memory for memory in absent if (memory.memory_type, memory.content) not in known_texts]
