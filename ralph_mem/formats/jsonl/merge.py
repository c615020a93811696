"""Merging three versions of a JSONL file: RaiSE's records, or the side file."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from ralph_mem.formats.fields import (
    REPEAT_KEY,
    VERIFICATION_KEYS,
    VOTE_KEYS,
    Fields,
    as_text,
    changes_between,
    without_empty,
)
from ralph_mem.formats.items import as_memory
from ralph_mem.formats.jsonl.records import ID_PREFIXES, read_extras, read_record
from ralph_mem.formats.jsonl.table import JsonRow, Table, patch
from ralph_mem.formats.merge import Outcome, merge_fields, merge_order, numbered
from ralph_mem.formats.text import line_end
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType


class _Line(NamedTuple):
    #: With its line end.
    source: bytes
    #: Empty for a line that is not one record.
    id: str = ""
    content: str = ""
    fields: Fields = {}  # noqa: RUF012 (never changed)


#: One version of the file: its lines in order, under keys that name the same line in every version.
_Version = dict[Hashable, _Line]
#: The id that a merge gave to a record, by the record's old id and its text.
_Renames = Mapping[tuple[str, str], str]


def merge_records(
    memory_type: MemoryType | None, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False
) -> Outcome:
    """Merge record by record. `memory_type` is None for the side file.

    With `partly_merged`, a line that is alike on both sides is one that git has merged already.
    """
    our_table, their_table = Table(ours), Table(theirs)
    # The result has this file's encoding and line ends.
    style = our_table
    if not our_table.data:
        style = their_table
    base_lines = list(_lines(Table(base), memory_type, style.newline))
    our_lines = list(_lines(our_table, memory_type, style.newline))
    their_lines = list(_lines(their_table, memory_type, style.newline))

    outcome = Outcome()
    if memory_type:
        their_lines = _rename_clashing(base_lines, our_lines, their_lines, memory_type, outcome)
    old, our, their = _match_lines(base_lines, our_lines, their_lines)
    merger = _LineMerger(outcome, style.newline, is_side_file=memory_type is None)
    merged = {}
    for key in our | their:
        if partly_merged and our.get(key) == their.get(key):
            merged[key] = our[key].source
        elif source := merger.merge(old.get(key), our.get(key), their.get(key)):
            merged[key] = source

    order = merge_order(list(old), list(our), list(their), merged)
    outcome.data = style.encode(b"".join(merged[key] for key in order))
    return outcome


def union_of_lines(ours: bytes, theirs: bytes) -> Outcome:
    """Merge a file to which lines are only ever added."""
    table = Table(ours)
    lines = dict.fromkeys([*table.data.splitlines(), *Table(theirs).data.splitlines()])
    outcome = Outcome()
    outcome.data = table.encode(b"".join(line + table.newline for line in lines))
    return outcome


def _lines(table: Table, memory_type: MemoryType | None, newline: bytes) -> Iterator[_Line]:
    """Every line of the file, ended with `newline`."""
    rows = deque(table.rows)
    start = 0
    while start < len(table.data):
        end = line_end(table.data, start)
        source = table.data[start:end]
        if table.newline != newline or not source.endswith(b"\n"):
            source = source.rstrip(b"\r\n") + newline
        line = _Line(source)
        while rows and rows[0].span.start < end:
            row = rows.popleft()
            memory = _read(row, memory_type)
            if memory and table.own_line(row):
                line = _Line(source, memory.id, memory.content, row.fields)
        yield line
        start = end


def _read(row: JsonRow, memory_type: MemoryType | None) -> Memory | None:
    if memory_type is None:
        extras = read_extras(row, warnings=[])
        return extras and as_memory(extras)
    return read_record(memory_type, row, warnings=[])


def _rename_clashing(
    base: list[_Line], ours: list[_Line], theirs: list[_Line], memory_type: MemoryType, outcome: Outcome
) -> list[_Line]:
    """Their lines, with a new id for each new record whose id we gave to another."""
    our_new_ids = {line.id for line in ours if line.id} - {line.id for line in base}
    our_records = {(line.id, line.content) for line in ours}
    lines = []
    for line in theirs:
        if line.id in our_new_ids and (line.id, line.content) not in our_records:
            renamed = _with_new_id(line, memory_type)
            outcome.notices.append(f"both sides added {line.id}; theirs is now {renamed.id}, so check links to it")
            lines.append(renamed)
        else:
            lines.append(line)
    return lines


def _with_new_id(line: _Line, memory_type: MemoryType) -> _Line:
    # Derived from the record, so that every clone that makes this merge gives it the same id.
    new_id = ids.derived_record_id(ID_PREFIXES[memory_type], line.id, line.content)
    changes = {"id": new_id, "original_id": line.id}
    return _Line(patch(line.source, changes), new_id, line.content, line.fields | changes)


def _match_lines(base: list[_Line], ours: list[_Line], theirs: list[_Line]) -> list[_Version]:
    """Key the three versions, so that one record has one key in all of them."""
    renames = _renames(base + ours + theirs)
    repeated_ids: set[str] = set()
    for lines in (base, ours, theirs):
        counts = Counter(_current_id(line, renames) for line in lines)
        repeated_ids.update(record_id for record_id, count in counts.items() if count > 1)
    return [_keyed(lines, renames, repeated_ids) for lines in (base, ours, theirs)]


def _renames(lines: list[_Line]) -> _Renames:
    renames = {}
    for line in lines:
        if original_id := as_text(line.fields.get("original_id")):
            renames[original_id, line.content] = line.id
    return renames


def _current_id(line: _Line, renames: _Renames) -> str:
    """A record's id after any renaming by an earlier merge. A branch from before that still has the old one."""
    return renames.get((line.id, line.content), line.id)


