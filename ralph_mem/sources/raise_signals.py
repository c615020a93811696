"""Reading one of RaiSE's signal files, which we never write.

`rai` adds a line of telemetry for each of its commands, so the few lines that are memory are found without parsing.

RaiSE's signals as memories. Only calibrations and session events are; the other types are telemetry.
"""

import codecs
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.fields import Fields, as_number, as_text, as_texts, without_empty
from ralph_mem.formats.jsonl.records import ID_PREFIXES
from ralph_mem.formats.jsonl.table import JsonRow, Table
from ralph_mem.formats.text import Parsed, ParseWarning, Text
from ralph_mem.model import ids
from ralph_mem.model.memory import MOMENT, Memory, MemoryType, Scope, casefold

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
    subtype = casefold(as_text(fields.get("session_type")) or "story")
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


_BLOCK_BYTES = 1 << 18
_MARKS = [f'"{signal_type}"'.encode() for signal_type in MEMORY_SIGNALS]


class _Excerpt(Table):
    """Some lines of a file, which keep the numbers that they have there."""

    def __init__(self, lines: dict[int, bytes]) -> None:
        super().__init__(b"\n".join(lines.values()))
        self._numbers = list(lines)

    def line_number(self, offset: int) -> int:
        return self._numbers[super().line_number(offset) - 1]


def read_signals(path: str) -> Parsed:
    excerpt = _Excerpt(_marked_lines(path))
    return Parsed(excerpt, excerpt.warnings, excerpt.pages(_read_row))


def _read_row(row: JsonRow, _warnings: list[ParseWarning]) -> Memory | None:
    return signal_memory(row.fields)


def _marked_lines(path: str) -> dict[int, bytes]:
    """The lines that may be memory, by number. There are none if `rai` has just moved the file."""
    lines = {}
    number = 1
    with as_storage_error("read", Path(path)), suppress(FileNotFoundError), open(path, "rb") as file:
        for block in _blocks(file):
            counted_to = 0
            for start in _starts_of_marked_lines(block):
                number += block.count(b"\n", counted_to, start)
                counted_to = start
                lines[number] = block[start : block.index(b"\n", start)]
            number += block.count(b"\n", counted_to)
    return lines


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """The file in UTF-8, in blocks of whole lines that end in a line feed."""
    while block := file.read(_BLOCK_BYTES):
        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            block = Text(block + file.read()).data
        else:
            block += file.readline()
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not block.endswith(b"\n"):
            block += b"\n"
        yield block


def _starts_of_marked_lines(block: bytes) -> list[int]:
    starts = set()
    for mark in _MARKS:
        found = block.find(mark)
        while found >= 0:
            starts.add(block.rfind(b"\n", 0, found) + 1)
            found = block.find(mark, block.index(b"\n", found))
    return sorted(starts)
