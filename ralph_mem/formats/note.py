"""A snippet, note or node: one Markdown file, with or without front matter."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ralph_mem import ids
from ralph_mem.errors import StorageError
from ralph_mem.formats import header
from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.fields import Fields, annotated, changes_between, extras, present, text, texts
from ralph_mem.formats.outline import front_matter
from ralph_mem.formats.text import (
    CONFLICT_MESSAGE,
    Problem,
    Span,
    Splice,
    Text,
    encoding_problems,
    join_lines,
    readable,
    terminated,
)
from ralph_mem.model import NOTE_TYPES, Memory, MemoryType, distinct_tags, timestamp


class Note(Text):
    def __init__(self, raw: bytes, name: str) -> None:
        """`name` is the file's name without `.md`, which stands in for a missing id or title."""
        super().__init__(raw)
        self.name = name.encode(errors="replace").decode()
        self.problems = [Problem(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts]
        self.problems += encoding_problems(self.data)
        found = front_matter(self.data)
        self.header: Span | None = found[0] if found else None
        self.body = found[1] if found else 0
        self.fields: Fields = {}
        self.damage: str | None = None
        if self.header:
            try:
                self.fields = header.load(self.data[slice(*self.header)])
            except ValueError as error:
                self.damage = f"the front matter is {error}"
                self.problems.append(Problem(self.header.start, f"{self.damage}, so it is skipped"))
        content = readable(self.data[self.body :]).replace("\r\n", "\n").removesuffix("\n")
        self.content = content.removeprefix("\n") if self.header else content
        self.memory = self._memory()

    def _memory(self) -> Memory:
        fields = self.fields
        memory_id = text(fields.get("id")) or self.name
        written_type = (text(fields.get("type")) or "").lower()
        memory_type = MemoryType(written_type) if written_type in NOTE_TYPES else MemoryType.NOTE
        created = ids.date_in(memory_id)
        try:
            if written := text(fields.get("created")) or text(fields.get("date")):
                created = parse_date(written)
        except ValueError as error:
            self.problems.append(Problem(0, str(error)))
        title = text(fields.get("title"))
        if title is None and "id" not in fields:
            heading = re.match(r"\s*#\s+(\S.*)", self.content)
            title = heading[1].strip() if heading else self.name
        tags = distinct_tags(texts(fields.get("tags")))
        subtype = text(fields.get("subtype"))
        memory = Memory(memory_id, memory_type, self.content, tags, created, title=title, subtype=subtype)
        return annotated(memory, fields)

    def revised(self, memory: Memory) -> bytes:
        """The file with only what differs in `memory` written anew."""
        changes = changes_between(_header_fields(self.memory), _header_fields(memory))
        if (changes or self.header is None) and "id" not in self.fields:
            changes = {"id": memory.id, "title": memory.title, **changes}
        return self.changed(changes, memory.content) if memory != self.memory else self.encode(self.data)

    def changed(self, changes: Mapping[str, Any], content: str) -> bytes:
        splices = []
        span = self.header or Span(0, 0)
        if changes:
            try:
                source = header.patch(self.data[slice(*span)], changes, self.newline)
            except ValueError as error:
                raise StorageError(f"The front matter of {self.name}.md is {error}. Mend it by hand.") from None
            rule = b"---" + self.newline
            splices.append(Splice(*span, source if self.header else rule + source + rule + self.newline))
        if content != self.content:
            above = terminated(self.data[span.end : self.body], self.newline) + self.newline * bool(self.header)
            splices.append(Splice(span.end, len(self.data), above + _body(content, self.newline)))
        return self.spliced(splices)


def write_note(memory: Memory) -> bytes:
    return b"---\n" + header.dump(_header_fields(memory), b"\n") + b"---\n\n" + _body(memory.content, b"\n")


def _body(content: str, newline: bytes) -> bytes:
    return join_lines(content.split("\n"), newline) if content else b""


def _header_fields(memory: Memory) -> Fields:
    created = memory.created.isoformat() if memory.created else None
    if (seconds := ids.seconds_in(memory.id)) and ids.date_in(memory.id) == memory.created:
        created = timestamp(datetime.fromtimestamp(seconds, UTC))
    first = {
        "id": memory.id,
        "type": memory.memory_type.value,
        "subtype": memory.subtype,
        "title": memory.title,
    }
    return present(first | {"tags": list(memory.tags), "created": created, "updated": memory.updated}) | extras(memory)
