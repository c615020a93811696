"""Cutting a long text into passages, at the best boundary that there is."""

import re

# From the best place to cut to the worst: a paragraph, a line, a sentence, a word.
_BOUNDARIES = (r"\n[ \t\r]*+\n", r"\n", r"[.!?]\s|[。！？]", r"\s")  # noqa: RUF001


def passages(text: str, size: int) -> list[tuple[int, int]]:
    """The start and end of each, with nothing left out. Each has at most `size` characters, and at least a third."""
    spans = []
    start = 0
    while len(text) - start > size:
        end = _best_cut(text, start + size // 3, start + size)
        spans.append((start, end))
        start = end
    return [*spans, (start, len(text))]


def _best_cut(text: str, earliest: int, latest: int) -> int:
    for boundary in _BOUNDARIES:
        ends = [match.end() for match in re.compile(boundary).finditer(text, earliest, latest)]
        if ends:
            return ends[-1]
    return latest
