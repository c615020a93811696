"""Text that is piped in."""

import sys
from codecs import BOM_UTF8

from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.limits import MAX_TEXT_BYTES, MEBIBYTE

# Twice the limit, since UTF-16 is accepted, and room for its byte order mark and a last line feed.
_MAX_BYTES = 2 * MAX_TEXT_BYTES + 4


def text_or_stdin(text: str) -> str:
    if text == "-":
        return read_stdin()
    return text


def read_stdin() -> str:
    """All of stdin, without its last line ending."""
    from ralph_mem.formats.text import Text

    raw = sys.stdin.buffer.read(_MAX_BYTES + 1)
    if len(raw) > _MAX_BYTES:
        raise InvalidInputError(f"The text is over the limit of {MAX_TEXT_BYTES // MEBIBYTE} MiB.")
    decoded = Text(raw)
    data = decoded.data
    if decoded.encoding == "utf-8":
        # `Text` takes the carriage returns of a text with no line feed for line ends, and piped text keeps them.
        data = raw.removeprefix(BOM_UTF8)
    text = data.decode(errors="surrogateescape")
    if text.endswith("\r\n"):
        return text.removesuffix("\r\n")
    return text.removesuffix("\n")


def has_unread_input() -> bool:
    """Whether text is waiting on stdin. None is taken, since it may be meant for the loop that runs this command."""
    from ralph_mem.cli import streams

    try:
        return streams.has_input(sys.stdin.fileno())
    except OSError:
        return False
