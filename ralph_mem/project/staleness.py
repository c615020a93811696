"""The files that a memory cites, and whether they are still there."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.files import reading
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.citations import Citation, paths_in
from ralph_mem.model.limits import MAX_SMALL_FILE_BYTES
from ralph_mem.model.memory import Memory, MemoryType, Scope


def _stripped(lines: list[str]) -> tuple[list[str], str]:
    """The lines without their indents, and joined so that a search finds whole lines only."""
    bare = [line.strip() for line in lines]
    return bare, "\n".join(["", *bare, ""])


class Citations:
    def __init__(self, root: Path, checkout: Checkout | None, cache_file: Callable[[], Path | None]) -> None:
        self._root = root
        self._checkout = checkout
        self._cache_file = cache_file
        self._stripped: dict[str, tuple[list[str], str] | None] = {}

    def checked(self, memory: Memory) -> Memory:
        """`memory`, marked stale if what it cites is gone, and with a snippet's lines where they are now."""
        if memory.branch:
            return memory
        if self.missing(memory):
            return replace(memory, stale=True)
        if memory.memory_type is MemoryType.SNIPPET and memory.files and self._exists(memory.files[0]):
            return self._relocated(memory)
        return memory

    def missing(self, memory: Memory) -> list[str]:
        named = [Citation.parse(citation).path for citation in memory.files if not self._exists(citation)]
        if memory.scope is Scope.GLOBAL:
            # It may be about another repository.
            named = [path for path in named if self._once_had(path)]
        elif named and memory.scope is Scope.PERSONAL and self._checkout:
            # All worktrees share this scope, and the file may be new in one of the others.
            roots = [sibling.root for sibling in self._checkout.siblings()]
            named = [path for path in named if not any(os.path.exists(root / path) for root in roots)]
        written = (path for path in paths_in(memory.content) if not self._exists(path))
        return list(dict.fromkeys([*named, *filter(self._once_had, written)]))

    def lines_of(self, path: str) -> list[str] | None:
        """The lines of a file in the project. None for any other, which a stored path must not make us read."""
        from ralph_mem.formats.text import Text, readable

        with suppress(StorageError, ValueError):
            real = Path(os.path.realpath(self._root / path))
            if real.is_relative_to(self._root) and (data := reading.read(real, MAX_SMALL_FILE_BYTES)) is not None:
                return readable(Text(data).data).replace("\r\n", "\n").removesuffix("\n").split("\n")
        return None

    def _exists(self, citation: str) -> bool:
        return os.path.exists(os.path.join(self._root, Citation.parse(citation).path))

    def _relocated(self, snippet: Memory) -> Memory:
        from ralph_mem.formats.snippet import split

        cited, code = Citation.parse(snippet.files[0]), split(snippet.content)[1]
        if cited.path not in self._stripped:
            found = self.lines_of(cited.path)
            # Code that was only indented afresh is still there.
            self._stripped[cited.path] = None if found is None else _stripped(found)
        if (stripped := self._stripped[cited.path]) is None or not code or not code.strip():
            return snippet
        (lines, haystack), (wanted, needle) = stripped, _stripped(code.rstrip("\n").split("\n"))
        if cited.first and lines[cited.first - 1 : cited.first - 1 + len(wanted)] == wanted:
            return snippet
        if (offset := haystack.find(needle)) < 0:
            return replace(snippet, stale=True)
        first = haystack.count("\n", 0, offset) + 1
        moved = Citation(cited.path, first, first + len(wanted) - 1 if len(wanted) > 1 else None)
        return replace(snippet, files=(str(moved), *snippet.files[1:]))

    def _once_had(self, path: str) -> bool:
        return path in self._history

    @cached_property
    def _history(self) -> frozenset[str]:
        """Every path in the checked-out history, with its folders. The cache names the commit it reaches."""
        checkout = self._checkout
        if checkout is None or not checkout.head:
            return frozenset()
        cache, cached = self._cache_file(), b""
        with suppress(StorageError):
            cached = (cache and reading.read(cache)) or b""
        commit, *paths = os.fsdecode(cached).split("\0")
        if commit == checkout.head and paths[-1:] == [commit]:
            return frozenset(paths)
        is_usable = commit.isalnum() and paths[-1:] == [commit]
        is_behind = is_usable and checkout.ask("merge-base", commit, "HEAD").decode().strip() == commit
        options = ("--format=", "--name-only", "--no-renames", "--relative", "--diff-filter=A")
        added = checkout.paths("log", *options, f"{commit}..HEAD" if is_behind else "HEAD")
        folders = {path[: slash.start()] for path in added for slash in re.finditer("/", path)}
        history = frozenset([*(paths[:-1] if is_behind else ()), *added, *folders])
        if cache:
            from ralph_mem.files import writing

            with suppress(StorageError):
                writing.overwrite(cache, os.fsencode("\0".join([checkout.head, *history, checkout.head])))
        return history
