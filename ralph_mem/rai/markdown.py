"""One of the project's Markdown documents: its front matter, its sections and its tables."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ralph_mem.formats.fields import as_text, created_text
from ralph_mem.formats.note import Note
from ralph_mem.rai.network import Node

_MAX_CONTENT = 1000
_HEADING = r"(?m)^(#{1,6})[ \t]+(.*)$"


class Section(NamedTuple):
    level: int
    heading: str
    #: What stands between this heading and the next, of any level.
    body: str


class Document:
    def __init__(self, path: str, note: Note) -> None:
        """`path` is relative to the project's root."""
        self.path = path
        self.stem = PurePosixPath(path).stem
        self.folder = PurePosixPath(path).parent.name
        self.fields = note.fields
        self.text = note.content
        self.sections = _sections(self.text)
        self._created = created_text(note.memory) or ""

    @property
    def title(self) -> str:
        for section in self.sections:
            if section.level == 1:
                return section.heading
        return ""

    def field(self, key: str) -> str | None:
        return as_text(self.fields.get(key))

    def body_under(self, prefix: str) -> str:
        """The body of the first section whose heading, in lower case, starts with `prefix`."""
        for section in self.sections:
            if section.heading.lower().startswith(prefix):
                return section.body
        return ""

    def node(self, node_type: str, node_id: str, content: str, **metadata: Any) -> Node:
        return Node(node_id, node_type, content.strip()[:_MAX_CONTENT], self.path, self._created, metadata)


def table_rows(markdown: str) -> Iterator[list[str]]:
    """The cells of each table row below a header."""
    is_below_header = False
    for line in markdown.split("\n"):
        if not line.lstrip().startswith("|"):
            is_below_header = False
        elif not line.strip("|:- \t"):
            is_below_header = True
        elif is_below_header:
            yield [cell.strip() for cell in line.strip().strip("|").split("|")]


def _sections(text: str) -> list[Section]:
    # After the text above the first heading, the parts come in threes.
    parts = re.split(_HEADING, text)
    threes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return [Section(len(marks), heading.strip(), body.strip()) for marks, heading, body in threes]
