"""The prose between the entries of a memories.md: which lines belong together, and whether they are a memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_mem.formats import lead_ins
from ralph_mem.formats.lines import Kind, Line
from ralph_mem.formats.outline import Outline

_SUBHEADING = r" {0,3}#{4,6}\s+(?=\S)"
_COLONS = (":", "\uff1a")
#: A heading with nothing below it is a label, unless it has this many words.
FEWEST_WORDS_OF_STATEMENT = 3


class Passage(NamedTuple):
    """A paragraph, table or quote with the code below it, or a `####` heading with all of those below it."""

    lines: list[Line]
    #: The tags comment below it.
    comment: Line | None

    @property
    def subheading(self) -> str:
        first = self.lines[0].text
        if marks := re.match(_SUBHEADING, first):
            return first[marks.end() :].strip()
        return ""

    def as_lead_in(self) -> str | None:
        """The title that it would give to a list right below it."""
        return lead_ins.lead_in_of([line.text[line.prefix :] for line in self.lines], touches_list=True)

    def is_statement(self, outline: Outline) -> bool:
        """Whether it says something by itself. An introductory quote, an example or a label does not."""
        first = self.lines[0]
        if first.kind is Kind.QUOTE or outline.mask_at(first.start):
            return False
        if len(self.lines) > 1:
            return not first.text.lstrip().startswith("<!--")
        if first.text.lstrip().startswith(("```", "~~~", "<!--")) or _announces(first):
            return False
        words = re.findall(r"\w+", first.text)
        if lead_ins.stands_out(first.text):
            return len(words) >= FEWEST_WORDS_OF_STATEMENT
        return bool(words)


def passages(lines: list[Line], outline: Outline, *, is_above_list: bool) -> Iterator[Passage]:
    """The passages in `lines`, which hold no entry. What leads into a list below them is left out."""
    if is_above_list:
        lines = _without_lead_in(lines, outline)
    gathered: list[Line] = []
    blanks: list[Line] = []
    is_under_heading = False
    for line in lines:
        if line.kind is Kind.BLANK:
            blanks.append(line)
            continue
        is_text = line.kind in (Kind.PLAIN, Kind.QUOTE)
        is_code = is_text and outline.mask_at(line.start) is not None
        is_heading = not is_code and re.match(_SUBHEADING, line.text) is not None
        if gathered and is_text and not is_heading and (is_code or is_under_heading or _goes_on(gathered, blanks)):
            gathered += [*blanks, line]
        else:
            if gathered:
                yield Passage(gathered, line if line.kind is Kind.METADATA else None)
            gathered = [line] if is_text else []
            is_under_heading = is_heading
        blanks = []
    if gathered:
        yield Passage(gathered, None)


def _goes_on(gathered: list[Line], blanks: list[Line]) -> bool:
    return not blanks or _announces(gathered[-1])


def _announces(line: Line) -> bool:
    return line.text.rstrip().rstrip("*_").endswith(_COLONS)


def _without_lead_in(lines: list[Line], outline: Outline) -> list[Line]:
    """`lines` up to their last paragraph, if that leads into the list below."""
    end = len(lines)
    while end and not _is_prose(lines[end - 1], outline):
        if lines[end - 1].kind in (Kind.SEPARATOR, Kind.METADATA):
            return lines
        end -= 1
    start = end
    while start and _is_prose(lines[start - 1], outline):
        start -= 1
    paragraph = [line.text[line.prefix :] for line in lines[start:end]]
    touches_list = all(line.kind is not Kind.BLANK for line in lines[end:])
    if paragraph and lead_ins.lead_in_of(paragraph, touches_list=touches_list):
        return lines[:start]
    return lines


def _is_prose(line: Line, outline: Outline) -> bool:
    return line.kind in (Kind.PLAIN, Kind.QUOTE) and not outline.mask_at(line.start)
