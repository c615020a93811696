"""The files of the pending folder.

A new memory has a Markdown file of its own. A snippet, note or node looks there as it will in the notes folder. Any
other memory is an entry as in memories.md, with a comment below it for the fields that Ralph's format cannot hold.

The JSONL files have a line for each pending change, and for each receipt of a fold.
"""

import json
import re
from bisect import bisect_right
from dataclasses import replace
from datetime import MAXYEAR, UTC, datetime

import orjson

from ralph_mem.formats.fields import (
    VOTE_KEYS,
    Fields,
    all_fields,
    as_text,
    as_texts,
    extras_fields,
    from_fields,
    unreadable_counts,
    without_empty,
)
from ralph_mem.formats.items import Action, PendingChange, Receipt, as_memory
from ralph_mem.formats.jsonl import table
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import OWN_ID
from ralph_mem.formats.memories_md.outline import front_matter
from ralph_mem.formats.patch import read_patch
from ralph_mem.formats.text import ParseWarning, Text, join_lines, readable
from ralph_mem.model.memory import NOTE_TYPES, SIGNAL_TYPES, Memory, MemoryType

_FIELDS_COMMENT = rb"(?m)^[ \t]*<!--[ \t]*fields:(?P<json>.*)-->[ \t\r]*$"
# What would end a tag, or its comment, in memories.md.
_END_OF_TAG = r"[\r\n|]|-->"
_SINGLE_VALUES = frozenset({"content", "created", "memory_type", "subtype"})


class NewMemoryFile:
    """One file as it was read. We write one memory to each, but a person may add more."""

    def __init__(self, raw: bytes, name: str) -> None:
        """`name` is the file's name without `.md`."""
        self.text = Text(raw)
        self.warnings: list[ParseWarning] = []
        #: Each with the offset at which it starts.
        self.memories: list[tuple[int, Memory]] = []
        document = Document(raw)
        if not document.data.strip():
            return
        # Prose is a note if it is all there is, and beside an entry it was more likely meant as part of that.
        document.entries = [entry for entry in document.entries if not entry.is_prose]
        if document.oversized:
            self.warnings = document.warnings
        elif front_matter(document.data) or not (document.entries or document.warnings):
            self._read_note(raw, name)
        else:
            self._read_entries(document)

    def _read_note(self, raw: bytes, name: str) -> None:
        from ralph_mem.formats.notes.note import Note, with_file_name_id  # Loads YAML.

        note = Note(raw, name)
        self.warnings = note.warnings
        self.memories = [(0, with_file_name_id(note.memory))]

    def _read_entries(self, document: Document) -> None:
        self.memories = [(entry.span.start, entry.memory) for entry in document.entries]
        self.warnings = document.warnings
        starts = [start for start, _ in self.memories]
        without_id = set()
        for comment in re.finditer(_FIELDS_COMMENT, document.data):
            above = bisect_right(starts, comment.start()) - 1
            if above < 0:
                continue
            try:
                self._add_fields(above, comment["json"])
            except (KeyError, TypeError, ValueError) as error:
                self.warnings.append(ParseWarning(comment.start(), f"skipped: fields that cannot be read ({error})"))
                if not document.entries[above].has_own_id:
                    without_id.add(starts[above])
        # Folded under a made-up id, such a memory would be there twice once its fields are mended.
        self.memories = [(start, memory) for start, memory in self.memories if start not in without_id]
        for block in document.blocks():
            if not (block.entry or block.is_heading or re.match(_FIELDS_COMMENT, block.source)):
                message = "this text is in no memory. To make it part of one, quote it above the tags"
                self.warnings.append(ParseWarning(document.data.find(block.source), message))
                return

    def _add_fields(self, position: int, source: bytes) -> None:
        """Raises KeyError, TypeError or ValueError if they cannot be read."""
        start, memory = self.memories[position]
        if table.is_too_deep(source):
            raise ValueError("they are nested too deeply")
        fields = orjson.loads(readable(source).replace("\xa0", " "))
        if memory.title == fields["id"]:
            # In a heading, an id that is not of Ralph's shape reads as a title.
            memory = replace(memory, title=None)
        whole = from_fields(all_fields(memory) | fields)
        if memory.memory_type is not MemoryType.PATTERN and whole.memory_type not in SIGNAL_TYPES:
            # Someone moved one of RaiSE's patterns to another section, where it is an ordinary entry.
            whole = replace(whole, subtype=None)
        _check_labels(whole)
        self.memories[position] = start, whole
        self.warnings += (ParseWarning(start, remark) for remark in unreadable_counts(fields))


