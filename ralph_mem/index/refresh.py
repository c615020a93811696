"""Bringing the index up to date: only the pages that changed are parsed again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from sqlite3 import Connection

from ralph_mem.formats.items import Item, PendingItem, as_memory
from ralph_mem.formats.text import Parsed
from ralph_mem.index.rows import storable
from ralph_mem.index.sources import Source, Tier
from ralph_mem.index.tables import Place, Tables
from ralph_mem.model.errors import LimitError, LockTimeoutError, StorageError, Warn
from ralph_mem.model.memory import Memory, Scope


class Refresh:
    """One pass over the sources, inside the caller's transaction."""

    def __init__(self, database: Connection, warn_of_lag: Warn, report: Warn) -> None:
        self._execute = database.execute
        self._tables = Tables(database)
        self._warn_of_lag = warn_of_lag
        self._report = report
        #: Whether a locked file was left as it was last read.
        self.lags = False
        # By scope, id and text: the memories on the pages of our own files that were read, and on those that went.
        self._came: dict[tuple[Scope, str, str], tuple[Memory, str]] = {}
        self._went: set[tuple[Scope, str, str]] = set()

    def run(self, sources: Sequence[Source]) -> None:
        known = {
            key: (number, signature)
            for number, key, signature in self._execute("SELECT id, key, signature FROM sources")
        }
        for source in sources:
            number, signature = known.pop(source.key, (None, None))
            if number is None:
                number = self._execute("INSERT INTO sources (key, signature) VALUES (?, '')", (source.key,)).lastrowid
            if not source.signature or source.signature != signature:
                self._mirror(number, source)
        for number, _ in known.values():
            self._drop(self._pages_of(number))
            self._execute("DELETE FROM sources WHERE id = ?", (number,))
        if self._tables.touched and self._execute("SELECT 1 FROM pending LIMIT 1").fetchall():
            from ralph_mem.index import pending  # Loads the parsers.

            pending.settle(self._tables)
        self._tables.index_words(self._report)

    def new_texts(self, scope: Scope) -> dict[Memory, str]:
        """After `run`: the memories of a scope's own files whose texts the index did not have, each with its file."""
        return {
            replace(memory, scope=scope): path
            for key, (memory, path) in self._came.items()
            if key[0] is scope and key not in self._went
        }

    def gone_texts(self, scope: Scope) -> dict[str, str]:
        """After `run`: by id, the texts that a scope's own files no longer have."""
        return {memory_id: text for its_scope, memory_id, text in self._went - self._came.keys() if its_scope is scope}

    def _mirror(self, number: int, source: Source) -> None:
        try:
            parsed = source.read()
        except LockTimeoutError:
            if not source.may_lag:
                raise
            self.lags = True
            self._warn_of_lag(f"{source.path} is locked by another process, so it is taken as it was last read.")
            return
        except LimitError:
            raise
        except StorageError as error:
            self._drop(self._pages_of(number))
            self._remember(number, "", [str(error)])
            return
        self._mirror_pages(number, source, parsed)
        self._remember(number, source.signature, parsed.text.describe(source.path, parsed.warnings))

    def _remember(self, number: int, signature: str, warnings: list[str]) -> None:
        text = storable("\n".join(warnings)) or None
        self._execute("UPDATE sources SET signature = ?, warnings = ? WHERE id = ?", (signature, text, number))

    def _mirror_pages(self, number: int, source: Source, parsed: Parsed) -> None:
        """Parse the pages that are new, which adds to `parsed.warnings`, and drop those that are gone."""
        old_pages = defaultdict(list)
        # A page with a problem is read again each time, as its warnings have line numbers.
        listing = "SELECT id, CASE WHEN is_sound THEN key END, position FROM pages WHERE source = ?"
        for page_id, key, position in self._execute(listing, (number,)):
            old_pages[key].append((page_id, position))
        for position, page in enumerate(parsed.pages):
            if old_pages.get(page.key):
                page_id, old_position = old_pages[page.key].pop()
                if position != old_position:
                    self._execute("UPDATE pages SET position = ? WHERE id = ?", (position, page_id))
                continue
            warnings_before = len(parsed.warnings)
            items = page.read(parsed.warnings)
            is_sound = len(parsed.warnings) == warnings_before
            cursor = self._execute(
                "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?)", (number, page.key, position, is_sound)
            )
            self._insert(cursor.lastrowid or 0, source, items)
        for left_over in old_pages.values():
            self._drop(page_id for page_id, _ in left_over)

    def _insert(self, page: int, source: Source, items: Sequence[Item]) -> None:
        place = Place(page, source.tier, source.scope, source.branch and storable(source.branch))
        if source.tier <= Tier.LAST_SCOPE and source.kind and not source.kind.is_extras:
            for memory in map(as_memory, items):
                self._came[source.scope, memory.id, memory.content] = memory, source.path
        if source.kind and source.kind.is_pending:
            from ralph_mem.index import pending  # Loads the parsers.

            pending.add_items(self._tables, place, [item for item in items if isinstance(item, PendingItem)])
        elif source.kind and source.kind.is_extras:
            self._tables.add_extras(page, source.tier, list(map(as_memory, items)))
        else:
            self._tables.add_page(place, list(map(as_memory, items)))

    def _pages_of(self, number: int) -> list[int]:
        return [page for (page,) in self._execute("SELECT id FROM pages WHERE source = ?", (number,))]

    def _drop(self, pages: Iterable[int]) -> None:
        scopes = list(Scope)
        query = f"SELECT tier, id, content FROM memories WHERE page = ? AND tier <= {Tier.LAST_SCOPE}"
        for page in pages:
            self._went.update(
                (scopes[tier], memory_id, text) for tier, memory_id, text in self._execute(query, (page,))
            )
            self._tables.drop_page(page)
