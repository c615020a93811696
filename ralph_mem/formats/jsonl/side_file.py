"""memories.meta.jsonl: by id, the extras that Ralph's format cannot hold."""

from collections.abc import Iterable, Mapping

from ralph_mem.formats.fields import (
    EXTRA_KEYS,
    Fields,
    apply_extras,
    as_text,
    blank_memory,
    changes_between,
    extras_fields,
)
from ralph_mem.formats.jsonl.table import JsonRow, MemoryTable, dump, patch
from ralph_mem.formats.text import Splice
from ralph_mem.model.memory import Memory


class SideFile(MemoryTable):
    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        # In a merge conflict an id has a line on each side.
        self.rows_by_id: dict[str, list[JsonRow]] = {}
        for row in self.rows:
            self.rows_by_id.setdefault(as_text(row.fields.get("id")) or "", []).append(row)

    def __contains__(self, memory_id: str) -> bool:
        return memory_id in self.rows_by_id

    def lines(self, memory_ids: Iterable[str]) -> dict[str, Fields]:
        """Return the extras that it has for each of these ids."""
        return {name: extras_fields(self.apply(blank_memory(name))) for name in memory_ids if name in self}

    def apply(self, memory: Memory) -> Memory:
        for row in self.rows_by_id.get(memory.id, ()):
            memory = apply_extras(memory, row.fields)
        return memory

    def edit_lines(self, extras_by_id: Mapping[str, Fields]) -> list[Splice]:
        """Return what puts these extras on each id's line. An emptied line goes, unless it has keys of others."""
        splices = []
        new_lines = []
        for memory_id, extras in extras_by_id.items():
            if extras and memory_id not in self:
                new_lines.append(dump({"id": memory_id, **extras}))
            for row in self.rows_by_id.get(memory_id, ()):
                if extras or row.fields.keys() - {"id", *EXTRA_KEYS}:
                    old = extras_fields(apply_extras(blank_memory(memory_id), row.fields))
                    splices.append(Splice(*row.span, patch(self.source(row), changes_between(old, extras))))
                else:
                    splices.append(self.removal(row))
        if new_lines:
            splices.append(self.addition(new_lines))
        return splices
