"""What a project reads besides its own memory: documents, and the other stores in and outside the repository."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph_mem.git.discover import has_dot_git, read_line
from ralph_mem.git.repo import Checkout
from ralph_mem.index.sources import GOVERNANCE_FILES, PACKAGE_TIERS, Source, Tier
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, StorageError, Warn
from ralph_mem.model.memory import Scope
from ralph_mem.model.settings import SOURCES, Settings
from ralph_mem.sources.documents import DocumentFolder, Walk
from ralph_mem.sources.projects import list_project_sources
from ralph_mem.store import privacy
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.root import has_memory_folder
from ralph_mem.store.settings import layered_settings
from ralph_mem.text.globs import folder_of, leaves_root, with_folders


class Sources:
    """They are listed once, when this is made."""

    def __init__(
        self,
        root: Path,
        checkout: Checkout | None,
        files: Mapping[Scope, ScopeFiles],
        settings: Settings,
        packages: Iterable[str],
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
        #: The folder of each organisation's store, by its label.
        self.shared: dict[str, Path] = {}
        #: The submodules that a committed setting reaches into and that are not checked out, from the top.
        self.missing_submodules: list[str] = []

        committed = []
        for scope, patterns in settings.by_scope(SOURCES).items():
            if scope is not Scope.PROJECT and patterns and _is_users_own(files[scope]):
                for pattern in patterns:
                    self._take_private(pattern)
            else:
                committed += self._keep_inside(patterns, files[scope])
        self._add_governance(root)
        self._add_committed(root, committed)
        for base, patterns in self._private.items():
            self._add_documents(base, patterns, Tier.PRIVATE_DOCUMENTS)
        for tier, other in zip(range(Tier.FIRST_PROJECT, Tier.FIRST_WORKTREE), sorted(self._projects), strict=False):
            self._add_project(other, other, other.name, tier)
        if checkout and checkout.top != root:
            self._add_top(checkout)
        named = {Path(pattern).as_posix() for pattern in committed}
        for folder in packages:
            place = root / folder
            if named.isdisjoint(with_folders([folder])) and place not in self._projects:
                # The tier comes from the name, so that a new package has no other indexed again.
                self._add_project(place, place, folder, PACKAGE_TIERS[ids.digest(folder) % len(PACKAGE_TIERS)])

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

    def _add_committed(self, base: Path, patterns: list[str]) -> None:
        """Each entry is an organisation's store, or else a pattern for documents."""
        documents = []
        for pattern in patterns:
            label = Path(pattern).as_posix()
            store = self._find_store(base / pattern) if label != "." and folder_of(pattern) == pattern else None
            if store is None:
                documents.append(pattern)
            elif store != self._root and store not in self.shared.values():
                tier = min(Tier.FIRST_ORGANISATION + len(self.shared), Tier.FIRST_PACKAGE - 1)
                self.shared[label] = store
                self._add_project(store, base, label, tier)
        self._add_documents(base, documents, Tier.DOCUMENTS)

    def _find_store(self, place: Path) -> Path | None:
        """The folder, if it is a store. For a submodule that a linked worktree lacks, it is the main checkout's."""
        if self._is_store(place):
            return place
        checkout = self._checkout
        if checkout is None or self._walk.watch(checkout.top / ".gitmodules") is None:
            return None
        if not os.path.isfile(checkout.top / ".gitmodules"):
            return None
        from_top = place.relative_to(checkout.top)
        for name in re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$', read_line(checkout.top / ".gitmodules")):
            if from_top.is_relative_to(name) and not has_dot_git(os.fspath(checkout.top / name)):
                self._walk.watch(checkout.top / name)
                if checkout.is_linked and checkout.main and self._is_store(checkout.main.top / from_top):
                    return checkout.main.top / from_top
                self.missing_submodules.append(name)
        return None

    def _is_store(self, place: Path) -> bool:
        for name in (".ralph", ".raise"):
            self._walk.watch(place / name)
        return has_memory_folder(os.fspath(place)) and Path(os.path.realpath(place)) == place

    def _add_governance(self, base: Path) -> None:
        names = [name for name in GOVERNANCE_FILES if self._walk.has_file(base, name)]
        self._add_files(base, names, Tier.GOVERNANCE)

    def _add_documents(self, base: Path, patterns: list[str], tier: int) -> None:
        self._add_files(base, [name for each in patterns for name in self._walk.files(os.fspath(base), each)], tier)

    def _add_files(self, base: Path, names: list[str], tier: int) -> None:
        if names:
            self._listed += DocumentFolder(base, names, tier, self._root, self._checkout).list_sources(self._walk)

    def _add_project(self, other: Path, base: Path, label: str, tier: int) -> None:
        try:
            self._listed += list_project_sources(self._root, other, base, label, tier, self.signatures, self._warn)
        except StorageError as error:
            self._warn(f"The memory of {other} is left out. {error}")

    def _add_top(self, checkout: Checkout) -> None:
        """A package in a monorepo recalls the top's memory and its sources too."""
        top = checkout.top
        self._add_governance(top)
        self._add_project(top, top, "the repository's top", Tier.REPOSITORY)
        try:
            files = ScopeFiles.project(top.joinpath)
        except StorageError:
            return
        self._walk.watch(files.settings)
        patterns = layered_settings([files], self._warn).by_scope(SOURCES).get(Scope.PROJECT, [])
        self._add_committed(top, self._keep_inside(patterns, files))


def _is_users_own(files: ScopeFiles) -> bool:
    """A personal settings file that came with a clone counts as committed."""
    try:
        return not privacy.came_with_clone(files)
    except GitError:
        return False
