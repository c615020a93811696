"""Writing the index: each memory's row, and the words, paths, guards and edges that it is found by."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ralph_mem.guards.bans import guards_of, mentions_in
from ralph_mem.guards.match import EDIT
from ralph_mem.index.rows import COLUMNS, memory_columns, pack_extras, read_whole
from ralph_mem.index.schema import ROWS_PER_MEMORY
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import (
    BACKGROUND,
    Memory,
    Scope,
    text_key,
)
from ralph_mem.text.globs import is_glob
from ralph_mem.text.markdown import passages
from ralph_mem.text.words import stem, words

# Most texts have none of these, and then need no expression.
_REFERENCE_HINTS = ("mem-", "[[", "PAT-", "CAL-", "SES-", "BASE-")
#: An id, or a [[title]] or [[title|label]].
REFERENCE = re.compile(
    r"\b(mem-[0-9]+-[0-9A-Za-z]+(?:-\w+)*|(?:PAT|CAL|SES|BASE)(?:-\w+)+)"
    r"|\[\[([^\[\]\n|]+)(?:\|[^\[\]\n]*)?\]\]"
)

_LONGEST_HEADLINE = 200
_SEARCHED_DETAILS = ("description", "summary", "outcomes", "notes", "learned_from")
# A longer text also has a row for each passage, since a match would drown in the whole.
_LONGEST_UNDIVIDED = 2500
_PASSAGE_CHARACTERS = 900
# After this many new pages, merging FTS5's segments pays for itself.
_PAGES_TO_OPTIMIZE = 100
_PAGES_PER_REPORT = 100


def _list_edges(memory: Memory) -> Iterator[tuple[str, str, str | None]]:
    """The kind, target and reason of each way in which a memory points at another."""
    for link in memory.links:
        yield "from" if link.inbound else "to", link.other, link.why
    for target in memory.supersedes:
        yield "supersedes", target, None
    for target in memory.overrides:
        yield "overrides", target, None
    if not any(hint in memory.content for hint in _REFERENCE_HINTS):
        return
    for memory_id, title in dict.fromkeys(REFERENCE.findall(memory.content)):
        if memory_id:
            yield "mention", memory_id, None
        else:
            yield "title", text_key(title), None


def _word_rows(memories: dict[int, Memory]) -> Iterator[tuple[int, *tuple[str, ...]]]:
    """From memories by their rowid, the rowid, title, tags and body of each row. The last three are stems."""
    for rowid, memory in memories.items():
        for number, columns in enumerate(_split_rows(memory), start=rowid * ROWS_PER_MEMORY):
            yield number, *(" ".join(map(stem, column)) for column in columns)


def _cited_rows(memories: dict[int, Memory]) -> Iterator[tuple[int, str]]:
    """From memories by their rowid, that rowid with each path that the memory cites or has in its text."""
    for rowid, memory in memories.items():
        is_foreign = _is_about_other_code(memory)
        yield from ((rowid, path) for path in cited_paths(memory) if not is_foreign or is_glob(path))


def _guard_rows(memories: dict[int, Memory]) -> Iterator[tuple[object, ...]]:
    for rowid, memory in memories.items():
        for guard in [*guards_of(memory), *mentions_in(memory)]:
            if not (guard.kind == EDIT and _is_about_other_code(memory)):
                yield rowid, guard.key, *guard._replace(folder=(memory.in_package and memory.origin) or "")


def _is_about_other_code(memory: Memory) -> bool:
    return bool(memory.origin) and memory.scope is not Scope.PROJECT


def _split_rows(memory: Memory) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """The words of the whole memory, then of each passage of a long one, then of a document's background."""
    content = memory.content
    title = _words(memory.title or _headline(content))
    tags = _words(" ".join([*memory.tags, *memory.files]))
    details = [str(memory.details[key]) for key in _SEARCHED_DETAILS if key in memory.details]
    if memory.when:
        details.append(memory.when)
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


class Place(NamedTuple):
    page: int
    tier: int
    scope: Scope
    branch: str | None


