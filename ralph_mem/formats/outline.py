"""The skeleton of a memories.md, found in one fast pass: its sections, and what is not structure."""

import re
from bisect import bisect_right
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from ralph_mem.formats import ralph
from ralph_mem.formats.dates import date_within
from ralph_mem.formats.text import CONFLICT_MESSAGE, Problem, Span, Text, line_end, readable
from ralph_mem.model.memory import MemoryType

# A `cut` is one heading in about a hundred, chosen by its id alone. Pages that end at cuts stay the
# same when an entry is added elsewhere, so the index parses only the page that changed.
_STRUCTURE = (
    rb"(?:(?P<cut>### mem-\d++(?:(?<=00)|-..00))|(?: {2,3}(?=## (?:Patterns|Decisions|Fixes|Context)\s))?"
    rb" ?(?:(?P<heading>##?(?:[ \t]|\xc2\xa0))"
    rb"|(?P<fence>`{3,}+(?![^\n]*`)|~{3,})|(?P<comment><!--(?! tags:))))"
)
_FIRST_LINE = re.compile(_STRUCTURE)
_LATER_LINE = re.compile(rb"\n" + _STRUCTURE)
_OPENING_RULE = rb"\s*+(?P<title># [^\n]*\n\s*+)?---(?:[ \t\r]|\xc2\xa0)*\n"
_CLOSING_RULE = rb"(?m)^(?:---|\.\.\.)(?:[ \t\r]|\xc2\xa0)*$\n?"
_SECTION_NAMES = r"(?i)\W*(?:(pattern|decision|fix|context)(?:e?s\b|\W*$))"


class Masked(Enum):
    CODE = auto()
    COMMENT = auto()
    MARKER = auto()


class Mask(NamedTuple):
    """Whole lines in which nothing is a heading or a list item."""

    start: int
    end: int
    kind: Masked


class Section(NamedTuple):
    start: int
    body: int
    end: int
    memory_type: MemoryType = MemoryType.PATTERN
    #: Only of a section that Ralph does not know.
    title: str | None = None
    created: date | None = None


class Outline:
    def __init__(self, text: Text) -> None:
        self._data = text.data
        self._unclosed: dict[int, int] = {}
        self.problems: list[Problem] = []
        self.cuts: list[int] = []
        self.masks: list[Mask] = []
        #: A `<!--` that only a later entry or comment keeps from hiding what follows.
        self.has_open_comment = False
        header = front_matter(self._data)
        body = header[1] if header else 0
        self.sections = [Section(0, body, len(self._data))]
        for conflict in text.conflicts:
            self.problems.append(Problem(conflict.whole.start, CONFLICT_MESSAGE))
            self.masks += (Mask(*span, Masked.MARKER) for span in conflict.markers)
        self._scan(body)

    def mask_at(self, offset: int) -> Mask | None:
        index = bisect_right(self.masks, offset, key=lambda mask: mask.start) - 1
        return self.masks[index] if index >= 0 and offset < self.masks[index].end else None

    def _scan(self, position: int) -> None:
        data, blocks = self._data, []
        match = _FIRST_LINE.match(data, position) or _LATER_LINE.search(data, position)
        while match:
            start = match.start() + (match.re is _LATER_LINE)
            position = line_end(data, start)
            if self.mask_at(start):
                pass
            elif match["cut"]:
                self.cuts.append(start)
            elif match["heading"]:
                self._open_section(start, position)
            elif block := self._fence(start, match["fence"]) if match["fence"] else self._comment(start):
                blocks.append(block)
                position = block.end
            match = _LATER_LINE.search(data, position - 1)
        markers, self.masks = self.masks, blocks
        self.masks = sorted(blocks + [marker for marker in markers if not self.mask_at(marker.start)])

    def _open_section(self, start: int, body: int) -> None:
        line = readable(self._data[start:body]).strip()
        name = line.strip("#").strip()
        memory_type, title = _known_type(line, name), None
        if memory_type is None:
            is_file_title = not line.startswith("##") and (len(self.sections) == 1 or name.lower() == "memories")
            memory_type, title = (MemoryType.PATTERN, None) if is_file_title else (MemoryType.CONTEXT, name)
        self.sections[-1] = self.sections[-1]._replace(end=start)
        self.sections.append(Section(start, body, len(self._data), memory_type, title, date_within(name)))

    def _fence(self, start: int, marker: bytes) -> Mask | None:
        """An unclosed fence is no fence, or one stray line would hide the rest of the file."""
        if len(marker) < self._unclosed.get(marker[0], len(marker) + 1):
            closing = re.compile(rb"\n {0,3}%c{%d,}+[ \t\r]*+(?![^\n])" % (marker[0], len(marker)))
            if match := closing.search(self._data, start):
                return Mask(start, line_end(self._data, match.end()), Masked.CODE)
            self._unclosed[marker[0]] = len(marker)
        self.problems.append(Problem(start, "this code fence is never closed, so it is read as text"))
        return None

    def _comment(self, start: int) -> Mask | None:
        opened = self._data.index(b"<!--", start) + len(b"<!--")
        match = re.compile(rb"-->|<!--|\n### mem-").search(self._data, opened)
        if match and match[0] == b"-->" and match.start() >= line_end(self._data, start):
            return Mask(start, line_end(self._data, match.start()), Masked.COMMENT)
        self.has_open_comment |= bool(match and match[0] != b"-->")
        return None


def _known_type(line: str, name: str) -> MemoryType | None:
    for memory_type, heading in ralph.SECTIONS.items():
        if line.startswith(heading):
            return memory_type
    match = None if line == ralph.TITLE else re.match(_SECTION_NAMES, name, re.ASCII)
    return MemoryType(match[1]) if match else None


def front_matter(data: bytes) -> tuple[Span, int] | None:
    """The YAML between two leading rules, and where the body starts. Rules around prose are not that."""
    if b"---" not in data[:400] or not (opening := re.match(_OPENING_RULE, data)):
        return None
    closing = re.compile(_CLOSING_RULE).search(data, opening.end())
    if not closing:
        return None
    header = data[opening.end() : closing.start()]
    # Below a title, "Note: ..." between two rules is more likely prose.
    if opening["title"] and not re.match(rb"(?i)\s*(?:id|type|title|name|tags|created|date):", header):
        return None
    first = re.search(rb"(?m)^[ \t]*+([^#\s].*)", header)
    is_yaml = re.match(rb"""[\w"'\x80-\xff][^:]*:(?:\s|\xc2\xa0|$)""", first[1]) if first else not header.strip()
    if not is_yaml or b"\n### mem-" in header:
        return None
    return Span(opening.end(), closing.start()), closing.end()
