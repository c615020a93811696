"""Making the fields that name an id follow the memories that an import gives a new one.

An id in a memory's text stays as it is written, since the text is how a second import knows the memory.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ralph_mem.formats.tasks import Task
from ralph_mem.model.memory import Link, Memory, MemoryType, Scope

# Where a memory of each scope looks for an id. It never means a more private memory if there is another.
_NEAREST_FIRST = {
    Scope.PERSONAL: (Scope.PERSONAL, Scope.PROJECT, Scope.GLOBAL),
    Scope.PROJECT: (Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL),
    Scope.GLOBAL: (Scope.GLOBAL, Scope.PROJECT, Scope.PERSONAL),
}
# The details of a RaiSE record that may name sessions: in any letter case, and with commas between them.
_SESSION_DETAILS = ("learned_from", "session")

_NewIds = dict[str, dict[Scope, str]]


class Renames:
    """The id that each memory of a source has here, by its id and scope in the source.

    The same id can be renamed in one scope and not in another, so record the memories that keep their id too.
    """

    def __init__(self) -> None:
        self._new_ids: _NewIds = {}
        self._new_session_ids: _NewIds = {}
        self._has_any = False

    def record(self, memory: Memory, new_id: str) -> None:
        """Of two memories with one id in one scope, the id means the first."""
        self._new_ids.setdefault(memory.id, {}).setdefault(memory.scope, new_id)
        if memory.memory_type is MemoryType.SESSION:
            self._new_session_ids.setdefault(memory.id.lower(), {}).setdefault(memory.scope, new_id)
        if new_id != memory.id:
            self._has_any = True

    def followed_by(self, memory: Memory) -> Memory:
        """A recorded memory, naming the others by their new ids. Its own id is left as it is."""
        if not self._has_any:
            return memory
        return replace(
            memory,
            links=self.links_seen_from(memory.scope, memory.links),
            supersedes=tuple(self._new_id(name, memory.scope) for name in memory.supersedes),
            overrides=self._overrides(memory),
            details=self._details(memory),
        )

    def followed_by_task(self, task: Task) -> Task:
        return replace(task, primed=tuple(self._new_id(name, Scope.PERSONAL) for name in task.primed))

    def links_seen_from(self, scope: Scope, links: tuple[Link, ...]) -> tuple[Link, ...]:
        return tuple(link._replace(other=self._new_id(link.other, scope)) for link in links)

    def id_in(self, scope: Scope, name: str) -> str:
        """The new id of the memory that had this id in this very scope."""
        return self._new_ids.get(name, {}).get(scope, name)

    def _new_id(self, name: str, seen_from: Scope) -> str:
        return _nearest(self._new_ids.get(name, {}), seen_from) or name

    def _overrides(self, memory: Memory) -> tuple[str, ...]:
        """An override hides its id in every lower scope, so one old id can become several new ones."""
        overrides = []
        for name in memory.overrides:
            overrides += self._new_ids_below(name, memory.scope) or [name]
        # A memory also hides those that share its id. Once the ids differ, it has to name them.
        own_id = self._new_id(memory.id, memory.scope)
        overrides += [name for name in self._new_ids_below(memory.id, memory.scope) if name != own_id]
        return tuple(dict.fromkeys(overrides))

    def _new_ids_below(self, name: str, scope: Scope) -> list[str]:
        by_scope = self._new_ids.get(name, {})
        return [new_id for other, new_id in by_scope.items() if other.rank > scope.rank]

    def _details(self, memory: Memory) -> Mapping[str, Any]:
        details = dict(memory.details)
        for key in _SESSION_DETAILS:
            written = details.get(key)
            if isinstance(written, str):
                details[key] = ",".join(self._session(part, memory.scope) for part in written.split(","))
        return details

    def _session(self, written: str, seen_from: Scope) -> str:
        """`written`, or with the spaces around it, the new id of the session that it names."""
        name = written.strip()
        new_id = _nearest(self._new_session_ids.get(name.lower(), {}), seen_from)
        if new_id is None or new_id.lower() == name.lower():
            return written
        return written.replace(name, new_id)


def _nearest(by_scope: dict[Scope, str], seen_from: Scope) -> str | None:
    for scope in _NEAREST_FIRST[seen_from]:
        if scope in by_scope:
            return by_scope[scope]
    return None
