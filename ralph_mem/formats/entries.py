"""Reading the entries in one stretch of a memories.md: Ralph's own, and those written by hand."""

import re
from collections.abc import Iterator
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from ralph_mem.formats import lead_ins
from ralph_mem.formats.dates import date_within, parse_date
from ralph_mem.formats.outline import Masked, Outline, Section
from ralph_mem.formats.text import Problem, Span, encoding_problems, line_end, readable
from ralph_mem.model import ids
from ralph_mem.model.memory import FACT_TAG, Memory, MemoryType, concept, distinct_tags, fold

#: Markdown's idiom for ending a block. It keeps a list from joining the entry above it.
SEPARATOR = "<!-- -->"

# How each kind of line begins. The groups are named after the members of `Kind`.
_LINE = re.compile(
    r"(?P<heading> {0,3}###(?:\s|$|(?=mem-)))"  # "### Title", or "###mem-" with no space
    r"|(?P<quote> {0,3}>[ \xa0]?)"
    r"|(?P<metadata>\s*<!--\s*(?i:tags?|created)\s*:)"
    r"|(?P<separator><!-- -->\s*$)"
    r"|(?P<aside>\s*<!--.*-->\s*$| ?(?:[-*_]\s*+){3,}+$)"  # a one-line comment, or a rule such as "---"
    r"|(?P<item> {0,3}(?:[-*+•]|[0-9]{1,9}[.)])\s+(?=\S))"  # a bullet or a number, with text after it
    r"|(?P<blank>\s*$)"
)
#: An id that is written in the file, as against one that we derive. It is looser than Ralph's own shape.
OWN_ID = re.compile(r"(?i:mem)-[0-9]+-[0-9A-Za-z][\w-]*", re.ASCII)
# A line that is indented this much further than a list item belongs to it.
_ITEM_INDENT = 2
_TAB_WIDTH = 4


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
    """The entries within `span`. What is wrong with them is added to `problems`."""
    problems += encoding_problems(data[span.start : span.end], span.start)
    lines = list(_lines(data, outline, span))
    entries = []
    lead_in = _LeadIn(section, outline)
    index = 0
    while index < len(lines):
        if lines[index].kind is Kind.HEADING:
            stop = _end_of_headed_entry(lines, index)
            entry = _headed_entry(lines[index], lines[index + 1 : stop], section, problems)
            if entry:
                entries.append(entry)
            lead_in.pass_entry(entry)
        elif lines[index].kind is Kind.ITEM:
            stop = _end_of_item(lines, index)
            entries.append(_list_item(lines[index:stop], section, lead_in.title_of_item()))
        else:
            stop = index + 1
            lead_in.pass_line(lines[index])
        index = stop
    return entries


class _LeadIn:
    """Follows the lines of a section, to know what leads into each list item."""

    def __init__(self, section: Section, outline: Outline) -> None:
        self._section = section
        self._outline = outline
        self._title = section.title or None
        self._paragraph: list[str] = []
        self._is_ended = False

    def pass_line(self, line: Line) -> None:
        if line.kind is Kind.BLANK:
            self._is_ended = True
        elif line.kind in (Kind.PLAIN, Kind.QUOTE) and not self._outline.mask_at(line.start):
            if self._is_ended:
                self._paragraph = []
            self._paragraph.append(line.text[line.prefix :])
            self._is_ended = False
        elif line.kind is Kind.SEPARATOR:
            self.pass_entry(None)

    def pass_entry(self, entry: Entry | None) -> None:
        """An item that we have edited has become an entry, and the list goes on below it."""
        self._paragraph = []
        self._title = self._section.title or None
        if entry and entry.has_own_id and (entry.memory.title or "").endswith(":"):
            self._title = entry.memory.title

    def title_of_item(self) -> str | None:
        if self._paragraph:
            words = lead_ins.lead_in_of(self._paragraph, touches_list=not self._is_ended)
            self._title = " / ".join(filter(None, (self._section.title, words))) or None
            self._paragraph = []
        return self._title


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


def _end_of_headed_entry(lines: list[Line], heading: int) -> int:
    """The index past an entry's last line. It ends at its tags comment, or else at the next heading."""
    first_text_kind = None
    block_after_quote = None
    stop = len(lines)
    for index in range(heading + 1, len(lines)):
        kind = lines[index].kind
        if kind in (Kind.HEADING, Kind.SEPARATOR):
            stop = index
            break
        if kind is Kind.METADATA and first_text_kind:
            return index + 1
        if kind not in _TEXT:
            continue
        if first_text_kind is None:
            first_text_kind = kind
        is_new_block = kind is Kind.ITEM or (kind is Kind.PLAIN and lines[index - 1].kind is Kind.BLANK)
        if is_new_block and first_text_kind is Kind.QUOTE and block_after_quote is None:
            block_after_quote = index
    # In Ralph's form the text is the quote, so a block that follows it is something else.
    if block_after_quote and OWN_ID.match(_heading_text(lines[heading])):
        return block_after_quote
    return stop


