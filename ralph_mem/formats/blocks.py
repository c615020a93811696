"""A memories.md cut into blocks with nothing left over: headings, entries and lines of prose."""

from collections.abc import Iterator
from typing import NamedTuple

from ralph_mem.formats.entries import Entry
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.outline import Masked, Section
from ralph_mem.formats.text import line_end, past_blank_lines


class Block(NamedTuple):
    section: Section
    #: The blank lines above it.
    lead: bytes
    source: bytes
    entry: Entry | None = None
    is_heading: bool = False
    is_oversized: bool = False


def blocks_of(document: Document, after: int = 0) -> Iterator[Block]:
    """The blocks from the offset `after` on. The blank lines that end the file belong to no block."""
    data = document.data
    entries = {entry.span.start: entry for entry in document.entries}
    oversized = {span.start: span.end for span in document.oversized}
    lead_start = after
    for number, section in enumerate(document.outline.sections):
        start = max(section.start, after)
        while start < section.end:
            entry = entries.get(start)
            # The first section is what stands above all headings.
            is_heading = number > 0 and start == section.start
            end = section.body if is_heading else oversized.get(start) or _block_end(document, start, entry)
            if data[start:end].strip():
                yield Block(section, data[lead_start:start], data[start:end], entry, is_heading, start in oversized)
                lead_start = end
            start = past_blank_lines(data, end, section.end)


def _block_end(document: Document, start: int, entry: Entry | None) -> int:
    """An entry, a code fence or a comment is one block. Anything else is a block for each line."""
    if entry:
        return entry.span.end
    mask = document.outline.mask_at(start)
    if mask and mask.kind is not Masked.MARKER:
        return mask.end
    return line_end(document.data, start)
