"""A snippet, note or node: one Markdown file, with or without front matter."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ralph_mem.errors import StorageError
from ralph_mem.formats import header
from ralph_mem.formats.dates import parse_date
from ralph_mem.formats.entries import OWN_ID
from ralph_mem.formats.fields import (
    EXTRA_KEYS,
    Fields,
    as_text,
    as_texts,
    changes_between,
    extras,
    is_true,
    unreadable_counts,
    with_extras,
    without_empty,
)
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
    with_stray_bytes,
)
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, distinct_tags, timestamp

_MODELLED = {"id", "type", "subtype", "tags", "created", "date", "verbatim", *EXTRA_KEYS}
_TITLE = r"\s*#\s+(\S.*)"


class Note(Text):
    def __init__(self, raw: bytes, name: str) -> None:
        """`name` is the file's name without `.md`, which stands in for a missing id or title."""
        super().__init__(raw)
        self.name = name.encode(errors="replace").decode()
        self.problems = encoding_problems(self.data)
        found = front_matter(self.data)
        self.header: Span | None = found[0] if found else None
        self.body = found[1] if found else 0
        self.damage: str | None = None
        self.fields = self._fields(self.header) if self.header else {}
        if is_true(self.fields.get("verbatim")):
            self.conflicts = [conflict for conflict in self.conflicts if conflict.whole.start < self.body]
        self.problems += (Problem(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts)
        self.content = self._content()
        self.memory = self._memory()

    def _fields(self, span: Span) -> Fields:
        source = Text(self.data[slice(*span)])
        try:
            if not source.conflicts:
                return header.load(source.data)
            self.damage = "in a merge conflict. Run `ralph-mem doctor --fix` first"
            ours, theirs = source.resolved(lambda each: each.ours), source.resolved(lambda each: each.theirs)
            return header.load(theirs) | header.load(ours)
        except ValueError as error:
            self.damage = self.damage or f"{error}. Mend it by hand"
            self.problems.append(Problem(span.start, f"the front matter is {error}, so it is skipped"))
            return {}

    def _content(self) -> str:
        content = readable(self.data[self.body :]).replace("\r\n", "\n")
        if is_true(self.fields.get("verbatim")):
            return content.removeprefix("\n").removesuffix("\n")
        # Trailing spaces can be line breaks in Markdown, unless the closing rule shows that every line was padded.
        is_padded = readable(self.data[: self.body]).rstrip("\r\n")[-1:].isspace()
        return _trimmed("\n".join(map(str.rstrip, content.split("\n"))) if is_padded else content)

    def _memory(self) -> Memory:
        fields = self.fields
        memory_id = as_text(fields.get("id")) or self.name
        written_type = (as_text(fields.get("type")) or "").lower()
        memory_type = MemoryType(written_type) if written_type in NOTE_TYPES else MemoryType.NOTE
        created = ids.date_in(memory_id)
        try:
            if written := as_text(fields.get("created")) or as_text(fields.get("date")):
                created = parse_date(written)
        except ValueError as error:
            self.problems.append(Problem(0, str(error)))
        self.problems += (Problem(0, remark) for remark in unreadable_counts(fields))
        title = as_text(fields.get("title")) or self._heading(memory_id) or (None if "id" in fields else self.name)
        tags = distinct_tags(as_texts(fields.get("tags")))
        details = without_empty({key: value for key, value in fields.items() if key not in _MODELLED})
        subtype = as_text(fields.get("subtype"))
        memory = Memory(
            memory_id, memory_type, self.content, tags, created, title=title, subtype=subtype, details=details
        )
        return with_extras(memory, fields)

    def _heading(self, memory_id: str) -> str | None:
        """The title above the front matter, or the one that opens a note that we did not write."""
        is_ours = "id" in self.fields and OWN_ID.match(memory_id)
        above = readable(self.data[: self.header.start]) if self.header else ""
        heading = re.match(_TITLE, above) or (None if is_ours else re.match(_TITLE, self.content))
        return heading[1].strip() if heading else None

    def revised(self, memory: Memory) -> bytes:
        """The file with only what differs in `memory` written anew."""
        changes = changes_between(_header_fields(self.memory), _header_fields(memory))
        if (changes or self.header is None) and "id" not in self.fields:
            is_titled = self._heading(memory.id) and not OWN_ID.match(memory.id)
            changes = {"id": memory.id, **({} if is_titled else {"title": memory.title}), **changes}
        return self.changed(changes, memory.content) if memory != self.memory else self.encode(self.data)

    def changed(self, changes: Mapping[str, Any], content: str) -> bytes:
        splices = []
        span = self.header or Span(0, 0)
        if changes and self.damage:
            raise StorageError(f"The front matter of {self.name}.md is {self.damage}.")
        if changes:
            try:
                source = header.patch(self.data[slice(*span)], changes, self.newline)
            except ValueError as error:
                raise StorageError(f"The front matter of {self.name}.md is {error}. Mend it by hand.") from None
            rule = b"---" + self.newline
            splices.append(Splice(*span, source if self.header else rule + source + rule + self.newline))
        if content != self.content:
            above = terminated(self.data[span.end : self.body], self.newline) + self.newline * bool(self.header)
            splices.append(
                Splice(span.end, len(self.data), above + with_stray_bytes(_body(content, self.newline), self.data))
            )
        return self.spliced(splices)


def write_note(memory: Memory) -> bytes:
    return b"---\n" + header.dump(_header_fields(memory), b"\n") + b"---\n\n" + _body(memory.content, b"\n")


def _trimmed(content: str) -> str:
    """Without the blank lines and final spaces that editors add and remove as they please."""
    first_line = content.rfind("\n", 0, len(content) - len(content.lstrip())) + 1
    return content[first_line:].rstrip()


def _body(content: str, newline: bytes) -> bytes:
    return join_lines(content.split("\n"), newline) if content else b""


def _header_fields(memory: Memory) -> Fields:
    created = memory.created.isoformat() if memory.created else None
    if (seconds := ids.seconds_in(memory.id)) and ids.date_in(memory.id) == memory.created:
        created = timestamp(datetime.fromtimestamp(seconds, UTC))
    needs_verbatim = memory.content != _trimmed(memory.content) or Text(memory.content.encode() + b"\n").conflicts
    fields: Fields = {"id": memory.id, "type": memory.memory_type.value, "subtype": memory.subtype}
    fields |= {"title": memory.title, "tags": list(memory.tags), "created": created, "updated": memory.updated}
    fields |= extras(memory) | {key: value for key, value in memory.details.items() if key not in _MODELLED}
    return without_empty(fields | {"verbatim": True if needs_verbatim else None})
