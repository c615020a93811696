"""Making RaiSE's three kinds of record."""

from collections.abc import Iterable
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
    all_tags = list(distinct_tags(tags))
    if foundational:
        all_tags.append(PIN_TAG)
    memory = _record(MemoryType.PATTERN, content, subtype, {"learned_from": source}, today)
    return memory.with_tags(all_tags)


def calibration(story: str, name: str | None, details: Fields, today: date) -> Memory:
    estimated = details["estimated_min"]
    actual = details["actual_min"]
    if actual <= 0 or (estimated is not None and estimated <= 0):
        raise InvalidInputError("Minutes must be above 0.")
    if estimated is not None:
        details = details | {"ratio": round(estimated / actual, 1)}
    parts = [story.strip(), (name or "").strip()]
    content = ": ".join(part for part in parts if part)
    return _record(MemoryType.CALIBRATION, content, "", details, today)


def session(topic: str | None, subtype: str, details: Fields, today: date) -> Memory:
    stories = as_texts(details["stories"])
    details = details | {"outcomes": as_texts(details["outcomes"]), "stories": stories}
    topic = topic or " ".join(stories) or f"{subtype} session"
    return _record(MemoryType.SESSION, topic, subtype, details, today)


def _record(memory_type: MemoryType, content: str, subtype: str, details: Fields, today: date) -> Memory:
    return Memory(
        ids.record_id(ID_PREFIXES[memory_type]),
        memory_type,
        content,
        created=today,
        subtype=subtype.strip().lower() or None,
        details=without_empty(details),
    )
