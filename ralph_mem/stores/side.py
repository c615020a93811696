"""memories.meta.jsonl: by id, the fields that Ralph's format cannot hold. The lock is memories.md's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.files import reading
from ralph_mem.formats import jsonl
from ralph_mem.formats.fields import EXTRA_KEYS, Fields, as_text, changes_between, side_fields, stand_in, with_extras
from ralph_mem.formats.text import Splice
from ralph_mem.model.memory import Memory
from ralph_mem.stores.door import Transform


class SideFile:
    """The file as it was read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._table = jsonl.MemoryTable(reading.read(path) or b"")
        self._rows = _rows_by_id(self._table)

    def report(self, warn: Warn) -> None:
        for warning in self._table.describe(self.path, self._table.problems):
            warn(warning)

    def __contains__(self, memory_id: str) -> bool:
        return memory_id in self._rows

    def lines(self, memory_ids: Iterable[str]) -> dict[str, Fields]:
        """The extras that it has for each of these ids."""
        return {name: side_fields(self.annotate(stand_in(name))) for name in memory_ids if name in self}

    def annotate(self, memory: Memory) -> Memory:
        for row in self._rows.get(memory.id, ()):
            memory = with_extras(memory, row.fields)
        return memory


def with_lines(extras_by_id: Mapping[str, Fields]) -> Transform:
    """The change that makes each id's line hold these extras. An emptied line goes.

    The emptied file stays, or a branch that changed it would meet git's delete conflict.
    """

    def transform(data: bytes | None) -> bytes | None:
        table = jsonl.MemoryTable(data or b"")
        rows_by_id = _rows_by_id(table)
        splices: list[Splice] = []
        new_lines = []
        for memory_id, fields in extras_by_id.items():
            if rows := rows_by_id.get(memory_id):
                # In a merge conflict an id has a line on each side, and both get the change.
                splices += (_revision(table, row, fields) for row in rows)
            elif fields:
                new_lines.append(jsonl.dump({"id": memory_id, **fields}))
        if not (splices or new_lines):
            return data
        return table.spliced([*splices, table.addition(new_lines)])

    return transform


def _revision(table: jsonl.Table, row: jsonl.Row, fields: Fields) -> Splice:
    has_unknown_keys = bool(row.fields.keys() - {"id", *EXTRA_KEYS})
    if not fields and not has_unknown_keys:
        return table.removal(row)
    old_fields = side_fields(with_extras(stand_in(""), row.fields))
    return Splice(*row.span, jsonl.patch(table.source(row), changes_between(old_fields, fields)))


def _rows_by_id(table: jsonl.Table) -> dict[str, list[jsonl.Row]]:
    rows = defaultdict(list)
    for row in table.rows:
        rows[as_text(row.fields.get("id")) or ""].append(row)
    return dict(rows)
