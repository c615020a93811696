"""Finding the files that a path or a glob names. It runs before every answer, and follows no symlink."""

import os
from collections.abc import Iterable

from ralph_mem.files.stamps import stamp
from ralph_mem.model.paths import is_glob, matches

_DOCUMENT_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_NEVER_ENTERED = (".git", ".ralph", ".raise")
# Only a pattern that spells out such a folder, or a hidden one, reaches it.
_PASSED_OVER = "node_modules"


class Walk:
    def __init__(self) -> None:
        #: The stamp of each folder that was listed and each name that was tried. A new match changes one of them.
        self.stamps: dict[str, str | None] = {}

    def files(self, base: str, pattern: str) -> list[str]:
        """The regular files that match, by their path from `base`. A folder stands for the documents below it."""
        parts = [part for part in pattern.split("/") if part not in ("", ".")]
        return self._matches(os.path.join(base, ""), "", parts)

    def exact_files(self, base: str, names: Iterable[str]) -> list[str]:
        """Those of the paths from `base` that are regular files, even in a folder that no pattern enters."""
        found = []
        for name in names:
            path = os.path.join(base, name)
            self.stamps[path] = stamp(path)
            if self.stamps[path] is None or not os.path.isfile(path):
                continue
            if os.path.realpath(path) == os.path.normpath(os.path.join(os.path.realpath(base), name)):
                found.append(name)
        return found

    def _matches(self, base: str, folder: str, parts: list[str]) -> list[str]:
        """`folder` is empty, or ends in a slash."""
        if parts in ([], ["**"]):
            return self._documents_below(base, folder)
        part, *rest = parts
        found = []
        files, folders = self._fitting(base + folder, part)
        if part == "**":
            found += self._matches(base, folder, rest)
            rest = parts
        elif not rest:
            found += [folder + name for name in files]
        for name in folders:
            found += self._matches(base, f"{folder}{name}/", rest)
        return found

    def _documents_below(self, base: str, folder: str) -> list[str]:
        files, folders = self._listing(base + folder)
        found = [folder + name for name in files if name.lower().endswith(_DOCUMENT_SUFFIXES)]
        for name in folders:
            found += self._documents_below(base, f"{folder}{name}/")
        return found

    def _fitting(self, folder: str, part: str) -> tuple[list[str], list[str]]:
        """The names of the files and of the folders that one part of a pattern fits."""
        if is_glob(part) or "{" in part:
            files, folders = self._listing(folder, with_hidden=part.startswith((".", "{")))
            return [name for name in files if matches(part, name)], [name for name in folders if matches(part, name)]
        path = folder + part
        self.stamps[path] = stamp(path)
        if part.lower() in _NEVER_ENTERED or os.path.islink(path):
            return [], []
        if os.path.isdir(path):
            return [], [part]
        if os.path.isfile(path):
            return [part], []
        return [], []

    def _listing(self, folder: str, *, with_hidden: bool = False) -> tuple[list[str], list[str]]:
        self.stamps[folder] = stamp(folder)
        try:
            with os.scandir(folder) as listing:
                items = [item for item in listing if with_hidden or item.name[0] != "."]
            files = [item.name for item in items if item.is_file(follow_symlinks=False)]
            folders = [item.name for item in items if item.is_dir(follow_symlinks=False)]
        except OSError:
            return [], []
        files = [name for name in files if name != ".git"]
        return files, [name for name in folders if name.lower() not in (*_NEVER_ENTERED, _PASSED_OVER)]
