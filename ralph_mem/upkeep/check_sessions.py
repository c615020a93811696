"""Checks of the personal sessions' ids, which `rai session start` expects to count up."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from ralph_mem.editing import sessions
from ralph_mem.editing.locking import one_at_a_time
from ralph_mem.editing.moving import rename
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project.context import Project
from ralph_mem.upkeep.findings import Finding

_RAISE_MANIFEST = ".raise/manifest.yaml"
# What `ids.record_id` gives. An imported session keeps its id, by which the next import knows it.
_RANDOM_SESSION_ID = r"SES-[a-f][0-9a-f]{9}"


def findings(project: Project, memories: list[Memory]) -> Iterator[Finding]:
    """What `rai session start` would warn of, in a project that `rai init` has set up."""
    if not (project.root / _RAISE_MANIFEST).exists():
        return
    path = project.files[Scope.PERSONAL].records[MemoryType.SESSION]
    numbers = []
    for memory in memories:
        if memory.scope is not Scope.PERSONAL or memory.memory_type is not MemoryType.SESSION:
            continue
        if number := ids.session_number(memory.id):
            numbers.append(number)
        elif re.fullmatch(_RANDOM_SESSION_ID, memory.id):
            message = f"`rai session start` warns of the id {memory.id}, since it expects one like SES-001"
            yield Finding("session-id", message, path, is_fault=False, fix=partial(_number_session, project, memory))
    for lower, higher in pairwise(sorted(numbers)):
        if higher - lower > ids.WIDEST_SESSION_GAP:
            message = (
                f"`rai session start` warns of the gap between the sessions {lower} and {higher}. "
                "That does no harm, and `ralph-mem list --archived` shows any that can be restored"
            )
            yield Finding("session-id", message, path, is_fault=False)
    if max(numbers, default=0) > ids.LAST_SESSION_NUMBER:
        message = f"`rai session start` warns of session numbers above {ids.LAST_SESSION_NUMBER}. That does no harm"
        yield Finding("session-id", message, path, is_fault=False)


def _number_session(project: Project, session: Memory) -> None:
    reserved = sessions.reserved_ids(project)
    with one_at_a_time(project.store(Scope.PERSONAL)):
        rename(project, session, sessions.next_id(project, reserved), [Scope.PERSONAL])