def render_new_memory(memory: Memory) -> bytes:
    if memory.memory_type in NOTE_TYPES:
        from ralph_mem.formats.notes.note import write_note  # Loads YAML.

        return write_note(memory)
    section = ralph.SECTIONS.get(ralph.section_type(memory.memory_type), ralph.SECTIONS[MemoryType.CONTEXT])
    lines = [section, "", *ralph.entry_lines(replace(memory, title=None))]
    fields = without_empty({"subtype": memory.subtype}) | extras_fields(memory)
    if memory.memory_type in SIGNAL_TYPES:
        fields["memory_type"] = memory.memory_type.value
    if fields or not OWN_ID.fullmatch(memory.id):
        # Reviewers read this, and orjson puts no spaces in. With every > as an escape, no value can end the comment.
        written = json.dumps({"id": memory.id} | fields, ensure_ascii=False).replace(">", "\\u003e")
        lines.append(f"<!-- fields: {written} -->")
    return join_lines(lines, b"\n")


def read_line(row: table.JsonRow, warnings: list[ParseWarning]) -> PendingChange | Receipt | None:
    """None, with a warning, for a line that no fold takes in, so that it stays until it is mended."""
    try:
        line = parse_line(row.fields)
        if isinstance(line, PendingChange):
            check_change(line)
            # Here None is no damage: it clears a counter.
            damage = unreadable_counts(without_empty(line.patch.set) | line.patch.add)
            if damage and line.action is Action.CHANGE and line.patch.keys.issubset(VOTE_KEYS):
                raise ValueError(damage[0])
            warnings += (ParseWarning(row.span.start, message) for message in damage)
        return line
    except KeyError as error:
        warnings.append(ParseWarning(row.span.start, f"skipped: a change without {error}"))
    except (TypeError, ValueError) as error:
        warnings.append(ParseWarning(row.span.start, f"skipped: not a change that can be applied ({error})"))
    return None


def parse_line(fields: Fields) -> PendingChange | Receipt:
    """The inverse of their `as_fields`. Raises KeyError, TypeError or ValueError if the line is neither."""
    memory_id = as_text(fields["id"])
    if memory_id is None:
        raise ValueError("it has no id")
    if "action" not in fields:
        if not fields.keys() & {"text", "changes"}:
            raise KeyError("action")
        changes, tags = (tuple(as_texts(fields.get(key))) for key in ("changes", "tags"))
        return Receipt(memory_id, as_text(fields.get("text")), as_text(fields.get("rest")), changes, tags)
    at = datetime.fromisoformat(fields["at"])
    if at.year == MAXYEAR:
        raise ValueError("no later change could follow its time")
    return PendingChange(
        id=memory_id,
        name=str(fields["change"]),
        at=at.replace(tzinfo=at.tzinfo or UTC),
        action=Action(fields["action"]),
        patch=read_patch(fields),
        replaces=as_text(fields.get("replaces")),
        was=read_patch(dict(fields.get("was") or {})),
        despite=tuple(as_texts(fields.get("despite"))),
    )


def check_change(change: PendingChange) -> None:
    """Raise KeyError, TypeError or ValueError if the change cannot be applied, or its result could not be stored."""
    if single := _SINGLE_VALUES.intersection([*change.patch.add, *change.patch.drop]):
        raise ValueError(f"{min(single)} is not a list")
    memory = as_memory(change)
    _check_labels(memory)
    brings_text = change.is_rewording or change.action is Action.RESTORE
    if brings_text and is_entry(memory) and not memory.content.strip():
        raise ValueError("its text is empty")


def is_entry(memory: Memory) -> bool:
    """Whether a fold puts it in memories.md. Notes and RaiSE's records can hold any text."""
    if memory.memory_type is MemoryType.PATTERN:
        return not memory.subtype
    return memory.memory_type not in NOTE_TYPES and memory.memory_type not in SIGNAL_TYPES


def fit_tags(memory: Memory) -> Memory:
    """An entry with a space for whatever would end a tag in memories.md. Any other memory stays as it is."""
    if not is_entry(memory):
        return memory
    return memory.with_tags([re.sub(_END_OF_TAG, " ", tag).strip() for tag in memory.tags])


def _check_labels(memory: Memory) -> None:
    """Raise ValueError for a tag or a title, typed into JSON, that would break out of its line in memories.md."""
    if not is_entry(memory):
        return
    for tag in memory.tags:
        if unfit := re.search(_END_OF_TAG, tag):
            raise ValueError(f"a tag contains {unfit[0]!r}, which memories.md cannot hold")
    if re.search(r"[\r\n]", memory.title or ""):
        raise ValueError("the title is not one line")
