"""A snippet, note or node: one Markdown file, with or without front matter."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from ralph_mem.formats.fields import (
    Fields,
    apply_extras,
    as_text,
    as_texts,
    changes_between,
    created_text,
    details_in,
    extras,
    is_true,
    unreadable_counts,
    without_empty,
)
from ralph_mem.formats.memories_md.entries import OWN_ID
from ralph_mem.formats.memories_md.outline import front_matter as find_front_matter
from ralph_mem.formats.notes import front_matter
from ralph_mem.formats.text import (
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

_CORE_KEYS = {"id", "type", "subtype", "tags", "created", "date", "verbatim"}
_TITLE_LINE = re.compile(r"\s*#\s+(?P<title>\S.*)")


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
        if found := find_front_matter(self.data):
            self.header, self.body = found
            self.fields = self._fields(self.header)
        if is_true(self.fields.get("verbatim")):
            self.conflicts = [conflict for conflict in self.conflicts if conflict.whole.start < self.body]
        self.warnings += self.conflict_warnings()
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
        written_type = (as_text(fields.get("type")) or "").lower()
        created = ids.date_in(memory_id)
        if written_date := as_text(fields.get("created")) or as_text(fields.get("date")):
            try:
                created = parse_date(written_date)
            except ValueError as error:
                self.warnings.append(ParseWarning(0, str(error)))
        self.warnings += (ParseWarning(0, message) for message in unreadable_counts(fields))
        memory = Memory(
            memory_id,
            MemoryType(written_type) if written_type in NOTE_TYPES else MemoryType.NOTE,
            self.content,
            distinct_tags(as_texts(fields.get("tags"))),
            created,
            title=as_text(fields.get("title")) or self._heading(memory_id) or (None if "id" in fields else self.name),
            subtype=as_text(fields.get("subtype")),
            details=without_empty(details_in(fields, _CORE_KEYS)),
        )
        return apply_extras(memory, fields)

    def _heading(self, memory_id: str) -> str | None:
        """The title above the front matter, or the one that opens a note that we did not write."""
        heading = _TITLE_LINE.match(readable(self.data[: self.header.start])) if self.header else None
        is_ours = "id" in self.fields and OWN_ID.match(memory_id)
        if heading is None and not is_ours:
            heading = _TITLE_LINE.match(self.content)
        return heading["title"].strip() if heading else None

    def revised(self, memory: Memory) -> bytes:
        """The file with only what differs in `memory` written anew."""
        if memory == self.memory:
            return self.encode(self.data)
        changes = changes_between(_header_fields(self.memory), _header_fields(memory))
        if "id" not in self.fields and (changes or self.header is None):
            # The file's name stops standing in for the title once the id is written, but a heading may still give it.
            keeps_title = self._heading(memory.id) and not OWN_ID.match(memory.id)
            changes = {"id": memory.id} | ({} if keeps_title else {"title": memory.title}) | changes
        return self.changed(changes, memory.content)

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
    return join_lines(content.split("\n"), newline) if content else b""


def _header_fields(memory: Memory) -> Fields:
    # The time in the id says more than the day alone, if it falls on that day.
    seconds = ids.seconds_in(memory.id) if ids.date_in(memory.id) == memory.created else None
    fields: Fields = {
        "id": memory.id,
        "type": memory.memory_type.value,
        "subtype": memory.subtype,
        "title": memory.title,
        "tags": list(memory.tags),
        "created": timestamp(datetime.fromtimestamp(seconds, UTC)) if seconds else created_text(memory),
        "updated": memory.updated,
    }
    fields |= extras(memory)
    for key, value in details_in(memory.details, _CORE_KEYS).items():
        fields.setdefault(key, value)
    # An ordinary reading would trim such a text, or take part of it for a merge conflict.
    if memory.content != _trimmed(memory.content) or Text(memory.content.encode() + b"\n").conflicts:
        fields["verbatim"] = True
    return without_empty(fields)
