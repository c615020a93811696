"""What Ralph makes of a memories.md."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_mem.formats.ralph import SECTIONS, SIGNIFICANT_LINE, is_heading
from ralph_mem.model.memory import MemoryType


class Reading(NamedTuple):
    """An entry as Ralph reads it."""

    offset: int
    memory_type: MemoryType
    lines: list[bytes]
    tags: list[bytes]


def read_as_ralph(data: bytes) -> Iterator[Reading]:
    types = {heading.encode(): memory_type for memory_type, heading in SECTIONS.items()}
    memory_type = MemoryType.PATTERN
    entry: Reading | None = None
    for line in re.finditer(SIGNIFICANT_LINE, data):
        if entry and entry.lines and is_heading(line):
            yield entry
        if line["section"]:
            memory_type = types[line["section"]]
            entry = None
        elif line["id"]:
            entry = Reading(line.start(), memory_type, lines=[], tags=[])
        elif entry and line["text"]:
            entry.lines.append(line["text"])
        elif entry:
            tags = (tag.strip() for tag in line["tags"].split(b","))
            entry.tags[:] = [tag for tag in tags if tag]
    if entry and entry.lines:
        yield entry
