"""Opening the index."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from ralph_mem.files.cache import Database
from ralph_mem.index import schema
from ralph_mem.index.filters import (
    Filter,
)
from ralph_mem.index.query import Catalog
from ralph_mem.index.refresh import Refresh
from ralph_mem.index.sources import Source, Tier
from ralph_mem.model.errors import Warn, ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.cache import INDEX, Cache


class Index:
    """Never open it while holding a file's lock: bringing it up to date may read that file."""

    def __init__(self, cache: Cache, list_sources: Callable[[bool], list[Source]], warn: Warn, report: Warn) -> None:
        """`list_sources` is told whether to wait for locks. `report` hears how a long refresh is getting on."""
        self._cache = cache
        self._list_sources = list_sources
        self._warn = warn
        self._report = report
        self._listed: list[Source] | None = None

    @contextmanager
    def open(self, *, local: bool = False, wait: bool = True, up_to: int = Tier.LAST) -> Iterator[Catalog]:
        """The files as they now are. Keep the block short: no other process can update the index meanwhile.

        `local` keeps to the three scopes, and `up_to` to the tiers up to that one. `wait=False` is for a question that
        the command could do without: a locked file is then taken as it was last read, with no warning.
        """
        sources = self._listed or self._list_sources(wait)
        # Where there is no memory, a read leaves no file behind.
        database = self._cache.open(INDEX, schema.SCHEMA) if sources else Database(None, schema.SCHEMA)
        refresh = partial(Refresh, warn_of_lag=self._warn if wait else ignore, report=self._report)
        with closing(database):
            yield Catalog(database, sources, Tier.LAST_SCOPE if local else up_to, refresh, self._warn)

    @contextmanager
    def listed_once(self) -> Iterator[None]:
        """Within this block the files are looked at only once, however often the index is opened."""
        self._listed = self._list_sources(True)
        try:
            yield
        finally:
            self._listed = None

    def memories(self, wanted: Filter, *, local: bool = False, up_to: int = Tier.LAST) -> list[Memory]:
        with self.open(local=local, up_to=up_to) as snapshot:
            return snapshot.memories(wanted)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        with self.open() as snapshot:
            return snapshot.find(name, scope)
