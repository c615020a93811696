"""What all text formats share: encodings, line ends, line numbers, splices and conflict markers."""

import codecs
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.model.limits import MAX_ENTRY_BYTES, MEBIBYTE
from ralph_mem.model.memory import normalized

if TYPE_CHECKING:
    from ralph_mem.formats.items import Item

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# A line of seven <, | or >, which a label may follow, or of seven = alone.
_CONFLICT_MARKER = rb"(?m)^(?:(?:<{7}|\|{7}|>{7})(?: [^\n]*)?|={7})\r?$\n?"
_SPACE = re.compile(rb"\s*+")
# Lines are counted ahead for each chunk of this size, and within a chunk when asked.
_CHUNK_BYTES = 4096
CONFLICT_MESSAGE = "merge conflict markers; both sides are read. Run `ralph-mem doctor --fix`"
OVERSIZED_MESSAGE = f"an entry is over the size limit of {MAX_ENTRY_BYTES // MEBIBYTE} MiB. Split or shorten it"
NOT_UTF8_MESSAGE = "bytes that are not UTF-8; they are kept, and shown as \ufffd. Save the file as UTF-8"


class Span(NamedTuple):
    start: int
    end: int


class Splice(NamedTuple):
    """A change to a text: `replacement` in place of the bytes from `start` to `end`."""

    start: int
    end: int
    replacement: bytes


class Undo(NamedTuple):
    """How to put removed bytes back exactly, as long as the file is as the removal left it."""

    offset: int
    removed: str
    checksum: int


class ParseWarning(NamedTuple):
    offset: int
    message: str


class Page(NamedTuple):
    """A stretch of a file that parses on its own. Pages with equal keys hold equal items."""

    key: str
    read: Callable[[list[ParseWarning]], Sequence["Item"]]


