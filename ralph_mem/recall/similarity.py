"""Finding texts that are nearly the same, without comparing every pair."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator

from ralph_mem.model import Memory
from ralph_mem.recall.terms import word_set

NEAR_DUPLICATE = 0.8
# A word that more texts than this share says little, and following it would take quadratic time.
_TEXTS_PER_WORD = 20
_STEM_LENGTH = 4


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The Jaccard index."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def words_of(memory: Memory) -> frozenset[str]:
    return word_set(f"{memory.title or ''} {memory.content}")


def shared_terms(terms: list[str], memory: Memory) -> int:
    """How many of a query's terms a memory has, going by their first letters."""
    words = word_set(" ".join([memory.title or "", memory.content, *memory.tags, *memory.files]))
    return len({term[:_STEM_LENGTH] for term in terms} & {word[:_STEM_LENGTH] for word in words})


class NearDuplicates:
    """Remembers memories, and finds among them one that nearly repeats another."""

    def __init__(self) -> None:
        self._by_word: defaultdict[str, deque[tuple[frozenset[str], Memory]]] = defaultdict(
            lambda: deque(maxlen=_TEXTS_PER_WORD)
        )

    def twin_of(self, words: frozenset[str]) -> Memory | None:
        for word in _telling_words(words):
            for other_words, other in self._by_word.get(word, ()):
                if overlap(words, other_words) >= NEAR_DUPLICATE:
                    return other
        return None

    def remember(self, words: frozenset[str], memory: Memory) -> None:
        for word in _telling_words(words):
            self._by_word[word].append((words, memory))


def _telling_words(words: frozenset[str]) -> Iterator[str]:
    """In any fixed order, near-duplicates share one of their first few words. Long words are the rarer."""
    count = len(words) - math.ceil(NEAR_DUPLICATE * len(words) - 1e-9) + 1
    return iter(sorted(words, key=lambda word: (-len(word), word))[:count])
