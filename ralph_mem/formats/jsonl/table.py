"""JSON Lines: one object on each line. A line that is anything else is kept and reported."""

import json
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import orjson

from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.items import Item
from ralph_mem.formats.jsonl.edit import objects_in, patch_object
from ralph_mem.formats.text import (
    OVERSIZED_MESSAGE,
    Page,
    ParseWarning,
    Span,
    Splice,
    Text,
    encoding_warnings,
    line_end,
    line_start,
)
from ralph_mem.model.limits import MAX_ENTRY_BYTES, MAX_NESTING

_LINES_PER_PAGE = 64
_NO_BREAK_SPACE = b"\xc2\xa0"
# A JSON string, even one that is never closed. The next two match it so as to pass over what it holds.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_NO_BREAK_SPACE = re.compile(rb"(?s)(?P<string>%s)|%s" % (_STRING, _NO_BREAK_SPACE))
_STRING_OR_BRACKET = re.compile(rb"(?s)%s|(?P<opening>[\[{])|(?P<closing>[\]}])" % _STRING)
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class JsonRow(NamedTuple):
    #: The object alone, without its line end.
    span: Span
    fields: Fields


#: Makes a row into an item, and adds what is wrong with it to the warnings.
RowReader = Callable[[JsonRow, list[ParseWarning]], Item | None]


