"""The progress.txt of a Ralph shell loop: its patterns and learnings, without the log around them."""

import re
from pathlib import Path
from textwrap import dedent

from ralph_mem.formats.text import readable
from ralph_mem.imports.readers import prose
from ralph_mem.imports.readers.contents import Contents
from ralph_mem.imports.readers.prose import pieces_of, sections_of
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, concept

# A heading, a bullet or a bare line that announces lessons. One may follow on the same line.
_LABEL = re.compile(
    r"(?i)(?P<indent>\s*)(?:#+\s*|(?P<bullet>[-*+•])\s+)?[*_]*"
    r"(?:codebase patterns|(?:key )?learnings?|lessons(?: learned)?|gotchas)(?: for [\w ]+)?"
    r"[*_]*(?::[*_]*\s*(?P<lesson>.*)|\s*)$"
)
_END_OF_BLOCK = re.compile(r"#{1,6}\s|-{3,}\s*$|\*\*[^*]+(?::\*\*|\*\*:)\s*$")
_SIGNS = rb"(?i)ralph progress log|learnings for future iterations"


def is_log(path: Path, data: bytes) -> bool:
    if path.name.lower() == "progress.txt":
        return True
    is_named_so = path.suffix.lower() == ".txt" or path.stem.lower().startswith("progress")
    return is_named_so and re.search(_SIGNS, data) is not None


def read(data: bytes) -> Contents:
    contents = Contents("a progress log")
    lines = [line.rstrip().replace("\xa0", " ").expandtabs(4) for line in readable(data).split("\n")]
    log = []
    heading = ""
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if label := _LABEL.match(line):
            stop = _end_of_lessons(lines, index, label)
            below = dedent("\n".join(lines[index:stop]))
            _add_lessons(contents, f"{label['lesson'] or ''}\n{below}", heading)
            index = stop
        elif line.strip("- "):
            log.append((index, line))
            if line.startswith("#"):
                heading = line
    if log:
        contents.skip(log[0][0], f"the log, {len(log)} lines in all", " ".join(line for _, line in log))
    return contents


def _end_of_lessons(lines: list[str], first: int, label: re.Match[str]) -> int:
    """Below a bullet, the lessons are what is indented further. If nothing is, they run to the end of the block."""
    margin = len(label["indent"])
    following = next((lines[index] for index in range(first, len(lines)) if lines[index]), "")
    is_nested = bool(label["lesson"]) or (bool(label["bullet"]) and _indent(following) > margin)
    in_code = False
    for index in range(first, len(lines)):
        line = lines[index]
        if line.lstrip().startswith("```"):
            in_code = not in_code
        if in_code or not line:
            continue
        if _END_OF_BLOCK.match(line) or _LABEL.match(line) or (is_nested and _indent(line) <= margin):
            return index
    return len(lines)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _add_lessons(contents: Contents, text: str, place: str) -> None:
    for piece in pieces_of(sections_of(text)):
        lesson = prose.text_of(piece)
        memory_id = ids.derived_entry_id(MemoryType.PATTERN, "", concept(lesson))
        contents.add(Memory(memory_id, MemoryType.PATTERN, lesson), place)
