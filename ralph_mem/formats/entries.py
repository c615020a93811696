"""Reading the entries in one stretch of a memories.md: Ralph's own, and those written by hand."""

import re
from collections.abc import Iterator
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from ralph_mem.formats.dates import date_within, parse_date
from ralph_mem.formats.outline import Masked, Outline, Section
from ralph_mem.formats.text import Problem, Span, encoding_problems, line_end, readable
from ralph_mem.model import ids
from ralph_mem.model.memory import FACT_TAG, Memory, MemoryType, concept, distinct_tags, fold

#: Markdown's idiom for ending a block. It keeps a list from joining the entry above it.
SEPARATOR = "<!-- -->"

_LINE = re.compile(
    r"(?P<heading> {0,3}###(?:\s|$|(?=mem-)))|(?P<quote> {0,3}>[ \xa0]?)"
    r"|(?P<metadata>\s*<!--\s*(?i:tags?|created)\s*:)"
    r"|(?P<separator><!-- -->\s*$)|(?P<aside>\s*<!--.*-->\s*$| ?(?:[-*_]\s*+){3,}+$)"
    r"|(?P<item> {0,3}(?:[-*+•]|[0-9]{1,9}[.)])\s+(?=\S))|(?P<blank>\s*$)"
)
OWN_ID = re.compile(r"(?i:mem)-[0-9]+-[0-9A-Za-z][\w-]*", re.ASCII)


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
_TEXT = (Kind.QUOTE, Kind.ITEM, Kind.PLAIN)
_MASKED = {Masked.CODE: Kind.PLAIN, Masked.COMMENT: Kind.ASIDE, Masked.MARKER: Kind.MARKER}


class Line(NamedTuple):
    kind: Kind
    start: int
    end: int
    text: str
    #: The length of what marks the line as a heading, a quote or a list item.
    prefix: int = 0


class Metadata(NamedTuple):
    tags: tuple[str, ...] = ()
    created: date | None = None
    #: The parts of the comment that we do not understand.
    unread: tuple[str, ...] = ()


class Entry(NamedTuple):
    memory: Memory
    section: Section
    span: Span
    #: Empty for a list item.
    heading: Span
    body: Span
    comment: Span | None = None
    metadata: Metadata = Metadata()
    has_own_id: bool = False
    #: Conflict markers inside the entry.
    markers: tuple[Span, ...] = ()

    @property
    def is_list_item(self) -> bool:
        return self.heading.start == self.heading.end

    @property
    def is_open_ended(self) -> bool:
        """Whether lines put after it could become part of it."""
        return not self.is_list_item and (self.comment is None or self.comment.start < self.body.start)


def read_entries(data: bytes, outline: Outline, section: Section, span: Span, problems: list[Problem]) -> list[Entry]:
    problems += encoding_problems(data[span.start : span.end], span.start)
    lines = list(_lines(data, outline, span))
    entries, index = [], 0
    while index < len(lines):
        stop, entry = index + 1, None
        if lines[index].kind is Kind.HEADING:
            stop = _end_of_headed(lines, index)
            entry = _headed(lines[index], lines[index + 1 : stop], section, problems)
        elif lines[index].kind is Kind.ITEM:
            stop = _end_of_item(lines, index)
            entry = _list_item(lines[index:stop], section)
        if entry:
            entries.append(entry)
        index = stop
    return entries


def _lines(data: bytes, outline: Outline, span: Span) -> Iterator[Line]:
    start = span.start
    while start < span.end:
        end = line_end(data, start)
        text = readable(data[start:end]).removesuffix("\n").removesuffix("\r")
        if outline.masks and (mask := outline.mask_at(start)):
            yield Line(_MASKED[mask.kind], start, end, text)
        elif match := _LINE.match(text):
            yield Line(_KINDS[str(match.lastgroup)], start, end, text, match.end())
        else:
            yield Line(Kind.PLAIN, start, end, text)
        start = end


def _end_of_headed(lines: list[Line], heading: int) -> int:
    """An entry ends at its tags comment, or else at the next heading."""
    first_text, after_quote = None, None
    stop = len(lines)
    for index in range(heading + 1, len(lines)):
        kind = lines[index].kind
        if kind in (Kind.HEADING, Kind.SEPARATOR):
            stop = index
            break
        if kind is Kind.METADATA and first_text:
            return index + 1
        if kind in _TEXT:
            first_text = first_text or kind
            is_new_block = kind is Kind.ITEM or (kind is Kind.PLAIN and lines[index - 1].kind is Kind.BLANK)
            if first_text is Kind.QUOTE and is_new_block:
                after_quote = after_quote or index
    # In Ralph's form the text is the quote, so a block that follows it is something else.
    return after_quote if after_quote and OWN_ID.match(_heading_text(lines[heading])) else stop


