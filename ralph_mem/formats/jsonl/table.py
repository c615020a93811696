"""JSON Lines: one object on each line. A line that is anything else is kept and reported.

Editing JSON text so that only the values that change are written anew.

This is the standard library's `json`: it tells where a value ends, keeps integers of any size, and
spells new values as RaiSE does. orjson does none of the three.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import orjson

from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.items import Item
from ralph_mem.formats.text import (
    CONFLICT_MESSAGE,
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

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")


class _Member(NamedTuple):
    """An item of an array, or a key and its value."""

    #: None in an array.
    key: str | None
    #: The white space before it.
    lead: str
    #: The key and the colon as they are written.
    label: str
    #: The value as it is written.
    source: str
    value: Any
    #: The white space after it.
    trail: str


def dumps(value: object) -> str:
    """One line in RaiSE's spelling, which also escapes the separators that `rai` takes for line ends."""
    return json.dumps(value)


def patch_object(source: str, change: Callable[[Any], Any]) -> str:
    """Rewrite `source` to hold `change(value)`. Raises ValueError if it is not JSON."""
    old = json.loads(source)
    start = _skip_space(source, 0)
    end = len(source.rstrip(" \t\r\n"))
    patched = _patched(source[start:end], old, change(old), margin=_line_break(source), step=_indent_step(source))
    return source[:start] + patched + source[end:]


def _line_break(source: str) -> str:
    for line_break in ("\r\n", "\n"):
        if line_break in source:
            return line_break
    return ""


def _indent_step(source: str) -> str:
    """The indent of the first indented line, or two spaces."""
    if match := re.search(r"\n([ \t]+)", source):
        return match[1]
    return "  "


def _patched(source: str, old: Any, new: Any, margin: str, step: str) -> str:
    """The `source` of `old`, changed to hold `new`.

    `margin` is the white space before this value's member; without a line break, it stays on one line.
    """
    is_same_type = type(old) is type(new)
    if old is new or (is_same_type and old == new):
        return source
    both_have_members = is_same_type and isinstance(old, dict | list) and old and new
    if not both_have_members:
        return _written(new, margin, step)

    members = list(_members(source))
    # New members are set off like the last one, unless that only follows the opening bracket.
    lead = members[-1].lead
    if len(members) == 1 and "\n" not in lead:
        lead = " "
    if isinstance(new, dict):
        kept = _kept_in_object(members, new, step)
        added = [f"{dumps(key)}: {_written(value, lead, step)}" for key, value in new.items() if key not in old]
    else:
        kept = _kept_in_array(members, new)
        added = [_written(value, lead, step) for value in new[len(kept) :]]

    parts = [member.lead + member.label + member.source for member in kept]
    parts += [lead + text for text in added]
    opening = source[0] + members[0].lead
    closing = members[-1].trail + source[-1]
    return opening + ",".join(parts).lstrip() + closing


def _kept_in_object(members: list[_Member], new: dict[Any, Any], step: str) -> list[_Member]:
    """The members whose keys are still in `new`, each patched to hold its new value."""
    kept = []
    for member in members:
        if member.key in new:
            source = _patched(member.source, member.value, new[member.key], member.lead, step)
            kept.append(member._replace(source=source))
    return kept


def _kept_in_array(members: list[_Member], new: list[Any]) -> list[_Member]:
    """The members that, in their old order, make up the start of `new`."""
    kept: list[_Member] = []
    for member in members:
        if len(kept) == len(new):
            break
        wanted = new[len(kept)]
        # The one NaN that `json` reads is not equal to itself.
        if wanted is member.value or wanted == member.value:
            kept.append(member)
    return kept


def _written(value: Any, margin: str, step: str) -> str:
    if "\n" not in margin:
        return dumps(value)
    return json.dumps(value, indent=step).replace("\n", margin)


def _members(source: str) -> Iterator[_Member]:
    """The members of an object or array that has some."""
    position = 1
    while position < len(source):
        start = value_start = _skip_space(source, position)
        key = None
        if source[0] == "{":
            key, key_end = _DECODER.raw_decode(source, start)
            colon = _skip_space(source, key_end)
            value_start = _skip_space(source, colon + 1)
        value, value_end = _DECODER.raw_decode(source, value_start)
        comma_or_bracket = _skip_space(source, value_end)
        yield _Member(
            key=key,
            lead=source[position:start],
            label=source[start:value_start],
            source=source[value_start:value_end],
            value=value,
            trail=source[value_end:comma_or_bracket],
        )
        position = comma_or_bracket + 1


