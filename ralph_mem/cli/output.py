"""All that the command line prints: results on stdout, in the format asked for, and everything else on stderr.

Results come from `MaskedWorkspace`, so their credentials are masked. Here their text is made printable.
"""

import os
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ralph_mem.files.write import overwrite
from ralph_mem.formats import render
from ralph_mem.formats.render import one_line, printable
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, Scope

#: One line, or several, without line feeds. A generator costs nothing unless its format is the one asked for.
Lines = str | Iterable[str]
#: Cells by the name of their column. All rows of a table have the same names.
Row = Mapping[str, object]

UNDO = "`ralph-mem restore --last` undoes this."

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


# Results


def show(format: str, *, json: object, hint: str | None = None, path: str | None = None, **texts: Lines) -> None:
    """Print a result in the format asked for, or write it to the file at `path`.

    `json` is anything that `render.to_json` takes. Each other format is a keyword, as in `table="Done"`. The `hint`
    follows on stderr, in every format but json.
    """
    if format == "json":
        write(render.json_text(json, indent=True) + "\n", path)
        return
    text = texts[format]
    lines = [text] if isinstance(text, str) else text
    write("".join(f"{line if isinstance(line, _Styled) else printable(line)}\n" for line in lines), path)
    if hint:
        notice(hint)


def show_memories(
    format: str, memories: Sequence[Memory], *, table: Lines, json: object = None, hint: str | None = None
) -> None:
    """As `show`, for a command with `memory_formats`. The JSON is the list of memories, unless it is given."""
    show(
        format,
        json=memories if json is None else json,
        table=table,
        markdown=render.markdown(memories).split("\n")[:-1] if format == "markdown" else (),
        quiet=(one_line(memory.id) for memory in memories),
        hint=hint,
    )


def show_memory(format: str, memory: Memory, message: str, *, hint: str | None = None, **more_json: object) -> None:
    """Print the one memory that a command changed. People get the `message`, and programs an object."""
    show_memories(format, [memory], table=message, json=render.memory_json(memory) | more_json, hint=hint)


def show_each_memory(format: str, memories: Sequence[Memory], heading: str, ids: Sequence[str]) -> None:
    """Print a line for each memory that a command changed. The JSON is an object if one id was given."""
    lines = [f"{heading}: {memory.id}" for memory in memories]
    show_memories(format, memories, table=lines, json=memories[0] if len(ids) == 1 else memories)


def no_memories(message: str) -> str:
    """The line for an empty result. After a warning it must not claim that the files are empty."""
    if click.get_current_context().meta.get("has_warned"):
        return "No memories could be read. `ralph-mem doctor` says why."
    return message


# Color


class _Styled(str):
    """A line that is printable but for our own color codes, which `show` must therefore not escape."""


def styled(text: str, then: str = "", **style: Any) -> str:
    """A line that starts with `text` in a style of `click.style`, if color is on, and goes on plainly with `then`."""
    text = printable(text)
    if text and _is_color_on():
        text = click.style(text, **style)
    return _Styled(text + printable(then))


def _is_color_on() -> bool:
    choice: str = click.get_current_context().meta.get("color", "auto")
    if choice != "auto":
        return choice == "always"
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


# Tables


def table(rows: Iterable[Row], empty: str | None = None) -> Iterator[str]:
    """The lines of a table, or `empty` if it has no rows. Empty columns are left out, and the last is cut to fit."""
    cells = [{name: "" if value is None else one_line(str(value)) for name, value in row.items()} for row in rows]
    if not cells:
        if empty:
            yield empty
        return
    *padded_names, last_name = (name for name in cells[0] if any(row[name] for row in cells))
    widths = {}
    for name in padded_names:
        cell_widths = (_width(row[name]) for row in cells)
        widths[name] = max([len(name), *(width for width in cell_widths if width <= _WIDEST_COLUMN)])
    room = _fit_to_screen(widths) if sys.stdout.isatty() else _PIPED_TEXT

    headings = [name.ljust(width) for name, width in widths.items()]
    yield styled(_GAP.join([*headings, last_name]), bold=True)
    # Styling each cell anew would be slow.
    templates = {name: styled("{}", fg=color) for name, color in _COLORS.items()}
    for row in cells:
        parts = []
        for name, width in widths.items():
            padding = " " * (width - _width(row[name]))
            parts.append(templates.get(name, "{}").format(cut(row[name], _PIPED_TEXT)) + padding)
        parts.append(cut(row[last_name], room))
        yield _Styled(_GAP.join(parts).rstrip())


def _fit_to_screen(widths: dict[str, int]) -> int:
    """Drop from `widths` the columns that a narrow terminal can do without, and return the room for the last one."""
    room = os.get_terminal_size(sys.stdout.fileno()).columns or _ASSUMED_SCREEN_WIDTH
    room -= sum(width + len(_GAP) for width in widths.values())
    for name in _DISPENSABLE:
        if name in widths and room < _COMFORTABLE_TEXT:
            room += widths.pop(name) + len(_GAP)
    return max(_NARROWEST_TEXT, room)


def memory_row(memory: Memory, **columns: object) -> Row:
    """The usual columns of a memory, with any further `columns` before its text."""
    return {
        "ID": memory.id,
        "TYPE": memory.memory_type,
        "SCOPE": None if memory.scope is Scope.PROJECT else memory.scope,
        "CREATED": memory.created,
        "TAGS": cut(", ".join(memory.tags), _TAGS_WIDTH),
        **columns,
        "TEXT": summarize(memory),
    }


def summarize(memory: Memory, *, with_doubts: bool = True) -> str:
    """Return a memory's marks and title, and more of its text than any cell can hold."""
    if not with_doubts:
        memory = replace(memory, stale=False, doubts=())
    marks = []
    if memory.stale:
        marks.append("stale")
    if memory.path and memory.memory_type in SIGNAL_TYPES:
        marks.append("signal")
    elif memory.elsewhere:
        marks.append(memory.elsewhere)
    if memory.excerpt:
        marks.append("excerpt")
    marks += render.warnings(memory)
    title = (memory.title or "").removesuffix(":")
    text = ": ".join(filter(None, [title, memory.content[: 4 * _PIPED_TEXT]]))
    return "".join(f"[{mark}] " for mark in marks) + text


def cut(text: str, room: int) -> str:
    """Fit text within `room` columns of a terminal, with an ellipsis where some is left out."""
    if len(text) <= room and _width(text) <= room:
        return text
    room_before_ellipsis = room - 1
    text = text[:room_before_ellipsis]
    while (excess := _width(text) - room_before_ellipsis) > 0:
        # A character takes two columns at most, so no more go than must.
        surplus_characters = (excess + 1) // 2
        text = text[:-surplus_characters]
    return text + "…"


def _width(text: str) -> int:
    """The columns that the text takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in spacing)


# Writing


def write(text: str, path: str | None = None) -> None:
    """Print text that is already printable, or write it to a file."""
    if path is None:
        sys.stdout.write(text)
    else:
        overwrite(Path(os.path.realpath(path)), text.encode())
        notice(f"Wrote {path}")


def notice(text: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(printable(text) + "\n")


def warning(text: str) -> None:
    click.get_current_context().meta["has_warned"] = True
    notice(f"Warning: {text}")
