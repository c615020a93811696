"""Reading the entries in one stretch of a memories.md: Ralph's own, and those written by hand.

An entry is a `###` heading with its text, a list item, or a passage of prose that states something. The words that
lead into a list, such as "Never do these:", become the title of each item, which may say the opposite without them.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.formats.memories_md.outline import Line, LineKind, Outline, Section
from ralph_mem.formats.text import ParseWarning, Span, encoding_warnings
from ralph_mem.model import ids
from ralph_mem.model.memory import FACT_TAG, Memory, MemoryType, casefold, distinct_tags, text_key
from ralph_mem.text.dates import date_within, parse_date

#: Markdown's idiom for ending a block. It keeps a list from joining the entry above it.
SEPARATOR = "<!-- -->"
#: An id that is written in the file, as against one that we derive. It is looser than Ralph's own shape.
OWN_ID = re.compile(r"(?i:mem)-[0-9]+-[0-9A-Za-z][\w-]*", re.ASCII)
#: A heading with nothing below it is a label, unless it has this many words.
FEWEST_WORDS_OF_STATEMENT = 3

_TEXT = (LineKind.QUOTE, LineKind.ITEM, LineKind.PLAIN)
# A line that is indented this much further than a list item belongs to it.
_ITEM_INDENT = 2
_TAB_WIDTH = 4
_LONGEST_LEAD_IN = 300
_SUBHEADING = re.compile(r" {0,3}#{4,6}\s+(?=\S)")
# A whole line in bold or italics, or a heading below the level of entries.
_STANDS_OUT = re.compile(r"\s*(?:#{4,6}\s+.+|(\*\*|__|\*|_).+\1:?)\s*")
_BAN = re.compile(
    r"(?i)\b(?:never|not|no|avoid\w*|don['\u2019]?ts?|forbid\w*|prohibit\w*|ban(?:ned)?|anti-?patterns?)\b"
)
_TAGS_TO_THE_END = re.compile(r"(?is)\s*+(?:tags?|created)\s*+:(?:(?!-->).)*+-->")


class Metadata(NamedTuple):
    """What a comment such as `<!-- tags: a, b | created: 2026-03-02 -->` says."""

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


class _Passage(NamedTuple):
    """A paragraph, table or quote with the code below it, or a `####` heading with all of those below it."""

    lines: list[Line]
    #: The tags comment below it.
    comment: Line | None


def bears_on_meaning(title: str | None) -> bool:
    """Whether a text must not be read without this title. Ralph reads no titles, so it is given these in the text."""
    return title is not None and (title.endswith(":") or _BAN.search(title) is not None)


def with_title(content: str, title: str | None) -> str:
    """An entry's quoted text, where `title` stands in its heading."""
    return f"{title}\n{content}" if bears_on_meaning(title) else content


def is_all_of(lead_in: str, text: str) -> bool:
    """Whether a lead-in has every word of the text that it was taken from."""
    return re.findall(r"[^\W_]+", lead_in) == re.findall(r"[^\W_]+", text)


def read_entries(
    data: bytes, outline: Outline, section: Section, span: Span, warnings: list[ParseWarning]
) -> list[Entry]:
    """The entries within `span`. What is wrong with them is added to `warnings`."""
    warnings += encoding_warnings(data[span.start : span.end], span.start)
    lines = list(outline.lines(span))
    entries = []
    passages: list[_Passage] = []
    between: list[Line] = []
    list_title = section.title or None
    index = 0
    while index < len(lines):
        line = lines[index]
        if line.kind is LineKind.HEADING:
            passages += _split_passages(between)
            stop = _end_of_headed_entry(lines, index)
            list_title = section.title or None
            if entry := _headed_entry(line, lines[index + 1 : stop], section, warnings):
                entries.append(entry)
                # An item that we have edited has become an entry, and its list goes on below it.
                if entry.has_own_id and (entry.memory.title or "").endswith(":"):
                    list_title = entry.memory.title
        elif line.kind is LineKind.ITEM:
            above, lead_in = _split_off_lead_in(between)
            passages += _split_passages(above)
            if any(each.is_prose or each.kind is LineKind.SEPARATOR for each in between):
                list_title = _title_below(section, lead_in)
            stop = _end_of_item(lines, index)
            entries.append(_list_item(lines[index:stop], _tags_comment_at(lines, stop), section, list_title, warnings))
        else:
            if between or line.kind is not LineKind.BLANK:
                between.append(line)
            index += 1
            continue
        between = []
        index = stop
    passages += _split_passages(between)
    if passages:
        entries += _prose_entries(passages, entries, section, warnings)
        entries.sort(key=attrgetter("span"))
    return entries


