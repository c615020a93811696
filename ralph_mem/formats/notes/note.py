"""A snippet, note or node: one Markdown file, with or without front matter."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import Any

from ralph_mem.formats.fields import (
    EXTRA_KEYS,
    Fields,
    as_text,
    as_texts,
    changes_between,
    created_text,
    extras,
    is_namesake,
    is_true,
    unreadable_counts,
    with_extras,
    without_empty,
)
from ralph_mem.formats.memories_md.entries import OWN_ID
from ralph_mem.formats.memories_md.outline import front_matter as front_matter_outline
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import (
    CONFLICT_MESSAGE,
    ParseWarning,
    Span,
    Splice,
    Text,
    encoding_warnings,
    join_lines,
    readable,
    terminated,
    with_stray_bytes,
)
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.model.memory import NOTE_TYPES, Memory, MemoryType, distinct_tags, timestamp
from ralph_mem.text.dates import parse_date

# The keys that a `Memory` has a field for. All others are its details.
_MODELLED = {"id", "type", "subtype", "tags", "created", "date", "verbatim", *EXTRA_KEYS}
_TITLE_LINE = r"\s*#\s+(?P<title>\S.*)"


class Note(Text):
    def __init__(self, raw: bytes, name: str) -> None:
        """`name` is the file's name without its suffix, which stands in for a missing id or title."""
        super().__init__(raw)
        self.name = name.encode(errors="replace").decode()
        self.warnings = encoding_warnings(self.data)
        #: The YAML between the two rules.
        self.header: Span | None = None
        #: The offset at which the text begins.
        self.body = 0
        #: Why the front matter cannot be edited, and what to do about it.
        self.damage: str | None = None
        self.fields: Fields = {}
        if found := front_matter_outline(self.data):
            self.header, self.body = found
            self.fields = self._fields(self.header)
        if is_true(self.fields.get("verbatim")):
            self.conflicts = [conflict for conflict in self.conflicts if conflict.whole.start < self.body]
        self.warnings += (ParseWarning(conflict.whole.start, CONFLICT_MESSAGE) for conflict in self.conflicts)
        self.content = self._content()
        self.memory = self._memory()

    def _fields(self, span: Span) -> Fields:
        source = Text(self.at(span))
        try:
            if not source.conflicts:
                return front_matter.load(source.data)
            self.damage = "in a merge conflict. Run `ralph-mem doctor --fix` first"
            ours = source.resolved(attrgetter("ours"))
            theirs = source.resolved(attrgetter("theirs"))
            return front_matter.load(theirs) | front_matter.load(ours)
        except ValueError as error:
            self.damage = self.damage or f"{error}. Mend it by hand"
            self.warnings.append(ParseWarning(span.start, f"the front matter is {error}, so it is skipped"))
            return {}

    def _content(self) -> str:
        content = readable(self.data[self.body :]).replace("\r\n", "\n")
        if is_true(self.fields.get("verbatim")):
            return content.removeprefix("\n").removesuffix("\n")
        # Trailing spaces can be line breaks in Markdown, unless the closing rule shows that every line was padded.
        is_padded = readable(self.data[: self.body]).rstrip("\r\n")[-1:].isspace()
        if is_padded:
            content = "\n".join(line.rstrip() for line in content.split("\n"))
        return _trimmed(content)

    def _memory(self) -> Memory:
        fields = self.fields
        memory_id = as_text(fields.get("id")) or self.name
        memory = Memory(
            memory_id,
            self._memory_type(),
            self.content,
            distinct_tags(as_texts(fields.get("tags"))),
            self._created(memory_id),
            title=self._title(memory_id),
            subtype=as_text(fields.get("subtype")),
            details=without_empty(_unmodelled(fields)),
        )
        self.warnings += (ParseWarning(0, remark) for remark in unreadable_counts(fields))
        return with_extras(memory, fields)

    def _memory_type(self) -> MemoryType:
        written = (as_text(self.fields.get("type")) or "").lower()
        if written in NOTE_TYPES:
            return MemoryType(written)
        return MemoryType.NOTE

    def _created(self, memory_id: str) -> date | None:
        written = as_text(self.fields.get("created")) or as_text(self.fields.get("date"))
        if written:
            try:
                return parse_date(written)
            except ValueError as error:
                self.warnings.append(ParseWarning(0, str(error)))
        return ids.date_in(memory_id)

    def _title(self, memory_id: str) -> str | None:
        title = as_text(self.fields.get("title")) or self._heading(memory_id)
        if title is None and "id" not in self.fields:
            return self.name
        return title

    def _heading(self, memory_id: str) -> str | None:
        """The title above the front matter, or the one that opens a note that we did not write."""
        heading = None
        if self.header:
            heading = re.match(_TITLE_LINE, readable(self.data[: self.header.start]))
        is_ours = "id" in self.fields and OWN_ID.match(memory_id)
        if heading is None and not is_ours:
            heading = re.match(_TITLE_LINE, self.content)
        if heading is None:
            return None
        return heading["title"].strip()

    def revised(self, memory: Memory) -> bytes:
        """The file with only what differs in `memory` written anew."""
        if memory == self.memory:
            return self.encode(self.data)
        changes = changes_between(_header_fields(self.memory), _header_fields(memory))
        if "id" not in self.fields and (changes or self.header is None):
            changes = self._identity_fields(memory) | changes
        return self.changed(changes, memory.content)

    def _identity_fields(self, memory: Memory) -> Fields:
        """The id for a note that had none written, and the title, unless a heading will still give that."""
        if self._heading(memory.id) and not OWN_ID.match(memory.id):
            return {"id": memory.id}
        return {"id": memory.id, "title": memory.title}

    def changed(self, changes: Mapping[str, Any], content: str) -> bytes:
        """The file with this text, and with these keys set, or removed where the value is None."""
        splices = []
        if changes:
            splices.append(self._header_splice(changes))
        if content != self.content:
            splices.append(self._body_splice(content))
        return self.spliced(splices)

    def _header_splice(self, changes: Mapping[str, Any]) -> Splice:
        if self.damage:
            raise StorageError(f"The front matter of {self.name}.md is {self.damage}.")
        span = self.header or Span(0, 0)
        try:
            source = front_matter.patch(self.at(span), changes, self.newline)
        except ValueError as error:
            raise StorageError(f"The front matter of {self.name}.md is {error}. Mend it by hand.") from None
        if self.header is None:
            rule = b"---" + self.newline
            source = rule + source + rule + self.newline
        return Splice(span.start, span.end, source)

    def _body_splice(self, content: str) -> Splice:
        body = with_stray_bytes(_body(content, self.newline), self.data)
        if self.header is None:
            return Splice(0, len(self.data), body)
        closing_rule = terminated(self.data[self.header.end : self.body], self.newline)
        return Splice(self.header.end, len(self.data), closing_rule + self.newline + body)


