"""The skeleton of a memories.md, found in one fast pass: its sections, what is not structure, and its lines' kinds."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from enum import Enum, auto
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.text import (
    ParseWarning,
    Span,
    Text,
    line_end,
    line_start,
    past_blank_lines,
    readable,
)
from ralph_mem.model.memory import MemoryType
from ralph_mem.text.dates import date_within

# A `cut` is one heading in about a hundred, chosen by its id alone. Pages that end at cuts stay the
# same when an entry is added elsewhere, so the index parses only the page that changed.
_CUT = rb"(?P<cut>### mem-\d++(?:(?<=00)|-..00))"
# Ralph's own section headings may be indented further than other lines.
_INDENT = rb"(?: {2,3}(?=## (?:Patterns|Decisions|Fixes|Context)\s))? ?"
# One or two #, then a space, a tab or a non-breaking space.
_HEADING = rb"(?P<heading>##?(?:[ \t]|\xc2\xa0))"
# Backticks open no fence if more follow on the line: that is inline code.
_FENCE = rb"(?P<fence>`{3,}+(?![^\n]*`)|~{3,})"
_COMMENT = rb"(?P<comment><!--(?! tags:))"
# These two make a heading only of a type's name: "##Fixes", and "Fixes" with a line of - or = below it.
_UNSPACED = rb"(?P<unspaced>##[A-Za-z])"
_UNDERLINE = rb"(?P<underline>[-=]{2,}+[ \t\r]*+(?![^\n]))"
# A search for a line feed is far quicker than one for `^`, and most lines are ruled out by their first character.
_LINE_START = rb"\n(?=[ #<`~=-])"
_STRUCTURE = re.compile(
    _LINE_START
    + rb"(?:%s|%s(?:%s|%s|%s)| {0,3}(?:%s|%s))" % (_CUT, _INDENT, _HEADING, _UNSPACED, _COMMENT, _FENCE, _UNDERLINE)
)

# A line with nothing but a fence's character, at least so many times.
_CLOSING_FENCE = rb"\n {0,3}%c{%d,}+[ \t\r]*+(?![^\n])"
# An indented fence may be in a list item. It cannot reach past the next item, entry or section of Ralph's.
_END_OF_ITEM = rb"(?P<end_of_item>\n(?:[-*+] |[0-9]{1,9}[.)] |### mem-|## (?:Patterns|Decisions|Fixes|Context)))"
_ITEM_THAT_OPENS_FENCE = re.compile(rb"(?m)^ *+(?:[-*+]|[0-9]{1,9}[.)]) ++(?:```|~~~)[^`\n]*+$")
# What ends a comment, or shows that it was left open.
_COMMENT_STOP = re.compile(rb"-->|<!--|\n### mem-")
_TYPE_NAME = re.compile(r"(?ai)(?:patterns?|decisions?|fix(?:es)?|context|memories):?")
# A type's name: in the plural with any words after it, or in the singular alone.
_SECTION_NAME = re.compile(r"(?ai)\W*(?P<type>pattern|decision|fix|context)(?:e?s\b|\W*$)")

# How each kind of line begins. The groups are named after the members of `LineKind`.
_LINE = re.compile(
    r"(?P<HEADING> {0,3}###(?:\s|$|(?=mem-)))"  # "### Title", or "###mem-" with no space
    r"|(?P<QUOTE> {0,3}>[ \xa0]?)"
    r"|(?P<METADATA>\s*<!--\s*(?i:tags?|created)\s*:)"
    r"|(?P<SEPARATOR><!-- -->\s*$)"
    r"|(?P<ASIDE>\s*<!--.*-->\s*$| ?(?:[-*_]\s*+){3,}+$)"  # a one-line comment, or a rule such as "---"
    r"|(?P<ITEM> {0,3}(?:[-*+•]|[0-9]{1,9}[.)])\s+(?=\S))"  # a bullet or a number, with text after it
    r"|(?P<BLANK>\s*$)"
    r"|(?P<PLAIN>)"
)
# A tags comment up to its end, if no blank line, heading, quote, item or other comment comes first.
_WRAPPED_TAGS = re.compile(
    rb"[ \t]*+<!--\s{0,80}+(?i:tags?|created)[ \t]*+:"
    rb"(?:(?!-->|<!--|\n[ \t\r]*+(?:[\n>]|#+ |[-*+] ))[\s\S]){0,4000}+-->[ \t\r]*+(?:\n|\Z)"
)

# Front matter.
_PADDING = rb"(?:[ \t\r]|\xc2\xa0)*"
_OPENING_RULE = re.compile(rb"\s*+(?P<title># [^\n]*\n\s*+)?---" + _PADDING + rb"\n")
_CLOSING_RULE = re.compile(rb"(?m)^(?:---|\.\.\.)" + _PADDING + rb"$\n?")
_OPENING_RULE_WITHIN_BYTES = 400
_LINE_THAT_IS_NO_COMMENT = re.compile(rb"(?m)^[ \t]*+(?P<text>[^#\s].*)")
_ANY_KEY = re.compile(rb"""[\w"'\x80-\xff][^:]*:(?:\s|\xc2\xa0|$)""")
_USUAL_KEY = re.compile(rb"(?i)\s*(?:id|type|title|name|tags|created|date):")


