"""Which files a project's scopes use, where worktrees have some in common."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ralph_mem.errors import GitError, StorageError, Warn
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.finding import MAIN_NOTE
from ralph_mem.model.memory import Scope
from ralph_mem.project.places import PRIVATE_GIT_FOLDER, global_folder
from ralph_mem.stores import layout
from ralph_mem.stores.layout import ScopeFiles


def files_by_scope(
    root: Path, checkout: Checkout | None, environ: Mapping[str, str], warn: Warn, *, will_write: bool
) -> dict[Scope, ScopeFiles]:
    """The higher scope comes first."""
    if checkout and checkout.is_unknown_main:
        _note_main(checkout)
    if checkout and checkout.is_linked and checkout.main:
        project = ScopeFiles.project(_WorktreeFiles(root, checkout.main, warn, will_write).locate)
    else:
        project = ScopeFiles.project(root.joinpath)
    return {
        Scope.PERSONAL: ScopeFiles.private(Scope.PERSONAL, _personal_folder(root, checkout, warn)),
        Scope.PROJECT: project,
        Scope.GLOBAL: ScopeFiles.private(Scope.GLOBAL, Path(global_folder(environ))),
    }


def _note_main(checkout: Checkout) -> None:
    """Leave word for the linked worktrees of where the main checkout is. Git's folder may be read-only."""
    from ralph_mem.files import writing

    with suppress(StorageError):
        writing.overwrite(checkout.common_dir / MAIN_NOTE, os.fsencode(checkout.top))


def _personal_folder(root: Path, checkout: Checkout | None, warn: Warn) -> Path:
    """All worktrees share the main checkout's. A bare repository has none, and keeps it in git's folder.

    So does a worktree that is used before its main checkout is known, and that folder then serves them all.
    """
    if checkout is None:
        return root / layout.PERSONAL_FOLDER
    in_git = checkout.common_dir / PRIVATE_GIT_FOLDER / root.relative_to(checkout.top) / "personal"
    if checkout.main is None:
        return in_git
    in_main = checkout.main.root / layout.PERSONAL_FOLDER
    if not os.path.isdir(in_git):
        return in_main
    if not os.path.isdir(in_main):
        return in_git
    warn(
        f"{in_git} is a second personal folder, which is not read. "
        "Take in its memories.md and notes with `ralph-mem import FILE --scope personal`, and then move it away."
    )
    return in_main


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

        is_there = os.path.exists(self._main.root / relative)
        if is_there or (self._will_write and relative in self._ignored_in_main):
            return not questions.tracked(self._main, relative)
        return False

    @cached_property
    def _ignored_in_main(self) -> set[str]:
        from ralph_mem.git import questions

        if not os.path.isdir(self._main.root):
            return set()
        return questions.ignored(self._main, layout.PROJECT_FILES, by_rules_alone=True)
