"""Finding texts that are nearly the same, without comparing every pair."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from ralph_mem.model.memory import Memory
from ralph_mem.text.words import STOP_WORDS, word_set

_NEAR_DUPLICATE = 0.8
# A word that more texts than this share says little, and following it would take quadratic time.
_TEXTS_PER_WORD = 20
# Up to this many words, one correction can bring two texts below the share that near-duplicates need.
_SHORT_TEXT = 20
# Short texts that differ in a word of their gist must have this many others in common.
_SHARED_GIST = 3
_ANY_NUMBER = "0"
_NOT_GIST = STOP_WORDS | frozenset(
    "always never cannot longer non don doesn didn isn aren wasn weren won shouldn mustn".split()
)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The Jaccard index."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def words_of(memory: Memory) -> frozenset[str]:
    return word_set(f"{memory.title or ''} {memory.content}")


def share_most_words(one: Memory, other: Memory) -> bool:
    """Whether they have most of their words in common, which short texts that are alike need not."""
    return overlap(words_of(one), words_of(other)) >= _NEAR_DUPLICATE


def _gist(words: frozenset[str]) -> frozenset[str]:
    """What a short text is about: its words, less negations, plural endings and the values of numbers."""
    if len(words) > _SHORT_TEXT:
        return frozenset()
    gist = set()
    for word in words - _NOT_GIST:
        if word[0].isdigit():
            gist.add(_ANY_NUMBER)
        else:
            gist.add(word.removeprefix("un").removeprefix("dis").removesuffix("s"))
    return frozenset(gist)


class _Text:
    """A memory as it is compared."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.words = words_of(memory)
        self.gist = _gist(self.words)

    def is_like(self, other: "_Text") -> bool:
        if overlap(self.words, other.words) >= _NEAR_DUPLICATE:
            return True
        shared = self.gist & other.gist
        if len(shared) >= _SHARED_GIST:
            return max(len(self.gist), len(other.gist)) <= len(shared) + 1
        return bool(shared) and self.gist == other.gist and _ANY_NUMBER not in shared


class NearDuplicates:
    """Remembers memories, and finds among them those that are like another.

    Two are alike if they share most of their words, or are short and differ in one word of their gist at most.
    In any fixed order of words, such texts share one of their first few. With the rarest first, few others do.
    """

    def __init__(self, expected: Iterable[Memory] = ()) -> None:
        """`expected` shows which words are rare. Without it, long words are taken to be."""
        self._frequency: Counter[str] = Counter()
        for text in map(_Text, expected):
            self._frequency.update(text.words | text.gist)
        self._by_word: defaultdict[str, deque[_Text]] = defaultdict(lambda: deque(maxlen=_TEXTS_PER_WORD))
        self._latest: _Text | None = None
        self._latest_keys: list[str] = []

    def alike(self, memory: Memory) -> list[Memory]:
        """The remembered memories that are like this one. `model.agreement` tells what they are to each other."""
        text = self._read(memory)
        candidates: dict[_Text, None] = {}
        for word in self._latest_keys:
            candidates |= dict.fromkeys(self._by_word.get(word, ()))
        return [other.memory for other in candidates if text.is_like(other)]

    def remember(self, memory: Memory) -> None:
        text = self._read(memory)
        for word in self._latest_keys:
            self._by_word[word].append(text)

    def _read(self, memory: Memory) -> _Text:
        """Make this memory the latest. It is kept because a memory is usually looked up and then remembered."""
        if self._latest is None or self._latest.memory is not memory:
            self._latest = _Text(memory)
            self._latest_keys = self._keys(self._latest)
        return self._latest

    def _keys(self, text: _Text) -> list[str]:
        """The words under which a text is kept and sought: one more than an alike text can lack."""
        may_lack = len(text.words) - math.ceil(_NEAR_DUPLICATE * len(text.words) - 1e-9)
        keys = sorted(text.words, key=self._rarity)[: may_lack + 1] + sorted(text.gist, key=self._rarity)[:2]
        return list(dict.fromkeys(keys))

    def _rarity(self, word: str) -> tuple[int, int, str]:
        return self._frequency.get(word, 0), -len(word), word
