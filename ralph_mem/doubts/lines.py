"""Whether the lines that a memory cites, or the code that a snippet copied, are still in their file.

Cited lines are recognised without being kept, wherever in their file they have moved. A memory's fingerprint is a
citation and then a checksum: the number of lines, and digests of the first and of all, with spaces between.
"""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.files import read
from ralph_mem.formats.notes import snippet
from ralph_mem.formats.text import Text, readable
from ralph_mem.git import queries
from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.errors import StorageError
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory, MemoryType

if TYPE_CHECKING:
    from ralph_mem.doubts.code_history import CodeHistory  # `add` does without it.


def read_file(root: Path, path: str) -> bytes | None:
    """A file in the project. None for any other, which a stored path must not make us read."""
    try:
        real = os.path.realpath(os.path.join(root, path))
        if not real.startswith(os.path.join(root, "")):
            return None
        return read.read(Path(real), MAX_SMALL_FILE_BYTES)
    except (StorageError, ValueError):
        return None


def read_lines(root: Path, path: str) -> list[str] | None:
    """As `read_file`, for its lines."""
    data = read_file(root, path)
    return None if data is None else _split_lines(data)


def take_fingerprints(root: Path, citations: Iterable[str]) -> tuple[str, ...]:
    """One for each citation of lines that are there."""
    fingerprints = []
    for written in citations:
        citation = Citation.parse(written)
        lines = read_lines(root, citation.path) if citation.first else None
        if lines and (checksum := Code(lines).checksum(citation)):
            fingerprints.append(f"{written} {checksum}")
    return tuple(fingerprints)


def split_fingerprint(fingerprint: str) -> tuple[str, str]:
    """Its citation and its checksum."""
    citation = fingerprint.rsplit(" ", 3)[0]
    return citation, fingerprint.removeprefix(f"{citation} ")


class Code:
    """Lines without their indents, so that code that was only indented afresh is still the same."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = [line.strip() for line in lines]

    def checksum(self, citation: Citation) -> str:
        """Empty if the file is too short."""
        first = citation.first or 1
        lines = self.lines[first - 1 : citation.last or first]
        return f"{len(lines)} {ids.digest(lines[0]):x} {ids.digest(*lines):x}" if lines else ""

    def find_checksums(self, citation: Citation, checksums: list[str]) -> Citation | None:
        """Where lines with one of these checksums now stand, the nearest if there are several."""
        if self.checksum(citation) in checksums:
            return citation
        digests = [f"{ids.digest(line):x}" for line in self.lines]
        places = []
        for checksum in checksums:
            count, first_digest, *_ = [*checksum.split(" "), ""]
            if not count.isdecimal() or len(count) > len(str(len(self.lines))):
                continue
            for start in (number for number, digest in enumerate(digests, start=1) if digest == first_digest):
                place = Citation(citation.path, start, citation.last and start + int(count) - 1)
                if self.checksum(place) == checksum:
                    places.append((abs(start - (citation.first or 1)), start, place))
        return min(places)[-1] if places else None

    def find_copy(self, citation: Citation, copy: "Code") -> Citation | None:
        """Where these lines stand: where they were cited, or else first."""
        count = len(copy.lines)
        if citation.first and self.lines[citation.first - 1 : citation.first - 1 + count] == copy.lines:
            return citation
        # With a line feed at each end, a search finds whole lines only.
        text, wanted = ("\n".join(["", *code.lines, ""]) for code in (self, copy))
        if (offset := text.find(wanted)) < 0:
            return None
        first = text.count("\n", 0, offset) + 1
        return Citation(citation.path, first, first + count - 1 if count > 1 else None)


class CitedLines:
    """One citation's lines as the memory knew them."""

    def __init__(self, memory: Memory, written: str, history: "CodeHistory | None") -> None:
        self._citation = Citation.parse(written)
        self._history = history
        #: The code of a snippet, if this is the citation that it was copied from.
        self.copy = _copied_code(memory, written)
        self._checksums: list[str] = []
        if self.copy is None:
            self._checksums = _stored_checksums(memory, written) or self._checksums_from_history(memory)

    @property
    def are_known(self) -> bool:
        return self.copy is not None or bool(self._checksums)

    def find_in(self, file: Code, path: str) -> Citation | None:
        """Where they stand in the file, which is now at `path`. None if they have changed."""
        citation = self._citation._replace(path=path)
        if self.copy is None:
            return file.find_checksums(citation, self._checksums)
        return file.find_copy(citation, self.copy)

    def were_in(self, paths: list[str], commit: str) -> bool:
        return any(self.find_in(self._read_committed(commit, path), path) for path in paths)

    def _checksums_from_history(self, memory: Memory) -> list[str]:
        """For a citation that was written by hand, or before there were fingerprints."""
        if not (self._history and self._citation.first and (commit := self._history.find_baseline(memory))):
            return []
        citation = self._citation
        checksum = self._history.answer(
            f"lines {citation} {commit}", lambda: self._read_committed(commit, citation.path).checksum(citation)
        )
        return [checksum] if checksum else []

    def _read_committed(self, commit: str, path: str) -> Code:
        if self._history is None or not (data := queries.file_at(self._history.checkout, commit, path)):
            return Code([])
        return Code(_split_lines(data))


def _split_lines(data: bytes) -> list[str]:
    return readable(Text(data).data).replace("\r\n", "\n").removesuffix("\n").split("\n")


def _stored_checksums(memory: Memory, citation: str) -> list[str]:
    """There can be several, after two branches verified the memory."""
    checksums: dict[str, list[str]] = {}
    for place, checksum in map(split_fingerprint, memory.fingerprints):
        checksums.setdefault(place, []).append(checksum)
    # One of the branches may have had the lines at another place.
    if citation in checksums and len(memory.files) == 1:
        return list(chain.from_iterable(checksums.values()))
    return checksums.get(citation, [])


def _copied_code(memory: Memory, citation: str) -> Code | None:
    if memory.memory_type is not MemoryType.SNIPPET or citation != memory.files[0]:
        return None
    _, code = snippet.split(memory.content)
    return Code(code.rstrip("\n").split("\n")) if code and code.strip() else None
