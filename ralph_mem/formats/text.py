"""What all text formats share: encodings, line ends, line numbers, splices and conflict markers."""

import codecs
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ralph_mem.model.memory import Memory

_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
_MARKER = rb"(?m)^(?:(<{7}|\|{7}|>{7})(?: [^\n]*)?|(={7}))\r?$\n?"
CONFLICT_MESSAGE = "merge conflict markers; both sides are read. Run `ralph-mem doctor --fix`"
NOT_UTF8_MESSAGE = "bytes that are not UTF-8; they are kept, and shown as \ufffd. Save the file as UTF-8"


class Span(NamedTuple):
    start: int
    end: int


class Splice(NamedTuple):
    start: int
    end: int
    replacement: bytes


class Undo(NamedTuple):
    """How to put removed bytes back exactly, as long as the file is as the removal left it."""

    offset: int
    removed: str
    checksum: int


class Problem(NamedTuple):
    offset: int
    message: str


class Page(NamedTuple):
    """A stretch of a file that parses on its own. Pages with equal keys hold equal memories."""

    key: str
    read: Callable[[list[Problem]], list[Memory]]


class Conflict(NamedTuple):
    whole: Span
    ours: Span
    base: Span | None
    theirs: Span

    @property
    def markers(self) -> tuple[Span, ...]:
        """Everything but the two sides."""
        return (
            Span(self.whole.start, self.ours.start),
            Span(self.ours.end, self.theirs.start),
            Span(self.theirs.end, self.whole.end),
        )


class Text:
    """A file's content as UTF-8 `data` with line feeds, and the way back to its own encoding."""

    def __init__(self, raw: bytes) -> None:
        self._mark, self.encoding = next((pair for pair in _MARKS if raw.startswith(pair[0])), (b"", "utf-8"))
        data = raw[len(self._mark) :]
        self._odd_byte = b""
        if self.encoding != "utf-8":
            even = len(data) // 2 * 2
            self._odd_byte = data[even:]
            data = data[:even].decode(self.encoding, "surrogatepass").encode("utf-8", "surrogatepass")
        self._ends_with_returns = b"\n" not in data and data.count(b"\r") > 1
        self.data = data.replace(b"\r", b"\n") if self._ends_with_returns else data
        first_end = self.data.find(b"\n")
        self.newline = b"\r\n" if first_end > 0 and self.data[first_end - 1] == ord("\r") else b"\n"

    def encode(self, data: bytes) -> bytes:
        if self._ends_with_returns and b"\r" not in data:
            data = data.replace(b"\n", b"\r")
        if self.encoding != "utf-8":
            try:
                text = data.decode("utf-8", "surrogatepass")
            except UnicodeDecodeError:
                text = readable(data)
            data = text.encode(self.encoding, "surrogatepass")
        return self._mark + data + self._odd_byte

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file's bytes with these changes made, and no others."""
        return self.encode(splice(self.data, splices))

    def undo_of(self, removals: list[Splice]) -> Undo | None:
        """None unless the removals are one plain cut."""
        if len(removals) != 1 or removals[0].replacement:
            return None
        start, end, _ = removals[0]
        # Latin-1 turns any bytes into text that JSON can hold.
        return Undo(start, self.data[start:end].decode("latin-1"), zlib.crc32(splice(self.data, removals)))

    def undone(self, undo: Undo | None) -> bytes | None:
        if undo is None or undo.checksum != zlib.crc32(self.data):
            return None
        return self.spliced([Splice(undo.offset, undo.offset, undo.removed.encode("latin-1"))])

    def rewritten(self, edit: Callable[[str], str]) -> bytes:
        """The file's bytes after an edit by code that knows only text and line feeds."""
        text = self.data.decode(errors="surrogateescape")
        is_crlf = text.count("\r\n") == text.count("\n") > 0
        text = edit(text.replace("\r\n", "\n")).replace("\n", "\r\n") if is_crlf else edit(text)
        return self.encode(text.encode(errors="surrogateescape"))

    def line_number(self, offset: int) -> int:
        return bisect_left(self._line_feeds, offset) + 1

    def describe(self, name: object, problems: Iterable[Problem]) -> list[str]:
        return [f"{name}:{self.line_number(offset)}: {message}" for offset, message in sorted(problems)]

    def conflict_at(self, offset: int) -> Conflict | None:
        """The conflict that `offset` lies inside of, past its first byte."""
        index = bisect_left(self.conflicts, offset, key=lambda conflict: conflict.whole.start) - 1
        return self.conflicts[index] if index >= 0 and offset < self.conflicts[index].whole.end else None

    def resolved(self, side: Callable[[Conflict], Span | None]) -> bytes:
        """The file's bytes with one side of each conflict in place of the whole."""
        return self.spliced(
            Splice(*conflict.whole, self.data[slice(*(side(conflict) or Span(0, 0)))]) for conflict in self.conflicts
        )

    @cached_property
    def _line_feeds(self) -> list[int]:
        return [match.start() for match in re.finditer(b"\n", self.data)]

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return list(_conflicts(self.data)) if b"<<<<<<<" in self.data else []


class Parsed(NamedTuple):
    text: Text
    #: Those found without reading any page.
    problems: list[Problem]
    pages: Iterable[Page]


def _conflicts(data: bytes) -> Iterator[Conflict]:
    seen: dict[bytes, re.Match[bytes]] = {}
    for marker in re.finditer(_MARKER, data):
        sign = (marker[1] or marker[2])[:1]
        if sign == b"<":
            seen = {sign: marker}
        elif sign == b">" and b"=" in seen:
            opening, middle, base = seen[b"<"], seen[b"="], seen.get(b"|")
            yield Conflict(
                whole=Span(opening.start(), marker.end()),
                ours=Span(opening.end(), (base or middle).start()),
                base=Span(base.end(), middle.start()) if base else None,
                theirs=Span(middle.end(), marker.start()),
            )
            seen = {}
        elif seen and b"=" not in seen:
            seen.setdefault(sign, marker)


def splice(data: bytes, splices: Iterable[Splice]) -> bytes:
    view, position = memoryview(data), 0
    parts: list[bytes | memoryview] = []
    for start, end, replacement in sorted(splices, key=lambda change: change[:2]):
        parts += (view[position:start], replacement)
        position = max(position, end)
    return b"".join([*parts, view[position:]])


def readable(data: bytes) -> str:
    return data.decode(errors="replace")


def with_stray_bytes(new: bytes, old: bytes) -> bytes:
    """Text written anew, with each word that was not UTF-8 in `old` as it was there."""
    if "\ufffd".encode() not in new:
        return new
    word = re.compile(rb"[^\s,|>]+")
    originals = {readable(each).encode(): each for each in word.findall(old)}
    return word.sub(lambda match: originals.get(match[0], match[0]), new)


def encoding_problems(data: bytes, offset: int = 0) -> list[Problem]:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return [Problem(offset + error.start, NOT_UTF8_MESSAGE)]
    return []


def line_end(data: bytes, offset: int) -> int:
    """The offset just past the line that holds `offset`."""
    return data.find(b"\n", offset) + 1 or len(data)


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def join_lines(lines: Iterable[str], newline: bytes) -> bytes:
    """End each line. Readers drop one CR before an LF, so a line's own final CR needs a second."""
    return b"".join(line.encode() + (b"\r\n" if line.endswith("\r") else newline) for line in lines)


def terminated(data: bytes, newline: bytes) -> bytes:
    return data + newline if data and not data.endswith(b"\n") else data
