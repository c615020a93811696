"""Finding texts that are nearly the same, without comparing every pair."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from ralph_mem.model.memory import Memory
from ralph_mem.model.words import word_set

_NEAR_DUPLICATE = 0.8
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
    """Remembers memories, and finds among them one that nearly repeats another.

    In any fixed order of words, near-duplicates share one of their first few. With the rarest first, few others do.
    """

    def __init__(self, expected: Iterable[Memory] = ()) -> None:
        """`expected` shows which words are rare. Without it, long words are taken to be."""
        self._frequency = Counter(word for memory in expected for word in words_of(memory))
        self._by_word: defaultdict[str, deque[tuple[frozenset[str], Memory]]] = defaultdict(
            lambda: deque(maxlen=_TEXTS_PER_WORD)
        )

    def twin_or_remember(self, memory: Memory) -> Memory | None:
        """A remembered memory that this one nearly repeats. If there is none, this one is remembered."""
        words = words_of(memory)
        count = len(words) - math.ceil(_NEAR_DUPLICATE * len(words) - 1e-9) + 1
        first_few = sorted(words, key=lambda word: (self._frequency.get(word, 0), -len(word), word))[:count]
        for word in first_few:
            for other_words, other in self._by_word[word]:
                if overlap(words, other_words) >= _NEAR_DUPLICATE:
                    return other
        for word in first_few:
            self._by_word[word].append((words, memory))
        return None
