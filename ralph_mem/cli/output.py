"""The streams, and color. Results go to stdout and all else to stderr, and stored text is made printable first."""

import io
import os
import stat
import sys
from pathlib import Path
from typing import Any, TextIO

import click

from ralph_mem.formats.render import printable


def prepare_streams() -> None:
    """Use UTF-8 whatever the locale, and never write a line feed as two bytes, which would break prime's budget."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # Python has no object for a stream that the shell closed.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (open until exit)
        if _poses_as_terminal(getattr(sys, name)):
            setattr(sys, name, _as_plain_file(getattr(sys, name), mode))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _poses_as_terminal(stream: TextIO) -> bool:
    """Windows calls every character device a terminal, NUL among them. Only a console has a console mode."""
    if sys.platform == "win32" and stream.isatty():
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return not ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong()))
    return False


class _PlainFile(io.TextIOWrapper):
    def isatty(self) -> bool:
        return False


def _as_plain_file(stream: TextIO, mode: str) -> TextIO:
    return _PlainFile(open(stream.fileno(), f"{mode}b", closefd=False), encoding="utf-8")


def stdout_file() -> str | None:
    """The path of the file that stdout is redirected to, if it is."""
    try:
        descriptor = sys.stdout.fileno()
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            from ralph_mem.cli import streams

            return streams.path_of(descriptor)
    except OSError:
        pass
    return None


def write(text: str, path: str | None = None) -> None:
    """Print text that is already printable, or write it to a file."""
    if path is None:
        sys.stdout.write(text)
        return
    from ralph_mem.files.write import overwrite

    overwrite(Path(os.path.realpath(path)), text.encode())
    notice(f"Wrote {path}")


def notice(text: str) -> None:
    sys.stdout.flush()
    sys.stderr.write(printable(text) + "\n")


def warning(text: str) -> None:
    click.get_current_context().meta["has_warned"] = True
    notice(f"Warning: {text}")


def no_memories(text: str) -> str:
    """The line for an empty result. After a warning it must not claim that the files are empty."""
    if click.get_current_context().meta.get("has_warned"):
        return line("No memories could be read. `ralph-mem doctor` says why.")
    return line(text)


def line(text: str, **style: Any) -> str:
    """Any text as a line that is ready for `write`."""
    return styled(printable(text), **style) + "\n"


def styled(text: str, **style: Any) -> str:
    """The text with `click.style`'s escapes, if color is on."""
    if text and style and _is_color_on():
        return click.style(text, **style)
    return text


def _is_color_on() -> bool:
    choice: str = click.get_current_context().meta.get("color", "auto")
    if choice != "auto":
        return choice == "always"
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
