"""Cutting the versions of a memory file down to what concerns one memory, without parsing each of them."""

import re
from collections.abc import Iterator

from ralph_mem.formats import render
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import Text
from ralph_mem.merging.pending import OTHER_TEXT_OF
from ralph_mem.model.memory import Memory
from ralph_mem.stores.assembling import FileVersion
from ralph_mem.stores.kinds import ARRIVALS, MARKDOWN, NOTES

_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_SECTION_START = b"\n## "
_ENTRY_START = b"\n### "


class Excerpts:
    def __init__(self, memory: Memory) -> None:
        self._id = memory.id
        # A hand-written memory has an id that is derived from its text, and that no file spells out.
        plain_stretches = re.split(r'["\\\n]', memory.content)
        longest = max((stretch.strip() for stretch in plain_stretches), key=len)
        # The second text of two edits that clashed is a memory only beside the first.
        self._rival_of = str(memory.details.get(OTHER_TEXT_OF, ""))
        self._needles = [needle for needle in (memory.id, longest, self._rival_of) if needle]
        self._entries_by_surroundings: dict[bytes, bytes] = {}

    def of(self, file: FileVersion) -> FileVersion | None:
        """A small file that says the same of the memory. None if the file says nothing of it."""
        if file.name == self._id:
            return file
        near = surroundings(file, self._needles)
        if not near:
            return None
        if file.kind is not MARKDOWN:
            return file._replace(data=near)
        if near not in self._entries_by_surroundings:
            self._entries_by_surroundings[near] = self._own_entries(file.data)
        return file._replace(data=self._entries_by_surroundings[near])

    def _own_entries(self, data: bytes) -> bytes:
        """The memory's entry under its section's heading, or the whole file if the entry reads otherwise alone."""
        document = Document(data)
        entries = {}
        for needle in self._needles:
            for entry in document.entries_that_may_hold(needle):
                if entry.memory.id in (self._id, self._rival_of):
                    entries[entry.span] = entry.memory
        excerpt = b""
        for span, memory in entries.items():
            excerpt += render.section_heading(memory).encode() + b"\n\n" + document.at(span) + b"\n"
        if [entry.memory for entry in Document(excerpt).entries] == list(entries.values()):
            return excerpt
        return data


def surroundings(file: FileVersion, needles: list[str]) -> bytes:
    """The parts of a file that decide what it says where a needle occurs. Empty if none occurs."""
    data = file.data
    if data.startswith(_UTF16_MARKS):
        data = Text(data).data
    encoded = [needle.encode(errors="replace") for needle in needles]
    if file.kind in (NOTES, ARRIVALS):
        if any(needle in data for needle in encoded):
            return file.data
        return b""
    spans: set[tuple[int, int]] = set()
    for needle in encoded:
        if file.kind is MARKDOWN:
            spans.update(_entries_around(data, needle))
        else:
            spans.update(_lines_with(data, needle))
    return b"".join(data[start:end] + b"\n" for start, end in sorted(spans))


def _lines_with(data: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while (position := data.find(needle, end)) >= 0:
        end = _next(data, b"\n", position + len(needle))
        yield data.rfind(b"\n", 0, position) + 1, end


def _entries_around(data: bytes, needle: bytes) -> Iterator[tuple[int, int]]:
    """The span of each entry that holds the needle, with both of its neighbours, and of its section's heading."""
    end = 0
    own_end = 0
    while (position := data.find(needle, own_end)) >= 0:
        if (heading := data.rfind(_SECTION_START, end, position)) >= 0:
            yield heading, _next(data, b"\n", heading + 1)
        own_start = max(0, data.rfind(_ENTRY_START, 0, position))
        own_end = _next(data, _ENTRY_START, position + len(needle))
        end = _next(data, _ENTRY_START, own_end + 1)
        yield max(0, data.rfind(_ENTRY_START, 0, own_start)), end


def _next(data: bytes, mark: bytes, start: int) -> int:
    """Where the mark next occurs, or else the end."""
    position = data.find(mark, start)
    if position < 0:
        return len(data)
    return position
