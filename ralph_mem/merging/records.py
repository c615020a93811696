"""Merging three versions of a JSONL file: RaiSE's records, or the side file."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ralph_mem.formats import jsonl
from ralph_mem.formats.fields import VOTE_KEYS, Fields, as_text, changes_between, without_empty
from ralph_mem.formats.records import ID_PREFIXES, read_record, read_side_line
from ralph_mem.formats.text import line_end
from ralph_mem.merging.order import merge_order
from ralph_mem.merging.outcome import Outcome
from ralph_mem.merging.values import merge_fields, numbered
from ralph_mem.model import ids
from ralph_mem.model.memory import MemoryType


class _Line(NamedTuple):
    #: With its line end.
    source: bytes
    #: Empty for a line that is not one record.
    id: str = ""
    content: str = ""
    fields: Fields = {}  # noqa: RUF012 (never changed)


_Version = dict[Hashable, _Line]


def merge_records(
    memory_type: MemoryType | None, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False
) -> Outcome:
    """`memory_type` is None for the side file.

    With `partly_merged`, a line that is alike on both sides is one that git has merged already.
    """
    tables = [jsonl.Table(data) for data in (base, ours, theirs)]
    style = tables[1] if tables[1].data else tables[2]
    outcome = Outcome()
    versions = [list(_lines(table, memory_type, style.newline)) for table in tables]
    if memory_type:
        versions[2] = _renamed_apart(versions, memory_type, outcome)
    old, our, their = _keyed(versions)
    merged = {}
    for key in our | their:
        sides = old.get(key), our.get(key), their.get(key)
        if partly_merged and sides[1] == sides[2]:
            merged[key] = our[key].source
        elif source := _resolve(*sides, outcome, style.newline, is_side_file=memory_type is None):
            merged[key] = source
    order = merge_order(list(old), list(our), list(their), merged)
    outcome.data = style.encode(b"".join(merged[key] for key in order))
    return outcome


def _lines(table: jsonl.Table, memory_type: MemoryType | None, newline: bytes) -> Iterator[_Line]:
    rows = iter(table.rows)
    row, start = next(rows, None), 0
    while start < len(table.data):
        end = line_end(table.data, start)
        source = table.data[start:end]
        if table.newline != newline or not source.endswith(b"\n"):
            source = source.rstrip(b"\r\n") + newline
        is_plain = True
        while row and row.span.start < end:
            memory = read_record(memory_type, row, []) if memory_type else read_side_line(row, [])
            if memory and table.own_line(row):
                yield _Line(source, memory.id, memory.content, row.fields)
                is_plain = False
            row = next(rows, None)
        if is_plain:
            yield _Line(source)
        start = end


def _renamed_apart(versions: list[list[_Line]], memory_type: MemoryType, outcome: Outcome) -> list[_Line]:
    """Their lines, with a new id for each new record whose id we gave to another."""
    base, ours, theirs = versions
    our_new_ids = {line.id for line in ours} - {line.id for line in base}
    our_records = {(line.id, line.content) for line in ours}
    renamed = []
    for line in theirs:
        if line.id and line.id in our_new_ids and (line.id, line.content) not in our_records:
            # Derived from the record, so that every clone that makes this merge gives it the same id.
            changes = {"id": _id_apart(memory_type, line), "original_id": line.id}
            outcome.notices.append(f"both sides added {line.id}; theirs is now {changes['id']}, so check links to it")
            line = _Line(jsonl.patch(line.source, changes), changes["id"], line.content, line.fields | changes)
        renamed.append(line)
    return renamed


def _id_apart(memory_type: MemoryType, line: _Line) -> str:
    return ids.derived_record_id(ID_PREFIXES[memory_type], line.id, line.content)


def _keyed(versions: list[list[_Line]]) -> list[_Version]:
    # A record that an earlier merge renamed is still known by its old id on a branch from before it.
    later_ids = {
        (original, line.content): line.id
        for version in versions
        for line in version
        if (original := as_text(line.fields.get("original_id")))
    }
    names = [[later_ids.get((line.id, line.content), line.id) for line in version] for version in versions]
    contested = {name for each in names for name, count in Counter(each).items() if count > 1}

    def key(name: str, line: _Line) -> Hashable:
        return (name, line.content if name in contested else None) if name else line.source.strip()

    return [
        dict(zip(numbered(map(key, each, version)), version, strict=True))
        for each, version in zip(names, versions, strict=True)
    ]


def _resolve(
    base: _Line | None,
    ours: _Line | None,
    theirs: _Line | None,
    outcome: Outcome,
    newline: bytes,
    *,
    is_side_file: bool,
) -> bytes | None:
    only = ours or theirs
    assert only
    if ours is None or theirs is None:
        if base is None or base.fields == only.fields:
            return None if base else only.source
        if not is_side_file:
            if changes_between(base.fields, only.fields).keys() <= set(VOTE_KEYS):
                return None
            outcome.kept_edit(only.id)
            return only.source
        # There a missing line says only that the memory has no fields left.
        ours, theirs = only, _Line(b"", only.id, "", {"id": only.id})
    if not ours.id or (base and base.source == theirs.source):
        return ours.source
    if base and base.source == ours.source:
        return theirs.source
    merged = merge_fields(base and base.fields, ours.fields, theirs.fields)
    if is_side_file and without_empty(merged.ours).keys() == {"id"}:
        return None
    our_line, their_line = (
        jsonl.patch(ours.source, changes_between(ours.fields, fields)) for fields in merged.versions
    )
    outcome.kept_ours(ours.id, merged.overruled)
    is_settled = our_line == their_line or not theirs.source
    return our_line if is_settled else outcome.conflict(ours.id, our_line, their_line, newline)
