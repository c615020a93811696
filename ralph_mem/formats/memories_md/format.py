"""A memories.md, as the table of kinds uses it."""

from dataclasses import replace

from ralph_mem.formats.kinds import Examined, Format
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.formats.merge import Outcome
from ralph_mem.formats.text import Parsed
from ralph_mem.model import ids


class MarkdownFormat(Format):
    def examine(self, data: bytes, name: str) -> Examined:
        document = Document(data)
        return Examined(document, [(entry.span.start, entry.memory) for entry in document.entries], document.warnings)

    def parse(self, data: bytes, name: str) -> Parsed:
        document = Document(data)
        return Parsed(document, document.warnings, document.pages())

    def merge(self, name: str, base: bytes, ours: bytes, theirs: bytes, *, partly_merged: bool = False) -> Outcome:
        return merge_markdown(base, ours, theirs)

    def separate_ids(self, data: bytes, name: str) -> bytes:
        """Drop exact copies, then give a new id to each entry whose id an earlier one has."""
        document = Document(data)
        first_copies = {entry.memory: entry for entry in reversed(document.entries)}
        copies = [entry for entry in document.entries if entry is not first_copies[entry.memory]]
        document = Document(edit.remove(document, copies))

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
