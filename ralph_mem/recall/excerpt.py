"""The passage of a long text that matched, with what it needs to keep its meaning."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ralph_mem.model.memory import Memory
from ralph_mem.recall.evidence import rarity
from ralph_mem.text.markdown import passages
from ralph_mem.text.words import sentence_spans, stem, words

_LIST_ITEM = r"\s*(?:[-*+•]|[0-9]+[.)])\s"
_HEADING = r"#{1,6}\s"
_LONGEST_CONTEXT_LINE = 120
# What the stemmer may have written itself: "happi" for happy, "hope" for hoping, "sensibl" for sensibility.
_REWRITTEN_END = r"(?<=.)(?:le?|[ei])$"
_GAP = "…"

Span = tuple[int, int]


def excerpt(memory: Memory, stems: Collection[str], size: int) -> Memory:
    """`memory` with about `size` characters of its text: the sentences that have most of `stems`, or else the first."""
    text = memory.content
    if len(text) <= size:
        return memory
    # A sentence that is longer than `size` is cut between its words.
    sentences = [
        (offset + start, offset + end)
        for offset, sentence_end in sentence_spans(text)
        for start, end in passages(text[offset:sentence_end], size)
    ]
    matches = _match_stems(text, sentences, set(stems))
    if any(matches):
        start, end = _widen(text, sentences, *_best_run(sentences, matches, size), size)
    else:
        start, end = 0, _end_of_opening(text, sentences, size)
    passage = text[start:end].strip("\n").rstrip()
    if text[:start].strip():
        passage = f"{_GAP} {passage}"
    if text[end:].strip():
        passage = f"{passage} {_GAP}"
    return replace(memory, content="\n".join([*_context_above(text, start), passage]), excerpt=True)


def _end_of_opening(text: str, sentences: list[Span], size: int) -> int:
    """The end of the last sentence that fits, unless that would leave most of the room unused."""
    end = max((end for _, end in sentences if end <= size), default=0)
    return end if end >= size // 2 else max(text.rfind(" ", 0, size), size // 2)


def _match_stems(text: str, sentences: list[Span], stems: set[str]) -> list[set[str]]:
    """Those of `stems` that each sentence has."""
    beginnings = [re.sub(_REWRITTEN_END, "", each) for each in stems]
    matches = []
    for start, end in sentences:
        sentence = text[start:end]
        # Most sentences of a long text have no match, and in English that shows without splitting and stemming them.
        letters = f"{sentence} {sentence.replace('_', '').replace('-', '')}".lower()
        may_match = not sentence.isascii() or any(map(letters.__contains__, beginnings))
        matches.append(stems.intersection(map(stem, words(sentence, for_index=True))) if may_match else set())
    return matches


def _best_run(sentences: list[Span], matches: list[set[str]], size: int) -> tuple[int, int]:
    """The first and last of the neighbouring sentences that fit `size` and have the most telling stems.

    A stem tells more the rarer it is, in ordinary language and in this text. Of equal runs, the shortest wins.
    """
    matching = [number for number, found in enumerate(matches) if found]
    counts = Counter(each for found in matches for each in found)
    weights = {each: (0.1 + rarity(each)) / count**0.5 for each, count in counts.items()}
    best = (0, 0)
    best_worth = (0.0, 0)
    for position, first in enumerate(matching):
        found: set[str] = set()
        for following in range(position, len(matching)):
            last = matching[following]
            length = sentences[last][1] - sentences[first][0]
            if length > size:
                break
            found |= matches[last]
            worth = (round(sum(weights[each] for each in found), 6), first - last)
            if worth > best_worth:
                best, best_worth = (first, last), worth
    return best


def _widen(text: str, sentences: list[Span], first: int, last: int, size: int) -> Span:
    """A run of sentences with as much of its paragraph as fits: first what follows, which may qualify it."""
    start, end = sentences[first][0], sentences[last][1]
    for _, later_end in sentences[last + 1 : last + size]:
        if later_end - start > size or text.endswith("\n\n", 0, end):
            break
        end = later_end
    for earlier_start, _ in reversed(sentences[max(0, first - size) : first]):
        if end - earlier_start > size or text.endswith("\n\n", 0, start):
            break
        start = earlier_start
    return start, end


def _context_above(text: str, start: int) -> list[str]:
    """The heading over a passage, and the line that leads into its list. "Never do these:" changes every item."""
    line_start = text.rfind("\n", 0, start) + 1
    above = [line for line in text[:line_start].split("\n") if line.strip()]
    context = []
    if _continues_list(text[line_start : start + _LONGEST_CONTEXT_LINE]):
        lead_in = next((line for line in reversed(above) if not _continues_list(line)), "")
        if lead_in and not re.match(_HEADING, lead_in):
            context.append(lead_in[-_LONGEST_CONTEXT_LINE:])
    if not re.match(_HEADING, text[line_start : line_start + 8]):
        heading = next((line for line in reversed(above) if re.match(_HEADING, line)), "")
        if heading:
            context.insert(0, heading[:_LONGEST_CONTEXT_LINE])
    return context


def _continues_list(line: str) -> bool:
    return line.startswith((" ", "\t")) or re.match(_LIST_ITEM, line) is not None
