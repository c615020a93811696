"""The store for one of RaiSE's JSONL files."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.files import reading, writing
from ralph_mem.formats.jsonl import Row, Table
from ralph_mem.formats.records import read_record, write_record
from ralph_mem.formats.text import Splice
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.stores.base import Added, Change, Keep, Store, Stored


class RecordStore(Store):
    def __init__(self, path: Path, scope: Scope, lock_timeout: float, warn: Warn, memory_type: MemoryType) -> None:
        super().__init__(path, scope, lock_timeout, warn)
        self.memory_type = memory_type

    def load(self) -> list[Memory]:
        table = Table(reading.read_shared(self.path, self.lock_timeout) or b"")
        memories = [memory for _, memory in self.records(table)]
        for warning in table.describe(self.path, table.problems):
            self.warn(warning)
        return memories

    def records(self, table: Table) -> list[tuple[Row, Memory]]:
        found = ((row, read_record(self.memory_type, row, table.problems)) for row in table.rows)
        return [(row, replace(memory, scope=self.scope)) for row, memory in found if memory]

    def add(self, incoming: Sequence[Stored], *, unless_repeated: bool = False) -> list[Added]:
        outcomes: list[Added] = []

        def transform(data: bytes | None) -> bytes | None:
            table = Table(data or b"")
            existing = [memory for _, memory in self.records(table)]
            is_taken = {memory.id for memory in existing}.__contains__
            outcomes[:] = self._admit(incoming, existing, is_taken, unless_repeated)
            new = self._new_among(outcomes, incoming)
            if len(new) == 1 and (as_it_was := table.undone(new[0].undo)):
                return as_it_was
            lines = [write_record(item.memory, item.source) for item in new]
            return table.spliced([table.addition(lines)]) if lines else data

        writing.rewrite(self.path, transform, self.lock_timeout)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, Memory] = {}

        def transform(data: bytes | None) -> bytes | None:
            table = Table(data or b"")
            updated.clear()
            splices = []
            for row, old in self._find(table, memory_ids):
                new = updated[old.id] = change(old)
                splices.append(Splice(*row.span, write_record(new, table.source(row))))
            return table.spliced(splices) if splices else data

        writing.rewrite(self.path, transform, self.lock_timeout)
        return list(updated.values())

    def remove(self, memory_ids: Collection[str] | None, keep: Keep) -> list[Memory]:
        removed: list[Stored] = []

        def transform(data: bytes | None) -> bytes | None:
            table = Table(data or b"")
            found = self.records(table) if memory_ids is None else self._find(table, memory_ids)
            cuts = [table.removal(row) for row, _ in found]
            undo = table.undo_of(cuts)
            removed[:] = [Stored(memory, table.source(row), undo) for row, memory in found]
            if not found:
                return data
            keep(removed)
            return table.spliced(cuts)

        writing.rewrite(self.path, transform, self.lock_timeout)
        return [item.memory for item in removed]

    def _find(self, table: Table, memory_ids: Collection[str]) -> list[tuple[Row, Memory]]:
        found = [(row, memory) for row, memory in self.records(table) if memory.id in memory_ids]
        self._refuse_shared_ids(memory for _, memory in found)
        return found
