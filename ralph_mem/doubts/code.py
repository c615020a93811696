"""Reading the project's own files, which memories cite."""

import os
import string
from pathlib import Path

from ralph_mem.files import read
from ralph_mem.git.log import FilePatch
from ralph_mem.model.citations import SHORTEST_NAME
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES

MEMORY_FOLDERS = (".ralph", ".raise", ".agent")
#: The files that count as code. A name that lives on only in prose, logs or memory has left it.
CODE_PATHSPECS = (
    ".",
    *(f":(exclude,icase)*.{suffix}" for suffix in "md markdown mdx mdc rst adoc log jsonl lock map min.js svg".split()),
    *(f":(exclude){folder}" for folder in MEMORY_FOLDERS),
    ":(exclude,icase)*changelog*",
)
# Turns every byte that can be in no name into a space.
_SPACES = bytes(byte if chr(byte) in string.ascii_letters + string.digits + "_" else ord(" ") for byte in range(256))
_LONGEST_NAME = 100


def lines_of(root: Path, path: str) -> list[str] | None:
    """The lines of a file in the project. None for any other, which a stored path must not make us read."""
    data = _read_inside(root, path)
    if data is None:
        return None
    return lines_in(data)


def bytes_of(root: Path, path: str) -> bytes:
    """As `lines_of`, and empty in place of None."""
    return _read_inside(root, path) or b""


def lines_in(data: bytes) -> list[str]:
    from ralph_mem.formats.text import Text, readable

    return readable(Text(data).data).replace("\r\n", "\n").removesuffix("\n").split("\n")


def words_in(data: bytes) -> set[bytes]:
    return set(data.translate(_SPACES).split())


def names_removed_by(patch: FilePatch) -> list[str]:
    """The names in the lines that a patch removes from a file, unless it adds them there again."""
    if not patch.path:
        return []
    gone = words_in(b" ".join(patch.removed)) - words_in(b" ".join(patch.added))
    return [word.decode() for word in gone if SHORTEST_NAME <= len(word) <= _LONGEST_NAME and not word[:1].isdigit()]


def _read_inside(root: Path, path: str) -> bytes | None:
    try:
        real = os.path.realpath(os.path.join(root, path))
        if not real.startswith(os.path.join(root, "")):
            return None
        return read.read(Path(real), MAX_SMALL_FILE_BYTES)
    except (StorageError, ValueError):
        return None


class Code:
    """Lines without their indents, so that code that was only indented afresh is still the same."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = [line.strip() for line in lines]
        # With a line feed at each end, a search finds whole lines only.
        self._text = "\n".join(["", *self.lines, ""])

    def has_at(self, part: "Code", first: int) -> bool:
        return self.lines[first - 1 : first - 1 + len(part.lines)] == part.lines

    def first_line_of(self, part: "Code") -> int | None:
        """Where `part` first stands, counting from 1."""
        offset = self._text.find(part._text)
        if offset < 0:
            return None
        return self._text.count("\n", 0, offset) + 1