def _headed_entry(heading: Line, lines: list[Line], section: Section, problems: list[Problem]) -> Entry | None:
    """The entry made of a heading and the `lines` below it, or None if they hold no text."""
    name = _heading_text(heading)
    own_id = OWN_ID.match(name)
    body = _body(lines)
    # Trailing spaces are part of a quoted text, unless the heading shows that an editor padded every line.
    content = _content(body, keep_spaces=not heading.text[-1].isspace())
    if not content.strip():
        if own_id:
            problems.append(Problem(heading.start, f"{own_id[0]} has no text, so it is skipped"))
        return None

    end = body[-1].end
    if comment := _last_tags_comment(lines):
        metadata = _metadata(comment, problems)
        comment_span = Span(comment.start, comment.end)
        end = max(end, comment.end)
    else:
        metadata = Metadata()
        comment_span = None

    if own_id:
        title = name[own_id.end() :].lstrip(": \t")
        memory_id = own_id[0]
        content = lead_ins.without_title(content, title)
    else:
        title = name
        memory_id = _derived_id(section, title, content)

    created = metadata.created or date_within(title) or ids.date_in(memory_id) or section.created
    memory_type = section.memory_type
    if memory_type is MemoryType.CONTEXT and FACT_TAG in map(fold, metadata.tags):
        memory_type = MemoryType.FACT
    return Entry(
        Memory(memory_id, memory_type, content, metadata.tags, created, title=title or None),
        section,
        span=Span(heading.start, end),
        heading=Span(heading.start, heading.end),
        body=Span(body[0].start, body[-1].end),
        comment=comment_span,
        metadata=metadata,
        has_own_id=own_id is not None,
        markers=tuple(Span(line.start, line.end) for line in lines if line.kind is Kind.MARKER and line.end <= end),
    )


def _body(lines: list[Line]) -> list[Line]:
    """From the first line of text to the last."""
    positions = [index for index, line in enumerate(lines) if line.kind in _TEXT]
    if not positions:
        return []
    return lines[positions[0] : positions[-1] + 1]


def _last_tags_comment(lines: list[Line]) -> Line | None:
    for line in reversed(lines):
        if line.kind is Kind.METADATA:
            return line
    return None


def _heading_text(heading: Line) -> str:
    return heading.text[heading.prefix :].strip()


def _content(body: list[Line], *, keep_spaces: bool) -> str:
    is_quoted = bool(body) and body[0].kind is Kind.QUOTE
    texts = []
    for line in body:
        if line.kind is Kind.QUOTE and is_quoted:
            quoted = line.text[line.prefix :]
            texts.append(quoted if keep_spaces else quoted.rstrip())
        elif line.kind is not Kind.MARKER:
            texts.append(line.text.rstrip())
    return "\n".join(texts)


def _metadata(comment: Line, problems: list[Problem]) -> Metadata:
    """Read a comment such as `<!-- tags: a, b | created: 2026-03-02 -->`."""
    tags: list[str] = []
    created = None
    unread = []
    inside = comment.text.strip().removeprefix("<!--").removesuffix("-->")
    for part in inside.split("|"):
        key, colon, value = part.partition(":")
        key = key.strip().lower()
        if key in ("created", "date"):
            written = value.strip()
            try:
                created = parse_date(written) if written else None
            except ValueError as error:
                problems.append(Problem(comment.start, str(error)))
                unread.append(f"was {part.strip()}")
        elif not colon:
            tags += part.split(",")
        elif key in ("tags", "tag"):
            tags += value.split(",")
        else:
            unread.append(part.strip())
    return Metadata(distinct_tags(tags), created, tuple(unread))


def _end_of_item(lines: list[Line], first: int) -> int:
    """The index past a list item's last line."""
    margin = _indent(lines[first]) + _ITEM_INDENT
    stop = first + 1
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
    leading_space = line.text.removesuffix(line.text.lstrip())
    return len(leading_space.expandtabs(_TAB_WIDTH))


def _list_item(lines: list[Line], section: Section, title: str | None) -> Entry:
    first = lines[0]
    texts = [first.text[first.prefix :]]
    for line in lines[1:]:
        depth = max(0, _indent(line) - first.prefix)
        texts.append(" " * depth + line.text.lstrip())
    content = "\n".join(text.rstrip() for text in texts)
    memory_id = _derived_id(section, "", content)
    memory = Memory(memory_id, section.memory_type, content, (), section.created, title=title)
    span = Span(first.start, lines[-1].end)
    return Entry(memory, section, span, heading=Span(first.start, first.start), body=span)


def _derived_id(section: Section, title: str, content: str) -> str:
    return ids.derived_entry_id(section.memory_type, concept(title), concept(content))
