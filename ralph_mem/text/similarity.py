"""How alike two texts are, and finding the similar ones among many without comparing every pair."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ralph_mem.model.memory import Memory, text_key
from ralph_mem.text.words import STOP_WORDS, word_set

Key = TypeVar("Key")

#: From this similarity on, two texts say nearly the same.
NEAR_DUPLICATE = 0.8
#: From this similarity on, one text may well be a rewording of the other.
REWORDED = 0.4

# A word that more texts than this share says little, and following it would take quadratic time.
_TEXTS_PER_WORD = 20
# Up to this many words, one correction can bring two texts below `NEAR_DUPLICATE`.
_SHORT_TEXT = 20
# Short texts that differ in one keyword must have this many others in common.
_SHARED_KEYWORDS = 3
_ANY_NUMBER = "0"
_NOT_KEYWORDS = STOP_WORDS | frozenset(
    "always never cannot longer non don doesn didn isn aren wasn weren won shouldn mustn".split()
)


def same_text(one: str, other: str) -> bool:
    """Whether they differ only in case and spacing."""
    return text_key(one) == text_key(other)


def similarity(one: str, other: str) -> float:
    """The share of their words that both texts have, from 0 to 1."""
    return overlap(word_set(one), word_set(other))


def best_match(text: str, candidates: Mapping[Key, str], least: float = REWORDED, *, lead: float = 0.0) -> Key | None:
    """The key of the candidate that is most like `text`, the first of equals.

    None if its similarity is below `least`, or it is not ahead of the next by `lead`.
    """
    scores = {key: similarity(text, candidate) for key, candidate in candidates.items()}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    if not ranked or scores[ranked[0]] < least:
        return None
    if len(ranked) > 1 and scores[ranked[0]] - scores[ranked[1]] < lead:
        return None
    return ranked[0]


def full_text(memory: Memory) -> str:
    """What is compared of a memory: its title and its text."""
    return f"{memory.title or ''}\n{memory.content}".strip()


def common_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many words two texts share at their start, and how many of the rest at their end."""
    shortest = min(len(one), len(other))
    start = next((count for count in range(shortest) if one[count] != other[count]), shortest)
    end = next((count for count in range(shortest - start) if one[-1 - count] != other[-1 - count]), shortest - start)
    return start, end


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """`similarity`, for texts whose `word_set` is at hand. It is the Jaccard index."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


class _Wording(NamedTuple):
    words: frozenset[str]
    #: What a short text is about: its words, less negations, plural endings and the values of numbers.
    keywords: frozenset[str]

    def is_like(self, other: "_Wording") -> bool:
        if overlap(self.words, other.words) >= NEAR_DUPLICATE:
            return True
        shared = self.keywords & other.keywords
        if len(shared) >= _SHARED_KEYWORDS:
            return max(len(self.keywords), len(other.keywords)) <= len(shared) + 1
        return bool(shared) and self.keywords == other.keywords and _ANY_NUMBER not in shared


def _read_wording(memory: Memory) -> _Wording:
    words = word_set(full_text(memory))
    keywords = set()
    if len(words) <= _SHORT_TEXT:
        for word in words - _NOT_KEYWORDS:
            bare = word.removeprefix("un").removeprefix("dis").removesuffix("s")
            keywords.add(_ANY_NUMBER if word[0].isdigit() else bare)
    return _Wording(words, frozenset(keywords))


def find_alike(few: Iterable[Memory], among: Iterable[Memory]) -> dict[Memory, list[Memory]]:
    """For each of a few memories, all the others that are like it. For many, `NearDuplicates` is far quicker."""
    wordings = {memory: _read_wording(memory) for memory in few}
    found: dict[Memory, list[Memory]] = {memory: [] for memory in wordings}
    for other in among if wordings else ():
        other_wording = _read_wording(other)
        for memory, wording in wordings.items():
            if wording.is_like(other_wording) and other.id != memory.id:
                found[memory].append(other)
    return found


class NearDuplicates:
    """Remembers memories, and finds among them those that are like another.

    Two are alike if they share most of their words, or are short and differ in one keyword at most. In any fixed
    order of words, such texts share one of their first few. With the rarest first, few others do.
    """

    def __init__(self, expected: Iterable[Memory] = ()) -> None:
        """`expected` shows which words are rare. Without it, long words are taken to be."""
        self._frequency: Counter[str] = Counter()
        for wording in map(_read_wording, expected):
            self._frequency.update(wording.words | wording.keywords)
        self._by_word: defaultdict[str, deque[tuple[Memory, _Wording]]] = defaultdict(
            lambda: deque(maxlen=_TEXTS_PER_WORD)
        )

    def alike(self, memory: Memory) -> list[Memory]:
        """The remembered memories that are like this one. `contradiction` tells what they are to each other."""
        wording = _read_wording(memory)
        candidates = {id(entry): entry for word in self._keys(wording) for entry in self._by_word.get(word, ())}
        return [other for other, other_wording in candidates.values() if wording.is_like(other_wording)]

    def remember(self, memory: Memory) -> None:
        wording = _read_wording(memory)
        entry = (memory, wording)
        for word in self._keys(wording):
            self._by_word[word].append(entry)

    def _keys(self, wording: _Wording) -> list[str]:
        """The words under which a text is kept and sought: one more than an alike text can lack."""
        words, keywords = (sorted(each, key=self._rarity) for each in wording)
        may_lack = len(words) - math.ceil(NEAR_DUPLICATE * len(words) - 1e-9)
        return list(dict.fromkeys(words[: may_lack + 1] + keywords[:2]))

    def _rarity(self, word: str) -> tuple[int, int, str]:
        return self._frequency.get(word, 0), -len(word), word
