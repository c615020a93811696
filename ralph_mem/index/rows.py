"""How a memory is kept in the index's tables: its row, and the words, paths, guards and edges that it is found by."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

import orjson

from ralph_mem.formats.fields import apply_extras, extras_fields, without_empty
from ralph_mem.guards.bans import guards_of, mentions_in
from ralph_mem.guards.match import EDIT
from ralph_mem.index.schema import ROWS_PER_MEMORY
from ralph_mem.index.sources import Tier
from ralph_mem.model import ids
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import Warn
from ralph_mem.model.memory import (
    BACKGROUND,
    EXTRA_FIELDS,
    NO_VOTES,
    SIGNAL_TYPES,
    Memory,
    MemoryType,
    Scope,
    casefold,
    text_key,
)
from ralph_mem.text.markdown import passages
from ralph_mem.text.words import stem, words

OWN_COLUMNS = "m.scope, m.tier, m.branch, m.id, m.type, m.created, m.tags, m.title, m.rest, m.content"
#: What `read_memory` takes, from `memories` named `m`. A line in this checkout's side file
#: also applies to another worktree's memory.
COLUMNS = f"""
    {OWN_COLUMNS},
    (SELECT group_concat(fields, char(10)) FROM extras a WHERE a.id = m.id AND a.tier IN (m.tier, m.scope))
"""
IN_FILE_ORDER = """
    (SELECT s.key || printf('%09d', p.position) FROM pages p JOIN sources s ON s.id = p.source WHERE p.id = m.page),
    m.rowid
"""

TAG_SEPARATOR = "\x1f"
_SCOPES = list(Scope)
_TYPES = {kind.value: kind for kind in MemoryType}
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


def define_functions(connection: sqlite3.Connection) -> None:
    """SQLite folds the case of ASCII only. The second argument of each function is folded already."""
    connection.create_function("holds_text", 2, _holds_text)
    connection.create_function("shares_tag", 2, _shares_tag)


def _holds_text(column: str, folded: str) -> bool:
    return folded in casefold(column)


def _shares_tag(column: str, folded: str) -> bool:
    return not set(folded.split(TAG_SEPARATOR)).isdisjoint(casefold(column).split(TAG_SEPARATOR))


def _memory_columns(memory: Memory) -> tuple[Any, ...]:
    """The columns of `memories` from `text_key` on."""
    return (
        _text_digest(memory),
        text_key(memory.title or "") or None,
        memory.pinned,
        memory.is_run_log or memory.memory_type in SIGNAL_TYPES,
        memory.id,
        memory.memory_type.value,
        memory.created and memory.created.isoformat(),
        TAG_SEPARATOR.join(memory.tags),
        memory.title,
        _pack_rest(memory),
        memory.content,
    )


def _text_digest(memory: Memory) -> int | None:
    """What the copies of one memory in two scopes share."""
    text = text_key(memory.content)
    if not text:
        return None
    if memory.memory_type in SIGNAL_TYPES:
        # Two sessions or calibrations with one name are still two events.
        return ids.digest(text, str(memory.created), repr(memory.details))
    return ids.digest(text)


def _pack_rest(memory: Memory) -> str | None:
    """What the other columns do not hold. Most memories have nothing."""
    has_extras = any(getattr(memory, extra.name) for extra in EXTRA_FIELDS if extra.name != "title")
    if has_extras or memory.links or memory.subtype or memory.details or memory.votes != NO_VOTES:
        return _pack_extras(memory)
    return None


def _pack_extras(memory: Memory) -> str:
    return orjson.dumps(extras_fields(memory) | without_empty({"subtype": memory.subtype})).decode()


def read_memory(row: Sequence[Any]) -> Memory:
    """The memory in a row of `COLUMNS`. Raises `DatabaseError` if the row is damaged."""
    memory = read_whole(row)
    if memory.path and BACKGROUND in memory.details:
        return replace(memory, details={key: value for key, value in memory.details.items() if key != BACKGROUND})
    return memory


def read_whole(row: Sequence[Any]) -> Memory:
    """As `read_memory`, with the text that a document is only found by."""
    try:
        scope, tier, home, memory_id, memory_type, created, tags, title, rest, content, side_lines = row
        memory = Memory(
            memory_id,
            _TYPES[memory_type],
            content,
            tuple(filter(None, tags.split(TAG_SEPARATOR))),
            created and date.fromisoformat(created),
            scope=_SCOPES[scope],
            title=title,
        )
        if home:
            field = "branch" if tier >= Tier.FIRST_WORKTREE else "origin" if tier >= Tier.REPOSITORY else "path"
            memory = replace(memory, **{field: home})
        if rest or side_lines:
            return _unpack_extras(memory, rest, side_lines)
        return memory
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError("a row of the index is damaged") from error


def _unpack_extras(memory: Memory, rest: str | None, side_lines: str | None) -> Memory:
    if rest:
        fields = orjson.loads(rest)
        memory = apply_extras(replace(memory, subtype=fields.get("subtype")), fields)
    if side_lines:
        for line in side_lines.split("\n"):
            memory = apply_extras(memory, orjson.loads(line))
    return memory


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


def storable(text: str) -> str:
    """`text` without the bytes of a path or an argument that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def word_rows(memories: dict[int, Memory], stem: Callable[[str], str] = stem) -> Iterator[tuple[int, *tuple[str, ...]]]:
    """From memories by their rowid, the rowid, title, tags and body of each row. The last three are stems."""
    for rowid, memory in memories.items():
        for number, columns in enumerate(_split_rows(memory), start=rowid * ROWS_PER_MEMORY):
            yield number, *(" ".join(map(stem, column)) for column in columns)


def _cited_rows(memories: dict[int, Memory]) -> Iterator[tuple[int, str]]:
    """From memories by their rowid, that rowid with each path that the memory cites or has in its text."""
    for rowid, memory in memories.items():
        if not _is_about_other_code(memory):
            yield from ((rowid, path) for path in cited_paths(memory))


def _guard_rows(memories: dict[int, Memory]) -> Iterator[tuple[object, ...]]:
    for rowid, memory in memories.items():
        for guard in [*guards_of(memory), *mentions_in(memory)]:
            if not (guard.kind == EDIT and _is_about_other_code(memory)):
                yield rowid, guard.key, *guard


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
        self.insert("extras", [(page, tier, line.id, _pack_extras(line)) for line in lines])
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
        self.insert("memories", [start + _memory_columns(memory) for memory in memories])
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
        self._execute_many(insertion, word_rows(memories))
        self._execute_many("INSERT OR IGNORE INTO cited VALUES (?, ?)", _cited_rows(memories))
        self.insert("guards", list(_guard_rows(memories)))
        balances = {rowid: each.votes.positives - each.votes.negatives for rowid, each in memories.items()}
        self.insert("votes", [(rowid, balance) for rowid, balance in balances.items() if balance])
