"""Markdown that we do not write: its sections, their blocks and tables, and passages of a given size."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# People paste "•" as a bullet, and a non-breaking space after a marker.
_PASTED_BULLET = r"(?m)^( *)(?:•[ \t\xa0]|[-*+]\xa0)"
_PASTED_HEADING = r"(?m)^(#{1,6})\xa0"
# A bar that is escaped, or inside code, does not end a cell.
_CELL = r"((?:\\.|`[^`]*`|[^|])*+)\|"


class MarkdownBlock(NamedTuple):
    #: markdown-it's name for it, such as "paragraph", "fence" or "bullet_list".
    kind: str
    text: str
    #: Counted from 1.
    line: int
    #: The items of a list, or the rows of a table.
    items: Sequence["MarkdownBlock"] = ()


class MarkdownSection(NamedTuple):
    """A heading, and what stands between it and the next of any level. What is above all headings has level 0."""

    level: int
    heading: str
    body: str
    line: int = 1
    #: The body's blocks, without horizontal rules.
    blocks: Sequence[MarkdownBlock] = ()


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without "reference", the definition of a link stays in the text.
    return MarkdownIt("commonmark").enable("table").disable(["reference", "inline"])


def parse_sections(markdown: str) -> list[MarkdownSection]:
    """The first section has level 0, even if it is empty."""
    lines = re.split(r"\r\n?|\n", markdown)
    tidy = re.sub(_PASTED_HEADING, r"\1 ", re.sub(_PASTED_BULLET, r"\1- ", "\n".join(lines)))
    tidy_lines = [line.rstrip() for line in tidy.split("\n")]

    blocks: list[MarkdownBlock] = []
    items: list[MarkdownBlock] = []
    sections = [MarkdownSection(0, "", "", 1, blocks)]
    body_starts = [0]
    header = ""
    tokens = _parser().parse(tidy)
    for index, token in enumerate(tokens):
        kind = token.type.removesuffix("_open")
        if token.map is None or kind == "hr" or token.level > (1 if kind == "list_item" else 0):
            continue
        start, end = token.map
        text = "\n".join(tidy_lines[start:end]).strip("\n")
        if kind == "heading":
            text = tokens[index + 1].content
            # Someone typed `---` straight below a paragraph.
            if token.markup == "-" and ("\n" in text or text.endswith((".", "|"))):
                kind = "paragraph"
        if kind == "heading":
            blocks = []
            sections.append(MarkdownSection(int(token.tag[1]), " ".join(text.split()), "", start + 1, blocks))
            body_starts.append(end)
        elif kind == "table":
            header, _rule, *rows = text.split("\n")
            blocks.append(MarkdownBlock(kind, text, start + 1, _name_rows(header, rows, start + 3)))
        elif kind == "paragraph" and text.startswith("|") and blocks and blocks[-1].kind == "table":
            # Rows were added after a blank line.
            blocks.append(MarkdownBlock("table", text, start + 1, _name_rows(header, text.split("\n"), start + 1)))
        elif kind != "list_item":
            items = []
            blocks.append(MarkdownBlock(kind, text, start + 1, items))
        elif blocks[-1].kind.endswith("_list"):
            items.append(MarkdownBlock(kind, _remove_marker(text), start + 1))

    body_ends = [*(section.line - 1 for section in sections[1:]), len(lines)]
    return [
        section._replace(body="\n".join(lines[start:end]).strip())
        for section, start, end in zip(sections, body_starts, body_ends, strict=True)
    ]


def find_fenced_lines(markdown: str) -> set[int]:
    """The lines of fenced code at any depth, counted from 0."""
    fences = [token.map for token in _parser().parse(markdown) if token.type == "fence" and token.map]
    return {index for start, end in fences for index in range(start, end)}


def _remove_marker(item: str) -> str:
    first, *rest = item.split("\n")
    width = len(first) - len(first.lstrip().lstrip("0123456789")[1:].lstrip())
    return "\n".join([first[width:], *(re.sub(rf"^ {{1,{width}}}", "", line) for line in rest)]).strip()


def _name_rows(header: str, rows: list[str], first_line: int) -> list[MarkdownBlock]:
    """Each row with its cells named after their columns, or below the header if those are in doubt.

    Empty if a line may be the rest of the row above it.
    """
    names = _split_row(header)
    named_rows = []
    for line, row in enumerate(rows, start=first_line):
        cells = _split_row(row)
        # GitHub ends a cell at a bar inside code, which its writer may not have meant.
        if len(cells) == len(names) and not re.search(r"(?<!\\)\|", " ".join(cells)):
            text = "; ".join(f"{name}: {cell}".strip(": ") for name, cell in zip(names, cells, strict=True))
        elif row.lstrip().startswith("|"):
            text = f"| {' | '.join(names)} |\n{row}"
        else:
            return []
        named_rows.append(MarkdownBlock("row", text, line))
    return named_rows


def tables_in(markdown: str) -> Iterator[list[list[str]]]:
    """For each table, the cells of each row below its header. As in RaiSE, any lines that start with a bar will do."""
    rows: list[list[str]] | None = None
    for line in [*markdown.split("\n"), ""]:
        if not line.lstrip().startswith("|"):
            if rows:
                yield rows
            rows = None
        elif not line.strip("|:- \t\r"):
            rows = rows or []
        elif rows is not None:
            rows.append([cell.replace("\\|", "|") for cell in _split_row(line)])


def table_rows(markdown: str) -> Iterator[list[str]]:
    for table in tables_in(markdown):
        yield from table


def _split_row(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    # The space keeps a last backslash from escaping the bar.
    return [cell.strip() for cell in re.findall(_CELL, f"{inner} |")]


# From the best place to cut to the worst: a paragraph, a line, a sentence, a word.
_BOUNDARIES = (r"\n[ \t\r]*+\n", r"\n", r"[.!?]\s|[。！？]", r"\s")  # noqa: RUF001


def passages(text: str, size: int) -> list[tuple[int, int]]:
    """The start and end of each, with nothing left out. Each has at most `size` characters, and at least a third."""
    spans = []
    start = 0
    while len(text) - start > size:
        end = _best_cut(text, start + size // 3, start + size)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]


def _best_cut(text: str, earliest: int, latest: int) -> int:
    for boundary in _BOUNDARIES:
        ends = [match.end() for match in re.compile(boundary).finditer(text, earliest, latest)]
        if ends:
            return ends[-1]
    return latest
