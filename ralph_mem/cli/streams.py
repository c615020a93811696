"""The standard streams on each platform: their encoding, the text that is piped in, and where output goes."""

import io
import os
import select
import stat
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from typing import IO

from ralph_mem.formats.text import Text
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.limits import MAX_TEXT_BYTES, MEBIBYTE

if sys.platform == "win32":
    import _winapi
    import ctypes
    import msvcrt

# Twice the limit, since UTF-16 is accepted, and room for its byte order mark and a last line feed.
_MAX_STDIN_BYTES = 2 * MAX_TEXT_BYTES + 4
# How long the program before a pipe gets to start writing.
_PIPE_WAIT_SECONDS = 0.2
# macOS allows no more, and `fcntl` takes no larger buffer.
_LONGEST_PATH = 1024


def prepare() -> None:
    """Use UTF-8 whatever the locale, and never write a line feed as two bytes, which would break prime's budget."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # Python has no object for a stream that the shell closed.
        stream = getattr(sys, name) or open(os.devnull, mode)  # noqa: SIM115 (open until exit)
        if _poses_as_terminal(stream):
            stream = _PlainFile(open(stream.fileno(), f"{mode}b", closefd=False), encoding="utf-8")  # noqa: SIM115
        if mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        setattr(sys, name, stream)


def _poses_as_terminal(stream: IO[str]) -> bool:
    """Windows calls every character device a terminal, NUL among them. Only a console has a console mode."""
    if sys.platform == "win32" and stream.isatty():
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return not ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong()))
    return False


class _PlainFile(io.TextIOWrapper):
    def isatty(self) -> bool:
        return False


def text_or_stdin(text: str) -> str:
    return read_stdin() if text == "-" else text


def read_stdin() -> str:
    """Return all of stdin, without its last line ending."""
    raw = sys.stdin.buffer.read(_MAX_STDIN_BYTES + 1)
    if len(raw) > _MAX_STDIN_BYTES:
        raise InvalidInputError(f"The text is over the limit of {MAX_TEXT_BYTES // MEBIBYTE} MiB.")
    decoded = Text(raw)
    # `Text` takes the carriage returns of UTF-8 text with no line feed for line ends, and piped text keeps them.
    data = raw.removeprefix(BOM_UTF8) if decoded.encoding == "utf-8" else decoded.data
    text = data.decode(errors="surrogateescape")
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")


def has_unread_input() -> bool:
    """Whether text is waiting on stdin. None is taken, since it may be meant for the loop that runs this command."""
    with suppress(OSError):
        descriptor = sys.stdin.fileno()
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            return status.st_size > os.lseek(descriptor, 0, os.SEEK_CUR)
        return not stat.S_ISCHR(status.st_mode) and _pipe_has_input(descriptor)
    return False


def _pipe_has_input(descriptor: int) -> bool:
    if sys.platform == "win32":
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0])
    import fcntl
    import termios

    select.select([descriptor], [], [], _PIPE_WAIT_SECONDS)
    bytes_waiting = fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))
    return any(bytes_waiting)


def stdout_file() -> str | None:
    """The path of the file that stdout is redirected to, if it is."""
    with suppress(OSError):
        descriptor = sys.stdout.fileno()
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return None
        if sys.platform == "win32":
            name = ctypes.create_unicode_buffer(_LONGEST_PATH)
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
            ctypes.windll.kernel32.GetFinalPathNameByHandleW(handle, name, len(name), 0)
            return name.value.removeprefix("\\\\?\\") or None
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).rstrip(b"\0"))
        return os.readlink(f"/proc/self/fd/{descriptor}")
    return None
