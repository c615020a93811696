"""Merging three versions of a JSONL file: RaiSE's records, or the side file."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from itertools import chain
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
from ralph_mem.formats.jsonl.records import ID_PREFIXES, read_extras, read_record
from ralph_mem.formats.jsonl.table import Table, patch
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


def merge_records(
    memory_type: MemoryType | None, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False
) -> Outcome:
    """Merge record by record. `memory_type` is None for the side file.

    With `partly_merged`, a line that is alike on both sides is one that git has merged already.
    """
    our_table, their_table = Table(ours), Table(theirs)
    # The result has this file's encoding and line ends.
    style = our_table if our_table.data else their_table
    base_lines, our_lines, their_lines = (
        list(_lines(table, memory_type, style.newline)) for table in (Table(base), our_table, their_table)
    )

    outcome = Outcome()
    if memory_type:
        their_lines = _rename_clashing(base_lines, our_lines, their_lines, memory_type, outcome)
    old, our, their = _match_lines(base_lines, our_lines, their_lines)
    merged = {}
    for key in our | their:
        if partly_merged and our.get(key) == their.get(key):
            merged[key] = our[key].source
        elif source := _merge_line(old.get(key), our.get(key), their.get(key), memory_type, outcome, style.newline):
            merged[key] = source

    order = merge_order(list(old), list(our), list(their), merged)
    outcome.data = style.encode(b"".join(merged[key] for key in order))
    return outcome


def union_of_lines(ours: bytes, theirs: bytes) -> Outcome:
    """Merge a file to which lines are only ever added."""
    table = Table(ours)
    lines = dict.fromkeys([*table.data.splitlines(), *Table(theirs).data.splitlines()])
    return Outcome(table.encode(b"".join(line + table.newline for line in lines)))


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
            item = read_record(memory_type, row, []) if memory_type else read_extras(row, [])
            if item and table.own_line(row):
                line = _Line(source, item.id, item.content if isinstance(item, Memory) else "", row.fields)
        yield line
        start = end


def _rename_clashing(
    base: list[_Line], ours: list[_Line], theirs: list[_Line], memory_type: MemoryType, outcome: Outcome
) -> list[_Line]:
    """Their lines, with a new id for each new record whose id we gave to another."""
    our_new_ids = {line.id for line in ours if line.id} - {line.id for line in base}
    our_records = {(line.id, line.content) for line in ours}
    lines = []
    for line in theirs:
        if line.id in our_new_ids and (line.id, line.content) not in our_records:
            # Derived from the record, so that every clone that makes this merge gives it the same id.
            new_id = ids.derived_record_id(ID_PREFIXES[memory_type], line.id, line.content)
            outcome.notices.append(f"both sides added {line.id}; theirs is now {new_id}, so check links to it")
            changes = {"id": new_id, "original_id": line.id}
            line = _Line(patch(line.source, changes), new_id, line.content, line.fields | changes)
        lines.append(line)
    return lines


def _match_lines(*versions: list[_Line]) -> list[dict[Hashable, _Line]]:
    """Key each version's lines, so that one record has one key in all of them.

    A record is known by its id, and also by its text if the id repeats. Any other line is known by its bytes.
    """
    # An earlier merge may have renamed a record, which a branch from before that has under its old id.
    renames = {
        (original_id, line.content): line.id
        for line in chain(*versions)
        if (original_id := as_text(line.fields.get("original_id")))
    }

    def current_id(line: _Line) -> str:
        return renames.get((line.id, line.content), line.id)

    repeated = {each for lines in versions for each, count in Counter(map(current_id, lines)).items() if count > 1}

    def name(line: _Line) -> Hashable:
        if record_id := current_id(line):
            return record_id, line.content if record_id in repeated else None
        return line.source.strip()

    return [dict(zip(numbered(map(name, lines)), lines, strict=True)) for lines in versions]


def _merge_line(
    base: _Line | None,
    ours: _Line | None,
    theirs: _Line | None,
    memory_type: MemoryType | None,
    outcome: Outcome,
    newline: bytes,
) -> bytes | None:
    """What becomes of one line. None drops it."""
    if ours is None or theirs is None:
        only = ours or theirs
        assert only
        if base is None:
            return only.source
        if base.fields == only.fields:
            return None
        if memory_type:
            return only.source if _outlives_deletion(base, only, outcome) else None
        # In the side file, a missing line says only that the memory has no extras left.
        ours, theirs = only, _Line(source=b"", id=only.id, fields={"id": only.id})

    if not ours.id or (base and theirs.source == base.source):
        return ours.source
    if base and ours.source == base.source:
        return theirs.source
    merged = merge_fields(base.fields if base else None, ours.fields, theirs.fields)
    if memory_type is None and without_empty(merged.ours).keys() == {"id"}:
        return None
    our_way = patch(ours.source, changes_between(ours.fields, merged.ours))
    their_way = patch(ours.source, changes_between(ours.fields, merged.theirs))
    outcome.kept_ours(ours.id, merged.overruled)
    if our_way == their_way or not theirs.source:
        return our_way
    return outcome.conflict(ours.id, our_way, their_way, newline)


def _outlives_deletion(base: _Line, kept: _Line, outcome: Outcome) -> bool:
    """One side deleted a record, which stands unless the other did more than vote on it or verify it."""
    changed_keys = set(changes_between(base.fields, kept.fields))
    if changed_keys.issubset(VOTE_KEYS + VERIFICATION_KEYS):
        return False
    if changed_keys == {REPEAT_KEY}:
        outcome.kept_repeat(kept.id)
    else:
        outcome.kept_edit(kept.id)
    return True
