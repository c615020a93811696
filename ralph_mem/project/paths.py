"""Which files a project's scopes use, where worktrees have some in common."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ralph_mem.errors import GitError, Warn
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import Scope
from ralph_mem.project.places import PRIVATE_GIT_FOLDER, global_folder
from ralph_mem.stores import layout
from ralph_mem.stores.layout import ScopeFiles


def files_by_scope(
    root: Path, checkout: Checkout | None, environ: Mapping[str, str], warn: Warn, *, will_write: bool
) -> dict[Scope, ScopeFiles]:
    """The higher scope comes first."""
    if checkout and checkout.is_linked and checkout.main:
        project = ScopeFiles.project(_WorktreeFiles(root, checkout.main, warn, will_write).locate)
    else:
        project = ScopeFiles.project(root.joinpath)
    return {
        Scope.PERSONAL: ScopeFiles.private(Scope.PERSONAL, _personal_folder(root, checkout)),
        Scope.PROJECT: project,
        Scope.GLOBAL: ScopeFiles.private(Scope.GLOBAL, Path(global_folder(environ))),
    }


def _personal_folder(root: Path, checkout: Checkout | None) -> Path:
    """All worktrees share the main checkout's. A bare repository has none, and keeps it in git's folder."""
    if checkout is None:
        return root / layout.PERSONAL_FOLDER
    if checkout.main is None:
        return checkout.common_dir / PRIVATE_GIT_FOLDER / root.relative_to(checkout.top) / "personal"
    return checkout.main.root / layout.PERSONAL_FOLDER


class _WorktreeFiles:
    """A linked worktree uses the main checkout's file where git would never bring it one of its own."""

    def __init__(self, root: Path, main: Checkout, warn: Warn, will_write: bool) -> None:
        self._root = root
        self._main = main
        self._warn = warn
        self._will_write = will_write

    def locate(self, relative: str) -> Path:
        own = self._root / relative
        if os.path.lexists(own):
            return own
        try:
            if self._is_shared(relative):
                return self._main.root / relative
        except GitError as error:
            # Its own file is the safe side: the main checkout's may be tracked, and on another branch.
            self._warn(f"Cannot tell which files this worktree shares with the main checkout. {error}")
        return own

    def _is_shared(self, relative: str) -> bool:
        from ralph_mem.git import questions

        if os.path.exists(self._main.root / relative):
            return not questions.tracked(self._main, relative)
        return self._will_write and relative in self._ignored_in_main

    @cached_property
    def _ignored_in_main(self) -> set[str]:
        from ralph_mem.git import questions

        if not os.path.isdir(self._main.root):
            return set()
        return questions.ignored(self._main, layout.PROJECT_FILES, by_rules_alone=True)
