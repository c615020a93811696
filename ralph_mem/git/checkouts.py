"""Which checkout of a repository a path lies in.

A hook's way to silence uses this module, so it runs no git and imports only `os`.
"""

import os

from ralph_mem.git.discover import checkout_around, find_common_dir

_LONGEST_PATH = 4096


def repository_of(folder: str) -> str | None:
    """What all checkouts of one repository share. None outside git."""
    found = checkout_around(folder)
    return os.path.realpath(find_common_dir(found[1])) if found else None


class Checkouts:
    """One project as it lies in each checkout of its repository. Paths are absolute, or start at `root`."""

    def __init__(self, root: "str | os.PathLike[str]") -> None:
        self._root = os.fspath(root)
        self._top, git_dir = checkout_around(self._root) or ("", "")
        self._common_dir = git_dir and find_common_dir(git_dir)
        self._has_others = bool(git_dir) and os.path.isdir(os.path.join(self._common_dir, "worktrees"))
        self._tops: dict[str, str | None] = {}

    def root_for(self, *paths: str) -> str:
        """The project's root in the checkout of the first path that lies in one. Without any, it is our own."""
        for path in paths if self._has_others else ():
            if top := self._find_top(os.path.normpath(os.path.join(self._root, path))):
                root = os.path.realpath(os.path.join(top, os.path.relpath(self._root, self._top)))
                return root if os.path.isdir(root) else self._root
        return self._root

    def here(self, path: str) -> str:
        """The same place in our own checkout, as an absolute path. One that lies in no checkout stays where it is."""
        full = os.path.normpath(os.path.join(self._root, path))
        top = self._find_top(full) if self._has_others else None
        if top in (None, self._top):
            return full
        return os.path.normpath(os.path.join(self._top, os.path.relpath(full, top)))

    def _find_top(self, path: str) -> str | None:
        """A submodule counts as part of the checkout around it."""
        if len(path) > _LONGEST_PATH:
            return None
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in self._tops:
            found = checkout_around(folder)
            while found and not self._is_ours(found[1]):
                parent = os.path.dirname(found[0])
                found = checkout_around(parent) if parent != found[0] else None
            self._tops[folder] = found[0] if found else None
        return self._tops[folder]

    def _is_ours(self, git_dir: str) -> bool:
        common_dir = find_common_dir(git_dir)
        return common_dir == self._common_dir or os.path.realpath(common_dir) == os.path.realpath(self._common_dir)
