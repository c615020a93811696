"""The folder for derived files, which git does not see and which may be deleted at any time."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.git.checkout import Checkout
from ralph_mem.model import ids
from ralph_mem.project.paths import PRIVATE_GIT_FOLDER

_OWNER_DIGITS = 12


class Cache:
    def __init__(self, root: Path, checkout: Checkout | None, global_folder: Path) -> None:
        self._root = root
        self._checkout = checkout
        # Several projects can share a repository, and several homes a project, so each name starts with its owner.
        self._owner = f"{ids.digest(str(root), str(global_folder)):0{_OWNER_DIGITS}x}"

    def file(self, name: str) -> Path | None:
        """The place for one derived file, or None if there is none to be had."""
        folder = self._folder
        if folder is None:
            return None
        if not os.path.isdir(folder):
            from ralph_mem.files import writing

            try:
                writing.hide_from_git(folder, writing.EVERYTHING)
            except StorageError:
                return None
        return folder / f"{self._owner}-{name}"

    def clear(self) -> None:
        """Delete our derived files, in every worktree."""
        import shutil

        if self._checkout:
            for checkout in (self._checkout, *self._checkout.siblings()):
                shutil.rmtree(_folder_in_git(checkout), ignore_errors=True)
        elif self._folder:
            self._clear_shared_folder(self._folder)

    def _clear_shared_folder(self, folder: Path) -> None:
        """Outside git the folder may hold other programs' files too. Ours have the name of an index's owner."""
        indexes = folder.glob("[0-9a-f]" * _OWNER_DIGITS + "-index.db")
        for owner in {self._owner, *(index.name[:_OWNER_DIGITS] for index in indexes)}:
            for path in folder.glob(f"{owner}-*"):
                with suppress(OSError):
                    path.unlink()

    @cached_property
    def _folder(self) -> Path | None:
        if self._checkout:
            return _folder_in_git(self._checkout)
        # A read must not create .ralph, which would make this folder a root.
        for name in (".ralph", ".raise"):
            folder = self._root / name / "cache"
            if folder.parent.is_dir() and not folder.is_symlink():
                return folder
        return None


def _folder_in_git(checkout: Checkout) -> Path:
    return checkout.git_dir / PRIVATE_GIT_FOLDER / "cache"
