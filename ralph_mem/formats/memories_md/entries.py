"""Reading the entries in one stretch of a memories.md: Ralph's own, and those written by hand.

The prose between the entries of a memories.md: which lines belong together, and whether they are a memory.

The words that lead into a list, such as "Never do these:". Without them an item may say the opposite.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.formats.memories_md.outline import TEXT, Kind, Line, Outline, Section, read_lines
from ralph_mem.formats.text import ParseWarning, Span, encoding_warnings
from ralph_mem.model import ids
from ralph_mem.model.memory import FACT_TAG, Memory, MemoryType, casefold, concept, distinct_tags
from ralph_mem.text.dates import date_within, parse_date

_LONGEST = 300
# A whole line in bold or italics, or a heading below the level of entries.
_STANDS_OUT = r"\s*(?:#{4,6}\s+.+|(\*\*|__|\*|_).+\1:?)\s*"
_SENTENCE_END = r"(?<=[.!?])\s+"
_BAN = r"(?i)\b(?:never|not|no|avoid\w*|don['\u2019]?ts?|forbid\w*|prohibit\w*|ban(?:ned)?|anti-?patterns?)\b"


def lead_in_of(paragraph: list[str], *, touches_list: bool) -> str | None:
    """The last sentence of the lines above a list, ending in a colon. None if they do not lead into it."""
    if paragraph[-1].lstrip().startswith("|"):
        return None  # A table.
    if stands_out(paragraph[-1]):
        text = paragraph[-1]
    else:
        text = re.split(_SENTENCE_END, " ".join(paragraph).strip())[-1]
        if not (touches_list or text.rstrip("*_").endswith((":", "\uff1a")) or re.search(_BAN, text)):
            return None
    words = " ".join(text.split()).strip("#*_:\uff1a. ")
    if not words:
        return None
    if len(words) > _LONGEST:
        words = f"{words[: _LONGEST // 2]} … {words[-_LONGEST // 2 :]}"
    return f"{words}:"


def is_all_of(lead_in: str, text: str) -> bool:
    """Whether a lead-in has every word of the text that it was taken from."""
    return re.findall(r"[^\W_]+", lead_in) == re.findall(r"[^\W_]+", text)


def stands_out(line: str) -> bool:
    return re.fullmatch(_STANDS_OUT, line) is not None


def bears_on_meaning(title: str | None) -> bool:
    """Whether a text must not be read without this title. Ralph reads no titles, so it is given these in the text."""
    if not title:
        return False
    return title.endswith(":") or re.search(_BAN, title) is not None


def with_title(content: str, title: str | None) -> str:
    """An entry's quoted text, where `title` stands in its heading."""
    if bears_on_meaning(title):
        return f"{title}\n{content}"
    return content


def without_title(quoted: str, title: str | None) -> str:
    """The inverse of `with_title`."""
    first_line, _, rest = quoted.partition("\n")
    if rest.strip() and first_line.rstrip() == title and bears_on_meaning(title):
        return rest
    return quoted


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
        return lead_in_of([line.text[line.prefix :] for line in self.lines], touches_list=True)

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
        if stands_out(first.text):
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
    if paragraph and lead_in_of(paragraph, touches_list=touches_list):
        return lines[:start]
    return lines


def _is_prose(line: Line, outline: Outline) -> bool:
    return line.kind in (Kind.PLAIN, Kind.QUOTE) and not outline.mask_at(line.start)


#: Markdown's idiom for ending a block. It keeps a list from joining the entry above it.
SEPARATOR = "<!-- -->"

#: An id that is written in the file, as against one that we derive. It is looser than Ralph's own shape.
OWN_ID = re.compile(r"(?i:mem)-[0-9]+-[0-9A-Za-z][\w-]*", re.ASCII)
# A line that is indented this much further than a list item belongs to it.
_ITEM_INDENT = 2
_TAB_WIDTH = 4
_TAGS_TO_THE_END = r"(?is)\s*+(?:tags?|created)\s*+:(?:(?!-->).)*+-->"


class Metadata(NamedTuple):
    tags: tuple[str, ...] = ()
    created: date | None = None
    #: The parts of the comment that we do not understand.
    unread: tuple[str, ...] = ()


class Entry(NamedTuple):
    memory: Memory
    section: Section
    span: Span
    #: Empty for a list item, and for prose.
    heading: Span
    body: Span
    comment: Span | None = None
    metadata: Metadata = Metadata()
    has_own_id: bool = False
    #: Conflict markers inside the entry.
    markers: tuple[Span, ...] = ()
    #: Whether it is a paragraph, a table, a quote, a `####` heading, or a `###` heading with nothing below it.
    is_prose: bool = False
    #: Whether it is prose that would take in a paragraph put below it.
    takes_more: bool = False

    @property
    def lacks_heading(self) -> bool:
        """Whether it is a list item or prose, which have no heading to hold an id."""
        return self.heading.start == self.heading.end

    @property
    def is_open_ended(self) -> bool:
        """Whether lines put after it could become part of it."""
        if self.lacks_heading:
            return self.takes_more
        return self.comment is None or self.comment.start < self.body.start


