"""A memories.md as a whole. Entries are parsed a page at a time, and only when asked for."""

import re
import unicodedata
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

from ralph_mem.formats.entries import Entry, read_entries
from ralph_mem.formats.outline import Outline, Section
from ralph_mem.formats.text import Page, Problem, Span, Text
from ralph_mem.model.memory import Memory


class Document(Text):
    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.outline = Outline(self)
        self.problems = list(self.outline.problems)

    @cached_property
    def entries(self) -> list[Entry]:
        """Every entry, in file order. Reading them adds what is wrong with them to `problems`."""
        return [entry for stretch in self._stretches for entry in self._read(*stretch, self.problems)]

    def entries_that_may_hold(self, content: str) -> Iterator[Entry]:
        """The entries on every page where the longest line of `content` occurs."""
        line = max((line.strip() for line in content.split("\n")), key=len)
        needles = {line.encode(), *(unicodedata.normalize(form, line).encode() for form in ("NFC", "NFD"))}
        for section, span in self._stretches:
            if any(self.data.find(needle, *span) >= 0 for needle in needles):
                yield from self._read(section, span, [])

    def has_id(self, memory_id: str) -> bool:
        """Whether a heading spells this id out. The text of another entry may well mention it."""
        needle = memory_id.encode()
        return needle in self.data and re.search(rb"(?m)^ {0,3}###\W*" + re.escape(needle), self.data) is not None

    def pages(self) -> Iterator[Page]:
        view, masks = memoryview(self.data), self.outline.masks
        for section, span in self._stretches:
            first = bisect_right(masks, span.start, key=lambda mask: mask.end)
            last = bisect_left(masks, span.end, key=lambda mask: mask.start)
            masked = [(mask.start - span.start, mask.end - span.start) for mask in masks[first:last]]
            setting = f"{section.memory_type} {section.title} {section.created} {masked}"
            checksum = zlib.crc32(view[span.start : span.end], zlib.crc32(setting.encode()))
            yield Page(f"{span.end - span.start}:{checksum}", partial(self._memories, section, span))

    @cached_property
    def _stretches(self) -> list[tuple[Section, Span]]:
        cuts, stretches = self.outline.cuts, []
        for section in self.outline.sections:
            inside = cuts[bisect_right(cuts, section.body) : bisect_left(cuts, section.end)]
            stretches += [(section, Span(*ends)) for ends in pairwise([section.body, *inside, section.end])]
        return stretches

    def _read(self, section: Section, span: Span, problems: list[Problem]) -> list[Entry]:
        return read_entries(self.data, self.outline, section, span, problems)

    def _memories(self, section: Section, span: Span, problems: list[Problem]) -> list[Memory]:
        return [entry.memory for entry in self._read(section, span, problems)]
