"""Which files each scope uses in a worktree, and where a clone keeps a project's journal, archive and counts.

The home of those three is git's common folder, which outlives any worktree and `git clean -x`. While that is read-only
they go to the checkout's stand-in, under the same names, and the first command that can write there moves them home.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ralph_mem.files import write
from ralph_mem.git import queries
from ralph_mem.git.discover import MAIN_NOTE, PRIVATE_GIT_FOLDER
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, StorageError, Warn, ignore
from ralph_mem.model.memory import Scope
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.root import global_folder
from ralph_mem.store.stand_in import STAND_IN, can_write, may_be_tracked, trusted_stand_in

# Each project in a repository has its own, with a digest of its path in the name.
JOURNAL = "{}-journal.log"
ARCHIVE = "{}-archive"
COUNTS = "given-{}.tsv"


def files_by_scope(
    root: Path, checkout: Checkout | None, environ: Mapping[str, str], warn: Warn, *, will_write: bool
) -> dict[Scope, ScopeFiles]:
    """The higher scope comes first."""
    if checkout and checkout.is_unknown_main:
        # Leave word for the linked worktrees of where the main checkout is. Git's folder may be read-only.
        with suppress(StorageError):
            write.overwrite(checkout.common_dir / MAIN_NOTE, os.fsencode(checkout.top))
    if checkout and checkout.is_linked and checkout.main:
        project = ScopeFiles.project(_WorktreeFiles(root, checkout.main, warn, will_write).locate)
    else:
        project = ScopeFiles.project(root.joinpath)
    return {
        Scope.PERSONAL: ScopeFiles.private(Scope.PERSONAL, _personal_folder(root, checkout, warn)),
        Scope.PROJECT: project,
        Scope.GLOBAL: ScopeFiles.private(Scope.GLOBAL, Path(global_folder(environ))),
    }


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


def hidden_at_top(checkout: Checkout | None) -> Path | None:
    """For a package, the file of what was hidden at the repository's top."""
    top = Checkout.around(checkout.top) if checkout and checkout.top != checkout.root else None
    return ScopeFiles.private(Scope.PERSONAL, _personal_folder(top.root, top, ignore)).hidden if top else None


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
        is_there = os.path.exists(self._main.root / relative)
        if is_there or (self._will_write and relative in self._ignored_in_main):
            return not queries.tracked(self._main, relative)
        return False

    @cached_property
    def _ignored_in_main(self) -> set[str]:
        if not os.path.isdir(self._main.root):
            return set()
        return queries.ignored(self._main, layout.PROJECT_FILES, by_rules_alone=True)


def home(checkout: Checkout, kind: str) -> Path:
    project = checkout.root.relative_to(checkout.top).as_posix()
    return checkout.common_dir / PRIVATE_GIT_FOLDER / kind.format(f"{ids.digest(project):012x}")


def place_to_write(checkout: Checkout, kind: str) -> Path:
    path = home(checkout, kind)
    if not can_write(path) and (folder := trusted_stand_in(checkout.root)):
        return Path(folder, path.name)
    return path


def in_stand_ins(checkout: Checkout, kind: str) -> list[Path]:
    """Those that wait in this checkout and the others. This checkout's comes last."""
    name = home(checkout, kind).name
    paths = {each.root: each.root / STAND_IN / name for each in (*checkout.siblings(), checkout)}
    return [
        path
        for root, path in paths.items()
        if os.path.exists(path) and not path.is_symlink() and trusted_stand_in(root)
    ]


def take_over(checkout: Checkout, personal: ScopeFiles) -> None:
    """Move home what lies elsewhere. What cannot be moved now is read where it lies, so this fails no command.

    The personal folder has an archive if version 0.1 wrote it, or if the project was once without git.
    """
    archive, journal = home(checkout, ARCHIVE), home(checkout, JOURNAL)
    with suppress(StorageError):
        if can_write(journal) and (journals := in_stand_ins(checkout, JOURNAL)):
            # Every command comes here, and a search would pay a tenth more for these two imports at the top.
            from ralph_mem.store.journal import move_journal

            for older in journals:
                move_journal(older, journal)
    if not can_write(archive):
        return
    with suppress(StorageError):
        archives = in_stand_ins(checkout, ARCHIVE)
        if os.path.isdir(personal.archive) and not may_be_tracked(personal.archive):
            archives.insert(0, personal.archive)
        for older in archives:
            from ralph_mem.store.archive import move_archive

            move_archive(older, archive)
