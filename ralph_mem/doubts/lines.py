"""Whether the lines that a memory cites, or the code that a snippet copied, are still in their file.

Recognising cited lines without keeping them, wherever in their file they have moved.

A memory's fingerprint is a citation, the number of its lines, and digests of the first and of all, with spaces between.
"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ralph_mem.doubts.code import Code, lines_in, lines_of
from ralph_mem.doubts.code_history import FOREVER, History, baseline_of
from ralph_mem.formats.notes import snippet
from ralph_mem.git import queries
from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory, MemoryType


def fingerprints_of(root: Path, citations: Iterable[str]) -> tuple[str, ...]:
    """One for each citation of lines that are there."""
    found = []
    for written in citations:
        citation = Citation.parse(written)
        if citation.first and (lines := lines_of(root, citation.path)) and (mark := mark_of(Code(lines), citation)):
            found.append(f"{written} {mark}")
    return tuple(found)


def mark_of(file: Code, citation: Citation) -> str:
    """A fingerprint without its citation. Empty if the file is too short."""
    first = citation.first or 1
    lines = file.lines[first - 1 : citation.last or first]
    if not lines:
        return ""
    return f"{len(lines)} {ids.digest(lines[0]):x} {ids.digest(*lines):x}"


def marks_for(citation: str, memory: Memory) -> list[str]:
    """There can be several, after two branches verified the memory."""
    marks: dict[str, list[str]] = {}
    for fingerprint in memory.fingerprints:
        place = fingerprint.rsplit(" ", 3)[0]
        marks.setdefault(place, []).append(fingerprint.removeprefix(f"{place} "))
    # One of the branches may have had the lines at another place.
    if citation in marks and len(memory.files) == 1:
        return list(chain.from_iterable(marks.values()))
    return marks.get(citation, [])


def place_of(file: Code, citation: Citation, marks: list[str]) -> Citation | None:
    """The citation of the marked lines as they now stand, the nearest if there are several. None if they changed."""
    first = citation.first or 1
    if mark_of(file, citation) in marks:
        return citation
    openings = [f"{ids.digest(line):x}" for line in file.lines]
    places = []
    for mark in marks:
        count, opening, _ = [*mark.split(" "), "", ""][:3]
        if not count.isdecimal() or len(count) > len(str(len(file.lines))):
            continue
        for start in (number for number, each in enumerate(openings, start=1) if each == opening):
            place = Citation(citation.path, start, citation.last and start + int(count) - 1)
            if mark_of(file, place) == mark:
                places.append((abs(start - first), start, place))
    if not places:
        return None
    return min(places)[-1]


class CitedLines:
    """One citation's lines as the memory knew them."""

    def __init__(self, memory: Memory, written: str, history: History | None) -> None:
        self._citation = Citation.parse(written)
        self._history = history
        self.copied = copied_code(memory, written)
        self._marks: list[str] = []
        if self.copied is None:
            self._marks = marks_for(written, memory) or self._marks_from_history(memory)

    @property
    def are_known(self) -> bool:
        return self.copied is not None or bool(self._marks)

    def place_in(self, file: Code, path: str) -> Citation | None:
        """Where they stand in the file, which is now at `path`. None if they have changed."""
        citation = self._citation._replace(path=path)
        if self.copied is None:
            return place_of(file, citation, self._marks)
        if citation.first and file.has_at(self.copied, citation.first):
            return citation
        first = file.first_line_of(self.copied)
        if first is None:
            return None
        if len(self.copied.lines) == 1:
            return Citation(path, first)
        return Citation(path, first, first + len(self.copied.lines) - 1)

    def were_in(self, commit: str, paths: list[str]) -> bool:
        return any(self.place_in(self._code_at(commit, path), path) for path in paths)

    def _marks_from_history(self, memory: Memory) -> list[str]:
        """For a citation that was written by hand, or before there were fingerprints."""
        if self._history is None or not self._citation.first:
            return []
        commit, is_committed = baseline_of(self._history, memory)
        # By its date alone, the memory may have seen lines that were not yet committed.
        if commit is None or (not is_committed and commit == self._history.checkout.head):
            return []
        key = f"lines {self._citation} {commit}"
        mark = self._history.fact(key, FOREVER)
        if mark is None:
            mark = mark_of(self._code_at(commit, self._citation.path), self._citation)
            self._history.note(key, FOREVER, mark)
        return list(filter(None, [mark]))

    def _code_at(self, commit: str, path: str) -> Code:
        if self._history is None or not (data := queries.file_at(self._history.checkout, commit, path)):
            return Code([])
        return Code(lines_in(data))


def copied_code(memory: Memory, written: str) -> Code | None:
    """The code of a snippet, if this is the citation that it was copied from."""
    if memory.memory_type is not MemoryType.SNIPPET or written != memory.files[0]:
        return None
    _, code = snippet.split(memory.content)
    if not code or not code.strip():
        return None
    return Code(code.rstrip("\n").split("\n"))