def objects_in(line: str) -> Iterator[tuple[int, int, Any]]:
    """Each value on a line, with where it starts and ends. Raises ValueError at the first damage."""
    position = _skip_space(line, 0)
    while position < len(line):
        value, end = _DECODER.raw_decode(line, position)
        yield position, end, value
        position = _skip_space(line, end)


def _skip_space(source: str, position: int) -> int:
    if space := _SPACE.match(source, position):
        return space.end()
    return position


_LINES_PER_PAGE = 64
_NO_BREAK_SPACE = b"\xc2\xa0"
# A JSON string, even one that is never closed. The next two match it so as to pass over what it holds.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_NO_BREAK_SPACE = rb"(?s)(?P<string>" + _STRING + rb")|" + _NO_BREAK_SPACE
_STRING_OR_BRACKET = rb"(?s)" + _STRING + rb"|(?P<opening>[\[{])|(?P<closing>[\]}])"
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class JsonRow(NamedTuple):
    #: The object alone, without its line end.
    span: Span
    fields: Fields


#: Makes a row into an item, and adds what is wrong with it to the warnings.
RowReader = Callable[[JsonRow, list[ParseWarning]], Item | None]


class Table(Text):
    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.warnings = [ParseWarning(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts]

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
        items = []
        for row in self._rows(span, warnings):
            if item := reader(row, warnings):
                items.append(item)
        return items

    def _rows(self, span: Span, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
        start = span.start
        for line in self.at(span).split(b"\n"):
            is_skipped = self.conflicts and self._is_marker_or_base(line, start)
            if line.strip() and not is_skipped:
                yield from self._rows_on(line, start, warnings)
            start += len(line) + 1

    def _rows_on(self, line: bytes, start: int, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
        return _parsed(line, start, warnings)


class MemoryTable(Table):
    """A table in which each line is about one memory, and so has a limit. A line of the archive may hold a file."""

    def _rows_on(self, line: bytes, start: int, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
        if len(line) > MAX_ENTRY_BYTES:
            warnings.append(ParseWarning(start, f"skipped: {OVERSIZED_MESSAGE}"))
        else:
            yield from super()._rows_on(line, start, warnings)


def _parsed(line: bytes, start: int, warnings: list[ParseWarning]) -> Iterator[JsonRow]:
    if is_too_deep(line):
        warnings.append(ParseWarning(start, f"skipped: nested more than {MAX_NESTING} levels deep"))
        return
    try:
        indent = len(line) - len(line.lstrip())
        found = [(indent, len(line.rstrip()), orjson.loads(line))]
    except orjson.JSONDecodeError:
        found = _salvaged(line, start, warnings)
    for first, last, value in found:
        if isinstance(value, dict):
            yield JsonRow(Span(start + first, start + last), lower_keys(value))
        else:
            warnings.append(ParseWarning(start, "skipped: not a JSON object"))


def _salvaged(line: bytes, start: int, warnings: list[ParseWarning]) -> list[tuple[int, int, Any]]:
    """What orjson refuses but a person can read: NaN, stray bytes, or records that `rai` ran together."""
    found = []
    line = _with_plain_spaces(line)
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
    value = json.loads(source.decode(errors="replace"), parse_constant=_as_null)
    return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _as_null(_constant: str) -> None:
    """Read NaN and Infinity as null."""


def _with_plain_spaces(source: bytes) -> bytes:
    """Non-breaking spaces between values become as many bytes of the spaces that JSON allows."""

    def replacement(match: re.Match[bytes]) -> bytes:
        return match["string"] or b"  "

    return re.sub(_STRING_OR_NO_BREAK_SPACE, replacement, source)


def is_too_deep(source: bytes) -> bool:
    if source.count(b"[") + source.count(b"{") <= MAX_NESTING:
        return False
    depth = 0
    for token in re.finditer(_STRING_OR_BRACKET, source):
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
    return dumps(fields).encode()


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

    text = _with_plain_spaces(source).decode(errors="surrogateescape")
    return patch_object(text, changed).encode(errors="surrogateescape")