def _keyed(lines: list[_Line], renames: _Renames, repeated_ids: set[str]) -> _Version:
    """A record is known by its id, and also by its text if the id repeats. Any other line is known by its bytes."""
    names: list[Hashable] = []
    for line in lines:
        record_id = _current_id(line, renames)
        if not record_id:
            names.append(line.source.strip())
        elif record_id in repeated_ids:
            names.append((record_id, line.content))
        else:
            names.append((record_id, None))
    return dict(zip(numbered(names), lines, strict=True))


class _LineMerger:
    """Merges the versions of one line at a time, and reports to `outcome`. A result of None drops the line."""

    def __init__(self, outcome: Outcome, newline: bytes, *, is_side_file: bool) -> None:
        self._outcome = outcome
        self._newline = newline
        self._is_side_file = is_side_file

    def merge(self, base: _Line | None, ours: _Line | None, theirs: _Line | None) -> bytes | None:
        if ours and theirs:
            return self._on_both_sides(base, ours, theirs)
        only = ours or theirs
        assert only
        if base is None:
            return only.source
        return self._deleted_on_one_side(base, only)

    def _deleted_on_one_side(self, base: _Line, kept: _Line) -> bytes | None:
        if base.fields == kept.fields:
            return None
        if self._is_side_file:
            # There a missing line says only that the memory has no fields left.
            emptied = _Line(source=b"", id=kept.id, fields={"id": kept.id})
            return self._on_both_sides(base, kept, emptied)
        changed_keys = set(changes_between(base.fields, kept.fields))
        if changed_keys.issubset(VOTE_KEYS + VERIFICATION_KEYS):
            return None
        if changed_keys == {REPEAT_KEY}:
            self._outcome.kept_repeat(kept.id)
        else:
            self._outcome.kept_edit(kept.id)
        return kept.source

    def _on_both_sides(self, base: _Line | None, ours: _Line, theirs: _Line) -> bytes | None:
        if not ours.id:
            return ours.source
        if base is None:
            return self._field_by_field(None, ours, theirs)
        if theirs.source == base.source:
            return ours.source
        if ours.source == base.source:
            return theirs.source
        return self._field_by_field(base.fields, ours, theirs)

    def _field_by_field(self, base: Fields | None, ours: _Line, theirs: _Line) -> bytes | None:
        merged = merge_fields(base, ours.fields, theirs.fields)
        if self._is_side_file and without_empty(merged.ours).keys() == {"id"}:
            return None
        our_way = patch(ours.source, changes_between(ours.fields, merged.ours))
        their_way = patch(ours.source, changes_between(ours.fields, merged.theirs))
        self._outcome.kept_ours(ours.id, merged.overruled)
        is_theirs_deleted = not theirs.source
        if our_way == their_way or is_theirs_deleted:
            return our_way
        return self._outcome.conflict(ours.id, our_way, their_way, self._newline)
