"""Memories from freely written Markdown, each with the headings and lead-ins that give it its meaning."""

import re
from collections.abc import Sequence
from pathlib import Path

from ralph_mem.exchange.readers.contents import Contents
from ralph_mem.exchange.readers.pieces import Piece, pieces_of
from ralph_mem.exchange.readers.sections import Block, Section, sections_of
from ralph_mem.formats.dates import date_within
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, concept

_TYPE_NAME = r"(?i)\W*(?P<type>pattern|decision|fix|context)(?:e?s\b|\W*$)"
_ONLY_TYPE_NAME = r"(?i)(?:pattern|decision|fix|context)(?:e?s)?"
_TITLE_THAT_SAYS_NOTHING = r"(?i)(?:(?:agent|project|auto) )?memor(?:y|ies)(?: index)?|notes|\S+\.md"
_COMMENTS = r"(?s)(?:\s*+<!--(?:(?!-->).)*+-->)++\s*"
_INCLUDES = r"(?:@\S*[./]\w+\s*)+"
_INDEX_LINK = r"\[[^\]]*\]\([^):]+\.md\)(?:\s*[\u2013\u2014:-].*)?"
_BLOCK_START = r"[-*+] |\d+[.)] |```|~~~|[|>#<]|    "
_OPENS_A_RULE = r"(?i)\W*(?:no|never|always|avoid|use|don.t) "
# The headings under which Cline's memory bank keeps the state of the work.
_PASSING_STATE = r"(?i)\W*(?:current (?:work|focus|status)|recent changes|next steps|what works|what.s left)\b"


def add_pieces(contents: Contents, path: Path, text: str, *, applies_to: Sequence[str] = ()) -> None:
    for piece in cut(contents, path, text):
        add_piece(contents, piece, applies_to)


def cut(contents: Contents, path: Path, text: str) -> list[Piece]:
    """The pieces that hold knowledge. The rest of the text is named among the skipped."""
    sections = sections_of(text)
    _drop_title(contents, sections)
    for section in sections:
        section.blocks = [block for block in section.blocks if _keep_block(contents, path, block)]
    pieces = []
    for piece in pieces_of(sections):
        if not text_of(piece):
            continue
        if reason := _why_skipped(path, piece):
            contents.skip(piece.line, reason, text_of(piece))
        else:
            pieces.append(piece)
    return pieces


def add_piece(contents: Contents, piece: Piece, applies_to: Sequence[str] = ()) -> None:
    content = text_of(piece)
    if applies_to:
        content = f"In {', '.join(f'`{pattern}`' for pattern in applies_to)}: {content}"
    memory_type = _type_under(piece.headings)
    memory_id = ids.derived_entry_id(memory_type, "", concept(content))
    created = date_within(" ".join(piece.headings))
    contents.add(Memory(memory_id, memory_type, content, created=created), place=" > ".join(piece.headings))


def text_of(piece: Piece) -> str:
    """The headings, the lead-ins and the text. A heading that only names the memory's type is left out."""
    memory_type = _type_under(piece.headings)
    headings = [heading for heading in piece.headings if not _only_names(memory_type, heading)]
    path = " > ".join(heading.rstrip(":") for heading in headings)
    if not piece.text:
        return "\n".join([*piece.lead_ins, path]).strip()
    parts = [*piece.lead_ins, piece.text]
    if path:
        parts.insert(0, f"{path}:")
    if any("\n" in part or re.match(_BLOCK_START, part) for part in parts):
        return "\n".join(parts)
    return " ".join(parts)


def _only_names(memory_type: MemoryType, heading: str) -> bool:
    return bool(re.fullmatch(_ONLY_TYPE_NAME, heading)) and _type_under([heading]) is memory_type


def _type_under(headings: Sequence[str]) -> MemoryType:
    for heading in headings:
        if match := re.match(_TYPE_NAME, heading, re.ASCII):
            return MemoryType(match["type"])
    return MemoryType.CONTEXT


def _drop_title(contents: Contents, sections: list[Section]) -> None:
    """Take out a title such as "CLAUDE.md", which would otherwise begin every memory."""
    if len(sections) == 1:
        return
    title = sections[1]
    if title.level == 1 and re.fullmatch(_TITLE_THAT_SAYS_NOTHING, title.heading):
        contents.skip(title.line, "the file's title", title.heading)
        title.heading = ""


def _keep_block(contents: Contents, path: Path, block: Block) -> bool:
    """Name what is no knowledge in a block, and say whether anything is left of it."""
    if block.kind == "html_block" and re.fullmatch(_COMMENTS, block.text):
        contents.skip(block.line, "a comment", block.text)
        return False
    if block.kind == "paragraph" and re.fullmatch(_INCLUDES, block.text):
        contents.skip(block.line, "an include, which is imported only if you name it", block.text)
        return False
    if path.name.lower() != "memory.md" or block.kind != "bullet_list":
        return True
    links = [item for item in block.items if re.fullmatch(_INDEX_LINK, item.text)]
    for link in links:
        contents.skip(link.line, "a link to a topic file, which comes with its folder", link.text)
    if links:
        link_lines = {link.line for link in links}
        block.items = [item for item in block.items if item.line not in link_lines]
        block.text = "\n".join("- " + item.text.replace("\n", "\n  ") for item in block.items)
    return bool(block.items)


def _why_skipped(path: Path, piece: Piece) -> str | None:
    if path.parent.name == "memory-bank" and any(re.match(_PASSING_STATE, heading) for heading in piece.headings):
        return "passing state"
    if piece.text or _is_statement(piece.headings[-1]):
        return None
    return "a heading with nothing below it"


def _is_statement(heading: str) -> bool:
    """Whether a heading says something by itself, as "DO NOT COMMIT" does and "Release notes" does not."""
    words = heading.split()
    if len(words) > 2 or not heading.isascii():
        return True
    if len(words) != 2:
        return False
    return heading.isupper() or re.match(_OPENS_A_RULE, heading) is not None
