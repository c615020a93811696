"""The rows of the tables `words` and `cited`: what a memory can be found by."""

from collections.abc import Iterator
from itertools import chain

from ralph_mem.index.scoring import ROWS_PER_MEMORY
from ralph_mem.index.stemming import Stemmer
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.memory import BACKGROUND, Memory, Scope
from ralph_mem.model.passages import passages
from ralph_mem.model.words import words

_LONGEST_HEADLINE = 200
_SEARCHED_DETAILS = ("description", "summary", "outcomes", "notes", "learned_from")
# A longer text also has a row for each passage, since a match would drown in the whole.
_LONGEST_UNDIVIDED = 2500
_PASSAGE_CHARACTERS = 900


def word_rows(memories: dict[int, Memory], stemmer: Stemmer) -> list[tuple[int, *tuple[str, ...]]]:
    """From memories by their rowid, the rowid, title, tags and body of each row. The last three are stems."""
    unstemmed = {}
    for rowid, memory in memories.items():
        for number, columns in enumerate(_rows(memory)):
            unstemmed[rowid * ROWS_PER_MEMORY + number] = columns
    stemmer.learn(chain.from_iterable(chain.from_iterable(unstemmed.values())))
    return [(rowid, *(" ".join(stemmer.stems(column)) for column in columns)) for rowid, columns in unstemmed.items()]


def cited_rows(memories: dict[int, Memory]) -> Iterator[tuple[int, str]]:
    """From memories by their rowid, that rowid with each path that the memory cites or has in its text."""
    for rowid, memory in memories.items():
        is_about_other_code = memory.origin and memory.scope is not Scope.PROJECT
        if is_about_other_code:
            continue
        for path in cited_paths(memory):
            yield rowid, path


def _rows(memory: Memory) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """The words of the whole memory, then of each passage of a long one, then of a document's background."""
    content = memory.content
    title = _words(memory.title or _headline(content))
    tags = _words(" ".join([*memory.tags, *memory.files]))
    details = [str(memory.details[key]) for key in _SEARCHED_DETAILS if key in memory.details]
    background = ""
    if memory.path:
        background = memory.details.get(BACKGROUND, "")
    # A passage has at least a third of this size, so even the longest text keeps within its rowids.
    size = max(_PASSAGE_CHARACTERS, 4 * (len(content) + len(background)) // ROWS_PER_MEMORY)
    parts = []
    if len(content) <= _LONGEST_UNDIVIDED:
        yield title, tags, _words(" ".join([content, *details]))
    else:
        parts = _words_by_passage(content, size)
        in_details = _words(" ".join(details))
        yield title, tags, [*chain.from_iterable(parts), *in_details]
        yield title, tags, in_details
    if background:
        parts += _words_by_passage(background, size)
    for part in parts:
        yield [], [], part


def _words_by_passage(text: str, size: int) -> list[list[str]]:
    return [_words(text[start:end]) for start, end in passages(text, size)]


def _words(text: str) -> list[str]:
    return words(text, for_index=True)


def _headline(content: str) -> str:
    """A short first line with more below it, which serves as a title."""
    first_line, _, more = content.partition("\n")
    if more and len(first_line) < _LONGEST_HEADLINE:
        return first_line
    return ""
