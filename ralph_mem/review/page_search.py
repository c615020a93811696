"""The index that the page's script searches. It has the same rows and stems as the one that `search` reads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from ralph_mem.index.schema import BALLAST_ROWS, BALLAST_WORDS, ROWS_PER_MEMORY, TAG_WEIGHT
from ralph_mem.index.tables import word_rows
from ralph_mem.model.memory import Memory
from ralph_mem.recall.pipeline import length_factor
from ralph_mem.recall.rank import Hit, weighed
from ralph_mem.text.stems import Stemmer
from ralph_mem.text.words import STOP_WORDS


class _RecordingStemmer(Stemmer):
    """A stemmer that keeps the words it was asked about, since the page has no stemmer of its own."""

    def __init__(self) -> None:
        super().__init__()
        self._asked: set[str] = set()

    def stems(self, words: list[str]) -> list[str]:
        self._asked.update(words)
        return super().stems(words)

    def table(self) -> dict[str, str]:
        """The stem of each word that is not its own stem."""
        words = sorted(self._asked)
        return {word: stem for word, stem in zip(words, self.stems(words), strict=True) if word != stem}


def search_data(memories: Sequence[Memory], today: date) -> dict[str, Any]:
    """`memories` are those of the page, in its order and with their doubts. A row is a memory or one of its passages.

    A stem's postings are one text, which the script reads only when that stem is sought. "4 7:2.5" says that row 4 has
    the stem once, and that it counts two and a half times in row 7.
    """
    stemmer = _RecordingStemmer()
    postings: dict[str, list[str]] = defaultdict(list)
    row_memories = []
    row_lengths = []
    for row, (rowid, *columns) in enumerate(word_rows(dict(enumerate(memories)), stemmer)):
        title, tags, body = (column.split() for column in columns)
        row_memories.append(rowid // ROWS_PER_MEMORY)
        row_lengths.append(len(title) + len(tags) + len(body))
        once = str(row)
        for stem, frequency in _frequencies(title + body, tags).items():
            if frequency == 1:
                postings[stem].append(once)
            else:
                postings[stem].append(f"{row}:{frequency}")
    row_count = len(row_lengths) + BALLAST_ROWS
    return {
        "postings": {stem: " ".join(rows) for stem, rows in postings.items()},
        "stems": stemmer.table(),
        "stop_words": sorted(STOP_WORDS),
        "row_memories": row_memories,
        "row_lengths": row_lengths,
        "row_count": row_count,
        "mean_row_length": (sum(row_lengths) + BALLAST_ROWS * BALLAST_WORDS) / row_count,
        "factors": [_factor(memory, today) for memory in memories],
    }


def _frequencies(text: list[str], tags: list[str]) -> dict[str, float]:
    frequencies: dict[str, float] = dict(Counter(text))
    for stem in tags:
        frequencies[stem] = frequencies.get(stem, 0) + TAG_WEIGHT
    return frequencies


def _factor(memory: Memory, today: date) -> float:
    """What a match is multiplied by, for the memory's length, age, votes and doubts."""
    return round(weighed(Hit(memory, length_factor(memory)), today).score, 4)
