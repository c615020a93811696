"""The sections of a Markdown document, and the rows of its tables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADING = r"(?m)^(#{1,6})[ \t]+(.*)$"
# A bar that is escaped, or inside code, does not end a cell.
_CELL = r"((?:\\.|`[^`]*`|[^|])*+)\|"


class Section(NamedTuple):
    level: int
    heading: str
    #: What stands between this heading and the next, of any level.
    body: str


def sections_in(text: str) -> list[Section]:
    # After the text above the first heading, the parts come in threes.
    parts = re.split(_HEADING, text)
    threes = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return [Section(len(marks), heading.strip(), body.strip()) for marks, heading, body in threes]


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
