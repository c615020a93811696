"""Ralph's own format: how an entry is written, and what Ralph makes of a file."""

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
    rf"(?m)^(?:(?P<section>{'|'.join(SECTIONS.values())})|### (?P<id>{ID})|> (?P<text>[^\n]*[^\r\n])"
    r"|<!-- tags: (?P<tags>[^|\n]*) \| created: [0-9]{4}-[0-9]{2}-[0-9]{2} -->)"
).encode()


def section_type(memory_type: MemoryType) -> MemoryType:
    return MemoryType.CONTEXT if memory_type is MemoryType.FACT else memory_type


def is_id(memory_id: str) -> bool:
    return re.fullmatch(ID, memory_id) is not None


def heading_line(memory_id: str, title: str | None) -> str:
    """Ralph ignores what follows the id, so a title may stand there."""
    return f"### {memory_id} {title}" if title else f"### {memory_id}"


def quote_lines(content: str) -> list[str]:
    return [f"> {line}" for line in content.split("\n")]


def comment_line(memory: Memory) -> str:
    created = f" | created: {memory.created.isoformat()}" if memory.created else ""
    return f"<!-- tags: {', '.join(memory.tags)}{created} -->"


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
    memory_type, entry = MemoryType.PATTERN, None
    for line in re.finditer(SIGNIFICANT_LINE, data):
        if line["section"] or line["id"]:
            if entry and entry.lines:
                yield entry
            memory_type = types.get(line["section"], memory_type)
            entry = Reading(line.start(), memory_type, [], []) if line["id"] else None
        elif entry and line["text"]:
            entry.lines.append(line["text"])
        elif entry:
            entry.tags[:] = filter(None, (tag.strip() for tag in line["tags"].split(b",")))
    if entry and entry.lines:
        yield entry
