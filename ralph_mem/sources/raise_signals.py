"""RaiSE's signal files, which we never write. Calibrations and session events are memories; the rest is telemetry."""

import codecs
import io
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.fields import Fields, as_number, as_text, as_texts, without_empty
from ralph_mem.formats.jsonl.records import ID_PREFIXES
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.formats.text import Parsed
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, Memory, MemoryType, Scope, casefold

MEMORY_SIGNALS = ("calibration", "session_event")


class _SomeLines(Table):
    """Some lines of a file, which keep the numbers that they have there."""

    def __init__(self, lines: dict[int, str]) -> None:
        super().__init__("".join(lines.values()).encode())
        self._numbers = list(lines)

    def line_number(self, offset: int) -> int:
        return self._numbers[super().line_number(offset) - 1]


def read_signals(path: str) -> Parsed:
    """`rai` adds a line of telemetry for each of its commands, so only the lines that may be memory are parsed."""
    lines = {}
    # The file is missing if `rai` has just moved it.
    with as_storage_error("read", Path(path)), suppress(FileNotFoundError), open(path, "rb") as file:
        is_utf16 = file.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        with io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8", errors="replace") as text:
            lines = {n: line for n, line in enumerate(text, 1) if '"calibration"' in line or '"session_event"' in line}
    table = _SomeLines(lines)
    return Parsed(table, table.warnings, table.pages(lambda row, _warnings: signal_memory(row.fields)))


def signal_memory(fields: Fields) -> Memory | None:
    """The personal memory that a signal stands for, or None if it is only telemetry.

    Its id rests on the fields that every version of RaiSE writes, so it is the same in any file or database.
    """
    details: Fields
    if fields.get("type") == "calibration":
        memory_type, subtype = MemoryType.CALIBRATION, None
        content = as_text(fields.get("story_id")) or "unnamed story"
        details = {
            "size": as_text(fields.get("story_size")),
            "estimated_min": _parse_minutes(fields.get("estimated_min")),
            "actual_min": _parse_minutes(fields.get("actual_min")),
            "ratio": as_number(fields.get("velocity")),
        }
    elif fields.get("type") == "session_event":
        memory_type, subtype = MemoryType.SESSION, casefold(as_text(fields.get("session_type")) or "story")
        stories = as_texts(fields.get("stories"))
        content = " ".join(stories) or f"{subtype} session"
        details = {
            "outcome": as_text(fields.get("outcome")),
            "duration_min": _parse_minutes(fields.get("duration_min")),
            "stories": stories,
        }
    else:
        return None

    created = None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(as_text(fields.get("timestamp")) or "")
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        created = moment.date()
        details[MOMENT] = moment.isoformat().replace("+00:00", "Z")
    details = without_empty(details)
    memory_id = ids.derived_record_id(ID_PREFIXES[memory_type], content, subtype or "", repr(details))
    return Memory(memory_id, memory_type, content, (), created, scope=Scope.PERSONAL, subtype=subtype, details=details)


def _parse_minutes(value: object) -> float | None:
    """A whole number is an `int`, so that 45 and 45.0 give one id."""
    number = as_number(value)
    return int(number) if isinstance(number, float) and number.is_integer() else number
