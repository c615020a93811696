"""What a project reads besides its own memory: documents, other projects, and the store at the repository's top."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ralph_mem.git.repo import Checkout
from ralph_mem.index.sources import GOVERNANCE_FILES, Source, Tier
from ralph_mem.model.errors import GitError, StorageError, Warn
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import SOURCES, Settings
from ralph_mem.sources.documents import DocumentFolder, Walk
from ralph_mem.sources.projects import list_project_sources
from ralph_mem.store import privacy
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.root import has_memory_folder
from ralph_mem.store.settings import layered_settings
from ralph_mem.text.globs import folder_of, leaves_root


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
        self._private: defaultdict[Path, list[str]] = defaultdict(list)
        self._listed: list[Source] = []
        #: While these stay as they are, no source has come, gone or changed.
        self.signatures = self._walk.signatures

        committed = []
        for scope, patterns in settings.by_scope(SOURCES).items():
            if scope is not Scope.PROJECT and patterns and _is_users_own(files[scope]):
                for pattern in patterns:
                    self._take_private(pattern)
            else:
                committed += self._keep_inside(patterns, files[scope])
        self._add_governance(root)
        self._add_documents(root, committed, Tier.DOCUMENTS)
        for base, patterns in self._private.items():
            self._add_documents(base, patterns, Tier.PRIVATE_DOCUMENTS)
        for tier, other in zip(range(Tier.FIRST_PROJECT, Tier.FIRST_WORKTREE), sorted(self._projects), strict=False):
            self._add_project(other, other.name, tier)
        if checkout and checkout.top != root:
            self._add_top(checkout)

    @property
    def listed(self) -> list[Source]:
        """Each once, though two settings may name it."""
        return list({(source.tier, source.path): source for source in self._listed}.values())

    def _keep_inside(self, patterns: list[str], files: ScopeFiles) -> list[str]:
        for pattern in filter(leaves_root, patterns):
            self._warn(
                f"{files.settings}: the source {pattern} is left out, since a committed setting reaches only "
                "files inside the project. Set it with --scope personal."
            )
        return [pattern for pattern in patterns if not leaves_root(pattern)]

    def _take_private(self, pattern: str) -> None:
        """Note a personal or global entry as another project, or as a pattern for documents."""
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
            self._private[self._root].append(pattern)
        elif not os.path.exists(place):
            self._walk.watch(place)
            self._warn(f"The source {pattern} is left out, since {place} does not exist.")
        else:
            self._private[place.parent].append(place.name + pattern.removeprefix(fixed))

    def _add_governance(self, base: Path) -> None:
        names = [name for name in GOVERNANCE_FILES if self._walk.has_file(base, name)]
        self._add_files(base, names, Tier.GOVERNANCE)

    def _add_documents(self, base: Path, patterns: list[str], tier: int) -> None:
        self._add_files(base, [name for each in patterns for name in self._walk.files(os.fspath(base), each)], tier)

    def _add_files(self, base: Path, names: list[str], tier: int) -> None:
        if names:
            self._listed += DocumentFolder(base, names, tier, self._root, self._checkout).list_sources(self._walk)

    def _add_project(self, other: Path, label: str, tier: int) -> None:
        try:
            self._listed += list_project_sources(self._root, other, label, tier, self.signatures, self._warn)
        except StorageError as error:
            self._warn(f"The memory of {other} is left out. {error}")

    def _add_top(self, checkout: Checkout) -> None:
        """A package in a monorepo recalls the top's memory and documents too."""
        top = checkout.top
        self._add_governance(top)
        self._add_project(top, "the repository's top", Tier.REPOSITORY)
        try:
            files = ScopeFiles.project(top.joinpath)
        except StorageError:
            return
        self._walk.watch(files.settings)
        patterns = layered_settings([files], self._warn).by_scope(SOURCES).get(Scope.PROJECT, [])
        self._add_documents(top, self._keep_inside(patterns, files), Tier.DOCUMENTS)


def _is_users_own(files: ScopeFiles) -> bool:
    """A personal settings file that came with a clone counts as committed."""
    try:
        return not privacy.came_with_clone(files)
    except GitError:
        return False
