"""Ralph's own format: how an entry is written, and how Ralph reads a memories.md."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ralph_mem.model.memory import Memory, MemoryType

SECTIONS = {
    MemoryType.PATTERN: "## Patterns",
    MemoryType.DECISION: "## Decisions",
    MemoryType.FIX: "## Fixes",
    MemoryType.CONTEXT: "## Context",
}
TITLE = "# Memories"
BLANK_FILE = ("\n\n".join([TITLE, *SECTIONS.values()]) + "\n").encode()

ID = r"mem-[0-9]+-[0-9a-f]{4}"
#: Every line that Ralph acts on. It knows nothing of code fences.
SIGNIFICANT_LINE = (
    r"(?m)^(?:"
    rf"(?P<section>{'|'.join(SECTIONS.values())})"
    rf"|### (?P<id>{ID})"
    r"|> (?P<text>[^\n]*[^\r\n])"
    r"|<!-- tags: (?P<tags>[^|\n]*) \| created: [0-9]{4}-[0-9]{2}-[0-9]{2} -->"
    r")"
).encode()


def is_heading(line: re.Match[bytes]) -> bool:
    """Whether a match of `SIGNIFICANT_LINE` begins a section or an entry, and so ends the entry above it."""
    return bool(line["section"] or line["id"])


def section_type(memory_type: MemoryType) -> MemoryType:
    """The type of the section that holds such a memory. Ralph has none for facts."""
    return MemoryType.CONTEXT if memory_type is MemoryType.FACT else memory_type


def is_id(memory_id: str) -> bool:
    return re.fullmatch(ID, memory_id) is not None


def heading_line(memory_id: str, title: str | None) -> str:
    """An entry's heading. Ralph ignores what follows the id, so a title may stand there."""
    return f"### {memory_id} {title}" if title else f"### {memory_id}"


def quote_lines(content: str) -> list[str]:
    return [f"> {line}" for line in content.split("\n")]


def comment_line(memory: Memory) -> str:
    tags = ", ".join(memory.tags)
    if memory.created:
        return f"<!-- tags: {tags} | created: {memory.created.isoformat()} -->"
    return f"<!-- tags: {tags} -->"


def entry_lines(memory: Memory) -> list[str]:
    return [heading_line(memory.id, memory.title), *quote_lines(memory.content), comment_line(memory)]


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
