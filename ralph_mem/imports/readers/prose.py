"""Memories from freely written Markdown, each with the headings and lead-ins that give it its meaning.

Cutting sections into pieces, each of which is true when read alone.

A section is cut only where it is a plain list or table. In doubt it stays whole, since a long memory costs less
than a wrong one.

Free Markdown as sections of blocks, each with its source text.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from ralph_mem.imports.readers.contents import Contents
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, MemoryType, concept
from ralph_mem.text.dates import date_within

_PARSER = MarkdownIt("commonmark").enable("table").disable(["reference", "inline"])
# People paste "•" as a bullet, and a non-breaking space after a marker.
_PASTED_BULLET = r"(?m)^( *)(?:•[ \t\xa0]|[-*+]\xa0)"
_PASTED_HEADING = r"(?m)^(#{1,6})\xa0"


@dataclass
class Block:
    #: markdown-it's name for it, such as "paragraph" or "bullet_list".
    kind: str
    text: str
    #: Counted from 1.
    line: int
    #: The items of a bullet list, or the rows of a table.
    items: list["Block"] = field(default_factory=list)


@dataclass
class Section:
    """A heading and the blocks up to the next one. What stands above all headings has level 0."""

    level: int
    heading: str
    line: int
    blocks: list[Block] = field(default_factory=list)


def sections_of(text: str) -> list[Section]:
    text = re.sub(_PASTED_HEADING, r"\1 ", re.sub(_PASTED_BULLET, r"\1- ", text))
    lines = text.split("\n")
    sections = [Section(0, "", 1)]
    for node in SyntaxTreeNode(_PARSER.parse(text)).children:
        block = _block(node, lines)
        if node.type == "heading" and not _is_text_above_rule(node):
            heading = " ".join(node.children[0].content.split())
            sections.append(Section(int(node.tag[1]), heading, block.line))
        elif node.type == "heading":
            sections[-1].blocks.append(Block("paragraph", node.children[0].content, block.line))
        elif node.type != "hr":
            sections[-1].blocks.append(block)
    return sections


def _is_text_above_rule(heading: SyntaxTreeNode) -> bool:
    """Whether it is a heading only because someone typed `---` straight below a paragraph."""
    text = heading.children[0].content
    return heading.markup == "-" and ("\n" in text or text.endswith("."))


def _block(node: SyntaxTreeNode, lines: list[str]) -> Block:
    first, stop = node.map or (0, 0)
    text = "\n".join(line.rstrip() for line in lines[first:stop]).strip("\n")
    block = Block(node.type, text, first + 1)
    if node.type == "bullet_list":
        block.items = [_item(_block(child, lines)) for child in node.children]
    elif node.type == "table":
        block.items = _rows(block)
    return block


def _item(item: Block) -> Block:
    """A list item without its bullet."""
    first, *rest = item.text.split("\n")
    bullet_width = len(first) - len(first.lstrip()[1:].lstrip())
    indent = rf"^ {{1,{bullet_width}}}"
    lines = [first[bullet_width:], *(re.sub(indent, "", line) for line in rest)]
    return Block(item.kind, "\n".join(lines).strip(), item.line)


def _rows(table: Block) -> list[Block]:
    """Each row with its cells named after their columns. Empty if a row does not fit the header."""
    header, _rule, *rows = map(_cells, dedent(table.text).split("\n"))
    if any(len(cells) != len(header) for cells in rows):
        return []
    items = []
    for line, cells in enumerate(rows, start=table.line + 2):
        named = [f"{name}: {cell}".strip(": ") for name, cell in zip(header, cells, strict=True)]
        items.append(Block("row", "; ".join(named), line))
    return items


def _cells(row: str) -> list[str]:
    inside = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", inside)]


_PROBLEM = r"(?:problem|issue|symptom|error|question)s?|step 1\b.*"
_SEQUEL = (
    r"(?:root )?causes?|solutions?|fix|cure|workarounds?|resolution|answer|prevention|symptoms?|reason|rationale"
    r"|why(?: (?:this|it) \w+)?|how to (?:apply|fix)|what didn.t work|examples?|exceptions?|instead"
    r"|good|bad|wrong|right|correct|incorrect|before|after|step (?!1\b)\d+.*"
)
# A label stands alone, or before a colon. Emphasis and emoji may surround it.
_LABEL = r"(?i)[\W_]*(?:the )?(?:%s)[*_ ]*(?:[:\uff1a]|\W*$)"
_OPENS_PROBLEM = re.compile(_LABEL % _PROBLEM)
_CONTINUES = re.compile(_LABEL % _SEQUEL)
_REFERS_BACK = re.compile(r"(?i)[*_]*(?:then|otherwise|instead|but|except|unless|finally|after that|to fix)\b")
_LEAD_IN = re.compile(r"(?s).*[:\uff1a][*_]*|\*\*[^*]+\*\*|__[^_]+__")
# From this level down, a heading names one thing.
_LEVEL_OF_ONE_THING = 3
_SHORT_INTRODUCTION = 200


class Piece(NamedTuple):
    #: The headings above it, the outermost first.
    headings: tuple[str, ...]
    #: The sentences that introduce it.
    lead_ins: tuple[str, ...]
    #: Empty for a heading with nothing below it.
    text: str
    line: int
    has_list: bool = False


@dataclass
class _Topic:
    """A section, with the later ones that make no sense without it."""

    section: Section
    sequels: list[Section] = field(default_factory=list)
    #: What introduces the topics below it.
    lead_in: str = ""


def pieces_of(sections: list[Section]) -> list[Piece]:
    topics = _topics(sections)
    pieces = []
    above: list[_Topic] = []
    for index, topic in enumerate(topics):
        section = topic.section
        while above and above[-1].section.level >= section.level:
            above.pop()
        lead_ins = tuple(parent.lead_in for parent in above if parent.lead_in)
        above.append(topic)
        headings = tuple(each.section.heading for each in above if each.section.heading)
        start = Piece(headings, lead_ins, "", section.line)
        has_subtopics = index + 1 < len(topics) and topics[index + 1].section.level > section.level
        if has_subtopics and _introduces_subtopics(topic):
            topic.lead_in = section.blocks.pop().text
        if section.blocks or topic.sequels:
            pieces += _cut(topic, start)
        elif section.heading and not has_subtopics:
            pieces.append(start)
    return pieces


def _topics(sections: list[Section]) -> list[_Topic]:
    topics = [_Topic(sections[0])]
    for section in sections[1:]:
        if _belongs_to(topics[-1], section):
            topics[-1].sequels.append(section)
        else:
            topics.append(_Topic(section))
    return topics


def _belongs_to(topic: _Topic, section: Section) -> bool:
    first = topic.section
    if not first.level or section.level < first.level:
        return False
    if _CONTINUES.match(section.heading):
        return True
    if section.level == first.level:
        return False
    if topic.sequels and section.level > min(sequel.level for sequel in topic.sequels):
        return True
    if _OPENS_PROBLEM.match(first.heading):
        return True
    return bool(first.blocks and not topic.sequels and first.level > 1 and _OPENS_PROBLEM.match(section.heading))


def _introduces_subtopics(topic: _Topic) -> bool:
    blocks = topic.section.blocks
    if topic.sequels or not blocks or blocks[-1].kind != "paragraph":
        return False
    if _LEAD_IN.fullmatch(blocks[-1].text):
        return True
    return topic.section.level > 1 and len(blocks) == 1 and len(blocks[0].text) <= _SHORT_INTRODUCTION


def _cut(topic: _Topic, start: Piece) -> list[Piece]:
    section = topic.section
    if topic.sequels or section.level >= _LEVEL_OF_ONE_THING:
        return [_whole(topic, start)]
    if _is_loose_paragraphs(section):
        return [start._replace(text=block.text, line=block.line) for block in section.blocks]
    return _items(section.blocks, start) or [_whole(topic, start)]


def _whole(topic: _Topic, start: Piece) -> Piece:
    blocks = list(topic.section.blocks)
    for sequel in topic.sequels:
        blocks.append(Block("heading", f"{'#' * sequel.level} {sequel.heading}", sequel.line))
        blocks += sequel.blocks
    return start._replace(
        text="\n\n".join(block.text for block in blocks),
        line=blocks[0].line,
        has_list=any(block.kind.endswith("_list") for block in blocks),
    )


def _is_loose_paragraphs(section: Section) -> bool:
    """Whether it is only paragraphs that stand alone, with no heading to make them one topic."""
    if section.heading:
        return False
    return all(block.kind == "paragraph" and _stands_alone(block) for block in section.blocks)


def _items(blocks: list[Block], start: Piece) -> list[Piece]:
    """A piece for each item or row, with its lead-in. Empty if the blocks hold anything else."""
    pieces = []
    lead_ins = start.lead_ins
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if following and following.items and _is_lead_in(block):
            lead_ins = (*start.lead_ins, block.text)
        elif block.items and all(map(_stands_alone, block.items)):
            for item in block.items:
                pieces.append(Piece(start.headings, lead_ins, item.text, item.line, has_list=True))
        else:
            return []
    return [piece for piece in pieces if piece.text]


def _is_lead_in(block: Block) -> bool:
    if block.kind != "paragraph" or _depends_on_neighbour(block.text):
        return False
    return _LEAD_IN.fullmatch(block.text) is not None


def _stands_alone(block: Block) -> bool:
    if block.kind == "row":
        return True
    return not (_LEAD_IN.fullmatch(block.text) or _depends_on_neighbour(block.text))


def _depends_on_neighbour(text: str) -> bool:
    return bool(_OPENS_PROBLEM.match(text) or _CONTINUES.match(text) or _REFERS_BACK.match(text))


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
