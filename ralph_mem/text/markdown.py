"""The sections of a Markdown document, and the rows of its tables.

Cutting a long text into passages, at the best boundary that there is.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADING = r" {0,3}(?P<marks>#{1,6})[ \t]+(?P<text>.*)"
_UNDERLINE = r"(?:={3,}|-{3,})\s*"
_FENCES = ("```", "~~~")
# A bar that is escaped, or inside code, does not end a cell.
_CELL = r"((?:\\.|`[^`]*`|[^|])*+)\|"


class Section(NamedTuple):
    level: int
    heading: str
    #: What stands between this heading and the next, of any level.
    body: str


def sections_of(markdown: str) -> list[Section]:
    """The text before any heading has level 0. A line in a code fence is no heading."""
    found: list[tuple[int, str, list[str]]] = [(0, "", [])]
    fence = None
    for line in markdown.split("\n"):
        lines = found[-1][2]
        start = line.lstrip()[:3]
        if start in _FENCES and fence in (None, start):
            fence = None if fence else start
        elif fence is None and (heading := re.fullmatch(_HEADING, line)):
            found.append((len(heading["marks"]), heading["text"].strip().removesuffix(" " + heading["marks"]), []))
            continue
        elif fence is None and lines and lines[-1].strip() and re.fullmatch(_UNDERLINE, line):
            found.append((1 if line[0] == "=" else 2, lines.pop().strip(), []))
            continue
        lines.append(line)
    return [Section(level, heading, "\n".join(lines).strip()) for level, heading, lines in found]


def title_in(sections: list[Section]) -> str | None:
    """The first heading, if it is of the top level."""
    if len(sections) > 1 and sections[1].level == 1:
        return sections[1].heading
    return None


def tables_in(markdown: str) -> Iterator[list[list[str]]]:
    """For each table, the cells of each row below its header."""
    rows: list[list[str]] | None = None
    for line in [*markdown.split("\n"), ""]:
        if not line.lstrip().startswith("|"):
            if rows:
                yield rows
            rows = None
        elif not line.strip("|:- \t\r"):
            rows = rows or []
        elif rows is not None:
            rows.append(_cells(line))


def table_rows(markdown: str) -> Iterator[list[str]]:
    for table in tables_in(markdown):
        yield from table


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    # The space keeps a last backslash from escaping the bar.
    return [cell.strip().replace("\\|", "|") for cell in re.findall(_CELL, f"{inner} |")]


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