def _headed(heading: Line, lines: list[Line], section: Section, problems: list[Problem]) -> Entry | None:
    name = _heading_text(heading)
    own_id = OWN_ID.match(name)
    positions = [index for index, line in enumerate(lines) if line.kind in _TEXT]
    body = lines[positions[0] : positions[-1] + 1] if positions else []
    # Trailing spaces are part of a quoted text, unless the heading shows that an editor padded every line.
    content = _content(body, keep_spaces=not heading.text[-1].isspace())
    if not content.strip():
        if own_id:
            problems.append(Problem(heading.start, f"{own_id[0]} has no text, so it is skipped"))
        return None
    comment = next((line for line in reversed(lines) if line.kind is Kind.METADATA), None)
    metadata = _metadata(comment, problems) if comment else Metadata()
    title = (name[own_id.end() :].lstrip(": \t") if own_id else name) or None
    memory_id = own_id[0] if own_id else _derived_id(section, title, content)
    created = metadata.created or date_within(title or "") or ids.date_in(memory_id) or section.created
    memory_type = section.memory_type
    if memory_type is MemoryType.CONTEXT and FACT_TAG in map(fold, metadata.tags):
        memory_type = MemoryType.FACT
    end = max(body[-1].end, comment.end if comment else 0)
    return Entry(
        Memory(memory_id, memory_type, content, metadata.tags, created, title=title),
        section,
        span=Span(heading.start, end),
        heading=Span(heading.start, heading.end),
        body=Span(body[0].start, body[-1].end),
        comment=Span(comment.start, comment.end) if comment else None,
        metadata=metadata,
        has_own_id=own_id is not None,
        markers=tuple(Span(line.start, line.end) for line in lines if line.kind is Kind.MARKER and line.end <= end),
    )


def _heading_text(heading: Line) -> str:
    return heading.text[heading.prefix :].strip()


def _content(body: list[Line], *, keep_spaces: bool) -> str:
    is_quoted = bool(body) and body[0].kind is Kind.QUOTE
    texts = []
    for line in body:
        if line.kind is Kind.QUOTE and is_quoted:
            texts.append(line.text[line.prefix :] if keep_spaces else line.text[line.prefix :].rstrip())
        elif line.kind is not Kind.MARKER:
            texts.append(line.text.rstrip())
    return "\n".join(texts)


def _metadata(comment: Line, problems: list[Problem]) -> Metadata:
    tags: list[str] = []
    created, unread = None, []
    inside = comment.text.strip().removeprefix("<!--").removesuffix("-->")
    for part in inside.split("|"):
        key, colon, value = part.partition(":")
        key = key.strip().lower()
        if key in ("created", "date"):
            try:
                created = parse_date(value.strip()) if value.strip() else None
            except ValueError as error:
                problems.append(Problem(comment.start, str(error)))
                unread.append(f"was {part.strip()}")
        elif key in ("tags", "tag") or not colon:
            tags += (value if colon else part).split(",")
        else:
            unread.append(part.strip())
    return Metadata(distinct_tags(tags), created, tuple(unread))


def _end_of_item(lines: list[Line], first: int) -> int:
    margin, stop = _indent(lines[first]) + 2, first + 1
    for index in range(first + 1, len(lines)):
        line = lines[index]
        if line.kind is Kind.BLANK:
            continue
        continues_directly = line.kind is Kind.PLAIN and index == stop
        if _indent(line) < margin and not continues_directly:
            break
        stop = index + 1
    return stop


def _indent(line: Line) -> int:
    return len(line.text[: len(line.text) - len(line.text.lstrip())].expandtabs(4))


def _list_item(lines: list[Line], section: Section) -> Entry:
    first = lines[0]
    texts = [first.text[first.prefix :]]
    for line in lines[1:]:
        texts.append(" " * max(0, _indent(line) - first.prefix) + line.text.lstrip())
    content = "\n".join(text.rstrip() for text in texts)
    memory_id = _derived_id(section, None, content)
    memory = Memory(memory_id, section.memory_type, content, (), section.created, title=section.title or None)
    span = Span(first.start, lines[-1].end)
    return Entry(memory, section, span, heading=Span(first.start, first.start), body=span)


def _derived_id(section: Section, title: str | None, content: str) -> str:
    return ids.derived_entry_id(section.memory_type, concept(title or ""), concept(content))