def _end_of_headed_entry(lines: list[Line], heading: int) -> int:
    """The index past an entry's last line. It ends at its tags comment, or else at the next heading."""
    first_text_kind = None
    block_after_quote = None
    stop = len(lines)
    for index in range(heading + 1, len(lines)):
        kind = lines[index].kind
        if kind in (LineKind.HEADING, LineKind.SEPARATOR):
            stop = index
            break
        if kind is LineKind.METADATA and first_text_kind:
            return index + 1
        if kind not in _TEXT:
            continue
        first_text_kind = first_text_kind or kind
        is_new_block = kind is LineKind.ITEM or (kind is LineKind.PLAIN and lines[index - 1].kind is LineKind.BLANK)
        if is_new_block and first_text_kind is LineKind.QUOTE and block_after_quote is None:
            block_after_quote = index
    # In Ralph's form the text is the quote, so a block that follows it is something else.
    if block_after_quote and OWN_ID.match(lines[heading].unmarked.strip()):
        return block_after_quote
    return stop


def _headed_entry(heading: Line, lines: list[Line], section: Section, warnings: list[ParseWarning]) -> Entry | None:
    """The entry made of a heading and the `lines` below it, or None if they hold no text."""
    name = heading.unmarked.strip()
    own_id = OWN_ID.match(name)
    comment = next((line for line in reversed(lines) if line.kind is LineKind.METADATA), None)
    body = _trim_to_text(lines)
    # Trailing spaces are part of a quoted text, unless the heading shows that an editor padded every line.
    content = _join_text(body, keep_spaces=not heading.text[-1].isspace())
    if not content.strip():
        if own_id:
            warnings.append(ParseWarning(heading.start, f"{own_id[0]} has no text, so it is skipped"))
        if own_id or not name:
            return None
        memory = Memory(_derive_id(section, "", name), section.memory_type, name, title=section.title or None)
        return _bare_entry(memory, [heading], comment, section, warnings)._replace(is_prose=True, takes_more=True)

    if own_id:
        memory_id, title = own_id[0], name[own_id.end() :].lstrip(": \t")
        first_line, _, rest = content.partition("\n")
        if rest.strip() and first_line.rstrip() == title and bears_on_meaning(title):
            content = rest  # `with_title` put the first line there.
    else:
        memory_id, title = _derive_id(section, name, content), name

    metadata = _read_metadata(comment, warnings)
    created = metadata.created or date_within(title) or ids.date_in(memory_id) or section.created
    end = max(body[-1].end, comment.end if comment else 0)
    return Entry(
        Memory(memory_id, _memory_type(section, metadata), content, metadata.tags, created, title=title or None),
        section,
        span=Span(heading.start, end),
        heading=heading.span,
        body=Span(body[0].start, body[-1].end),
        comment=comment.span if comment else None,
        metadata=metadata,
        has_own_id=own_id is not None,
        markers=tuple(line.span for line in lines if line.kind is LineKind.MARKER and line.end <= end),
    )


def _end_of_item(lines: list[Line], first: int) -> int:
    """The index past a list item's last line."""
    margin = _indent(lines[first].text) + _ITEM_INDENT
    stop = first + 1
    for index in range(first + 1, len(lines)):
        line = lines[index]
        if line.kind is LineKind.BLANK:
            continue
        continues_directly = line.kind is LineKind.PLAIN and index == stop
        if _indent(line.text) < margin and not continues_directly:
            break
        stop = index + 1
    return stop


