"""Making the fields that name a memory follow it, when an import gives it a new id.

An id in a memory's text stays as it is written, since the text is how a second import knows the memory.
"""

from dataclasses import replace

from ralph_mem.formats.jsonl.tasks import Task
from ralph_mem.model.memory import Link, Memory, MemoryType, Scope

# Where a memory of each scope looks for an id. It never means a more private memory if there is another.
_NEAREST_FIRST = {
    Scope.PERSONAL: (Scope.PERSONAL, Scope.PROJECT, Scope.GLOBAL),
    Scope.PROJECT: (Scope.PROJECT, Scope.GLOBAL, Scope.PERSONAL),
    Scope.GLOBAL: (Scope.GLOBAL, Scope.PROJECT, Scope.PERSONAL),
}
# The details of a RaiSE record that may name sessions: in any letter case, and with commas between them.
_SESSION_DETAILS = ("learned_from", "session")


class Renames:
    """The same id can be renamed in one scope and not in another, so record the memories that keep their id too."""

    def __init__(self) -> None:
        #: By the scope and the id that a memory had.
        self.new_ids: dict[tuple[Scope, str], str] = {}
        self._new_session_ids: dict[tuple[Scope, str], str] = {}
        self._has_any = False

    def record(self, memory: Memory, new_id: str) -> None:
        """Of two memories with one id in one scope, the id means the first."""
        self.new_ids.setdefault((memory.scope, memory.id), new_id)
        if memory.memory_type is MemoryType.SESSION:
            self._new_session_ids.setdefault((memory.scope, memory.id.lower()), new_id)
        self._has_any |= new_id != memory.id

    def apply(self, memory: Memory) -> Memory:
        """A recorded memory, naming the others by their new ids. Its own id is left as it is."""
        if not self._has_any:
            return memory
        scope = memory.scope
        # An override hides its id in every lower scope, so one old id can become several new ones.
        overrides = [new_id for name in memory.overrides for new_id in self._find_below(name, scope) or [name]]
        # A memory also hides those that share its id. Once the ids differ, it has to name them.
        own_id = _find_nearest(self.new_ids, memory.id, scope)
        overrides += [name for name in self._find_below(memory.id, scope) if name != own_id]
        details = dict(memory.details)
        for key in _SESSION_DETAILS:
            if isinstance(details.get(key), str):
                details[key] = ",".join(self._rename_session(part, scope) for part in details[key].split(","))
        return replace(
            memory,
            links=self.apply_to_links(memory.links, scope),
            supersedes=tuple(_find_nearest(self.new_ids, name, scope) for name in memory.supersedes),
            overrides=tuple(dict.fromkeys(overrides)),
            details=details,
        )

    def apply_to_task(self, task: Task) -> Task:
        return replace(task, primed=tuple(_find_nearest(self.new_ids, name, Scope.PERSONAL) for name in task.primed))

    def apply_to_links(self, links: tuple[Link, ...], scope: Scope) -> tuple[Link, ...]:
        return tuple(link._replace(other=_find_nearest(self.new_ids, link.other, scope)) for link in links)

    def _find_below(self, name: str, scope: Scope) -> list[str]:
        return [
            self.new_ids[lower, name] for lower in Scope if lower.rank > scope.rank and (lower, name) in self.new_ids
        ]

    def _rename_session(self, written: str, scope: Scope) -> str:
        name = written.strip()
        new_id = _find_nearest(self._new_session_ids, name.lower(), scope)
        return written if new_id.lower() == name.lower() else written.replace(name, new_id)


def _find_nearest(new_ids: dict[tuple[Scope, str], str], name: str, seen_from: Scope) -> str:
    return next((new_ids[scope, name] for scope in _NEAREST_FIRST[seen_from] if (scope, name) in new_ids), name)
