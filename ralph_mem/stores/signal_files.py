"""Reading one of RaiSE's signal files, which we never write.

`rai` adds a line of telemetry for each of its commands, so the few lines that are memory are found without parsing.
"""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.jsonl import Row, Table
from ralph_mem.formats.signals import MEMORY_SIGNALS, signal_memory
from ralph_mem.formats.text import Parsed, Problem, Text
from ralph_mem.model.memory import Memory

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
    return Parsed(excerpt, excerpt.problems, excerpt.pages(_read_row))


def _read_row(row: Row, _problems: list[Problem]) -> Memory | None:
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
