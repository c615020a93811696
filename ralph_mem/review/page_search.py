"""The index that the page's script searches. It has the same rows and stems as the one that `search` reads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from ralph_mem.index.schema import BALLAST_ROWS, BALLAST_WORDS, ROWS_PER_MEMORY, TAG_WEIGHT
from ralph_mem.index.tables import word_rows
from ralph_mem.model.memory import Memory
from ralph_mem.recall.rank import Hit, weighed
from ralph_mem.recall.search import length_factor
from ralph_mem.text.words import STOP_WORDS, stem


def search_data(memories: Sequence[Memory], today: date) -> dict[str, Any]:
    """`memories` are those of the page, in its order and with their doubts. A row is a memory or one of its passages.

    A stem's postings are one text, which the script reads only when that stem is sought. "4 7:2.5" says that row 4 has
    the stem once, and that it counts two and a half times in row 7.
    """
    stems: dict[str, str] = {}

    def record_stem(word: str) -> str:
        """The page has no stemmer of its own."""
        return stems.setdefault(word, stem(word))

    postings: dict[str, list[str]] = defaultdict(list)
    row_memories = []
    row_lengths = []
    for row, (rowid, *columns) in enumerate(word_rows(dict(enumerate(memories)), record_stem)):
        title, tags, body = (column.split() for column in columns)
        row_memories.append(rowid // ROWS_PER_MEMORY)
        row_lengths.append(len(title) + len(tags) + len(body))
        once = str(row)
        for term, frequency in _frequencies(title + body, tags).items():
            if frequency == 1:
                postings[term].append(once)
            else:
                postings[term].append(f"{row}:{frequency}")
    row_count = len(row_lengths) + BALLAST_ROWS
    return {
        "postings": {term: " ".join(rows) for term, rows in postings.items()},
        "stems": {word: term for word, term in sorted(stems.items()) if word != term},
        "stop_words": sorted(STOP_WORDS),
        "row_memories": row_memories,
        "row_lengths": row_lengths,
        "row_count": row_count,
        "mean_row_length": (sum(row_lengths) + BALLAST_ROWS * BALLAST_WORDS) / row_count,
        "factors": [_factor(memory, today) for memory in memories],
    }


def _frequencies(text: list[str], tags: list[str]) -> dict[str, float]:
    frequencies: dict[str, float] = dict(Counter(text))
    for term in tags:
        frequencies[term] = frequencies.get(term, 0) + TAG_WEIGHT
    return frequencies


def _factor(memory: Memory, today: date) -> float:
    """What a match is multiplied by, for the memory's length, age, votes and doubts."""
    return round(weighed(Hit(memory, length_factor(memory)), today).score, 4)
