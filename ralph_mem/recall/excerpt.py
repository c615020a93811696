"""The passage of a long text that matched, with what it needs to keep its meaning."""

import re
from collections.abc import Collection
from dataclasses import replace

from ralph_mem.model.memory import Memory
from ralph_mem.recall.evidence import rarity
from ralph_mem.text.markdown import passages
from ralph_mem.text.stems import Stemmer
from ralph_mem.text.words import words

_SENTENCE = r"(?:[^\n.!?。！？]++|[.!?](?![ \t]))*+(?:[.!?][ \t]+|[。！？]|\n+|$)"  # noqa: RUF001
_LIST_ITEM = r"\s*(?:[-*+•]|[0-9]+[.)])\s"
_HEADING = r"#{1,6}\s"
_LONGEST_CONTEXT_LINE = 120
# As in "happi" for happy, "hope" for hoping, and "sensibl" for sensibility.
_REWRITTEN_END = r"(?<=.)(?:le?|[ei])$"
_GAP = "…"

Span = tuple[int, int]


def excerpt(memory: Memory, stems: Collection[str], size: int) -> Memory:
    """`memory` with about `size` characters of its text: the sentences that have most of `stems`, or else the first."""
    text = memory.content
    if len(text) <= size:
        return memory
    sentences = _sentences(text, size)
    first, last = _best_run(sentences, _matches(text, sentences, stems), size)
    start, end = _widened(text, sentences, first, last, size)
    passage = text[start:end].strip("\n").rstrip()
    if text[:start].strip():
        passage = f"{_GAP} {passage}"
    if text[end:].strip():
        passage = f"{passage} {_GAP}"
    return replace(memory, content="\n".join([*_context_above(text, start), passage]), excerpt=True)


def _sentences(text: str, size: int) -> list[Span]:
    """One that is longer than `size` is cut between its words."""
    spans = []
    for sentence in re.finditer(_SENTENCE, text):
        offset = sentence.start()
        if 0 < len(sentence[0]) <= size:
            spans.append(sentence.span())
        elif sentence[0]:
            spans += [(offset + start, offset + end) for start, end in passages(sentence[0], size)]
    return spans


def _matches(text: str, sentences: list[Span], stems: Collection[str]) -> list[set[str]]:
    """Those of `stems` that each sentence has."""
    stemmer = Stemmer()
    beginnings = _beginnings(stems)
    spelled = [_words_that_begin(text[start:end], beginnings) for start, end in sentences]
    stemmer.learn(word for sentence in spelled for word in sentence)
    wanted = set(stems)
    matches = []
    for sentence in spelled:
        found: set[str] = set()
        if sentence:
            found = wanted.intersection(stemmer.stems(sentence))
        matches.append(found)
    return matches


def _beginnings(stems: Collection[str]) -> tuple[str, ...]:
    """What every word with one of these stems begins with. The stemmer rewrites at most an English stem's end."""
    beginnings = []
    for stem in stems:
        if not stem.isascii():
            # Other languages' stemmers change letters anywhere, so every word has to be tried.
            return ("",)
        beginnings.append(re.sub(_REWRITTEN_END, "", stem))
    return tuple(beginnings)


def _words_that_begin(sentence: str, beginnings: tuple[str, ...]) -> list[str]:
    """Most sentences of a long text have none, and to see that is far quicker than to split and stem them."""
    if sentence.isascii():
        lowered = sentence.lower()
        if "_" in lowered or "-" in lowered:
            lowered += " " + lowered.replace("_", "").replace("-", "")
        if not any(map(lowered.__contains__, beginnings)):
            return []
    return [word for word in words(sentence, for_index=True) if word.startswith(beginnings)]


def _best_run(sentences: list[Span], matches: list[set[str]], size: int) -> tuple[int, int]:
    """The first and last of the neighbouring sentences that fit `size` and have the most telling stems.

    A stem tells more the rarer it is, in ordinary language and in this text. Of equal runs, the shortest wins.
    """
    matching = [number for number, found in enumerate(matches) if found]
    counts: dict[str, int] = {}
    for number in matching:
        for stem in matches[number]:
            counts[stem] = counts.get(stem, 0) + 1
    weights = {stem: (0.1 + rarity(stem)) / count**0.5 for stem, count in sorted(counts.items())}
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
            worth = (round(sum(weights[stem] for stem in found), 6), first - last)
            if worth > best_worth:
                best, best_worth = (first, last), worth
    return best


def _widened(text: str, sentences: list[Span], first: int, last: int, size: int) -> Span:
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
