"""The lines of a memories.md, each with its kind."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ralph_mem.formats.outline import Masked, Outline
from ralph_mem.formats.text import Span, line_end, past_blank_lines, readable

# How each kind of line begins. The groups are named after the members of `Kind`.
_LINE = (
    r"(?P<heading> {0,3}###(?:\s|$|(?=mem-)))"  # "### Title", or "###mem-" with no space
    r"|(?P<quote> {0,3}>[ \xa0]?)"
    r"|(?P<metadata>\s*<!--\s*(?i:tags?|created)\s*:)"
    r"|(?P<separator><!-- -->\s*$)"
    r"|(?P<aside>\s*<!--.*-->\s*$| ?(?:[-*_]\s*+){3,}+$)"  # a one-line comment, or a rule such as "---"
    r"|(?P<item> {0,3}(?:[-*+•]|[0-9]{1,9}[.)])\s+(?=\S))"  # a bullet or a number, with text after it
    r"|(?P<blank>\s*$)"
)
# A tags comment up to its end, if no blank line, heading, quote, item or other comment comes first.
_WRAPPED_TAGS = (
    rb"[ \t]*+<!--\s{0,80}+(?i:tags?|created)[ \t]*+:"
    rb"(?:(?!-->|<!--|\n[ \t\r]*+(?:[\n>]|#+ |[-*+] ))[\s\S]){0,4000}+-->[ \t\r]*+(?:\n|\Z)"
)


class Kind(Enum):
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


_KINDS = {kind.name.lower(): kind for kind in Kind}
TEXT = (Kind.QUOTE, Kind.ITEM, Kind.PLAIN)
_MASKED = {Masked.CODE: Kind.PLAIN, Masked.COMMENT: Kind.ASIDE, Masked.MARKER: Kind.MARKER}


class Line(NamedTuple):
    kind: Kind
    start: int
    end: int
    text: str
    #: The length of what marks the line as a heading, a quote or a list item.
    prefix: int = 0
    #: How many more blank lines it stands for. A long run of them costs no more than a short one.
    repeats: int = 0


def read_lines(data: bytes, outline: Outline, span: Span) -> Iterator[Line]:
    """A tags comment that is wrapped counts as one line."""
    line_pattern = re.compile(_LINE)
    start = span.start
    follows_blank = False
    while start < span.end:
        end = line_end(data, start)
        text = readable(data[start:end]).removesuffix("\n").removesuffix("\r")
        if outline.masks and (mask := outline.mask_at(start)):
            line = Line(_MASKED[mask.kind], start, end, text)
            if mask.kind is Masked.COMMENT and mask.start == start:
                line = _with_wrapped_tags(data, line, span)
        elif match := line_pattern.match(text):
            line = Line(_KINDS[str(match.lastgroup)], start, end, text, match.end())
            if line.kind is Kind.METADATA and "-->" not in text:
                line = _with_wrapped_tags(data, line, span)
        else:
            line = Line(Kind.PLAIN, start, end, text)
        is_blank = not text or text.isspace()
        if is_blank and follows_blank:
            last = past_blank_lines(data, end, span.end)
            line = line._replace(end=last, repeats=data.count(b"\n", end, last))
        follows_blank = is_blank
        yield line
        start = line.end


def _with_wrapped_tags(data: bytes, first: Line, span: Span) -> Line:
    comment = re.compile(_WRAPPED_TAGS).match(data, first.start, span.end)
    if comment is None:
        return first
    return Line(Kind.METADATA, first.start, comment.end(), readable(comment[0]).rstrip())
