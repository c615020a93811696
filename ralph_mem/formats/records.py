"""JSONL records as memories: RaiSE's patterns, calibrations and sessions, and the side file's lines."""

from collections.abc import Mapping
from typing import Any

from ralph_mem.formats import jsonl
from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.fields import (
    EXTRA_KEYS,
    Fields,
    as_text,
    as_texts,
    changes_between,
    extras,
    is_true,
    stand_in,
    unreadable_counts,
    with_extras,
    without_empty,
)
from ralph_mem.formats.text import Problem
from ralph_mem.model import ids
from ralph_mem.model.memory import PIN_TAG, Memory, MemoryType, distinct_tags, fold

ID_PREFIXES = {MemoryType.PATTERN: "PAT", MemoryType.CALIBRATION: "CAL", MemoryType.SESSION: "SES"}

# From the names that older and hand-made records use to today's.
_OLD_NAMES = {
    MemoryType.PATTERN: {"pattern": "content", "from": "learned_from", "source": "learned_from"},
    MemoryType.CALIBRATION: {"feature": "story", "story_id": "story", "feature_name": "name", "velocity": "ratio"},
    MemoryType.SESSION: {"summary": "topic"},
}
_OLD_NAMES_OF_ALL = {"date": "created", "tags": "context"}
# The fields that `rai` always writes, in its order.
_LAYOUTS = {
    MemoryType.PATTERN: "id type content context learned_from created",
    MemoryType.CALIBRATION: "id story name size sp estimated_min actual_min ratio kata_cycle notes created",
    MemoryType.SESSION: "id date type topic outcomes log_path",
}
_MODELLED = {"id", "type", "content", "topic", "story", "name", "context", "created", PIN_TAG, *EXTRA_KEYS}


def read_record(memory_type: MemoryType, row: jsonl.Row, problems: list[Problem]) -> Memory | None:
    spellings = _spellings(memory_type, row.fields)
    fields = {name: row.fields[spelling] for name, spelling in spellings.items()}
    content = _content(memory_type, fields)
    if not content and not as_text(fields.get("id")):
        problems.append(Problem(row.span.start, "skipped: a record with neither an id nor text"))
        return None
    remarks = unreadable_counts(fields) + ["this record has no text"] * (not content)
    problems += (Problem(row.span.start, remark) for remark in remarks)
    created = None
    try:
        created = parse_date(written) if (written := as_text(fields.get("created"))) else None
    except ValueError as error:
        problems.append(Problem(row.span.start, str(error)))
    details = without_empty({key: value for key, value in fields.items() if key not in _MODELLED})
    memory_id = as_text(fields.get("id")) or ids.derived_record_id(
        ID_PREFIXES[memory_type], content, str(created), repr(sorted(details.items()))
    )
    tags = distinct_tags(as_texts(fields.get("context")) + [PIN_TAG] * is_true(fields.get(PIN_TAG)))
    subtype = fold(as_text(fields.get("type")) or "") or ("pattern" if memory_type is MemoryType.PATTERN else None)
    return with_extras(Memory(memory_id, memory_type, content, tags, created, subtype=subtype, details=details), fields)


def read_side_line(row: jsonl.Row, problems: list[Problem]) -> Memory | None:
    if memory_id := as_text(row.fields.get("id")):
        problems += (Problem(row.span.start, remark) for remark in unreadable_counts(row.fields))
        return with_extras(stand_in(memory_id), row.fields)
    problems.append(Problem(row.span.start, "skipped: a line without an id"))
    return None


def record_fields(memory: Memory) -> Fields:
    created = memory.created.isoformat() if memory.created else None
    fields: Fields = {"id": memory.id, "type": memory.subtype}
    if memory.memory_type is MemoryType.CALIBRATION:
        story, _, name = memory.content.partition(": ")
        fields |= {"story": story, "name": name, "created": created}
    elif memory.memory_type is MemoryType.SESSION:
        fields |= {"topic": memory.content, "date": created, "outcomes": []}
    else:
        fields |= {"content": memory.content, "created": created}
    fields["context"] = [tag for tag in memory.tags if fold(tag) != PIN_TAG]
    fields |= {key: value for key, value in memory.details.items() if key not in _MODELLED}
    layout = {key: fields.get(key) for key in _LAYOUTS[memory.memory_type].split()}
    if created is None:
        layout = {key: value for key, value in layout.items() if key not in ("created", "date")}
    return layout | without_empty(fields | {PIN_TAG: memory.pinned or None}) | extras(memory)


def write_record(memory: Memory, source: bytes | None = None) -> bytes:
    """The JSON for a memory. Given the record's earlier `source`, only what differs is changed."""
    row = next(iter(jsonl.Table(source or b"").rows), None)
    old = row and read_record(memory.memory_type, row, [])
    if not (source and row and old):
        return jsonl.dump(record_fields(memory))
    new = record_fields(memory)
    changes = changes_between(record_fields(old), new)
    if old.pinned and not memory.pinned:
        changes["context"] = new.get("context")
    if changes and not as_text(row.fields.get("id")):
        changes["id"] = memory.id
    spellings = _spellings(memory.memory_type, row.fields)
    return jsonl.patch(source, {spellings.get(name, name): value for name, value in changes.items()})


def _spellings(memory_type: MemoryType, fields: Mapping[str, Any]) -> dict[str, str]:
    """For each field, by today's name, the key that this record keeps it under."""
    spellings = {key: key for key in fields}
    for old_name, name in (_OLD_NAMES[memory_type] | _OLD_NAMES_OF_ALL).items():
        if old_name in spellings and name not in spellings:
            spellings[name] = spellings.pop(old_name)
    return spellings


def _content(memory_type: MemoryType, fields: Mapping[str, Any]) -> str:
    if memory_type is MemoryType.CALIBRATION:
        return ": ".join(filter(None, (as_text(fields.get("story")), as_text(fields.get("name")))))
    value = fields.get("topic" if memory_type is MemoryType.SESSION else "content")
    return value if isinstance(value, str) else as_text(value) or ""
