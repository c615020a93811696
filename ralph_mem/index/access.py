"""A project's index: which files it mirrors, and the way to its catalog."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.git.repo import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.database import Database
from ralph_mem.index.files import Source, left_out_sources, scope_sources, signal_sources
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Catalog
from ralph_mem.model.errors import Warn, ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.store.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.store.sparse import LeftOut

# Every project on the machine shares the global files, so a lock held there must not stop a write in this one.
_GLOBAL_LOCK_SECONDS = 2.0
_HINT_LOCK_SECONDS = 0.2


class Index:
    """Never open it while holding a file's lock: bringing it up to date may read that file."""

    def __init__(
        self,
        files: Mapping[Scope, ScopeFiles],
        checkout: Checkout | None,
        locate: Callable[[], Path | None],
        lock_timeout: float,
        warn: Warn,
        *,
        for_write: bool,
        left_out: "LeftOut | None" = None,
        outside: Sequence[Source] = (),
        report: Warn = ignore,
    ) -> None:
        """The other worktrees of `checkout` are mirrored too, as are the documents and projects in `outside`.

        `locate` gives the database's path, if it has one. `report` hears how a long refresh is getting on.
        """
        self._outside = outside
        self._report = report
        self._files = files
        self._checkout = checkout
        self._locate = locate
        self._lock_timeout = lock_timeout
        self._warn = warn
        self._for_write = for_write
        self._left_out = left_out
        self._listed: list[Source] | None = None

    @contextmanager
    def listed_once(self) -> Iterator[None]:
        """Within this block the files are looked at only once, however often the catalog is opened."""
        self._listed = self._sources(for_hint=False)
        try:
            yield
        finally:
            self._listed = None

    @contextmanager
    def open(self, *, local: bool = False, wait: bool = True, up_to: int = tiers.LAST) -> Iterator[Catalog]:
        """The catalog of the files as they now are. Keep the block short: no other process can update it meanwhile.

        `local` keeps to our own files, and `up_to` to the tiers up to that one. `for_hint` is for a question that
        the command could do without: a locked file is then taken as it was last read.
        """
        for_hint = not wait
        if local:
            up_to = tiers.LAST_OWN
        sources = self._listed or self._sources(for_hint)
        path = None
        if sources:
            path = self._locate()
        warn_of_lag = self._warn
        if for_hint:
            warn_of_lag = ignore
        with closing(Database(path, sources, self._warn, warn_of_lag, self._report)) as database:
            yield Catalog(database, up_to)

    def memories(self, wanted: Filter, *, local: bool = False, up_to: int = tiers.LAST) -> list[Memory]:
        with self.open(local=local, up_to=up_to) as catalog:
            return catalog.memories(wanted)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        with self.open() as catalog:
            return catalog.find(name, scope)

    def _sources(self, for_hint: bool) -> list[Source]:
        timeout = self._lock_timeout
        if for_hint:
            timeout = min(timeout, _HINT_LOCK_SECONDS)
        sources = list(self._outside)
        for scope, files in self._files.items():
            if scope is Scope.GLOBAL and self._for_write:
                sources += scope_sources(files, min(timeout, _GLOBAL_LOCK_SECONDS), self._warn, may_lag=True)
            else:
                sources += scope_sources(files, timeout, self._warn, may_lag=for_hint)
            sources += signal_sources(files)
        if self._left_out:
            sources += left_out_sources(self._left_out)
        if self._checkout and self._checkout.has_worktrees:
            from ralph_mem.sources.worktrees import sibling_sources

            sources += sibling_sources(self._checkout, self._files[Scope.PROJECT], self._locate, timeout, self._warn)
        return sources
