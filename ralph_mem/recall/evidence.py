"""How much a memory's words say for it, on a scale that does not depend on what else matched, and how much is enough.

docs/ranking.md has the figures behind the constants. A hook's way to silence uses this module, so it imports neither
`pathlib` nor `dataclasses`.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import filterfalse, pairwise

from ralph_mem.index.schema import MAX_TERMS
from ralph_mem.recall.parts import Part, distinct_stems
from ralph_mem.text.languages import find_language, stop_stems
from ralph_mem.text.words import STOP_WORDS, piece_length

_RARE = 1.0
_SHORT_NUMBER = 0.15
_LONG_NUMBER = 0.5
_SINGLE_LETTER = 0.15
# A word of a script without spaces comes as several overlapping pieces, by their length.
_PIECES = {2: 0.5, 3: 0.25}
# There is no list for other scripts. In every language, short words are the common ones.
_LETTERS_OF_A_RARE_WORD = 6

# A store counts as having this many more memories, so that a word in two of its four is not taken for common.
_UNSEEN_MEMORIES = 50
_SPECIFICITY_EXPONENT = 0.75
# A subject that many memories are about must still call for them.
_LEAST_SPECIFICITY = 0.7
# As in BM25: how little a repeated word adds, and how much a memory's length dilutes it.
_SATURATION = 0.5
_DILUTION = 0.4
_USUAL_LENGTH = 25
# Two neighbouring words that are neighbours in the memory too add at most this.
_PAIR = 0.5
# What a part says besides the matched words counts against the match, by this power of its whole weight.
_UNMATCHED_EXPONENT = 0.45
_UNSAID_WEIGHT = 0.5
# For having every word of a query, however ordinary they are. It is enough for `prime`, and not for a hook.
_WHOLE_MATCH = 0.6
# One lookup visits about this many rows at most, but always those of the first few stems.
_MOST_ROWS = 1000
_FEWEST_TERMS = 2


class Floor:
    def __init__(self, evidence: float, share_of_best: float, most: int | None = None) -> None:
        self.evidence = evidence
        #: A memory with less than this share of the best one's evidence is filler.
        self.share_of_best = share_of_best
        #: The most memories to give; None for as many as fit.
        self.most = most

    def needed(self, best_evidence: float) -> float:
        return max(self.evidence, self.share_of_best * best_evidence)


#: For `prime`, which an agent calls on purpose.
TASK = Floor(0.6, share_of_best=0.3)
#: For a prompt, when nobody asked for memories.
PROMPT = Floor(0.65, share_of_best=0.7, most=3)
#: For a failed command. Its output is full of rare words, and some memory has a few of them by chance.
FAILURE = Floor(1.25, share_of_best=0.7, most=2)

#: The evidence for citing a file, and for citing a folder that it is in. A folder further up counts a little less.
CITES_FILE = 1.5
CITES_FOLDER = 0.8
#: For a file that is read or edited. Any citation will do.
FILE = Floor(0.0, share_of_best=0.0)
MOST_BY_FILE = 5
MOST_BY_FOLDER = 3


@lru_cache(maxsize=4096)
def rarity(stem: str) -> float:
    """How rare a stem is in ordinary language: from 0, for a word of small talk, to 1.

    A small store cannot tell by itself that "linker" says more than "ahead".
    """
    listing = _common_stems()
    position = listing.find(f" {stem} ")
    if position >= 0:
        line_start = listing.rfind("\n", 0, position) + 1
        return float(listing[line_start : listing.index(" ", line_start)])
    if length := piece_length(stem[0]):
        return _PIECES[length]
    if not stem.isascii():
        return min(_RARE, (len(stem) / _LETTERS_OF_A_RARE_WORD) ** 1.5)
    if stem.replace(".", "", 1).isdigit():
        return _LONG_NUMBER if len(stem) > 2 else _SHORT_NUMBER
    return _SINGLE_LETTER if len(stem) == 1 else _RARE


@cache
def _common_stems() -> str:
    """Lines of a rarity and its stems, with a space on both sides of each. Searching this beats building a dict."""
    with open(os.path.join(os.path.dirname(__file__), "common_stems.txt"), encoding="utf-8") as file:
        _credit, _, listing = file.read().partition("\n\n")
    return listing.replace("\n", " \n")


class Evidence:
    """The scale for one query. About 0.9 is one rare word in a query that says nothing else."""

    def __init__(self, parts: list[Part], counts: Mapping[str, int], memory_count: int) -> None:
        """`counts` has, for each of the query's stems that the store has, the number of memories with it."""
        stems = distinct_stems(parts)
        self._parts, self._counts, self._memory_count = parts, counts, memory_count
        self._by_language: dict[str, Evidence] = {}
        #: Each stem's rarity in ordinary language, times how few of this store's memories have it.
        self.weights = {stem: rarity(stem) * _specificity(counts.get(stem, 0), memory_count) for stem in stems}
        self._parts_with: defaultdict[str, list[int]] = defaultdict(list)
        self._parts_with_pair: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._factors = []
        self._trust: dict[str, float] = {}
        for number, part in enumerate(parts):
            distinct = dict.fromkeys(part.stems)
            weight = sum(self.weights[stem] for stem in distinct)
            self._factors.append(part.trust / (weight + _UNSAID_WEIGHT) ** _UNMATCHED_EXPONENT)
            for stem in distinct:
                self._parts_with[stem].append(number)
                self._trust[stem] = max(part.trust, self._trust.get(stem, 0.0))
            for pair in set(pairwise(part.stems)):
                self._parts_with_pair[pair].append(number)

    def best_terms(self) -> list[list[str]]:
        """The stems worth looking up, in a group for each level of trust, so that a pasted text crowds out none.

        A stem that many memories have is slow to look up. It still counts for those that the other stems find.
        """
        groups: defaultdict[float, list[str]] = defaultdict(list)
        rows: Counter[float] = Counter()
        for stem in sorted(self._counts, key=self._most_telling_first):
            trust = self._trust[stem]
            is_affordable = len(groups[trust]) < _FEWEST_TERMS or rows[trust] + self._counts[stem] <= _MOST_ROWS
            if self.weights[stem] and is_affordable and len(groups[trust]) < MAX_TERMS:
                groups[trust].append(stem)
                rows[trust] += self._counts[stem]
        return [group for group in groups.values() if group]

    def weigh(self, row: str) -> float:
        """The evidence for a memory or a passage with these stems, from the part that says most for it."""
        stems = row.split()
        scale, stop_words = self._choose_scale(stems)
        return scale._weigh(list(filterfalse(stop_words.__contains__, stems)))

    def reaches(self, row: str, least: float) -> bool:
        """Whether `weigh` gives at least this. Most rows fail by a quick upper bound."""
        stems = row.split()
        scale, _ = self._choose_scale(stems)
        matched = list(filter(scale.weights.__contains__, stems))
        most = sum(map(scale.weights.__getitem__, matched)) * (_SATURATION + 1) + _PAIR * (len(matched) - 1)
        return max(most * max(scale._factors), _WHOLE_MATCH) >= least and self.weigh(row) >= least

    def _choose_scale(self, stems: list[str]) -> tuple["Evidence", frozenset[str]]:
        """The scale and the stop words for a row's language: "die" says nothing in German, and much in English."""
        language = find_language(stems)
        if language is None:
            return self, STOP_WORDS
        stop_words = stop_stems(language)
        if language not in self._by_language:
            parts = [Part([each for each in part.stems if each not in stop_words], part.trust) for part in self._parts]
            self._by_language[language] = Evidence(parts, self._counts, self._memory_count)
        return self._by_language[language], stop_words | STOP_WORDS

    def _weigh(self, stems: list[str]) -> float:
        matched = Counter(filter(self.weights.__contains__, stems))
        damping = _SATURATION * (1 - _DILUTION + _DILUTION * len(stems) / _USUAL_LENGTH)
        totals: defaultdict[int, float] = defaultdict(float)
        for stem, count in matched.items():
            for number in self._parts_with[stem]:
                totals[number] += self.weights[stem] * count * (_SATURATION + 1) / (count + damping)
        if len(matched) > 1:
            for pair in sorted(self._parts_with_pair.keys() & pairwise(stems)):
                for number in self._parts_with_pair[pair]:
                    totals[number] += min(_PAIR, self.weights[pair[0]] + self.weights[pair[1]])
        evidence = max((total * self._factors[number] for number, total in totals.items()), default=0.0)
        if matched and len(matched) == len(self.weights) and all(self.weights.values()):
            return max(evidence, _WHOLE_MATCH)
        return evidence

    def _most_telling_first(self, stem: str) -> tuple[float, int, str]:
        return -self.weights[stem], self._counts[stem], stem


def _specificity(count: int, memory_count: int) -> float:
    """1 for a stem that at most one memory has, and less as more of them have it."""
    total = memory_count + _UNSEEN_MEMORIES
    share = math.log(1 + total / max(1, count)) / math.log(1 + total)
    return float(max(_LEAST_SPECIFICITY, share**_SPECIFICITY_EXPONENT))