def read_entries(
    data: bytes, outline: Outline, section: Section, span: Span, warnings: list[ParseWarning]
) -> list[Entry]:
    """The entries within `span`. What is wrong with them is added to `warnings`."""
    warnings += encoding_warnings(data[span.start : span.end], span.start)
    lines = list(read_lines(data, outline, span))
    entries = []
    prose: list[Passage] = []
    between: list[Line] = []
    lead_in = _LeadIn(section, outline)
    index = 0
    while index < len(lines):
        line = lines[index]
        if between and line.kind in (Kind.HEADING, Kind.ITEM):
            prose += passages(between, outline, is_above_list=line.kind is Kind.ITEM)
            between = []
        if line.kind is Kind.HEADING:
            stop = _end_of_headed_entry(lines, index)
            entry = _headed_entry(line, lines[index + 1 : stop], section, warnings)
            if entry:
                entries.append(entry)
            lead_in.pass_entry(entry)
        elif line.kind is Kind.ITEM:
            stop = _end_of_item(lines, index)
            comment = _tags_comment_at(lines, stop)
            entries.append(_list_item(lines[index:stop], comment, section, lead_in.title_of_item(), warnings))
        else:
            stop = index + 1
            lead_in.pass_line(line)
            if between or line.kind is not Kind.BLANK:
                between.append(line)
        index = stop
    prose += passages(between, outline, is_above_list=False)
    if prose:
        entries += _prose_entries(prose, entries, section, outline, warnings)
        entries.sort(key=attrgetter("span"))
    return entries


def _prose_entries(
    prose: list[Passage], others: list[Entry], section: Section, outline: Outline, warnings: list[ParseWarning]
) -> Iterator[Entry]:
    """An entry for each passage that has tags, or that states something below a section's heading."""
    # A lead-in is still one after the items of its list were written in Ralph's form.
    titles = {entry.memory.title or "" for entry in others if entry.has_own_id}
    titles |= {title.removeprefix(f"{section.title} / ") for title in titles}
    for passage in prose:
        if passage.comment is None:
            if section.is_introduction and not passage.subheading:
                continue
            if not passage.is_statement(outline) or passage.as_lead_in() in titles:
                continue
        subheading = passage.subheading
        body = passage.lines
        if subheading:
            body = _body(body[1:])
        content = _content(body, keep_spaces=False)
        if not content.strip():
            content, subheading = subheading, ""
        if not content:
            continue
        title = " / ".join(filter(None, (section.title, subheading))) or None
        memory = Memory(_derived_id(section, subheading, content), section.memory_type, content, title=title)
        entry = _bare_entry(memory, passage.lines, passage.comment, section, warnings)
        yield entry._replace(is_prose=True, takes_more=bool(passage.subheading) or content.endswith(":"))


def _bare_entry(
    memory: Memory, lines: list[Line], comment: Line | None, section: Section, warnings: list[ParseWarning]
) -> Entry:
    """An entry with no heading to hold an id. Its first edit writes all of it anew, so all of it is its body."""
    span = Span(lines[0].start, lines[-1].end)
    metadata = Metadata()
    if comment:
        span = Span(span.start, max(span.end, comment.end))
        metadata = _metadata(comment, warnings)
        memory = replace(memory, memory_type=_type_of(section, metadata), tags=metadata.tags)
    if created := metadata.created or section.created:
        memory = replace(memory, created=created)
    return Entry(memory, section, span, heading=Span(span.start, span.start), body=span, metadata=metadata)


def _type_of(section: Section, metadata: Metadata) -> MemoryType:
    if section.memory_type is MemoryType.CONTEXT and FACT_TAG in map(casefold, metadata.tags):
        return MemoryType.FACT
    return section.memory_type


def _tags_comment_at(lines: list[Line], index: int) -> Line | None:
    """The tags comment at `index`, or past the blank lines there."""
    while index < len(lines) and lines[index].kind is Kind.BLANK:
        index += 1
    if index < len(lines) and lines[index].kind is Kind.METADATA:
        return lines[index]
    return None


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
        elif line.kind is Kind.SEPARATOR or (line.kind is Kind.METADATA and self._paragraph):
            self.pass_entry(None)

    def pass_entry(self, entry: Entry | None) -> None:
        """An item that we have edited has become an entry, and the list goes on below it."""
        self._paragraph = []
        self._title = self._section.title or None
        if entry and entry.has_own_id and (entry.memory.title or "").endswith(":"):
            self._title = entry.memory.title

    def title_of_item(self) -> str | None:
        if self._paragraph:
            words = lead_in_of(self._paragraph, touches_list=not self._is_ended)
            self._title = " / ".join(filter(None, (self._section.title, words))) or None
            self._paragraph = []
        return self._title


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
        if kind not in TEXT:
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


