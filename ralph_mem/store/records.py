"""The store for one of RaiSE's JSONL files."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.jsonl.records import read_record, write_record
from ralph_mem.formats.jsonl.table import JsonRow, MemoryTable
from ralph_mem.formats.text import OVERSIZED_MESSAGE, Splice
from ralph_mem.model.errors import InvalidInputError, Warn
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.store.base import Added, Change, Keep, MemoryFile, StoredEntry
from ralph_mem.store.write import Writer


class RecordFile(MemoryFile):
    def __init__(self, path: Path, scope: Scope, writer: Writer, warn: Warn, memory_type: MemoryType) -> None:
        super().__init__(path, scope, writer, warn)
        self.memory_type = memory_type

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        table = MemoryTable(read.read_shared(self.path, self._writer.lock_timeout) or b"")
        return [memory for _, memory in self._find(table, None) if memory_ids is None or memory.id in memory_ids]

    def add(self, incoming: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Added]:
        outcomes: list[Added] = []
        growth = sum(len(self._line(item.memory, item.source) + b"\n") for item in incoming)

        def transform(data: bytes | None) -> bytes | None:
            # Before the records are parsed, which takes long in a file that is nearly full.
            read.check_room(self.path, len(data or b"") + growth)
            table = MemoryTable(data or b"")
            existing = [memory for _, memory in self._find(table, None)]
            taken = {memory.id for memory in existing}
            outcomes[:] = self.admit(incoming, existing, taken.__contains__, unless_repeated)
            new = self._new_among(outcomes, incoming)
            if not new:
                return data
            if len(new) == 1 and (as_it_was := table.undone(new[0].undo)):
                return as_it_was
            lines = [self._line(item.memory, item.source) for item in new]
            return table.spliced([table.addition(lines)])

        with self._writer.locked(self.path):
            self._writer.update(self.path, transform)
            self._acknowledge_added(outcomes)
        return outcomes

    def update(self, memory_ids: Collection[str], change: Change) -> list[Memory]:
        updated: dict[str, tuple[Memory, Memory]] = {}

        def transform(data: bytes | None) -> bytes | None:
            table = MemoryTable(data or b"")
            updated.clear()
            splices = []
            for row, old in self._find(table, memory_ids):
                new = change(old)
                updated[old.id] = old, new
                splices.append(Splice(*row.span, self._line(new, table.source(row))))
            if not splices:
                return data
            return table.spliced(splices)

        with self._writer.locked(self.path):
            self._writer.update(self.path, transform)
            self._writer.acknowledge(updated.values())
        return [new for _, new in updated.values()]

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Memory]:
        removed: list[StoredEntry] = []

        def transform(data: bytes | None) -> bytes | None:
            table = MemoryTable(data or b"")
            found = self._find(table, memory_ids)
            cuts = [table.removal(row) for row, _ in found]
            undo = table.undo_of(cuts)
            removed[:] = [StoredEntry(memory, table.source(row), undo) for row, memory in found]
            if not found:
                return data
            if keep:
                keep(removed)
            return table.spliced(cuts)

        with self._writer.locked(self.path):
            self._writer.update(self.path, transform)
            self._acknowledge_removed(removed)
        return [item.memory for item in removed]

    def _line(self, memory: Memory, source: bytes | None) -> bytes:
        line = write_record(memory, source)
        if len(line) >= MAX_ENTRY_BYTES:
            raise InvalidInputError(f"Cannot write {memory.id} to {self.path}: {OVERSIZED_MESSAGE}.")
        return line

    def _find(self, table: MemoryTable, memory_ids: Collection[str] | None) -> list[tuple[JsonRow, Memory]]:
        """The records with these ids, or all for None."""
        found = []
        for row in table.rows:
            memory = read_record(self.memory_type, row, table.warnings)
            if memory and (memory_ids is None or memory.id in memory_ids):
                found.append((row, replace(memory, scope=self.scope)))
        if memory_ids is not None:
            self.refuse_shared_ids(memory for _, memory in found)
        return found