class Masked(Enum):
    CODE = auto()
    COMMENT = auto()
    MARKER = auto()


class Mask(NamedTuple):
    """Whole lines in which nothing is a heading or a list item."""

    start: int
    end: int
    kind: Masked


class LineKind(Enum):
    HEADING = auto()
    QUOTE = auto()
    METADATA = auto()
    SEPARATOR = auto()
    #: A comment or a rule: text only where it stands between other text.
    ASIDE = auto()
    ITEM = auto()
    BLANK = auto()
    PLAIN = auto()
    MARKER = auto()


_LINE_KINDS = {kind.name: kind for kind in LineKind}
_MASKED_KINDS = {Masked.CODE: LineKind.PLAIN, Masked.COMMENT: LineKind.ASIDE, Masked.MARKER: LineKind.MARKER}


class Line(NamedTuple):
    kind: LineKind
    start: int
    end: int
    text: str
    #: The length of what marks the line as a heading, a quote or a list item.
    prefix: int = 0
    #: How many more blank lines it stands for. A long run of them costs no more than a short one.
    repeats: int = 0
    is_code: bool = False

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def unmarked(self) -> str:
        return self.text[self.prefix :]

    @property
    def is_prose(self) -> bool:
        return self.kind in (LineKind.PLAIN, LineKind.QUOTE) and not self.is_code


class Section(NamedTuple):
    """A # or ## heading and what follows it. A file's first section is what stands above all headings."""

    start: int
    #: The offset past the heading's line.
    body: int
    end: int
    memory_type: MemoryType = MemoryType.PATTERN
    #: Only of a section that Ralph does not know.
    title: str | None = None
    created: date | None = None
    #: The type that derived ids are made from. Version 0.1 saw only headings that begin with # and a space,
    #: so below any other this is still the type of the section above, and its ids stay.
    id_type: MemoryType = MemoryType.PATTERN
    #: Whether it is the top of the file or stands under the file's title, where prose is about the file.
    is_introduction: bool = False


