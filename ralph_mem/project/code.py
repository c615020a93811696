"""Reading the project's own files, which memories cite."""

import os
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.files import reading
from ralph_mem.formats.text import Text, readable
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES


def lines_of(root: Path, path: str) -> list[str] | None:
    """The lines of a file in the project. None for any other, which a stored path must not make us read."""
    try:
        real = Path(os.path.realpath(root / path))
        if not real.is_relative_to(root):
            return None
        data = reading.read(real, MAX_SMALL_FILE_BYTES)
    except (StorageError, ValueError):
        return None
    if data is None:
        return None
    return readable(Text(data).data).replace("\r\n", "\n").removesuffix("\n").split("\n")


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
