"""One of the project's documents: its fields and its sections."""

from pathlib import PurePosixPath
from typing import Any

from ralph_mem.formats.fields import Fields, as_text
from ralph_mem.formats.sections import sections_in
from ralph_mem.rai.network import ALIAS, Node

_MAX_CONTENT = 1000


class Document:
    def __init__(self, path: str, fields: Fields, text: str, created: str = "") -> None:
        """`path` is relative to the project's root."""
        self.path = path
        self.stem = PurePosixPath(path).stem
        self.folder = PurePosixPath(path).parent.name
        self.fields = fields
        self.text = text
        self.sections = sections_in(text)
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
