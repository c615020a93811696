"""The documents that the setting `sources` names, and RaiSE's governance, as sources for the index.

Finding the files that a path or a glob names. It runs before every answer, and follows no symlink.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ralph_mem.files import read
from ralph_mem.files.signature import stamp
from ralph_mem.git.repo import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.files import Source
from ralph_mem.model import ids
from ralph_mem.model.errors import GitError, LimitError, StorageError
from ralph_mem.model.globs import is_glob, matches, with_folders
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory
from ralph_mem.sources.projects import cited_from

if TYPE_CHECKING:
    from ralph_mem.formats.text import Parsed, ParseWarning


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


class Shelf:
    """The documents below one folder."""

    def __init__(self, root: Path, checkout: Checkout | None, base: str, tier: int) -> None:
        """`root` and `checkout` are the project's. What git ignores is left out of the tier `DOCUMENTS`."""
        self._root = root
        self._checkout = checkout
        self._base = os.path.join(base, "")
        self._tier = tier
        self._heeds_git = tier == tiers.DOCUMENTS
        self._names: list[str] = []
        # What stands before a name to make the path that is shown.
        self._prefix = self._base
        if Path(base).is_relative_to(self._top):
            self._prefix = _as_prefix(os.path.relpath(base, root))

    def sources(self, names: Iterable[str], walk: Walk) -> list[Source]:
        self._names = list(dict.fromkeys(names))
        tier = self._tier
        scope = tiers.scope_of(tier)
        rules = self._stamp_of_ignore_rules(walk)
        sources = []
        for name in self._names:
            path = self._base + name
            own = walk.stamps[path] = stamp(path)
            if own is not None:
                # An empty stamp proves nothing, and so neither does one that it is part of.
                whole = ""
                if own and rules:
                    whole = own + rules
                sources.append(Source(path, None, scope, tier, whole, partial(self._read, name), self._prefix + name))
        return sources

    @property
    def _top(self) -> Path:
        if self._checkout:
            return self._checkout.top
        return self._root

    def _stamp_of_ignore_rules(self, walk: Walk) -> str:
        """It differs after a change that could make git ignore a document. Empty if none can be given."""
        if not self._heeds_git or self._checkout is None:
            return " "
        from_top = _as_prefix(os.path.relpath(self._base, self._top))
        folders = {(from_top + name).rpartition("/")[0] for name in self._names}
        paths = [os.path.join(self._top, folder, ".gitignore") for folder in with_folders(["", *sorted(folders)])]
        paths.append(os.path.join(self._checkout.common_dir, "info", "exclude"))
        found = {path: stamp(path) for path in paths}
        walk.stamps |= found
        if "" in found.values():
            return ""
        return f" {ids.digest(*filter(None, found.values()))}"

    @cached_property
    def _ignored(self) -> set[str]:
        from ralph_mem.git import queries

        checkout = Checkout.around(Path(self._base))
        if not self._heeds_git or checkout is None:
            return set()
        ignored = queries.ignored(checkout, self._names, by_rules_alone=True)
        if ignored:
            ignored -= set(queries.tracked(checkout))
        return ignored

    def _read(self, name: str) -> Parsed:
        from ralph_mem.formats.text import Page, Parsed, Text

        path = Path(self._base + name)
        try:
            if name in self._ignored:
                return Parsed(Text(b""), [], [])
            data = read.read(path, MAX_SMALL_FILE_BYTES) or b""
        except (GitError, LimitError) as error:
            raise StorageError(f"The document {path} is left out. {error}") from None
        # The path from the repository's top is the same in every clone, worktree and package.
        lasting = path
        if path.is_relative_to(self._top):
            lasting = path.relative_to(self._top)
        memory_id = f"doc-{ids.digest(lasting.as_posix()):012x}"
        read_memories = self._reader(data, memory_id, name)

        def read_page(_warnings: list[ParseWarning]) -> list[Memory]:
            return read_memories()

        page = Page(f"{len(data)}:{ids.digest(data.decode('latin-1'))}", read_page)
        return Parsed(Text(b""), [], [cited_from(page, self._base, self._root)])

    def _reader(self, data: bytes, memory_id: str, name: str) -> Callable[[], list[Memory]]:
        if self._tier != tiers.GOVERNANCE:
            from ralph_mem.formats.documents.read import memories_in

            return partial(memories_in, data, memory_id, PurePosixPath(name))
        from ralph_mem.formats.documents.read import read_governance

        # It is read at once, since only here can a fault leave out the file with a warning.
        try:
            return read_governance(data, memory_id, PurePosixPath(name)).copy
        except ValueError as error:
            raise StorageError(f"The document {self._base}{name} is left out. It is {error}.") from None


def _as_prefix(relative: str) -> str:
    if relative == os.curdir:
        return ""
    return relative.replace(os.sep, "/") + "/"
