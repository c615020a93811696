"""Numbering personal sessions as `rai session start` expects: SES-001, SES-002 and so on.

It checks no other scope. Sessions there keep random ids, which two branches cannot both take.
"""

from dataclasses import replace
from datetime import UTC

from ralph_mem.editing.locking import one_at_a_time
from ralph_mem.editing.removed import archived
from ralph_mem.index.filters import Filter
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, Memory, MemoryType, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Added, Stored


def add(project: Project, session: Memory) -> Added:
    """Store a new session with its time, which orders it among the signals and the other scopes' sessions."""
    moment = project.now.astimezone(UTC).isoformat().replace("+00:00", "Z")
    session = replace(session, details={**session.details, MOMENT: moment})
    store = project.store(session.scope)
    if session.scope is not Scope.PERSONAL:
        return store.add([Stored(session)])[0]
    reserved = reserved_ids(project)
    with one_at_a_time(store):
        numbered = replace(session, id=next_id(project, reserved))
        return store.add([Stored(numbered)])[0]


def next_id(project: Project, reserved: set[str]) -> str:
    """Call it inside `one_at_a_time`, and store the session before that ends."""
    present = project.store(Scope.PERSONAL).records[MemoryType.SESSION].find(None)
    return ids.next_session_id([session.id for session in present], reserved)


def reserved_ids(project: Project) -> set[str]:
    """Those of sessions that may be restored, that a personal one would hide, or that `rai` has a folder for."""
    reserved = {each.memory.id for each in archived(project, _is_session)}
    with project.index.open(local=True, for_hint=True) as catalog:
        reserved.update(session.id for session in catalog.memories(Filter(types=[MemoryType.SESSION], hidden=True)))
    reserved.update(project.files[Scope.PERSONAL].session_folders())
    return reserved


def _is_session(memory: Memory) -> bool:
    return memory.memory_type is MemoryType.SESSION
