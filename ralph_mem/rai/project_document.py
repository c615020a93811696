"""One of the project's documents: its fields and its sections."""

import re
from pathlib import PurePosixPath
from typing import Any

from ralph_mem.formats.fields import Fields, as_text
from ralph_mem.formats.sections import Section
from ralph_mem.rai.network import ALIAS, Node

_MAX_CONTENT = 1000
_HEADING = r"(?m)^(#{1,6})[ \t]+(.*)$"


class Document:
    def __init__(self, path: str, fields: Fields, text: str, created: str = "") -> None:
        """`path` is relative to the project's root."""
        self.path = path
        self.stem = PurePosixPath(path).stem
        self.folder = PurePosixPath(path).parent.name
        self.fields = fields
        self.text = text
        self.sections = _sections_as_raise_cuts(text)
        self._created = created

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

    def node(self, node_type: str, node_id: str, content: str, *, alias: str = "", **metadata: Any) -> Node:
        if alias and alias != node_id:
            metadata[ALIAS] = alias
        content = content.strip()
        if not metadata.get("always_on"):
            content = content[:_MAX_CONTENT]
        return Node(node_id, node_type, content, self.path, self._created, metadata)


def _sections_as_raise_cuts(text: str) -> list[Section]:
    """RaiSE sees a heading inside a code fence too. We do the same here, so that both graphs have the same nodes."""
    # After the text above the first heading, the parts come in threes.
    parts = re.split(_HEADING, text)
    threes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return [Section(len(marks), heading.strip(), body.strip()) for marks, heading, body in threes]
