"""Tables that fit the terminal."""

import os
import sys
import unicodedata
from collections.abc import Iterable, Mapping

from ralph_mem.cli.output import styled
from ralph_mem.formats.render import one_line, warnings
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, Scope

#: Cells by the name of their column. All rows of a table have the same names.
Row = Mapping[str, object]

_GAP = "  "
_COLORS = {"ID": "yellow", "TYPE": "green", "TAGS": "cyan", "SCOPE": "magenta", "CREATED": "bright_black"}
_TAGS_WIDTH = 28
# A wider cell pushes the rest of its own row aside, and does not widen its column.
_WIDEST_COLUMN = 120
# For a terminal that does not tell its width.
_ASSUMED_SCREEN_WIDTH = 100
# Widths of the last column, which holds the text.
_NARROWEST_TEXT = 30
_COMFORTABLE_TEXT = 45
_PIPED_TEXT = 400
# On a narrow screen the text matters more than these columns, and they give way in this order.
_DISPENSABLE = ("CREATED", "TAGS")


def table(rows: Iterable[Row]) -> str:
    """Empty columns are left out, and the last is cut to fit a terminal. No rows give no text."""
    cells = [_cells(row) for row in rows]
    names = _filled_columns(cells)
    if not names:
        return ""
    *padded_names, last_name = names
    widths = {name: _column_width(name, cells) for name in padded_names}
    room = _PIPED_TEXT
    if sys.stdout.isatty():
        screen_width = os.get_terminal_size(sys.stdout.fileno()).columns or _ASSUMED_SCREEN_WIDTH
        for name in _DISPENSABLE:
            if name in widths and _room_left(screen_width, widths) < _COMFORTABLE_TEXT:
                del widths[name]
        room = max(_NARROWEST_TEXT, _room_left(screen_width, widths))

    headings = [name.ljust(width) for name, width in widths.items()]
    lines = [styled(_GAP.join([*headings, last_name]), bold=True)]
    templates = {name: _color_template(name) for name in widths}
    for row in cells:
        parts = []
        for name, width in widths.items():
            padding = " " * (width - _width(row[name]))
            parts.append(templates[name].format(cut(row[name], _PIPED_TEXT)) + padding)
        parts.append(cut(row[last_name], room))
        lines.append(_GAP.join(parts).rstrip())
    return "\n".join(lines) + "\n"


def memory_row(memory: Memory, **columns: object) -> Row:
    """The usual columns of a memory, with any further `columns` before its text."""
    return {
        "ID": memory.id,
        "TYPE": memory.memory_type,
        "SCOPE": None if memory.scope is Scope.PROJECT else memory.scope,
        "CREATED": memory.created,
        "TAGS": cut(", ".join(memory.tags), _TAGS_WIDTH),
        **columns,
        "TEXT": summary(memory),
    }


def summary(memory: Memory) -> str:
    """A memory's marks and title, and more of its text than any cell can hold."""
    marks = ""
    if memory.stale:
        marks += "[stale] "
    if memory.path and memory.memory_type in SIGNAL_TYPES:
        marks += "[signal] "
    elif memory.elsewhere:
        marks += f"[{memory.elsewhere}] "
    if memory.excerpt:
        marks += "[excerpt] "
    for warning in warnings(memory):
        marks += f"[{warning}] "
    title = (memory.title or "").removesuffix(":")
    return marks + ": ".join(filter(None, [title, memory.content[: 4 * _PIPED_TEXT]]))


def cut(text: str, room: int) -> str:
    """The text within `room` columns of a terminal, with an ellipsis where some is left out."""
    if len(text) <= room and _width(text) <= room:
        return text
    room_before_ellipsis = room - 1
    text = text[:room_before_ellipsis]
    while (excess := _width(text) - room_before_ellipsis) > 0:
        # A character takes two columns at most, so no more go than must.
        surplus_characters = (excess + 1) // 2
        text = text[:-surplus_characters]
    return text + "…"


def _cells(row: Row) -> dict[str, str]:
    return {name: "" if value is None else one_line(str(value)) for name, value in row.items()}


def _filled_columns(cells: list[dict[str, str]]) -> list[str]:
    if not cells:
        return []
    return [name for name in cells[0] if any(row[name] for row in cells)]


def _column_width(name: str, cells: list[dict[str, str]]) -> int:
    widths = [_width(row[name]) for row in cells]
    return max([len(name), *(width for width in widths if width <= _WIDEST_COLUMN)])


def _room_left(screen_width: int, widths: dict[str, int]) -> int:
    return screen_width - sum(widths.values()) - len(_GAP) * len(widths)


def _color_template(name: str) -> str:
    """A format string that gives a cell its column's color. Styling each cell anew would be slow."""
    if name in _COLORS:
        return styled("{}", fg=_COLORS[name])
    return "{}"


def _width(text: str) -> int:
    """The columns that the text takes in a terminal."""
    if text.isascii():
        return len(text)
    width = 0
    for character in text:
        if unicodedata.combining(character):
            continue
        if unicodedata.east_asian_width(character) in ("W", "F"):
            width += 2
        else:
            width += 1
    return width
