"""Any Markdown memory file: another memories.md, a MEMORY.md, or RA-H's agent-memory.md."""

from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import Warn
from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.renames import Renames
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

# Front matter with one of these keys names the file, and so says that it is about one thing.
_NAMING_KEYS = {"id", "name", "title"}
_NOT_PROSE = (b"<!--", b"---", b"###")


def read(path: Path, data: bytes, warn: Warn) -> Contents:
    document = Document(data)
    side_file = SideFile(side_file_beside(path))
    note = Note(data, path.stem)
    has_ralphs_entries = any(entry.has_own_id for entry in document.entries)
    if not has_ralphs_entries and note.fields.keys() & _NAMING_KEYS:
        return Contents("a Markdown note", [_note_memory(note)])
    entries = [side_file.annotate(entry.memory) for entry in document.entries]
    contents = Contents("a Markdown file", _with_ralphs_ids(entries))
    paragraphs = _paragraphs(document)
    # Around Ralph's entries, prose is about the file. In a freely written one, it is the memory.
    if not has_ralphs_entries:
        contents.memories += map(_paragraph_memory, paragraphs)
    elif paragraphs:
        contents.skipped.append(f"prose outside the entries: {len(paragraphs)} paragraphs")
    for warning in document.describe(path, document.problems):
        warn(warning)
    return contents


def _note_memory(note: Note) -> Memory:
    memory = replace(note.memory, title=as_text(note.fields.get("name")) or note.memory.title)
    if "id" in note.fields:
        return memory
    return replace(memory, id=ids.derived_entry_id(note.name, memory.content))


def _with_ralphs_ids(memories: list[Memory]) -> list[Memory]:
    renames = Renames()
    for memory in memories:
        renames.record(memory, _ralphs_id(memory.id))
    return [replace(renames.followed_by(memory), id=_ralphs_id(memory.id)) for memory in memories]


def _ralphs_id(memory_id: str) -> str:
    if ralph.is_id(memory_id):
        return memory_id
    return ids.derived_entry_id(memory_id, seconds=ids.seconds_in(memory_id))


def _paragraphs(document: Document) -> list[list[Block]]:
    """The runs of prose between the entries and headings. Fenced code stays with the text above it."""
    runs: list[list[Block]] = [[]]
    for block in blocks_of(document, after=document.outline.sections[0].body):
        if not _is_prose(block):
            runs.append([])
        elif block.lead and not block.source.startswith(b"```"):
            runs.append([block])
        else:
            runs[-1].append(block)
    return [run for run in runs if run]


def _is_prose(block: Block) -> bool:
    return not (block.entry or block.is_heading or block.source.lstrip().startswith(_NOT_PROSE))


def _paragraph_memory(blocks: list[Block]) -> Memory:
    source = b"".join(block.lead + block.source for block in blocks)
    content = readable(source).replace("\r\n", "\n").strip()
    section = blocks[0].section
    memory_type = MemoryType.CONTEXT
    if section.start and not section.title:
        # Its heading is the name of a type.
        memory_type = section.memory_type
    memory_id = ids.derived_entry_id(memory_type, content)
    return Memory(memory_id, memory_type, content, created=section.created, title=section.title)
