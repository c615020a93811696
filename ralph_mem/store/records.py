"""One of RaiSE's JSONL files."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.formats.jsonl.records import read_record, write_record
from ralph_mem.formats.jsonl.table import JsonRow, MemoryTable
from ralph_mem.formats.text import OVERSIZED_MESSAGE, Splice
from ralph_mem.model.change import Change
from ralph_mem.model.errors import InvalidInputError, Warn
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.store.base import Keep, MemoryFile, Revise, StoredEntry, select_new
from ralph_mem.store.write import Edited, Writer


class RecordFile(MemoryFile):
    def __init__(self, path: Path, scope: Scope, writer: Writer, warn: Warn, memory_type: MemoryType) -> None:
        super().__init__(path, scope, writer, warn)
        self._memory_type = memory_type

    def find(self, memory_ids: Collection[str] | None) -> list[Memory]:
        table = MemoryTable(read.read_shared(self.path, self._writer.lock_timeout) or b"")
        return [memory for _, memory in self._select(table, None) if memory_ids is None or memory.id in memory_ids]

    def add(self, entries: Sequence[StoredEntry], *, unless_repeated: bool = False) -> list[Change]:
        growth = sum(len(self._line(entry.memory, entry.source) + b"\n") for entry in entries)

        def edit(data: bytes | None) -> Edited:
            # Before the records are parsed, which takes long in a file that is nearly full.
            read.check_room(self.path, len(data or b"") + growth)
            table = MemoryTable(data or b"")
            existing = [memory for _, memory in self._select(table, None)]
            taken = {memory.id for memory in existing}
            changes = self.plan_additions(entries, existing, taken.__contains__, unless_repeated)
            new = select_new(entries, changes)
            if not new:
                return data, changes
            if len(new) == 1 and (as_it_was := table.undone(new[0].undo)):
                return as_it_was, changes
            return table.spliced([table.addition([self._line(entry.memory, entry.source) for entry in new])]), changes

        return self._writer.write(self.path, edit)

    def update(self, memory_ids: Collection[str], revise: Revise) -> list[Change]:
        def edit(data: bytes | None) -> Edited:
            table = MemoryTable(data or b"")
            splices, changes = [], []
            for row, old in self._select(table, memory_ids):
                new = revise(old)
                splices.append(Splice(*row.span, self._line(new, table.source(row))))
                changes.append(Change(old, new))
            return table.spliced(splices) if splices else data, changes

        return self._writer.write(self.path, edit)

    def remove(self, memory_ids: Collection[str] | None, keep: Keep | None) -> list[Change]:
        def edit(data: bytes | None) -> Edited:
            table = MemoryTable(data or b"")
            found = self._select(table, memory_ids)
            if not found:
                return data, []
            cuts = [table.removal(row) for row, _ in found]
            if keep:
                undo = table.undo_of(cuts)
                keep([StoredEntry(memory, table.source(row), undo) for row, memory in found])
            return table.spliced(cuts), [Change(memory, None) for _, memory in found]

        return self._writer.write(self.path, edit)

    def _line(self, memory: Memory, source: bytes | None) -> bytes:
        line = write_record(memory, source)
        if len(line) >= MAX_ENTRY_BYTES:
            raise InvalidInputError(f"Cannot write {memory.id} to {self.path}: {OVERSIZED_MESSAGE}.")
        return line

    def _select(self, table: MemoryTable, memory_ids: Collection[str] | None) -> list[tuple[JsonRow, Memory]]:
        found = []
        for row in table.rows:
            memory = read_record(self._memory_type, row, table.warnings)
            if memory and (memory_ids is None or memory.id in memory_ids):
                found.append((row, replace(memory, scope=self.scope)))
        if memory_ids is not None:
            self.refuse_shared_ids(memory for _, memory in found)
        return found