class Outline:
    def __init__(self, text: Text) -> None:
        self._data = text.data
        # For each fence character, the shortest fence that is known to have no end.
        self._shortest_unclosed: dict[int, int] = {}
        self._last_fence_line = 0
        self.warnings = text.conflict_warnings()
        self.cuts: list[int] = []
        self.masks = [Mask(*span, Masked.MARKER) for conflict in text.conflicts for span in conflict.markers]
        #: A `<!--` that only a later entry or comment keeps from hiding what follows.
        self.has_open_comment = False
        _, body = front_matter(self._data) or (None, 0)
        self.sections = [Section(0, body, len(self._data), is_introduction=True)]
        self._scan(body)

    def mask_at(self, offset: int) -> Mask | None:
        index = bisect_right(self.masks, offset, key=attrgetter("start")) - 1
        if index >= 0 and offset < self.masks[index].end:
            return self.masks[index]
        return None

    def lines(self, span: Span) -> Iterator[Line]:
        """The lines within `span`. A tags comment that is wrapped counts as one."""
        data = self._data
        start = span.start
        follows_blank = False
        while start < span.end:
            end = line_end(data, start)
            text = readable(data[start:end]).removesuffix("\n").removesuffix("\r")
            if self.masks and (mask := self.mask_at(start)):
                line = Line(_MASKED_KINDS[mask.kind], start, end, text, is_code=mask.kind is Masked.CODE)
                may_be_wrapped = mask.kind is Masked.COMMENT and mask.start == start
            else:
                match = _LINE.match(text)
                assert match
                line = Line(_LINE_KINDS[str(match.lastgroup)], start, end, text, match.end())
                may_be_wrapped = line.kind is LineKind.METADATA and "-->" not in text
            if may_be_wrapped and (comment := _WRAPPED_TAGS.match(data, start, span.end)):
                line = Line(LineKind.METADATA, start, comment.end(), readable(comment[0]).rstrip())
            is_blank = not text or text.isspace()
            if is_blank and follows_blank:
                last = past_blank_lines(data, end, span.end)
                line = line._replace(end=last, repeats=data.count(b"\n", end, last))
            follows_blank = is_blank
            yield line
            start = line.end

    def _scan(self, position: int) -> None:
        """Find the cuts, sections, fences and comments. Until it ends, `masks` holds only conflict markers."""
        data = self._data
        blocks = []
        # With a line feed in front, the first line can match too, and a match starts at its line's offset in `data`.
        shifted = b"\n" + data
        while match := _STRUCTURE.search(shifted, position):
            start = match.start()
            position = line_end(data, start)
            if self.mask_at(start):
                pass
            elif match["cut"]:
                self.cuts.append(start)
            elif match["heading"]:
                self._open_section(start, position)
            elif match["unspaced"]:
                self._open_loose_section(start, position)
            elif match["underline"]:
                above = line_start(data, max(0, start - 1))
                if above >= self.sections[-1].body:
                    self._open_loose_section(above, position)
            elif block := self._fence(start, match["fence"]) if match["fence"] else self._comment(start):
                blocks.append(block)
                position = block.end
        # Conflict markers inside a fence or a comment are part of it.
        markers = self.masks
        self.masks = blocks
        markers_outside = [marker for marker in markers if not self.mask_at(marker.start)]
        self.masks = sorted(blocks + markers_outside)

    def _open_loose_section(self, start: int, body: int) -> None:
        """Open a section at a line that is not marked as Ralph marks a heading, if it is just a type's name."""
        line = readable(self._data[start : line_end(self._data, start)])
        if _TYPE_NAME.fullmatch(line.strip().removeprefix("##")):
            id_type = self.sections[-1].id_type
            self._open_section(start, body)
            self.sections[-1] = self.sections[-1]._replace(id_type=id_type)

    def _open_section(self, start: int, body: int) -> None:
        line = readable(self._data[start : line_end(self._data, start)]).strip()
        name = line.strip("#").strip()
        is_file_title = not line.startswith("##") and (len(self.sections) == 1 or name.lower() == "memories")
        known_type = _known_type(line, name)
        is_introduction = is_file_title and known_type is None
        memory_type = known_type or (MemoryType.PATTERN if is_file_title else MemoryType.CONTEXT)
        title = None if known_type or is_file_title else name
        self.sections[-1] = self.sections[-1]._replace(end=start)
        self.sections.append(
            Section(start, body, len(self._data), memory_type, title, date_within(name), memory_type, is_introduction)
        )

    def _fence(self, start: int, marker: bytes) -> Mask | None:
        """The fence that opens at `start`. An unclosed one is none, or a stray line would hide the rest of the file."""
        since, self._last_fence_line = self._last_fence_line, start
        is_indented = self._data.startswith(b"  ", start)
        if is_indented and _ITEM_THAT_OPENS_FENCE.search(self._data, since, start):
            return None  # It closes that item's fence.
        character, length = marker[0], len(marker)
        shortest_unclosed = self._shortest_unclosed.get(character)
        if shortest_unclosed is None or length < shortest_unclosed:
            stop = _CLOSING_FENCE % (character, length)
            if is_indented:
                stop += b"|" + _END_OF_ITEM
            closing = re.compile(stop).search(self._data, start)
            if closing and closing.lastgroup == "end_of_item":
                return None
            if closing:
                return Mask(start, line_end(self._data, closing.end()), Masked.CODE)
            self._shortest_unclosed[character] = length
        if not is_indented:
            self.warnings.append(ParseWarning(start, "this code fence is never closed, so it is read as text"))
        return None

    def _comment(self, start: int) -> Mask | None:
        """The comment that opens at `start`, if it is closed on a later line."""
        inside = self._data.index(b"<!--", start) + len(b"<!--")
        stop = _COMMENT_STOP.search(self._data, inside)
        if stop is None:
            return None
        if stop[0] != b"-->":
            self.has_open_comment = True
            return None
        if stop.start() < line_end(self._data, start):
            return None
        return Mask(start, line_end(self._data, stop.start()), Masked.COMMENT)


def _known_type(line: str, name: str) -> MemoryType | None:
    for memory_type, heading in ralph.SECTIONS.items():
        if line.startswith(heading):
            return memory_type
    match = _SECTION_NAME.match(name)
    return MemoryType(match["type"]) if match else None


def front_matter(data: bytes) -> tuple[Span, int] | None:
    """The YAML between two leading rules, and where the body starts. Rules around prose are not that."""
    opening = b"---" in data[:_OPENING_RULE_WITHIN_BYTES] and _OPENING_RULE.match(data)
    closing = opening and _CLOSING_RULE.search(data, opening.end())
    if not opening or not closing:
        return None
    header = data[opening.end() : closing.start()]
    # Below a title, "Note: ..." between two rules is more likely prose.
    if (opening["title"] and not _USUAL_KEY.match(header)) or b"\n### mem-" in header:
        return None
    # YAML is blank, or begins with a key once comments are passed over.
    first_line = _LINE_THAT_IS_NO_COMMENT.search(header)
    is_yaml = _ANY_KEY.match(first_line["text"]) if first_line else not header.strip()
    return (Span(opening.end(), closing.start()), closing.end()) if is_yaml else None
