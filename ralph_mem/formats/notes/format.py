"""A note's file, as the table of kinds uses it."""

import zlib

from ralph_mem.formats.kinds import Examined, Format
from ralph_mem.formats.merge import Outcome
from ralph_mem.formats.notes.merge import merge_note
from ralph_mem.formats.notes.note import Note


class NoteFormat(Format):
    def examine(self, data: bytes, name: str) -> Examined:
        note = Note(data, name)
        is_empty = not note.content and note.memory.title in (None, note.name) and "title" not in note.fields
        return Examined(note, [] if is_empty else [(0, note.memory)], note.warnings)

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        return merge_note(name, base, ours, theirs)

    def separate_ids(self, data: bytes, name: str) -> bytes:
        note = Note(data, name)
        if note.memory.id != name:
            return note.changed({"id": name}, note.content)
        # The other note is a file of the same name, in another folder or with the other suffix.
        return note.changed({"id": f"{name}-{zlib.crc32(data):08x}", "title": note.memory.title}, note.content)
