"""The documents that a team already keeps: where each kind lies, and their front matter, which is often not YAML."""

import re
from enum import StrEnum
from pathlib import PurePosixPath

from ralph_mem.formats.fields import Fields
from ralph_mem.formats.memories_md.outline import front_matter as front_matter_outline
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import Text, readable
from ralph_mem.model.globs import matches


class Genre(StrEnum):
    DECISION = "decision record"
    WRITE_UP = "write-up"
    RULE = "rule"
    INSTRUCTIONS = "instruction file"


#: Each may lie in any folder of a repository. The first that fits a path decides.
PLACES = {
    ".claude/rules/**/*.md": Genre.RULE,
    ".cursor/rules/**/*.mdc": Genre.RULE,
    ".cursor/rules/**/*.md": Genre.RULE,
    ".github/instructions/**/*.instructions.md": Genre.RULE,
    ".windsurf/rules/**/*.md": Genre.RULE,
    ".devin/rules/**/*.md": Genre.RULE,
    ".clinerules/**/*.{md,txt}": Genre.RULE,
    "{adr,adrs,ADR,ADRs,decisions,decision-records,decision_records,architecture-decisions}/**/*.md": Genre.DECISION,
    "{doc,docs}/solutions/**/*.md": Genre.WRITE_UP,
    ".serena/memories/**/*.md": Genre.WRITE_UP,
    "memory-bank/{projectbrief,productContext,systemPatterns,techContext}.md": Genre.WRITE_UP,
    ".claude/CLAUDE.md": Genre.INSTRUCTIONS,
    ".github/copilot-instructions.md": Genre.INSTRUCTIONS,
    "{AGENTS,CLAUDE,GEMINI}.md": Genre.INSTRUCTIONS,
    "{.cursorrules,.windsurfrules,.clinerules}": Genre.INSTRUCTIONS,
}
_KEY_LINE = r"(?P<key>[\w-]+)[ \t]*:(?P<value>.*)"
_ITEM_LINE = r"\s*-\s+(?P<value>.*)"
# Up to the next comma that is not inside braces.
_LISTED = r"(?:\{[^{}]*\}|[^,])+"


def is_read_in_place(relative_path: PurePosixPath) -> bool:
    """Whether `setup docs` would list the file at this path from the project's root."""
    return place_of(relative_path) is not None


def place_of(relative_path: PurePosixPath) -> str | None:
    """The key of `PLACES` that fits a path."""
    path = relative_path.as_posix()
    for place in PLACES:
        if matches(f"**/{place}", path):
            return place
    return None


def lenient_front_matter(data: bytes) -> tuple[Fields, str]:
    """The fields, with keys in lower case, and the body. Where YAML fails, each line is split at its first colon."""
    data = Text(data).data.replace(b"\r\n", b"\n")
    found = front_matter_outline(data)
    if found is None:
        return {}, readable(data)
    span, body_start = found
    source = data[span.start : span.end]
    # A title may stand above the front matter.
    above, _, _ = data[: span.start].rpartition(b"---")
    body = readable(above.rstrip(b"-") + data[body_start:])
    try:
        return front_matter.load(source), body
    except ValueError:
        return _fields_by_line(readable(source)), body


def listed(value: object) -> list[str]:
    """The items of a list, or of a text with commas between them. A comma inside `{a,b}` separates nothing."""
    if isinstance(value, list):
        texts = [item for item in value if isinstance(item, str)]
    elif isinstance(value, str):
        texts = [value]
    else:
        return []
    items = [_unquoted(item) for text in texts for item in re.findall(_LISTED, text)]
    return [item for item in items if item]


def _fields_by_line(source: str) -> Fields:
    fields: Fields = {}
    key = None
    for line in source.split("\n"):
        if pair := re.fullmatch(_KEY_LINE, line):
            key = pair["key"].lower()
            fields[key] = _value(pair["value"].strip())
        elif key and (item := re.fullmatch(_ITEM_LINE, line)):
            if not isinstance(fields[key], list):
                fields[key] = []
            fields[key].append(_unquoted(item["value"]))
    return fields


def _value(text: str) -> str | list[str] | None:
    if text.startswith("[") and text.endswith("]"):
        return listed(text[1:-1])
    return _unquoted(text) or None


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'").strip()