def with_file_name_id(memory: Memory) -> Memory:
    """The memory with an id that can name a file."""
    if re.fullmatch(ids.FIT_FOR_FILE_NAME, memory.id):
        return memory
    return replace(memory, id=ids.derived_entry_id(memory.id, memory.content))


def write_note(memory: Memory) -> bytes:
    return b"---\n" + front_matter.dump(_header_fields(memory), b"\n") + b"---\n\n" + _body(memory.content, b"\n")


def _trimmed(content: str) -> str:
    """Without the blank lines and final spaces that editors add and remove as they please."""
    first_character = len(content) - len(content.lstrip())
    first_line = content.rfind("\n", 0, first_character) + 1
    return content[first_line:].rstrip()


def _body(content: str, newline: bytes) -> bytes:
    if not content:
        return b""
    return join_lines(content.split("\n"), newline)


def _header_fields(memory: Memory) -> Fields:
    fields: Fields = {
        "id": memory.id,
        "type": memory.memory_type.value,
        "subtype": memory.subtype,
        "title": memory.title,
        "tags": list(memory.tags),
        "created": _created_field(memory),
        "updated": memory.updated,
    }
    fields |= extras(memory)
    for key, value in _unmodelled(memory.details).items():
        fields.setdefault(key, value)
    if _needs_verbatim(memory.content):
        fields["verbatim"] = True
    return without_empty(fields)


def _unmodelled(fields: Mapping[str, Any]) -> Fields:
    return {key: value for key, value in fields.items() if key not in _MODELLED or is_namesake(key, value)}


def _created_field(memory: Memory) -> str | None:
    """The time in the id if that falls on the memory's day, or else the day alone."""
    seconds = ids.seconds_in(memory.id)
    if seconds and ids.date_in(memory.id) == memory.created:
        return timestamp(datetime.fromtimestamp(seconds, UTC))
    return created_text(memory)


def _needs_verbatim(content: str) -> bool:
    """Whether an ordinary reading would trim this text, or take part of it for a merge conflict."""
    return content != _trimmed(content) or bool(Text(content.encode() + b"\n").conflicts)
