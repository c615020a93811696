"""RaiSE's signals as memories. Only calibrations and session events are; the other types are telemetry."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ralph_mem.formats.fields import Fields, as_number, as_text, as_texts, without_empty
from ralph_mem.formats.records import ID_PREFIXES
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, Memory, MemoryType, Scope, fold

_CALIBRATION = "calibration"
_SESSION_EVENT = "session_event"
MEMORY_SIGNALS = (_CALIBRATION, _SESSION_EVENT)


def signal_memory(fields: Mapping[str, Any]) -> Memory | None:
    """The personal memory that a signal stands for, or None if it is only telemetry.

    Its id rests on the fields that every version of RaiSE writes, so it is the same in any file or database.
    """
    signal_type = fields.get("type")
    if signal_type == _CALIBRATION:
        return _calibration(fields)
    if signal_type == _SESSION_EVENT:
        return _session(fields)
    return None


def _calibration(fields: Mapping[str, Any]) -> Memory:
    story = as_text(fields.get("story_id")) or "unnamed story"
    details = {
        "size": as_text(fields.get("story_size")),
        "estimated_min": _number(fields.get("estimated_min")),
        "actual_min": _number(fields.get("actual_min")),
        "ratio": as_number(fields.get("velocity")),
    }
    return _memory(MemoryType.CALIBRATION, story, None, details, _moment(fields))


def _session(fields: Mapping[str, Any]) -> Memory:
    subtype = fold(as_text(fields.get("session_type")) or "story")
    stories = as_texts(fields.get("stories"))
    details = {
        "outcome": as_text(fields.get("outcome")),
        "duration_min": _number(fields.get("duration_min")),
        "stories": stories,
    }
    topic = " ".join(stories) or f"{subtype} session"
    return _memory(MemoryType.SESSION, topic, subtype, details, _moment(fields))


def _memory(
    memory_type: MemoryType, content: str, subtype: str | None, details: Fields, moment: datetime | None
) -> Memory:
    created = None
    if moment:
        created = moment.date()
        details = details | {MOMENT: moment.isoformat().replace("+00:00", "Z")}
    details = without_empty(details)
    memory_id = ids.derived_record_id(ID_PREFIXES[memory_type], content, subtype or "", repr(details))
    return Memory(memory_id, memory_type, content, (), created, scope=Scope.PERSONAL, subtype=subtype, details=details)


def _moment(fields: Mapping[str, Any]) -> datetime | None:
    """In UTC, which is also what a time without a zone is taken for."""
    try:
        moment = datetime.fromisoformat(as_text(fields.get("timestamp")) or "")
        if moment.tzinfo is None:
            return moment.replace(tzinfo=UTC)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _number(value: object) -> float | None:
    """A whole number is an `int`, so that 45 and 45.0 give one id."""
    number = as_number(value)
    if isinstance(number, float) and number.is_integer():
        return int(number)
    return number
