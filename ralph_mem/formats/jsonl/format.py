"""RaiSE's files and the side file, as the table of kinds uses them."""

from abc import abstractmethod
from collections import defaultdict

from ralph_mem.formats.items import Item
from ralph_mem.formats.jsonl.merge import merge_records
from ralph_mem.formats.jsonl.records import read_extras, read_record
from ralph_mem.formats.jsonl.table import JsonRow, MemoryTable, Table, patch
from ralph_mem.formats.kinds import Examined, Format
from ralph_mem.formats.merge import Outcome
from ralph_mem.formats.text import Parsed, ParseWarning, Splice
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory


class JsonLinesFormat(Format):
    @abstractmethod
    def read_row(self, row: JsonRow, warnings: list[ParseWarning]) -> Item | None:
        """What one line holds. What is wrong with it is added to `warnings`."""

    def examine(self, data: bytes, name: str) -> Examined:
        table = MemoryTable(data)
        items = [(row.span.start, item) for row in table.rows if (item := self.read_row(row, table.warnings))]
        return Examined(table, items, table.warnings)

    def parse(self, data: bytes, name: str) -> Parsed:
        table = MemoryTable(data)
        return Parsed(table, table.warnings, table.pages(self.read_row))

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        return merge_records(self.kind.memory_type, base, ours, theirs, partly_merged=partly_merged)


class ExtrasFormat(JsonLinesFormat):
    def read_row(self, row: JsonRow, warnings: list[ParseWarning]) -> Item | None:
        return read_extras(row, warnings)


class RecordsFormat(JsonLinesFormat):
    def read_row(self, row: JsonRow, warnings: list[ParseWarning]) -> Memory | None:
        assert self.kind.memory_type
        return read_record(self.kind.memory_type, row, warnings)

    def separate_ids(self, data: bytes, name: str) -> bytes:
        """Drop exact copies, and give a new id to each record whose id an earlier one has."""
        table = Table(data)
        records = [(row, memory.id) for row in table.rows if (memory := self.read_row(row, []))]
        taken = {record_id for _, record_id in records}
        sources_by_id: defaultdict[str, set[bytes]] = defaultdict(set)
        splices = []
        for row, record_id in records:
            source = table.source(row)
            earlier = sources_by_id[record_id]
            if source in earlier:
                splices.append(table.removal(row))
            elif earlier:
                new_id = ids.unused(record_id, taken.__contains__)
                taken.add(new_id)
                splices.append(Splice(*row.span, patch(source, {"id": new_id, "original_id": record_id})))
            earlier.add(source)
        return table.spliced(splices)