class Table(Text):
    #: A longer line is skipped. A line of the archive may hold a whole file.
    longest_line = math.inf

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.warnings = self.conflict_warnings()

    @cached_property
    def rows(self) -> list[JsonRow]:
        """Every object, in file order. Reading them adds the damaged lines to `warnings`."""
        return list(self._rows(Span(0, len(self.data)), self.warnings))

    def pages(self, reader: RowReader) -> Iterator[Page]:
        """Pages end after lines chosen by their own checksum, so a change spoils one page only."""
        start = end = checksum = 0
        for line in self.data.split(b"\n"):
            end = min(end + len(line) + 1, len(self.data))
            checksum = zlib.crc32(line + b"\n", checksum)
            ends_page = end == len(self.data) or (line and zlib.crc32(line) % _LINES_PER_PAGE == 0)
            if ends_page and end > start:
                # What a page inside a conflict holds depends on markers outside it.
                key = f"{end - start}:{checksum}:{self.conflict_at(start)}:{self.conflict_at(end)}"
                yield Page(key, partial(self._items, Span(start, end), reader))
                start, checksum = end, 0

    def source(self, row: JsonRow) -> bytes:
        return self.at(row.span)

    def addition(self, objects: Iterable[bytes]) -> Splice:
        """The splice that appends these objects, each on a line of its own."""
        lines = b"".join(source + self.newline for source in objects)
        if lines and self.lacks_final_newline:
            lines = self.newline + lines
        return Splice(len(self.data), len(self.data), lines)

    def removal(self, row: JsonRow) -> Splice:
        span = self.own_line(row) or row.span
        return Splice(span.start, span.end, b"")

    def own_line(self, row: JsonRow) -> Span | None:
        """The row's whole line, unless more than spaces stand beside it."""
        start = line_start(self.data, row.span.start)
        end = line_end(self.data, row.span.end)
        beside = self.data[start : row.span.start] + self.data[row.span.end : end]
        if beside.replace(_NO_BREAK_SPACE, b"").strip():
            return None
        return Span(start, end)

    def _is_marker_or_base(self, line: bytes, offset: int) -> bool:
        """Whether a line is a conflict marker, or an old line in a diff3 conflict, which neither side need have."""
        if line.startswith(_CONFLICT_MARKERS):
            return True
        conflict = self.conflict_at(offset)
        if conflict is None or conflict.base is None:
            return False
        return conflict.base.start <= offset < conflict.base.end

    def _items(self, span: Span, reader: RowReader, warnings: list[ParseWarning]) -> list[Item]:
        return [item for row in self._rows(span, warnings) if (item := reader(row, warnings))]

    def _rows(self, span: Span, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
        start = span.start
        for line in self.at(span).split(b"\n"):
            if not line.strip() or (self.conflicts and self._is_marker_or_base(line, start)):
                pass
            elif len(line) > self.longest_line:
                warnings.append(ParseWarning(start, f"skipped: {OVERSIZED_MESSAGE}"))
            else:
                yield from _parse_line(line, start, warnings)
            start += len(line) + 1


class MemoryTable(Table):
    """A table in which each line is about one memory, and so has a limit."""

    longest_line = MAX_ENTRY_BYTES


def _parse_line(line: bytes, start: int, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
    if is_too_deep(line):
        warnings.append(ParseWarning(start, f"skipped: nested more than {MAX_NESTING} levels deep"))
        return
    try:
        indent = len(line) - len(line.lstrip())
        found = [(indent, len(line.rstrip()), orjson.loads(line))]
    except orjson.JSONDecodeError:
        found = _salvage(line, start, warnings)
    for first, last, value in found:
        if isinstance(value, dict):
            yield JsonRow(Span(start + first, start + last), lower_keys(value))
        else:
            warnings.append(ParseWarning(start, "skipped: not a JSON object"))


def _salvage(line: bytes, start: int, warnings: list[ParseWarning]) -> list[tuple[int, int, Any]]:
    """What orjson refuses but a person can read: NaN, stray bytes, or records that `rai` ran together."""
    found = []
    line = _replace_no_break_spaces(line)
    try:
        # Latin-1 has one character for each byte, so positions are byte offsets.
        for first, last, _ in objects_in(line.decode("latin-1")):
            found.append((first, last, _load_leniently(line[first:last])))
    except ValueError as error:
        warnings.append(ParseWarning(start, f"skipped: not valid JSON ({getattr(error, 'msg', error)})"))
    else:
        warnings += encoding_warnings(line, start)
    if len(found) > 1:
        warnings.append(ParseWarning(start, "several records on one line, which `rai` cannot read"))
    return found


def _load_leniently(source: bytes) -> Any:
    """Read with `json`, then pass the value through orjson, so that it holds only what orjson can write."""
    value = json.loads(source.decode(errors="replace"), parse_constant=lambda _nan_or_infinity: None)
    return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _replace_no_break_spaces(source: bytes) -> bytes:
    """Non-breaking spaces between values become as many bytes of the spaces that JSON allows."""
    return _STRING_OR_NO_BREAK_SPACE.sub(lambda match: match["string"] or b"  ", source)


def is_too_deep(source: bytes) -> bool:
    if source.count(b"[") + source.count(b"{") <= MAX_NESTING:
        return False
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(source):
        if token["opening"]:
            depth += 1
        elif token["closing"]:
            depth -= 1
        if depth > MAX_NESTING:
            return True
    return False


def oversized_string(source: bytes) -> int | None:
    """The offset of the first string that no entry could hold. A parser needs many times its size in memory."""
    if len(source) <= MAX_ENTRY_BYTES:
        return None
    strings = re.finditer(_STRING, source, re.DOTALL)
    return next((string.start() for string in strings if string.end() - string.start() > MAX_ENTRY_BYTES), None)


def dump(fields: Mapping[str, Any]) -> bytes:
    """One line in RaiSE's spelling, which also escapes the separators that `rai` takes for line ends."""
    return json.dumps(fields).encode()


def patch(source: bytes, changes: Mapping[str, Any]) -> bytes:
    """An object's source with these fields set, or removed where the value is None."""

    def changed(old: Fields) -> Fields:
        spellings = {key.strip().lower(): key for key in old}
        new = dict(old)
        for name, value in changes.items():
            key = spellings.get(name, name)
            if value is None:
                new.pop(key, None)
            else:
                new[key] = value
        return new

    text = _replace_no_break_spaces(source).decode(errors="surrogateescape")
    return patch_object(text, changed).encode(errors="surrogateescape")
