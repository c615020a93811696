"""JSONL records as memories: RaiSE's patterns, calibrations and sessions, and the side file's lines."""

from collections.abc import Mapping
from typing import Any

from ralph_mem.formats.fields import (
    Fields,
    apply_extras,
    as_text,
    as_texts,
    changes_between,
    created_text,
    details_in,
    extras,
    is_true,
    unreadable_counts,
    without_empty,
)
from ralph_mem.formats.items import Extras
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.text import ParseWarning
from ralph_mem.model import ids
from ralph_mem.model.memory import PIN_TAG, Memory, MemoryType, casefold, distinct_tags
from ralph_mem.text.dates import parse_date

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
_CORE_KEYS = {"id", "type", "content", "topic", "story", "name", "context", "created", PIN_TAG}


def read_record(memory_type: MemoryType, row: table.JsonRow, warnings: list[ParseWarning]) -> Memory | None:
    offset = row.span.start
    spellings = _spellings(memory_type, row.fields)
    fields = {name: row.fields[spelling] for name, spelling in spellings.items()}
    content = _content(memory_type, fields)
    memory_id = as_text(fields.get("id"))
    if not content and not memory_id:
        warnings.append(ParseWarning(offset, "skipped: a record with neither an id nor text"))
        return None
    warnings += (ParseWarning(offset, remark) for remark in unreadable_counts(fields))
    if not content:
        warnings.append(ParseWarning(offset, "this record has no text"))

    created = None
    if written_date := as_text(fields.get("created")):
        try:
            created = parse_date(written_date)
        except ValueError as error:
            warnings.append(ParseWarning(offset, str(error)))
    tags = as_texts(fields.get("context"))
    if is_true(fields.get(PIN_TAG)):
        tags.append(PIN_TAG)
    # A pattern needs a subtype, since one without is taken to live in memories.md.
    default_subtype = "pattern" if memory_type is MemoryType.PATTERN else None
    subtype = casefold(as_text(fields.get("type")) or "") or default_subtype
    details = without_empty(details_in(fields, _CORE_KEYS))
    if not memory_id:
        prefix = ID_PREFIXES[memory_type]
        memory_id = ids.derived_record_id(prefix, content, str(created), repr(sorted(details.items())))
    memory = Memory(memory_id, memory_type, content, distinct_tags(tags), created, subtype=subtype, details=details)
    return apply_extras(memory, fields)


def read_extras(row: table.JsonRow, warnings: list[ParseWarning]) -> Extras | None:
    if memory_id := as_text(row.fields.get("id")):
        warnings += (ParseWarning(row.span.start, remark) for remark in unreadable_counts(row.fields))
        return Extras(memory_id, row.fields)
    warnings.append(ParseWarning(row.span.start, "skipped: a line without an id"))
    return None


def record_fields(memory: Memory) -> Fields:
    """A memory under RaiSE's keys: first those that `rai` always writes, then the others that have a value."""
    created = created_text(memory)
    fields: Fields = {"id": memory.id, "type": memory.subtype}
    if memory.memory_type is MemoryType.CALIBRATION:
        story, _, name = memory.content.partition(": ")
        fields |= {"story": story, "name": name, "created": created}
    elif memory.memory_type is MemoryType.SESSION:
        fields |= {"topic": memory.content, "date": created, "outcomes": []}
    else:
        fields |= {"content": memory.content, "created": created}
    fields["context"] = [tag for tag in memory.tags if casefold(tag) != PIN_TAG]
    fields |= details_in(memory.details, _CORE_KEYS)
    if memory.pinned:
        fields[PIN_TAG] = True
    layout = {key: fields.get(key) for key in _LAYOUTS[memory.memory_type].split()}
    if created is None:
        layout.pop("created", None)
        layout.pop("date", None)
    return layout | without_empty(fields) | extras(memory)


def write_record(memory: Memory, source: bytes | None = None) -> bytes:
    """The JSON for a memory. Given the record's earlier `source`, only what differs is changed."""
    new = record_fields(memory)
    rows = table.Table(source or b"").rows
    old = read_record(memory.memory_type, rows[0], []) if rows else None
    if source is None or old is None:
        return table.dump(new)

    changes = changes_between(record_fields(old), new)
    if old.pinned and not memory.pinned:
        # The pin may have been written as one of the tags.
        changes["context"] = new.get("context")
    if changes and not as_text(rows[0].fields.get("id")):
        changes["id"] = memory.id
    spellings = _spellings(memory.memory_type, rows[0].fields)
    return table.patch(source, {spellings.get(name, name): value for name, value in changes.items()})


def _spellings(memory_type: MemoryType, fields: Mapping[str, Any]) -> dict[str, str]:
    """For each field, by today's name, the key that this record keeps it under."""
    spellings = {key: key for key in fields}
    for old_name, name in (_OLD_NAMES[memory_type] | _OLD_NAMES_OF_ALL).items():
        if old_name in spellings and name not in spellings:
            spellings[name] = spellings.pop(old_name)
    return spellings


def _content(memory_type: MemoryType, fields: Mapping[str, Any]) -> str:
    if memory_type is MemoryType.CALIBRATION:
        parts = (as_text(fields.get("story")), as_text(fields.get("name")))
        return ": ".join(part for part in parts if part)
    value = fields.get("topic" if memory_type is MemoryType.SESSION else "content")
    # A string is not trimmed, as `as_text` would.
    return value if isinstance(value, str) else as_text(value) or ""
