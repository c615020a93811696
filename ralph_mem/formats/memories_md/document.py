"""A memories.md as a whole. Entries are parsed a page at a time, and only when asked for."""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, pairwise
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.formats.memories_md.entries import Entry, read_entries
from ralph_mem.formats.memories_md.outline import Masked, Outline, Section
from ralph_mem.formats.text import OVERSIZED_MESSAGE, Page, ParseWarning, Span, Text, line_end, past_blank_lines
from ralph_mem.model.limits import MAX_ENTRY_BYTES
from ralph_mem.model.memory import Memory, normalized

# No entry reaches past the start of a ### heading, or past the tags comment that ends the one above.
_ENTRY_BOUND = re.compile(rb"\n(?:(?= {0,3}###\s)|<!-- tags:[^\n]*+\n)")


class Block(NamedTuple):
    """A heading, an entry, a code fence, a comment, or one line of anything else."""

    section: Section
    #: The blank lines above it.
    lead: bytes
    source: bytes
    entry: Entry | None
    is_heading: bool
    is_oversized: bool


class Document(Text):
    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.outline = Outline(self)
        #: What is too large to be read as an entry. It stays in the file.
        self.oversized = list(self._oversized())
        self.warnings = list(self.outline.warnings)
        self.warnings += (ParseWarning(span.start, f"skipped: {OVERSIZED_MESSAGE}") for span in self.oversized)

    @cached_property
    def entries(self) -> list[Entry]:
        """Every entry, in file order. Reading them adds what is wrong with them to `warnings`."""
        return [entry for section, span in self._stretches for entry in self._read(section, span, self.warnings)]

    def entries_that_may_hold(self, content: str) -> Iterator[Entry]:
        """The entries on every page where the longest line of `content` occurs."""
        longest = max((line.strip() for line in content.split("\n")), key=len)
        spellings = {longest, normalized("NFC", longest), normalized("NFD", longest)}
        needles = [spelling.encode() for spelling in spellings]
        for section, span in self._stretches:
            if any(self.data.find(needle, *span) >= 0 for needle in needles):
                yield from self._read(section, span, [])

    def has_id(self, memory_id: str) -> bool:
        """Whether a heading spells this id out. The text of another entry may well mention it."""
        needle = memory_id.encode()
        heading = rb"(?m)^ {0,3}###\W*" + re.escape(needle)
        return needle in self.data and re.search(heading, self.data) is not None

    def blocks(self, after: int = 0) -> Iterator[Block]:
        """The file from the offset `after` on, with nothing left over but the blank lines that end it."""
        data = self.data
        entries = {entry.span.start: entry for entry in self.entries}
        oversized = dict(self.oversized)
        lead_start = after
        for number, section in enumerate(self.outline.sections):
            start = max(section.start, after)
            while start < section.end:
                entry, mask = entries.get(start), self.outline.mask_at(start)
                # The first section is what stands above all headings.
                is_heading = number > 0 and start == section.start
                if is_heading:
                    end = section.body
                elif entry or start in oversized:
                    end = entry.span.end if entry else oversized[start]
                else:
                    end = mask.end if mask and mask.kind is not Masked.MARKER else line_end(data, start)
                if data[start:end].strip():
                    yield Block(section, data[lead_start:start], data[start:end], entry, is_heading, start in oversized)
                    lead_start = end
                start = past_blank_lines(data, end, section.end)

    def pages(self) -> Iterator[Page]:
        for section, span in self._stretches:
            yield Page(self._page_key(section, span), partial(self._memories, section, span))

    def _page_key(self, section: Section, span: Span) -> str:
        """A checksum of the page's bytes, and of all outside them that decides how they are read."""
        masks = self.outline.masks
        first = bisect_right(masks, span.start, key=attrgetter("end"))
        last = bisect_left(masks, span.end, key=attrgetter("start"))
        masked = [(mask.start - span.start, mask.end - span.start) for mask in masks[first:last]]
        surroundings = f"{section.memory_type} {section.id_type} {section.is_introduction} {section.title}"
        surroundings += f" {section.created} {masked}"
        checksum = zlib.crc32(surroundings.encode())
        checksum = zlib.crc32(memoryview(self.data)[span.start : span.end], checksum)
        return f"{span.end - span.start}:{checksum}"

    @cached_property
    def _stretches(self) -> list[tuple[Section, Span]]:
        """The span of each page: the body of each section, divided at the outline's cuts, less what is oversized."""
        cuts = sorted({*self.outline.cuts, *chain.from_iterable(self.oversized)})
        stretches = []
        for section in self.outline.sections:
            inside = cuts[bisect_right(cuts, section.body) : bisect_left(cuts, section.end)]
            for start, end in pairwise([section.body, *inside, section.end]):
                if not any(skipped.start <= start < skipped.end for skipped in self.oversized):
                    stretches.append((section, Span(start, end)))
        return stretches

    def _oversized(self) -> Iterator[Span]:
        for section in self.outline.sections:
            if section.end - section.body <= MAX_ENTRY_BYTES:
                continue
            matches = _ENTRY_BOUND.finditer(self.data, section.body, section.end)
            bounds = (match.end() for match in matches if not self.outline.mask_at(match.start() + 1))
            for start, end in pairwise(chain([section.body], bounds, [section.end])):
                if end - start > MAX_ENTRY_BYTES:
                    yield Span(past_blank_lines(self.data, start, end), end)

    def _read(self, section: Section, span: Span, warnings: list[ParseWarning]) -> list[Entry]:
        return read_entries(self.data, self.outline, section, span, warnings)

    def _memories(self, section: Section, span: Span, warnings: list[ParseWarning]) -> list[Memory]:
        return [entry.memory for entry in self._read(section, span, warnings)]
