"""The documents that the setting `sources` names, and RaiSE's governance, as sources for the index."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ralph_mem.errors import GitError, LimitError, StorageError
from ralph_mem.files import reading
from ralph_mem.files.stamps import stamp
from ralph_mem.git.checkout import Checkout
from ralph_mem.index import tiers
from ralph_mem.index.globbing import Walk
from ralph_mem.index.neighbours import cited_from
from ralph_mem.index.sources import Source
from ralph_mem.model import ids
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory
from ralph_mem.model.paths import with_folders

if TYPE_CHECKING:
    from ralph_mem.formats.text import Parsed, Problem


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
        from ralph_mem.git import questions

        checkout = Checkout.around(Path(self._base))
        if not self._heeds_git or checkout is None:
            return set()
        ignored = questions.ignored(checkout, self._names, by_rules_alone=True)
        if ignored:
            ignored -= set(questions.tracked(checkout))
        return ignored

    def _read(self, name: str) -> Parsed:
        from ralph_mem.formats.text import Page, Parsed, Text

        path = Path(self._base + name)
        try:
            if name in self._ignored:
                return Parsed(Text(b""), [], [])
            data = reading.read(path, MAX_SMALL_FILE_BYTES) or b""
        except (GitError, LimitError) as error:
            raise StorageError(f"The document {path} is left out. {error}") from None
        # The path from the repository's top is the same in every clone, worktree and package.
        lasting = path
        if path.is_relative_to(self._top):
            lasting = path.relative_to(self._top)
        memory_id = f"doc-{ids.digest(lasting.as_posix()):012x}"
        read_memories = self._reader(data, memory_id, name)

        def read_page(_problems: list[Problem]) -> list[Memory]:
            return read_memories()

        page = Page(f"{len(data)}:{ids.digest(data.decode('latin-1'))}", read_page)
        return Parsed(Text(b""), [], [cited_from(page, self._base, self._root)])

    def _reader(self, data: bytes, memory_id: str, name: str) -> Callable[[], list[Memory]]:
        if self._tier != tiers.GOVERNANCE:
            from ralph_mem.formats.document_reading import memories_in

            return partial(memories_in, data, memory_id, PurePosixPath(name))
        from ralph_mem.formats.governance import binding_memories_in

        # It is read at once, since only here can a fault leave out the file with a warning.
        try:
            return binding_memories_in(data, memory_id, PurePosixPath(name)).copy
        except ValueError as error:
            raise StorageError(f"The document {self._base}{name} is left out. It is {error}.") from None


def _as_prefix(relative: str) -> str:
    if relative == os.curdir:
        return ""
    return relative.replace(os.sep, "/") + "/"
