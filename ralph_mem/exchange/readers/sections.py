"""Free Markdown as sections of blocks, each with its source text."""

import re
from dataclasses import dataclass, field
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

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
