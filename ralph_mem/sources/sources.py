"""What a project reads besides its own memory: documents, other projects, and the store at the repository's top."""

import os
from collections.abc import Mapping
from pathlib import Path

from ralph_mem.files.signature import stamp
from ralph_mem.git.repo import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.files import Source
from ralph_mem.model.errors import GitError, StorageError, Warn
from ralph_mem.model.globs import folder_of, leaves_root
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import SOURCES, Settings
from ralph_mem.sources.documents import Shelf, Walk
from ralph_mem.sources.projects import neighbour_sources
from ralph_mem.store.cache import Cache
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.root import has_memory_folder
from ralph_mem.store.settings import layered_settings


class Sources:
    """They are listed once, when this is made."""

    def __init__(
        self,
        root: Path,
        checkout: Checkout | None,
        files: Mapping[Scope, ScopeFiles],
        settings: Settings,
        home: str,
        warn: Warn,
    ) -> None:
        self._root = root
        self._checkout = checkout
        self._home = home
        self._warn = warn
        self._walk = Walk()
        self._projects: set[Path] = set()
        #: The private patterns, by the folder that they start from.
        self._private: dict[str, list[str]] = {}
        self._listed: list[Source] = []

        committed = []
        for scope, patterns in settings.by_scope(SOURCES).items():
            if scope is not Scope.PROJECT and patterns and _is_users_own(files[scope]):
                for pattern in patterns:
                    self._take_private(pattern)
            else:
                committed += self._inside(patterns, files[scope])
        self._add_governance(os.fspath(root))
        self._add_documents(os.fspath(root), committed, tiers.DOCUMENTS)
        for base, patterns in self._private.items():
            self._add_documents(base, patterns, tiers.PRIVATE_DOCUMENTS)
        for tier, other in zip(tiers.OTHER_PROJECTS, sorted(self._projects), strict=False):
            self._add_project(other, other.name, tier)
        if checkout and checkout.top != root:
            self._add_top(checkout, files[Scope.GLOBAL])

    @property
    def listed(self) -> list[Source]:
        """Each once, though two settings may name it."""
        return list({(source.tier, source.path): source for source in self._listed}.values())

    @property
    def stamps(self) -> dict[str, str | None]:
        """While these stay as they are, no source has come, gone or changed."""
        return self._walk.stamps

    def _inside(self, patterns: list[str], files: ScopeFiles) -> list[str]:
        for pattern in filter(leaves_root, patterns):
            self._warn(
                f"{files.settings}: the source {pattern} is left out, since a committed setting reaches only "
                "files inside the project. Set it with --scope personal."
            )
        return [pattern for pattern in patterns if not leaves_root(pattern)]

    def _take_private(self, pattern: str) -> None:
        if pattern == "~" or pattern.startswith("~/"):
            pattern = self._home + pattern[1:]
        start = self._root
        if leaves_root(pattern) and self._checkout and self._checkout.is_linked and self._checkout.main:
            # All worktrees share the setting, so `../api` must be one folder for them all.
            start = self._checkout.main.root
        fixed = folder_of(pattern)
        place = Path(os.path.realpath(start / fixed))
        if fixed == pattern and has_memory_folder(os.fspath(place)):
            if place not in (self._root, start):
                self._projects.add(place)
        elif not leaves_root(pattern):
            self._private.setdefault(os.fspath(self._root), []).append(pattern)
        elif not os.path.exists(place):
            self.stamps[os.fspath(place)] = None
            self._warn(f"The source {pattern} is left out, since {place} does not exist.")
        else:
            self._private.setdefault(os.fspath(place.parent), []).append(place.name + pattern.removeprefix(fixed))

    def _add_governance(self, base: str) -> None:
        self._shelve(base, self._walk.exact_files(base, tiers.GOVERNANCE_FILES), tiers.GOVERNANCE)

    def _add_documents(self, base: str, patterns: list[str], tier: int) -> None:
        names = []
        for pattern in patterns:
            names += self._walk.files(base, pattern)
        self._shelve(base, names, tier)

    def _shelve(self, base: str, names: list[str], tier: int) -> None:
        if names:
            self._listed += Shelf(self._root, self._checkout, base, tier).sources(names, self._walk)

    def _add_project(self, other: Path, label: str, tier: int) -> None:
        try:
            self._listed += neighbour_sources(self._root, other, label, tier, self.stamps, self._warn)
        except StorageError as error:
            self._warn(f"The memory of {other} is left out. {error}")

    def _add_top(self, checkout: Checkout, global_files: ScopeFiles) -> None:
        """A package in a monorepo recalls the top's memory and documents too."""
        top = checkout.top
        self._add_governance(os.fspath(top))
        self._add_project(top, "the repository's top", tiers.REPOSITORY)
        try:
            files = ScopeFiles.project(top.joinpath)
        except StorageError:
            return
        self.stamps[os.fspath(files.settings)] = stamp(os.fspath(files.settings))
        cache = Cache(str(top), str(checkout.git_dir), str(global_files.folder))
        patterns = layered_settings([files], cache, self._warn).by_scope(SOURCES).get(Scope.PROJECT, [])
        self._add_documents(os.fspath(top), self._inside(patterns, files), tiers.DOCUMENTS)


def _is_users_own(files: ScopeFiles) -> bool:
    """A personal settings file that came with a clone counts as committed."""
    from ralph_mem.store import privacy

    try:
        return not privacy.came_with_clone(files)
    except GitError:
        return False
