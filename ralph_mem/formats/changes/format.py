"""The two kinds of file in the pending folder, as the table of kinds uses them."""

from ralph_mem.formats.changes.pending import NewMemoryFile, read_line
from ralph_mem.formats.items import Item, NewMemory
from ralph_mem.formats.jsonl.format import JsonLinesFormat
from ralph_mem.formats.jsonl.merge import union_of_lines
from ralph_mem.formats.jsonl.table import JsonRow
from ralph_mem.formats.kinds import MARKDOWN, NOTES, Examined, Format
from ralph_mem.formats.memories_md.outline import front_matter
from ralph_mem.formats.merge import Outcome
from ralph_mem.formats.text import ParseWarning


class PendingMemoryFormat(Format):
    def examine(self, data: bytes, name: str) -> Examined:
        file = NewMemoryFile(data, name)
        return Examined(file.text, [(start, NewMemory(each.id, each)) for start, each in file.memories], file.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        like = NOTES if front_matter(ours) else MARKDOWN
        return like.format.merge(name, base, ours, theirs)


class PendingChangesFormat(JsonLinesFormat):
    def read_row(self, row: JsonRow, warnings: list[ParseWarning]) -> Item | None:
        return read_line(row, warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        return union_of_lines(ours, theirs)
