"""JSON Lines: one object on each line. A line that is anything else is kept and reported."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import orjson

from ralph_mem.formats import json_edits
from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.text import (
    CONFLICT_MESSAGE,
    Page,
    Problem,
    Span,
    Splice,
    Text,
    encoding_problems,
    line_end,
    line_start,
)
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.model.memory import Memory

_LINES_PER_PAGE = 64
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Row(NamedTuple):
    #: The object alone, without its line end.
    span: Span
    fields: Fields


#: Makes a row into a memory, and adds what is wrong with it to the problems.
RowReader = Callable[[Row, list[Problem]], Memory | None]


class Table(Text):
    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.problems = [Problem(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts]

    @cached_property
    def rows(self) -> list[Row]:
        """Every object, in file order. Reading them adds the damaged lines to `problems`."""
        return list(self._rows(Span(0, len(self.data)), self.problems))

    def pages(self, reader: RowReader) -> Iterator[Page]:
        """Pages end after lines chosen by their own checksum, so a change spoils one page only."""
        start = end = checksum = 0
        for line in self.data.split(b"\n"):
            end = min(end + len(line) + 1, len(self.data))
            checksum = zlib.crc32(line + b"\n", checksum)
            if end > start and (end == len(self.data) or (line and zlib.crc32(line) % _LINES_PER_PAGE == 0)):
                # What a page inside a conflict holds depends on markers outside it.
                key = f"{end - start}:{checksum}:{self.conflict_at(start)}:{self.conflict_at(end)}"
                yield Page(key, partial(self._memories, Span(start, end), reader))
                start, checksum = end, 0

    def source(self, row: Row) -> bytes:
        return self.data[slice(*row.span)]

    def addition(self, objects: Iterable[bytes]) -> Splice:
        lines = b"".join(source + self.newline for source in objects)
        gap = self.newline if lines and self.data[-1:] not in (b"", b"\n") else b""
        return Splice(len(self.data), len(self.data), gap + lines)

    def removal(self, row: Row) -> Splice:
        return Splice(*(self.own_line(row) or row.span), b"")

    def own_line(self, row: Row) -> Span | None:
        """The row's whole line, unless more than spaces stand beside it."""
        start, end = line_start(self.data, row.span.start), line_end(self.data, row.span.end)
        beside = self.data[start : row.span.start] + self.data[row.span.end : end]
        return None if beside.replace(b"\xc2\xa0", b"").strip() else Span(start, end)

    def _is_in_base(self, offset: int) -> bool:
        """A diff3 conflict shows the old lines too, which neither side need still have."""
        conflict = self.conflict_at(offset) if self.conflicts else None
        return bool(conflict and conflict.base and conflict.base.start <= offset < conflict.base.end)

    def _memories(self, span: Span, reader: RowReader, problems: list[Problem]) -> list[Memory]:
        return [memory for row in self._rows(span, problems) if (memory := reader(row, problems))]

    def _rows(self, span: Span, problems: list[Problem]) -> Iterator[Row]:
        start = span.start
        for line in self.data[slice(*span)].split(b"\n"):
            is_base = self._is_in_base(start)
            if line.strip() and not is_base and not (self.conflicts and line.startswith(_CONFLICT_MARKERS)):
                yield from _rows_on(line, start, problems)
            start += len(line) + 1


def _rows_on(line: bytes, start: int, problems: list[Problem]) -> Iterator[Row]:
    if is_too_deep(line):
        problems.append(Problem(start, f"skipped: nested more than {MAX_NESTING} levels deep"))
        return
    try:
        indent = len(line) - len(line.lstrip())
        found = [(indent, len(line.rstrip()), orjson.loads(line))]
    except orjson.JSONDecodeError:
        found = _salvaged(line, start, problems)
    for first, last, value in found:
        if isinstance(value, dict):
            yield Row(Span(start + first, start + last), lower_keys(value))
        else:
            problems.append(Problem(start, "skipped: not a JSON object"))


def _salvaged(line: bytes, start: int, problems: list[Problem]) -> list[tuple[int, int, Any]]:
    """What orjson refuses but a person can read: NaN, stray bytes, or records that `rai` ran together."""
    found = []
    line = _with_plain_spaces(line)
    try:
        # Latin-1 has one character for each byte, so positions are byte offsets.
        for first, last, _ in json_edits.objects_in(line.decode("latin-1")):
            value = json.loads(line[first:last].decode(errors="replace"), parse_constant=lambda _: None)
            found.append((first, last, orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))))
    except ValueError as error:
        problems.append(Problem(start, f"skipped: not valid JSON ({getattr(error, 'msg', error)})"))
    else:
        problems += encoding_problems(line, start)
    if len(found) > 1:
        problems.append(Problem(start, "several records on one line, which `rai` cannot read"))
    return found


def _with_plain_spaces(source: bytes) -> bytes:
    """Non-breaking spaces between values become as many bytes of the spaces that JSON allows."""
    return re.sub(rb"(?s)(" + _STRING + rb")|\xc2\xa0", lambda match: match[1] or b"  ", source)


def is_too_deep(source: bytes) -> bool:
    if source.count(b"[") + source.count(b"{") <= MAX_NESTING:
        return False
    depth = 0
    for token in re.finditer(rb"(?s)" + _STRING + rb"|([\[{])|([\]}])", source):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING:
            return True
    return False


def dump(fields: Mapping[str, Any]) -> bytes:
    return json_edits.dumps(fields).encode()


def patch(source: bytes, changes: Mapping[str, Any]) -> bytes:
    """An object's source with these fields set, or removed where the value is None."""

    def changed(old: Fields) -> Fields:
        spelling = {key.strip().lower(): key for key in old}
        spelled = {spelling.get(key, key): value for key, value in changes.items()}
        return {key: value for key, value in (old | spelled).items() if value is not None or key not in spelled}

    text = _with_plain_spaces(source).decode(errors="surrogateescape")
    return json_edits.patch(text, changed).encode(errors="surrogateescape")
