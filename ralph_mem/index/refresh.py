"""Bringing the index up to date: only the pages that changed are parsed again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from ralph_mem.errors import LimitError, LockTimeoutError, StorageError, Warn
from ralph_mem.formats.text import Parsed
from ralph_mem.index import rows, schema
from ralph_mem.index.scoring import ROWS_PER_MEMORY
from ralph_mem.index.searched import cited_rows, word_rows
from ralph_mem.index.sources import Source
from ralph_mem.index.stemming import Stemmer
from ralph_mem.model.memory import Memory

# FTS5 gives no weight to a word that half the rows have, which in a file of four entries is any word
# in two. These rows stand for the memories yet to come, and keep such a word's weight above zero.
_BALLAST_ROWS = 50
# No word has this spelling.
_BALLAST_TEXT = "+ " * 30
# After this many new pages, merging FTS5's segments pays for itself.
_PAGES_TO_OPTIMIZE = 100


def create(database: Connection) -> None:
    for statement in schema.SCHEMA.split(";"):
        database.execute(statement)
    ballast = [(rowid, _BALLAST_TEXT) for rowid in range(-_BALLAST_ROWS, 0)]
    database.executemany("INSERT INTO words (rowid, body) VALUES (?, ?)", ballast)
    database.execute(f"PRAGMA user_version = {schema.VERSION}")


class Refresh:
    """One pass over the sources, inside the caller's transaction."""

    def __init__(self, database: Connection, warn_of_lag: Warn) -> None:
        self._execute = database.execute
        self._execute_many = database.executemany
        self._warn_of_lag = warn_of_lag
        #: The ids whose searched words must be worked out again, since a side file adds to them.
        self._annotated: set[str] = set()
        self._new_pages: list[int] = []
        self._stemmer = Stemmer()

    def run(self, sources: Sequence[Source]) -> None:
        known = {key: (number, stamp) for number, key, stamp in self._execute("SELECT id, key, stamp FROM sources")}
        for source in sources:
            number, stamp = known.pop(source.key, (None, None))
            if number is None:
                number = self._execute("INSERT INTO sources (key, stamp) VALUES (?, '')", (source.key,)).lastrowid
            if not source.stamp or source.stamp != stamp:
                self._mirror(number, source)
        for number, _ in known.values():
            self._drop(self._pages_of(number))
            self._execute("DELETE FROM sources WHERE id = ?", (number,))
        self._index_words()

    def _mirror(self, number: int, source: Source) -> None:
        try:
            parsed = source.read()
        except LockTimeoutError:
            if not source.may_lag:
                raise
            self._warn_of_lag(f"{source.path} is locked by another process, so it is taken as it was last read.")
            return
        except LimitError:
            raise
        except StorageError as error:
            self._drop(self._pages_of(number))
            self._remember(number, "", [str(error)])
            return
        self._mirror_pages(number, source, parsed)
        self._remember(number, source.stamp, parsed.text.describe(source.path, parsed.problems))

    def _remember(self, number: int, stamp: str, warnings: list[str]) -> None:
        text = _storable("\n".join(warnings)) or None
        self._execute("UPDATE sources SET stamp = ?, warnings = ? WHERE id = ?", (stamp, text, number))

    def _mirror_pages(self, number: int, source: Source, parsed: Parsed) -> None:
        """Parse the pages that are new, which adds to `parsed.problems`, and drop those that are gone."""
        old_pages = defaultdict(list)
        # A page with a problem is read again each time, as its warnings have line numbers.
        listing = "SELECT id, iif(is_sound, key, NULL), position FROM pages WHERE source = ?"
        for page_id, key, position in self._execute(listing, (number,)):
            old_pages[key].append((page_id, position))
        for position, page in enumerate(parsed.pages):
            if old_pages.get(page.key):
                page_id, old_position = old_pages[page.key].pop()
                if position != old_position:
                    self._execute("UPDATE pages SET position = ? WHERE id = ?", (position, page_id))
                continue
            problems_before = len(parsed.problems)
            memories = page.read(parsed.problems)
            is_sound = len(parsed.problems) == problems_before
            cursor = self._execute(
                "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?)", (number, page.key, position, is_sound)
            )
            self._insert(cursor.lastrowid or 0, source, memories)
        for left_over in old_pages.values():
            self._drop(page_id for page_id, _ in left_over)

    def _insert(self, page: int, source: Source, memories: list[Memory]) -> None:
        if source.kind.is_annotations:
            lines = [(page, source.tier, memory.id, rows.packed(memory)) for memory in memories]
            self._insert_rows("annotations", lines)
            self._annotated.update(memory.id for memory in memories)
        else:
            place = (page, source.tier, source.scope.rank, source.branch and _storable(source.branch))
            self._insert_rows("memories", [place + rows.memory_columns(memory) for memory in memories])
            self._new_pages.append(page)
        edges: list[tuple[object, ...]] = []
        for memory in memories:
            edges += ((page, source.tier, memory.id, *edge) for edge in rows.edges_of(memory))
        self._insert_rows("edges", edges)

    def _insert_rows(self, table: str, values: Sequence[tuple[object, ...]]) -> None:
        if values:
            slots = ", ".join("?" * len(values[0]))
            self._execute_many(f"INSERT INTO {table} VALUES ({slots})", values)

    def _pages_of(self, number: int) -> list[int]:
        return [page for (page,) in self._execute("SELECT id FROM pages WHERE source = ?", (number,))]

    def _drop(self, pages: Iterable[int]) -> None:
        for page in pages:
            annotated = self._execute("SELECT id FROM annotations WHERE page = ?", (page,))
            self._annotated.update(memory_id for (memory_id,) in annotated)
            for (rowid,) in self._execute("SELECT rowid FROM memories WHERE page = ?", (page,)).fetchall():
                self._execute("DELETE FROM cited WHERE memory = ?", (rowid,))
                first = rowid * ROWS_PER_MEMORY
                self._execute("DELETE FROM words WHERE rowid >= ? AND rowid < ?", (first, first + ROWS_PER_MEMORY))
            for table in ("memories", "annotations", "edges"):
                self._execute(f"DELETE FROM {table} WHERE page = ?", (page,))
            self._execute("DELETE FROM pages WHERE id = ?", (page,))

    def _index_words(self) -> None:
        """This comes last, when each memory can be read together with its side file's line."""
        for page in self._new_pages:
            self._index_words_where("page", page)
        for memory_id in self._annotated:
            self._execute("DELETE FROM cited WHERE memory IN (SELECT rowid FROM memories WHERE id = ?)", (memory_id,))
            self._index_words_where("id", memory_id)
        if len(self._new_pages) > _PAGES_TO_OPTIMIZE:
            self._execute("INSERT INTO words (words) VALUES ('optimize')")

    def _index_words_where(self, column: str, value: object) -> None:
        found = self._execute(f"SELECT m.rowid, {rows.COLUMNS} FROM memories m WHERE {column} = ?", (value,))
        memories = {rowid: rows.read_memory(columns) for rowid, *columns in found}
        insertion = "INSERT OR REPLACE INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)"
        self._execute_many(insertion, word_rows(memories, self._stemmer))
        self._execute_many("INSERT OR IGNORE INTO cited VALUES (?, ?)", cited_rows(memories))


def _storable(text: str) -> str:
    """`text` without the bytes of a path that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()
