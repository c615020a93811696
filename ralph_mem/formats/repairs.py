"""What `doctor --fix` makes of a file's bytes.

The mark that a branch leaves on a memory whose text it added again. A merge counts a new mark as an edit.

In an entry it is a comment between the heading and the text, which Ralph skips. A record or a note has it as a key.
"""

import re
from collections import defaultdict
from dataclasses import replace

from ralph_mem.formats.jsonl.records import read_record
from ralph_mem.formats.jsonl.table import Table, patch
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.notes.note import Note
from ralph_mem.formats.text import Splice, Text, terminated
from ralph_mem.model import ids
from ralph_mem.model.memory import MemoryType


def entries_with_distinct_ids(data: bytes) -> bytes:
    """Drop exact copies, then give a new id to each entry whose id an earlier one has."""
    document = Document(_without_copies(Document(data)))
    taken = {entry.memory.id for entry in document.entries}
    seen = set()
    changes = {}
    for entry in document.entries:
        if entry.memory.id in seen and not entry.markers:
            new_id = ids.unused(entry.memory.id, taken.__contains__)
            taken.add(new_id)
            changes[entry.span] = replace(entry.memory, id=new_id)
        seen.add(entry.memory.id)
    return edit.revise(document, changes)


def _without_copies(document: Document) -> bytes:
    seen = set()
    copies = []
    for entry in document.entries:
        if entry.memory in seen:
            copies.append(entry)
        seen.add(entry.memory)
    return edit.remove(document, copies)


def records_with_distinct_ids(data: bytes, memory_type: MemoryType) -> bytes:
    """Drop exact copies, and give a new id to each record whose id an earlier one has."""
    table = Table(data)
    rows = [(row, read_record(memory_type, row, [])) for row in table.rows]
    records = [(row, memory) for row, memory in rows if memory]
    taken = {memory.id for _, memory in records}
    sources_by_id: defaultdict[str, set[bytes]] = defaultdict(set)
    splices = []
    for row, memory in records:
        source = table.source(row)
        earlier = sources_by_id[memory.id]
        if source in earlier:
            splices.append(table.removal(row))
        elif earlier:
            changes = {"id": ids.unused(memory.id, taken.__contains__), "original_id": memory.id}
            splices.append(Splice(*row.span, patch(source, changes)))
        earlier.add(source)
    return table.spliced(splices)


def note_named_after_file(data: bytes, name: str) -> bytes:
    note = Note(data, name)
    return note.changed({"id": name}, note.content)


def with_final_newline(data: bytes) -> bytes:
    text = Text(data)
    return text.encode(terminated(text.data, text.newline))


KEY = "repeated_on"
_MARK_BELOW_HEADING = rb"(.*\n)(?:<!-- %b: (\w+) -->\s*?\n)?" % KEY.encode()


def mark_in(entry: bytes) -> str | None:
    found = re.match(_MARK_BELOW_HEADING, entry)
    if found is None or found[2] is None:
        return None
    return found[2].decode()


def with_mark(entry: bytes, mark: str, newline: bytes) -> bytes:
    """The bytes of an entry that has a heading, with this mark in place of any other."""
    found = re.match(_MARK_BELOW_HEADING, entry)
    assert found
    return found[1] + f"<!-- {KEY}: {mark} -->".encode() + newline + entry[found.end() :]
