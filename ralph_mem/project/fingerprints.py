"""Recognising cited lines without keeping them, wherever in their file they have moved.

A memory's fingerprint is a citation, the number of its lines, and digests of the first and of all, with spaces between.
"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from ralph_mem.model import ids
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory
from ralph_mem.project.code import Code, lines_of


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