def _tags_comment_at(lines: list[Line], index: int) -> Line | None:
    """The tags comment at `index`, or past the blank lines there."""
    while index < len(lines) and lines[index].kind is LineKind.BLANK:
        index += 1
    return lines[index] if index < len(lines) and lines[index].kind is LineKind.METADATA else None


def _list_item(
    lines: list[Line], comment: Line | None, section: Section, title: str | None, warnings: list[ParseWarning]
) -> Entry:
    first = lines[0]
    texts = [first.unmarked.rstrip()]
    for line in lines[1:]:
        for text in line.text.split("\n"):
            depth = max(0, _indent(text) - first.prefix)
            texts.append((" " * depth + text.lstrip()).rstrip() + "\n" * line.repeats)
    content = "\n".join(texts)
    # A tags comment inside the item counts toward its id, as it did in version 0.1.
    memory_id = _derive_id(section, "", content)
    if comment is None and content.endswith("-->"):
        text, opening, rest = content.rpartition("<!--")
        if text.strip() and _TAGS_TO_THE_END.fullmatch(rest):
            content = text.rstrip()
            comment = lines[-1]._replace(text=opening + rest)
    return _bare_entry(Memory(memory_id, section.memory_type, content, title=title), lines, comment, section, warnings)


def _split_off_lead_in(lines: list[Line]) -> tuple[list[Line], str | None]:
    """The lines above a list without their last paragraph, and its lead-in. Or all of them, if it has none."""
    end = len(lines)
    while end and not lines[end - 1].is_prose:
        if lines[end - 1].kind in (LineKind.SEPARATOR, LineKind.METADATA):
            return lines, None
        end -= 1
    start = end
    while start and lines[start - 1].is_prose:
        start -= 1
    touches_list = all(line.kind is not LineKind.BLANK for line in lines[end:])
    if end and (lead_in := _lead_in(lines[start:end], touches_list=touches_list)):
        return lines[:start], lead_in
    return lines, None


def _lead_in(paragraph: list[Line], *, touches_list: bool) -> str | None:
    """The last sentence of the lines above a list, ending in a colon. None if they do not lead into it."""
    text = paragraph[-1].unmarked
    if text.lstrip().startswith("|"):
        return None  # A table.
    if not _STANDS_OUT.fullmatch(text):
        text = re.split(r"(?<=[.!?])\s+", " ".join(line.unmarked for line in paragraph).strip())[-1]
        if not (touches_list or _ends_in_colon(text) or _BAN.search(text)):
            return None
    words = " ".join(text.split()).strip("#*_:\uff1a. ")
    if len(words) > _LONGEST_LEAD_IN:
        words = f"{words[: _LONGEST_LEAD_IN // 2]} … {words[-_LONGEST_LEAD_IN // 2 :]}"
    return f"{words}:" if words else None


def _split_passages(lines: list[Line]) -> Iterator[_Passage]:
    """The passages in `lines`, which hold no entry."""
    gathered: list[Line] = []
    blanks: list[Line] = []
    is_under_heading = False
    for line in lines:
        if line.kind is LineKind.BLANK:
            blanks.append(line)
            continue
        is_text = line.is_prose or line.is_code
        is_heading = line.is_prose and _SUBHEADING.match(line.text) is not None
        goes_on = gathered and (line.is_code or is_under_heading or not blanks or _ends_in_colon(gathered[-1].text))
        if goes_on and is_text and not is_heading:
            gathered += [*blanks, line]
        else:
            if gathered:
                yield _Passage(gathered, line if line.kind is LineKind.METADATA else None)
            gathered = [line] if is_text else []
            is_under_heading = is_heading
        blanks = []
    if gathered:
        yield _Passage(gathered, None)


