"""A memories.md cut into blocks with nothing left over: headings, entries and lines of prose."""

from collections.abc import Iterator
from typing import NamedTuple

from ralph_mem.formats.entries import Entry
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.outline import Masked, Section
from ralph_mem.formats.text import line_end


class Block(NamedTuple):
    section: Section
    #: The blank lines above it.
    lead: bytes
    source: bytes
    entry: Entry | None = None
    is_heading: bool = False


def blocks_of(document: Document, after: int = 0) -> Iterator[Block]:
    """The blank lines that end the file belong to no block."""
    data, entries = document.data, {entry.span.start: entry for entry in document.entries}
    lead_start = after
    for number, section in enumerate(document.outline.sections):
        start = max(section.start, after)
        while start < section.end:
            entry, mask = entries.get(start), document.outline.mask_at(start)
            is_whole = mask is not None and mask.kind is not Masked.MARKER
            end = entry.span.end if entry else mask.end if mask and is_whole else line_end(data, start)
            if data[start:end].strip():
                is_heading = number > 0 and start == section.start
                yield Block(section, data[lead_start:start], data[start:end], entry, is_heading)
                lead_start = end
            start = end