class Tables:
    """One refresh's changes, inside the caller's transaction. It ends with `index_words`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.execute = database.execute
        self._execute_many = database.executemany
        #: The id of each memory that has come or gone, or whose line in a side file has.
        self.touched: set[str] = set()
        #: The ids whose searched words must be worked out again.
        self._reworded: set[str] = set()
        self._new_pages: list[int] = []

    def add_page(self, place: Place, memories: Sequence[Memory]) -> None:
        self._add_memories(place, None, memories)
        self._new_pages.append(place.page)

    def add_one(self, place: Place, number: int | None, memory: Memory) -> int:
        """`number` is its rowid, which decides its position on the page. Returns the one that it got."""
        self._add_memories(place, number, [memory])
        self._reworded.add(memory.id)
        [(given,)] = self.execute("SELECT max(rowid) FROM memories WHERE id = ?", (memory.id,))
        return number or int(given)

    def add_extras(self, page: int, tier: int, lines: Sequence[Memory]) -> None:
        self.insert("extras", [(page, tier, line.id, pack_extras(line)) for line in lines])
        self._add_edges(page, tier, lines)
        self._reworded.update(line.id for line in lines)

    def insert(self, table: str, values: Sequence[tuple[object, ...]]) -> None:
        if values:
            slots = ", ".join("?" * len(values[0]))
            self._execute_many(f"INSERT INTO {table} VALUES ({slots})", values)

    def drop_page(self, page: int) -> None:
        with_extras = [name for (name,) in self.execute("SELECT id FROM extras WHERE page = ?", (page,))]
        self._reworded.update(with_extras)
        self.touched.update(with_extras)
        for number, memory_id in self.execute("SELECT rowid, id FROM memories WHERE page = ?", (page,)).fetchall():
            self._drop_words(number)
            self.touched.add(memory_id)
        for names in self.execute("SELECT id, ifnull(second_id, id) FROM pending WHERE page = ?", (page,)):
            self.touched.update(names)
        for table in ("memories", "extras", "edges", "pending"):
            self.execute(f"DELETE FROM {table} WHERE page = ?", (page,))
        self.execute("DELETE FROM pages WHERE id = ?", (page,))

    def drop_one(self, page: int, number: int, memory_id: str) -> None:
        self._drop_words(number)
        self.execute("DELETE FROM memories WHERE rowid = ?", (number,))
        self.execute("DELETE FROM edges WHERE page = ? AND owner = ?", (page, memory_id))

    def drop_extras(self, page: int, memory_id: str) -> None:
        self.execute("DELETE FROM extras WHERE id = ? AND page = ?", (memory_id, page))
        self.execute("DELETE FROM edges WHERE page = ? AND owner = ?", (page, memory_id))

    def index_words(self, report: Warn) -> None:
        """This comes last, when each memory can be read together with its side file's line."""
        total = len(self._new_pages)
        for done, page in enumerate(self._new_pages):
            if total > _PAGES_PER_REPORT and done % _PAGES_PER_REPORT == 0:
                report(f"Indexing: {100 * done // total}%")
            self._index_words_where("page", page)
        for memory_id in self._reworded:
            for (number,) in self.execute("SELECT rowid FROM memories WHERE id = ?", (memory_id,)).fetchall():
                self._drop_words(number)
            self._index_words_where("id", memory_id)
        if len(self._new_pages) > _PAGES_TO_OPTIMIZE:
            self.execute("INSERT INTO words (words) VALUES ('optimize')")

    def _add_memories(self, place: Place, number: int | None, memories: Sequence[Memory]) -> None:
        start = (number, place.page, place.tier, place.scope.rank, place.branch)
        self.insert("memories", [start + memory_columns(memory) for memory in memories])
        self._add_edges(place.page, place.tier, memories)

    def _add_edges(self, page: int, tier: int, memories: Sequence[Memory]) -> None:
        edges: list[tuple[object, ...]] = []
        for memory in memories:
            edges += ((page, tier, memory.id, *edge) for edge in _list_edges(memory))
        self.insert("edges", edges)
        self.touched.update(memory.id for memory in memories)

    def _drop_words(self, number: int) -> None:
        for table in ("cited", "guards", "votes"):
            self.execute(f"DELETE FROM {table} WHERE memory = ?", (number,))
        first = number * ROWS_PER_MEMORY
        self.execute("DELETE FROM words WHERE rowid >= ? AND rowid < ?", (first, first + ROWS_PER_MEMORY))

    def _index_words_where(self, column: str, value: object) -> None:
        found = self.execute(f"SELECT m.rowid, {COLUMNS} FROM memories m WHERE {column} = ?", (value,))
        memories = {rowid: read_whole(columns) for rowid, *columns in found}
        insertion = "INSERT OR REPLACE INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)"
        self._execute_many(insertion, _word_rows(memories))
        self._execute_many("INSERT OR IGNORE INTO cited VALUES (?, ?)", _cited_rows(memories))
        self.insert("guards", list(_guard_rows(memories)))
        balances = {rowid: each.votes.positives - each.votes.negatives for rowid, each in memories.items()}
        self.insert("votes", [(rowid, balance) for rowid, balance in balances.items() if balance])
