"""The progress.txt of a Ralph shell loop: its patterns and learnings, without the log around them."""

import re
from textwrap import dedent

from ralph_mem.formats.documents.lessons import cut_lessons
from ralph_mem.formats.render import counted
from ralph_mem.formats.text import readable
from ralph_mem.imports.contents import Contents, ImportedFile
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, text_key
from ralph_mem.text.markdown import find_fenced_lines, parse_sections

# A heading, a bullet or a bare line that announces lessons. One may follow on the same line.
_LABEL = re.compile(
    r"(?i)(?P<indent>\s*)(?:#+\s*|(?P<bullet>[-*+•])\s+)?[*_]*"
    r"(?:codebase patterns|(?:key )?learnings?|lessons(?: learned)?|gotchas)(?: for [\w ]+)?"
    r"[*_]*(?::[*_]*\s*(?P<lesson>.*)|\s*)$"
)
_END_OF_BLOCK = re.compile(r"#{1,6}\s|-{3,}\s*$|\*\*[^*]+(?::\*\*|\*\*:)\s*$")
_SIGNS = rb"(?i)ralph progress log|learnings for future iterations"


def recognizes(file: ImportedFile) -> bool:
    name = file.path.name.lower()
    is_named_so = file.suffix == ".txt" or name.startswith("progress")
    return name == "progress.txt" or (is_named_so and re.search(_SIGNS, file.text.data) is not None)


def read(file: ImportedFile) -> Contents:
    contents = Contents("a progress log")
    lines = [
        line.rstrip().replace("\xa0", " ").expandtabs(4) for line in re.split(r"\r\n?|\n", readable(file.text.data))
    ]
    fenced = find_fenced_lines("\n".join(lines))
    log = []
    heading = ""
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        if label := _LABEL.match(line):
            # A label is inside a fence only where the log has left one open.
            end = _find_end_of_lessons(lines, index, label, set() if index - 1 in fenced else fenced)
            below = dedent("\n".join(lines[index:end]))
            for lesson in cut_lessons(parse_sections(f"{label['lesson'] or ''}\n{below}")):
                memory_id = ids.derived_entry_id(MemoryType.PATTERN, "", text_key(lesson.content))
                contents.add(Memory(memory_id, MemoryType.PATTERN, lesson.content), place=heading)
            index = end
        elif line.strip("- "):
            log.append((index, line))
            if line.startswith("#"):
                heading = line
    if log:
        contents.skip(log[0][0], f"the log, {counted(len(log), 'line')} in all", " ".join(line for _, line in log))
    return contents


def _find_end_of_lessons(lines: list[str], first: int, label: re.Match[str], fenced: set[int]) -> int:
    """Below a bullet, the lessons are what is indented further. If nothing is, they run to the end of the block."""
    further_indented = re.compile(rf"\s{{{len(label['indent']) + 1}}}")
    following = next((lines[index] for index in range(first, len(lines)) if lines[index]), "")
    is_nested = label["lesson"] or (label["bullet"] and further_indented.match(following))
    for index in range(first, len(lines)):
        line = lines[index]
        if index in fenced or not line:
            continue
        if _END_OF_BLOCK.match(line) or _LABEL.match(line) or (is_nested and not further_indented.match(line)):
            return index
    return len(lines)
