"""How Markdown was cut by imports that left no receipts. It serves only to recognise their memories."""

from ralph_mem.formats.blocks import Block, blocks_of
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import readable
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType

_NOT_PROSE = (b"<!--", b"---", b"###")


def former_cut(document: Document) -> list[Memory]:
    """Each list item, hand-written entry and paragraph, with the id that it was given."""
    document = document.without_prose()
    entries = [entry.memory for entry in document.entries if not entry.has_own_id]
    return entries + [_paragraph_memory(blocks) for blocks in _paragraphs(document)]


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
