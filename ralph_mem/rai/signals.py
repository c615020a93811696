"""Making RaiSE's three kinds of record."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from ralph_mem.errors import InvalidInputError
from ralph_mem.formats.fields import Fields, as_texts, without_empty
from ralph_mem.formats.records import ID_PREFIXES
from ralph_mem.model import ids
from ralph_mem.model.memory import PIN_TAG, Memory, MemoryType, distinct_tags


def pattern(
    content: str, subtype: str, tags: Iterable[str] | str, source: str | None, today: date, *, foundational: bool
) -> Memory:
    if not subtype.strip():
        raise InvalidInputError("The pattern's type is empty. Use one such as process or technical.")
    memory = _record(MemoryType.PATTERN, content, {"learned_from": source}, today)
    return replace(memory, subtype=subtype.strip().lower()).with_tags([*distinct_tags(tags), *[PIN_TAG] * foundational])


def calibration(story: str, name: str | None, details: Fields, today: date) -> Memory:
    estimated, actual = details["estimated_min"], details["actual_min"]
    if actual <= 0 or (estimated is not None and estimated <= 0):
        raise InvalidInputError("Minutes must be above 0.")
    ratio = estimated and round(estimated / actual, 1)
    content = ": ".join(filter(None, [story.strip(), name and name.strip()]))
    return _record(MemoryType.CALIBRATION, content, details | {"ratio": ratio}, today)


def session(topic: str | None, subtype: str, details: Fields, today: date) -> Memory:
    details = details | {"outcomes": as_texts(details["outcomes"]), "stories": as_texts(details["stories"]) or None}
    topic = topic or " ".join(details["stories"] or ()) or f"{subtype} session"
    return replace(_record(MemoryType.SESSION, topic, details, today), subtype=subtype.strip().lower() or None)


def _record(memory_type: MemoryType, content: str, details: Fields, today: date) -> Memory:
    return Memory(
        ids.record_id(ID_PREFIXES[memory_type]), memory_type, content, (), today, details=without_empty(details)
    )
