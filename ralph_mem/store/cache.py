"""The folder for derived files, which git does not see and which may be deleted at any time.

A hook's way to silence uses this module, so `pathlib` and `shutil` are imported only where it does not go.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ralph_mem.files.cache import Database
from ralph_mem.git.discover import PRIVATE_GIT_FOLDER, find_common_dir, has_dot_git, linked_git_dirs
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError
from ralph_mem.store.stand_in import can_write, trusted_stand_in

if TYPE_CHECKING:
    from pathlib import Path

INDEX = "index.db"
CACHE_FOLDER = "cache"
_OWNER_DIGITS = 12
_INDEX_NAME = rf"[0-9a-f]{{{_OWNER_DIGITS}}}-index\.db"


class Cache:
    def __init__(self, root: str, git_dir: str | None, global_folder: str) -> None:
        self._root = root
        self._git_dir = git_dir
        # Several projects can share a repository, and several homes a project, so each name starts with its owner.
        self.owner = f"{ids.digest(root, global_folder):0{_OWNER_DIGITS}x}"
        self._global_folder = global_folder
        self._chosen: str | None = None

    def open(self, name: str, schema: str, *, wait: float = 2.0, is_synced: bool = True) -> Database:
        """The cache of this name, with the tables of `schema`. A change of the schema starts it afresh."""
        return Database(self.location(name), schema, wait=wait, is_synced=is_synced)

    def of_clone(self) -> Cache:
        """The cache that all of the repository's checkouts and projects share."""
        if not self._git_dir:
            return self
        shared = Cache(self._root, find_common_dir(self._git_dir), self._global_folder)
        shared.owner = f"{ids.digest(self._global_folder):0{_OWNER_DIGITS}x}"
        return shared

    def location(self, name: str) -> str | None:
        """The place for one derived file, or None if there is none to be had."""
        folder = self._folder()
        if folder is None or not (os.path.isdir(folder) or _create(folder)):
            return None
        return os.path.join(folder, f"{self.owner}-{name}")

    def file(self, name: str) -> Path | None:
        """`location`, as a path."""
        from pathlib import Path

        location = self.location(name)
        return Path(location) if location else None

    def clear(self, other_git_dirs: Iterable[Path] = ()) -> None:
        """Delete our derived files, here and in the other worktrees, also in those whose folder is gone."""
        import shutil

        if self._git_dir:
            common_dir = find_common_dir(self._git_dir)
            for git_dir in {common_dir, *linked_git_dirs(common_dir), *map(os.fspath, other_git_dirs)}:
                shutil.rmtree(_folder_in_git(git_dir), ignore_errors=True)
        elif folder := self._folder():
            # Outside git the folder may hold other programs' files too. Ours have the name of an index's owner.
            names = os.listdir(folder) if os.path.isdir(folder) else []
            owners = {self.owner, *(name[:_OWNER_DIGITS] for name in names if re.fullmatch(_INDEX_NAME, name))}
            for name in names:
                if name.partition("-")[0] in owners:
                    with suppress(OSError):
                        os.unlink(os.path.join(folder, name))

    def _folder(self) -> str | None:
        if self._git_dir:
            self._chosen = self._chosen or self._in_git_or_stand_in(self._git_dir)
            return self._chosen
        # A read must not create .ralph, which would make this folder a root.
        for name in (".ralph", ".raise"):
            home = os.path.join(self._root, name)
            folder = os.path.join(home, CACHE_FOLDER)
            if os.path.isdir(home) and not os.path.islink(folder):
                return folder
        return None

    def _in_git_or_stand_in(self, git_dir: str) -> str:
        in_git = _folder_in_git(git_dir)
        is_root = has_dot_git(self._root) or os.path.isdir(os.path.join(self._root, ".ralph"))
        if can_write(in_git) or not is_root:
            return in_git
        stand_in = trusted_stand_in(self._root)
        if stand_in is None or os.path.islink(os.path.join(stand_in, CACHE_FOLDER)):
            return in_git
        return os.path.join(stand_in, CACHE_FOLDER)


def _folder_in_git(git_dir: str) -> str:
    return os.path.join(git_dir, PRIVATE_GIT_FOLDER, CACHE_FOLDER)


def _create(folder: str) -> bool:
    from pathlib import Path

    from ralph_mem.files import write

    try:
        write.hide_from_git(Path(folder), write.EVERYTHING)
    except StorageError:
        return False
    return True