class Conflict(NamedTuple):
    """What git leaves where a merge failed. Only its diff3 style shows the `base`."""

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
        self._mark = next(filter(raw.startswith, _BYTE_ORDER_MARKS), b"")
        self.encoding = _BYTE_ORDER_MARKS.get(self._mark, "utf-8")
        data = raw.removeprefix(self._mark)
        # The half character at the end of a UTF-16 file that was cut short.
        self._odd_byte = b""
        if self.encoding != "utf-8":
            even_length = len(data) - len(data) % 2
            self._odd_byte = data[even_length:]
            text = data[:even_length].decode(self.encoding, "surrogatepass")
            data = text.encode("utf-8", "surrogatepass")
        self._ends_with_returns = b"\n" not in data and data.count(b"\r") > 1
        if self._ends_with_returns:
            data = data.replace(b"\r", b"\n")
        self.data = data
        #: The first line's end, which new lines get too.
        self.newline = b"\r\n" if data.endswith(b"\r\n", 0, line_end(data, 0)) else b"\n"

    def at(self, span: Span) -> bytes:
        return self.data[span.start : span.end]

    @property
    def lacks_final_newline(self) -> bool:
        return bool(self.data) and not self.data.endswith(b"\n")

    def encode(self, data: bytes) -> bytes:
        """`data` as this file would hold it: in its encoding, and after its byte order mark."""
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
        """How to undo these removals. None unless they are one plain cut."""
        if len(removals) != 1 or removals[0].replacement:
            return None
        start, end, _ = removals[0]
        # Latin-1 turns any bytes into text that JSON can hold.
        removed = self.data[start:end].decode("latin-1")
        return Undo(start, removed, checksum=zlib.crc32(splice(self.data, removals)))

    def undone(self, undo: Undo | None) -> bytes | None:
        """The file's bytes with a removal put back. None if the file has changed since."""
        if undo is None or undo.checksum != zlib.crc32(self.data):
            return None
        return self.spliced([Splice(undo.offset, undo.offset, undo.removed.encode("latin-1"))])

    def rewritten(self, edit: Callable[[str], str]) -> bytes:
        """The file's bytes after an edit by code that knows only text and line feeds."""
        text = self.data.decode(errors="surrogateescape")
        is_all_crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")
        if is_all_crlf:
            text = edit(text.replace("\r\n", "\n"))
            text = text.replace("\n", "\r\n")
        else:
            text = edit(text)
        return self.encode(text.encode(errors="surrogateescape"))

    def line_number(self, offset: int) -> int:
        chunk = min(offset, len(self.data)) // _CHUNK_BYTES
        return self._lines_above_chunks[chunk] + self.data.count(b"\n", chunk * _CHUNK_BYTES, offset) + 1

    def describe(self, name: object, warnings: Iterable[ParseWarning]) -> list[str]:
        return [f"{name}:{self.line_number(offset)}: {message}" for offset, message in sorted(warnings)]

    def conflict_warnings(self) -> list[ParseWarning]:
        return [ParseWarning(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts]

    def conflict_at(self, offset: int) -> Conflict | None:
        """The conflict that `offset` lies inside of, past its first byte."""
        index = bisect_left(self.conflicts, offset, key=attrgetter("whole.start")) - 1
        if index >= 0 and offset < self.conflicts[index].whole.end:
            return self.conflicts[index]
        return None

    def resolved(self, side: Callable[[Conflict], Span | None]) -> bytes:
        """The file's bytes with one side of each conflict in place of the whole."""
        return self.spliced(Splice(*each.whole, self.at(side(each) or Span(0, 0))) for each in self.conflicts)

    @cached_property
    def _lines_above_chunks(self) -> list[int]:
        starts = range(0, len(self.data), _CHUNK_BYTES)
        return list(accumulate((self.data.count(b"\n", start, start + _CHUNK_BYTES) for start in starts), initial=0))

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return list(_conflicts(self.data)) if b"<<<<<<<" in self.data else []


class Parsed(NamedTuple):
    text: Text
    #: Those found without reading any page.
    warnings: list[ParseWarning]
    pages: Iterable[Page]


def _conflicts(data: bytes) -> Iterator[Conflict]:
    """Each complete set of markers. A marker that is out of order is text."""
    opening = base = middle = None
    for match in re.finditer(_CONFLICT_MARKER, data):
        marker = Span(match.start(), match.end())
        sign = match[0][:1]
        if sign == b"<":
            opening = marker
            base = middle = None
        elif opening is None:
            continue
        elif middle is None:
            if sign == b"=":
                middle = marker
            elif sign == b"|" and base is None:
                base = marker
        elif sign == b">":
            yield Conflict(
                whole=Span(opening.start, marker.end),
                ours=Span(opening.end, (base or middle).start),
                base=Span(base.end, middle.start) if base else None,
                theirs=Span(middle.end, marker.start),
            )
            opening = None


def splice(data: bytes, splices: Iterable[Splice]) -> bytes:
    """`data` with these changes made. Insertions at one offset keep their order."""
    view = memoryview(data)
    position = 0
    parts: list[bytes | memoryview] = []
    for start, end, replacement in sorted(splices, key=attrgetter("start", "end")):
        parts += (view[position:start], replacement)
        position = max(position, end)
    parts.append(view[position:])
    return b"".join(parts)


def readable(data: bytes) -> str:
    return data.decode(errors="replace")


def with_stray_bytes(new: bytes, old: bytes) -> bytes:
    """Text written anew, with each word that was not UTF-8 in `old` as it was there."""
    if "\ufffd".encode() not in new:
        return new
    word = re.compile(rb"[^\s,|>]+")
    originals: dict[bytes, bytes] = {readable(each).encode(): each for each in word.findall(old)}
    return word.sub(lambda match: originals.get(match[0], match[0]), new)


def encoding_warnings(data: bytes, offset: int = 0) -> list[ParseWarning]:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return [ParseWarning(offset + error.start, NOT_UTF8_MESSAGE)]
    return []


def line_end(data: bytes, offset: int) -> int:
    """The offset just past the line that holds `offset`."""
    return data.find(b"\n", offset) + 1 or len(data)


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def past_blank_lines(data: bytes, start: int, end: int) -> int:
    """The start of the first line from `start` on that is not blank, or of the line at `end`."""
    space = _SPACE.match(data, start, end)
    assert space
    return max(start, data.rfind(b"\n", start, space.end()) + 1)


def join_lines(lines: Iterable[str], newline: bytes) -> bytes:
    """End each line. Readers drop one CR before an LF, so a line's own final CR needs a second."""
    return b"".join(line.encode() + (b"\r\n" if line.endswith("\r") else newline) for line in lines)


def terminated(data: bytes, newline: bytes) -> bytes:
    """`data` with a final line end, unless it is empty."""
    return data + newline if data and not data.endswith(b"\n") else data


def add_final_newline(raw: bytes) -> bytes:
    text = Text(raw)
    return text.encode(terminated(text.data, text.newline))


def literal_part(text: str) -> bytes:
    """The longest part of a text that every format writes as it is. A file that lacks it does not hold the text."""
    runs: list[str] = re.findall(r"[A-Za-z0-9][A-Za-z0-9 ,.]*[A-Za-z0-9]", normalized("NFC", text))
    return max(runs, key=len, default="").encode()
