"""Printing. Results go to stdout and all else to stderr, and stored text is always made printable first."""

import io
import os
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from ralph_mem.formats import render
from ralph_mem.formats.render import printable
from ralph_mem.model.memory import Memory, Scope

_GAP = "  "
_NARROWEST_TEXT = 30
_PIPED_TEXT = 400
_COLORS = {"ID": "yellow", "TYPE": "green", "TAGS": "cyan", "SCOPE": "magenta", "CREATED": "bright_black"}


def prepare_streams() -> None:
    """UTF-8 whatever the locale, and without turning the budget's line feeds into two bytes."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # Python has no object for a stream that the shell closed.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (open until exit)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def write(text: str, path: str | None = None) -> None:
    """Print text that is already printable, or write it to a file."""
    if path is None:
        sys.stdout.write(text)
        return
    from ralph_mem.files import writing

    writing.overwrite(Path(os.path.realpath(path)), text.encode())
    notice(f"Wrote {path}")


def line(text: str = "", **style: str | bool) -> None:
    write(styled(printable(text), **style) + "\n")


def json(value: object, path: str | None = None) -> None:
    write(render.json_text(value, indent=True) + "\n", path)


def notice(text: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(printable(text) + "\n")


def warning(text: str) -> None:
    notice(f"Warning: {text}")


def styled(text: str, **style: str | bool) -> str:
    choice = click.get_current_context().meta.get("color", "auto")
    is_suited = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    is_on = choice == "always" or (choice == "auto" and is_suited)
    return click.style(text, **style) if is_on and style and text else text  # type: ignore[arg-type]


def counted(count: int, noun: str = "memory", plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or ('memories' if noun == 'memory' else noun + 's')}"


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """Rows by column name. Empty columns are left out, and the last is cut to fit a terminal."""
    cells = [{name: render.one_line("" if cell is None else str(cell)) for name, cell in row.items()} for row in rows]
    names = [name for name in (cells[0] if cells else ()) if any(row[name] for row in cells)]
    if not names:
        return
    widths = {name: max(len(name), *(_width(row[name]) for row in cells)) for name in names[:-1]}
    room = _PIPED_TEXT
    if sys.stdout.isatty():
        columns = os.get_terminal_size(sys.stdout.fileno()).columns or 100
        # On a narrow screen the text matters more than these.
        for name in ("CREATED", "TAGS"):
            if name in widths and columns - sum(widths.values()) - len(_GAP) * len(widths) < 1.5 * _NARROWEST_TEXT:
                del widths[name]
        room = max(_NARROWEST_TEXT, columns - sum(widths.values()) - len(_GAP) * len(widths))
    paints = {name: styled("{}", fg=_COLORS[name]) if name in _COLORS else "{}" for name in widths}
    lines = [styled(_GAP.join([*(name.ljust(width) for name, width in widths.items()), names[-1]]), bold=True)]
    for row in cells:
        padded = (paints[name].format(row[name]) + " " * (width - _width(row[name])) for name, width in widths.items())
        lines.append(_GAP.join([*padded, cut(row[names[-1]], room)]).rstrip())
    write("\n".join(lines) + "\n")


def cut(text: str, room: int) -> str:
    if _width(text[: room + 1]) <= room and len(text) <= room:
        return text
    text = text[: room - 1]
    while (excess := _width(text) - room + 1) > 0:
        text = text[: -((excess + 1) // 2)]
    return text + "…"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def summary(memory: Memory) -> str:
    marks = "[stale] " * memory.stale + (f"[{memory.branch}] " if memory.branch else "")
    return marks + ": ".join(filter(None, [memory.title, memory.content[: 4 * _PIPED_TEXT]]))


def memory_row(memory: Memory, **columns: object) -> dict[str, object]:
    return {
        "ID": memory.id,
        "TYPE": memory.memory_type,
        "SCOPE": None if memory.scope is Scope.PROJECT else memory.scope,
        "CREATED": memory.created,
        "TAGS": cut(", ".join(memory.tags), 28),
        **columns,
        "TEXT": summary(memory),
    }


def memories(found: Sequence[Memory], format: str, *, documents: Iterable[object] | None = None) -> None:
    """Print memories in any format but the table. `documents` stands in for their usual JSON."""
    if format == "json":
        json(list(map(render.memory_json, found) if documents is None else documents))
    elif format == "quiet":
        write("".join(f"{render.one_line(memory.id)}\n" for memory in found))
    else:
        write(render.markdown(found))


def result(memory: Memory, format: str, message: str) -> None:
    """Report on the one memory that a command wrote."""
    if format == "json":
        json(render.memory_json(memory))
    elif format == "table":
        line(message)
    else:
        memories([memory], format)
