"""The ids and [[titles]] in a text that name a memory on the page."""

import re
from collections.abc import Iterable

from ralph_mem.index.rows import REFERENCE
from ralph_mem.model.memory import Memory, concept


class References:
    def __init__(self, memories: Iterable[Memory]) -> None:
        self._ids: set[str] = set()
        self._ids_by_title: dict[str, str] = {}
        for memory in sorted(memories, key=_precedence):
            self._ids.add(memory.id)
            if memory.title:
                self._ids_by_title.setdefault(concept(memory.title), memory.id)

    def found_in(self, text: str) -> dict[str, str]:
        """The id that each reference names, by the reference as it is written."""
        found = {}
        for match in re.finditer(REFERENCE, text):
            memory_id, title = match.groups()
            if title:
                memory_id = self._ids_by_title.get(concept(title))
            if memory_id in self._ids:
                found[match[0]] = memory_id
        return found


def _precedence(memory: Memory) -> tuple[bool, int, str]:
    """Where several have one title, it means the first in this order, as it does in the index."""
    return bool(memory.elsewhere), memory.scope.rank, memory.id