def _headed_entry(heading: Line, lines: list[Line], section: Section, warnings: list[ParseWarning]) -> Entry | None:
    """The entry made of a heading and the `lines` below it, or None if they hold no text."""
    name = _heading_text(heading)
    own_id = OWN_ID.match(name)
    body = _body(lines)
    # Trailing spaces are part of a quoted text, unless the heading shows that an editor padded every line.
    content = _content(body, keep_spaces=not heading.text[-1].isspace())
    if not content.strip():
        if own_id:
            warnings.append(ParseWarning(heading.start, f"{own_id[0]} has no text, so it is skipped"))
        if own_id or not name:
            return None
        memory = Memory(_derived_id(section, "", name), section.memory_type, name, title=section.title or None)
        entry = _bare_entry(memory, [heading], _last_tags_comment(lines), section, warnings)
        return entry._replace(is_prose=True, takes_more=True)

    end = body[-1].end
    if comment := _last_tags_comment(lines):
        metadata = _metadata(comment, warnings)
        comment_span = Span(comment.start, comment.end)
        end = max(end, comment.end)
    else:
        metadata = Metadata()
        comment_span = None

    if own_id:
        title = name[own_id.end() :].lstrip(": \t")
        memory_id = own_id[0]
        content = without_title(content, title)
    else:
        title = name
        memory_id = _derived_id(section, title, content)

    created = metadata.created or date_within(title) or ids.date_in(memory_id) or section.created
    return Entry(
        Memory(memory_id, _type_of(section, metadata), content, metadata.tags, created, title=title or None),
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
    positions = [index for index, line in enumerate(lines) if line.kind in TEXT]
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
            texts.append(line.text.rstrip() + "\n" * line.repeats)
    return "\n".join(texts)


def _metadata(comment: Line, warnings: list[ParseWarning]) -> Metadata:
    """Read a comment such as `<!-- tags: a, b | created: 2026-03-02 -->`."""
    tags: list[str] = []
    created = None
    unread = []
    inside = comment.text.strip().removeprefix("<!--").removesuffix("-->")
    if "\n" in inside:
        inside = re.sub(r"(?i)(?<=\s)(?=(?:created|tags?) ?:)", "|", " ".join(inside.split()))
    for part in inside.split("|"):
        key, colon, value = part.partition(":")
        key = key.strip().lower()
        if key in ("created", "date"):
            written = value.strip()
            try:
                created = parse_date(written) if written else None
            except ValueError as error:
                warnings.append(ParseWarning(comment.start, str(error)))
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
    margin = _indent(lines[first].text) + _ITEM_INDENT
    stop = first + 1
    for index in range(first + 1, len(lines)):
        line = lines[index]
        if line.kind is Kind.BLANK:
            continue
        continues_directly = line.kind is Kind.PLAIN and index == stop
        if _indent(line.text) < margin and not continues_directly:
            break
        stop = index + 1
    return stop


def _indent(text: str) -> int:
    leading_space = text.removesuffix(text.lstrip())
    return len(leading_space.expandtabs(_TAB_WIDTH))


def _list_item(
    lines: list[Line], comment: Line | None, section: Section, title: str | None, warnings: list[ParseWarning]
) -> Entry:
    first = lines[0]
    texts = [first.text[first.prefix :].rstrip()]
    for line in lines[1:]:
        for text in line.text.split("\n"):
            depth = max(0, _indent(text) - first.prefix)
            texts.append((" " * depth + text.lstrip()).rstrip() + "\n" * line.repeats)
    content = "\n".join(texts)
    # A tags comment inside the item counts toward its id, as it did in version 0.1.
    memory_id = _derived_id(section, "", content)
    if comment is None and content.endswith("-->"):
        text, opening, rest = content.rpartition("<!--")
        if text.strip() and re.fullmatch(_TAGS_TO_THE_END, rest):
            content = text.rstrip()
            comment = lines[-1]._replace(text=opening + rest)
    return _bare_entry(Memory(memory_id, section.memory_type, content, title=title), lines, comment, section, warnings)


def _derived_id(section: Section, title: str, content: str) -> str:
    return ids.derived_entry_id(section.id_type, concept(title), concept(content))
