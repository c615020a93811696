"""Any Markdown memory file: another memories.md, a MEMORY.md, or RA-H's agent-memory.md."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.formats import ralph
from ralph_mem.formats.blocks import Block, blocks_of
from ralph_mem.formats.fields import as_text
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.note import Note
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType
from ralph_mem.stores.layout import side_file_beside
from ralph_mem.stores.side import SideFile


def read(path: Path, data: bytes, warn: Warn) -> Contents:
    document, side = Document(data), SideFile(side_file_beside(path))
    has_ralphs_entries = any(entry.has_own_id for entry in document.entries)
    note = Note(data, path.stem)
    # Front matter that names the file says that it is about one thing.
    if not has_ralphs_entries and note.fields.keys() & {"id", "name", "title"}:
        memory = replace(note.memory, title=as_text(note.fields.get("name")) or note.memory.title)
        memory_id = memory.id if "id" in note.fields else ids.derived_entry_id(note.name, memory.content)
        return Contents("a Markdown note", [replace(memory, id=memory_id)])
    contents = Contents("a Markdown file", [_with_ralphs_id(side.annotate(entry.memory)) for entry in document.entries])
    paragraphs = list(_paragraphs(document))
    # Around Ralph's entries, prose is about the file. In a freely written one, it is the memory.
    if not has_ralphs_entries:
        contents.memories += paragraphs
    elif paragraphs:
        contents.skipped.append(f"prose outside the entries: {len(paragraphs)} paragraphs")
    for warning in document.describe(path, document.problems):
        warn(warning)
    return contents


def _with_ralphs_id(memory: Memory) -> Memory:
    if ralph.is_id(memory.id):
        return memory
    return replace(memory, id=ids.derived_entry_id(memory.id, seconds=ids.seconds_in(memory.id)))


def _paragraphs(document: Document) -> Iterator[Memory]:
    runs: list[list[Block]] = [[]]
    for block in blocks_of(document, after=document.outline.sections[0].body):
        is_prose = not (block.entry or block.is_heading or block.source.lstrip().startswith((b"<!--", b"---", b"###")))
        if not is_prose or (block.lead and not block.source.startswith(b"```")):
            runs.append([])
        if is_prose:
            runs[-1].append(block)
    for run in filter(None, runs):
        content = readable(b"".join(block.lead + block.source for block in run)).replace("\r\n", "\n").strip()
        section = run[0].section
        memory_type = section.memory_type if section.start and not section.title else MemoryType.CONTEXT
        yield Memory(
            ids.derived_entry_id(memory_type, content), memory_type, content, (), section.created, title=section.title
        )
