"""Bringing the index up to date: only the pages that changed are parsed again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from ralph_mem.errors import LimitError, LockTimeoutError, StorageError
from ralph_mem.index import rows
from ralph_mem.index.sources import SIDE, Source
from ralph_mem.model.memory import Memory

# FTS5 gives no weight to a word that half the rows have, which in a file of four entries is any word
# in two. These rows stand for the memories yet to come, and keep such a word's weight above zero.
_BALLAST_ROWS = 50
_BALLAST_TEXT = "ballast " * 30


def create(database: Connection) -> None:
    for statement in rows.SCHEMA.split(";"):
        database.execute(statement)
    ballast = [(rowid, _BALLAST_TEXT) for rowid in range(-_BALLAST_ROWS, 0)]
    database.executemany("INSERT INTO words (rowid, body) VALUES (?, ?)", ballast)
    database.execute(f"PRAGMA user_version = {rows.VERSION}")


def refresh(database: Connection, sources: Sequence[Source]) -> None:
    _Refresh(database).run(sources)


class _Refresh:
    def __init__(self, database: Connection) -> None:
        self._database = database
        #: The ids whose searched words must be worked out again, since a side file adds to them.
        self._annotated: set[str] = set()
        self._new_pages: list[int] = []

    def run(self, sources: Sequence[Source]) -> None:
        execute = self._database.execute
        known = {key: (number, stamp) for number, key, stamp in execute("SELECT id, key, stamp FROM sources")}
        for source in sources:
            number, stamp = known.pop(source.key, (None, None))
            if number is None:
                number = execute("INSERT INTO sources (key) VALUES (?)", (source.key,)).lastrowid
            if not source.stamp or source.stamp != stamp:
                execute(
                    "UPDATE sources SET stamp = ?, warnings = ? WHERE id = ?", (*self._read(number, source), number)
                )
        for number, _ in known.values():
            self._drop(page for (page,) in execute("SELECT id FROM pages WHERE source = ?", (number,)).fetchall())
            execute("DELETE FROM sources WHERE id = ?", (number,))
        self._index_words()

    def _read(self, number: int, source: Source) -> tuple[str, str | None]:
        """Mirror one source. Returns the stamp to remember it by, and its warnings."""
        execute = self._database.execute
        old_pages = defaultdict(list)
        for page_id, key, position in execute(
            # A page with a problem is read again each time, as its warnings have line numbers.
            "SELECT id, iif(is_sound, key, NULL), position FROM pages WHERE source = ?",
            (number,),
        ):
            old_pages[key].append((page_id, position))
        try:
            text, problems, pages = source.read()
        except (LimitError, LockTimeoutError):
            raise
        except StorageError as error:
            self._drop(page_id for group in old_pages.values() for page_id, _ in group)
            return "", _storable(str(error))
        for position, page in enumerate(pages):
            if old_pages.get(page.key):
                page_id, old_position = old_pages[page.key].pop()
                if position != old_position:
                    execute("UPDATE pages SET position = ? WHERE id = ?", (position, page_id))
                continue
            problems_before = len(problems)
            memories = page.read(problems)
            values = (number, page.key, position, len(problems) == problems_before)
            self._insert(
                execute("INSERT INTO pages VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0, source, memories
            )
        self._drop(page_id for group in old_pages.values() for page_id, _ in group)
        return source.stamp, _storable("\n".join(text.describe(source.path, problems))) or None

    def _insert(self, page: int, source: Source, memories: list[Memory]) -> None:
        many = self._database.executemany
        if source.kind == SIDE:
            many(
                "INSERT INTO annotations VALUES (?, ?, ?, ?)",
                [(page, source.tier, m.id, rows.packed(m)) for m in memories],
            )
            self._annotated.update(memory.id for memory in memories)
        else:
            where = (page, source.tier, source.scope.rank, source.branch and _storable(source.branch))
            many(
                f"INSERT INTO memories VALUES ({', '.join('?' * 14)})",
                [where + rows.memory_columns(m) for m in memories],
            )
            self._new_pages.append(page)
        edges = [(page, source.tier, memory.id, *edge) for memory in memories for edge in rows.edges_of(memory)]
        many("INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?)", edges)

    def _drop(self, pages: Iterable[int]) -> None:
        execute = self._database.execute
        for page in pages:
            self._annotated.update(name for (name,) in execute("SELECT id FROM annotations WHERE page = ?", (page,)))
            execute("DELETE FROM words WHERE rowid IN (SELECT rowid FROM memories WHERE page = ?)", (page,))
            for table in ("memories", "annotations", "edges"):
                execute(f"DELETE FROM {table} WHERE page = ?", (page,))
            execute("DELETE FROM pages WHERE id = ?", (page,))

    def _index_words(self) -> None:
        """This comes last, when each memory can be read together with its side file's line."""
        execute = self._database.execute
        wanted: list[tuple[str, object]] = [("page", page) for page in self._new_pages]
        wanted += [("id", memory_id) for memory_id in self._annotated]
        for column, value in wanted:
            found = execute(f"SELECT m.rowid, {rows.COLUMNS} FROM memories m WHERE {column} = ?", (value,)).fetchall()
            words = [(row[0], *rows.searched_words(rows.read_memory(row[1:]))) for row in found]
            self._database.executemany(
                "INSERT OR REPLACE INTO words (rowid, title, tags, body) VALUES (?, ?, ?, ?)", words
            )
        if len(self._new_pages) > 100:
            execute("INSERT INTO words (words) VALUES ('optimize')")


def _storable(text: str) -> str:
    """A path may hold bytes that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()