def _prose_entries(
    passages: list[_Passage], others: list[Entry], section: Section, warnings: list[ParseWarning]
) -> Iterator[Entry]:
    """An entry for each passage that has tags, or that states something below a section's heading."""
    # A lead-in is still one after the items of its list were written in Ralph's form.
    titles = {entry.memory.title or "" for entry in others if entry.has_own_id}
    titles |= {title.removeprefix(f"{section.title} / ") for title in titles}
    for lines, comment in passages:
        marks = _SUBHEADING.match(lines[0].text)
        if comment is None:
            if section.is_introduction and not marks:
                continue
            if not _is_statement(lines) or _lead_in(lines, touches_list=True) in titles:
                continue
        subheading = lines[0].text[marks.end() :].strip() if marks else ""
        content = _join_text(_trim_to_text(lines[1:]) if marks else lines, keep_spaces=False)
        if not content.strip():
            content, subheading = subheading, ""
        if content:
            memory_id = _derive_id(section, subheading, content)
            memory = Memory(memory_id, section.memory_type, content, title=_title_below(section, subheading))
            entry = _bare_entry(memory, lines, comment, section, warnings)
            yield entry._replace(is_prose=True, takes_more=bool(marks) or content.endswith(":"))


def _is_statement(passage: list[Line]) -> bool:
    """Whether a passage says something by itself. An introductory quote, an example or a label does not."""
    first = passage[0]
    if first.kind is LineKind.QUOTE or first.is_code or first.text.lstrip().startswith("<!--"):
        return False
    if len(passage) > 1:
        return True
    if first.text.lstrip().startswith(("```", "~~~")) or _ends_in_colon(first.text):
        return False
    fewest_words = FEWEST_WORDS_OF_STATEMENT if _STANDS_OUT.fullmatch(first.text) else 1
    return len(re.findall(r"\w+", first.text)) >= fewest_words


def _bare_entry(
    memory: Memory, lines: list[Line], comment: Line | None, section: Section, warnings: list[ParseWarning]
) -> Entry:
    """An entry with no heading to hold an id. Its first edit writes all of it anew, so all of it is its body."""
    span = Span(lines[0].start, max(lines[-1].end, comment.end if comment else 0))
    metadata = _read_metadata(comment, warnings)
    created = metadata.created or section.created
    if comment or created:
        memory = replace(memory, memory_type=_memory_type(section, metadata), tags=metadata.tags, created=created)
    return Entry(memory, section, span, heading=Span(span.start, span.start), body=span, metadata=metadata)


def _read_metadata(comment: Line | None, warnings: list[ParseWarning]) -> Metadata:
    if comment is None:
        return Metadata()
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


def _trim_to_text(lines: list[Line]) -> list[Line]:
    """From the first line of text to the last."""
    positions = [index for index, line in enumerate(lines) if line.kind in _TEXT]
    return lines[positions[0] : positions[-1] + 1] if positions else []


def _join_text(body: list[Line], *, keep_spaces: bool) -> str:
    is_quoted = bool(body) and body[0].kind is LineKind.QUOTE
    texts = []
    for line in body:
        if line.kind is LineKind.QUOTE and is_quoted:
            texts.append(line.unmarked if keep_spaces else line.unmarked.rstrip())
        elif line.kind is not LineKind.MARKER:
            texts.append(line.text.rstrip() + "\n" * line.repeats)
    return "\n".join(texts)


def _memory_type(section: Section, metadata: Metadata) -> MemoryType:
    is_fact = section.memory_type is MemoryType.CONTEXT and FACT_TAG in map(casefold, metadata.tags)
    return MemoryType.FACT if is_fact else section.memory_type


def _title_below(section: Section, title: str | None) -> str | None:
    return " / ".join(filter(None, (section.title, title))) or None


def _ends_in_colon(text: str) -> bool:
    return text.rstrip().rstrip("*_").endswith((":", "\uff1a"))


def _indent(text: str) -> int:
    leading_space = text.removesuffix(text.lstrip())
    return len(leading_space.expandtabs(_TAB_WIDTH))


def _derive_id(section: Section, title: str, content: str) -> str:
    return ids.derived_entry_id(section.id_type, text_key(title), text_key(content))
