"""Whether what a memory cites is still there."""

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ralph_mem.errors import GitError
from ralph_mem.model.citations import Citation, paths_in
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project.context import Project

if TYPE_CHECKING:
    from ralph_mem.project.code import Code


class Doubts:
    """It remembers what it has read, so make one for a command and ask it about every memory."""

    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._checkout = project.checkout
        self._cache = project.cache
        self._warn = project.warn
        self._code: dict[str, Code] = {}

    def checked(self, memory: Memory) -> Memory:
        """`memory`, marked stale if what it cites is gone, and with a snippet's lines where they are now.

        Its `doubts` are filled in too.
        """
        if doubts := self._doubts(memory):
            memory = replace(memory, doubts=tuple(doubts))
        if memory.branch:
            return memory
        if self.missing(memory):
            return replace(memory, stale=True)
        if memory.memory_type is MemoryType.SNIPPET and memory.files:
            return self._relocated(memory)
        return memory

    def missing(self, memory: Memory) -> list[str]:
        """The paths that a memory cites, or has in its text, and that are gone."""
        written = [path for path in paths_in(memory.content) if not self._exists(path) and path in self._history]
        return list(dict.fromkeys([*self._missing_citations(memory), *written]))

    def _doubts(self, memory: Memory) -> list[str]:
        """The reasons, in plain words, why a memory may be out of date."""
        doubts = []
        votes = memory.votes
        if votes.negatives > votes.positives:
            doubts.append(f"voted down more than up ({votes.negatives} to {votes.positives})")
        return doubts

    def _missing_citations(self, memory: Memory) -> list[str]:
        paths = (Citation.parse(citation).path for citation in memory.files)
        missing = [path for path in paths if not self._exists(path)]
        if memory.scope is Scope.GLOBAL:
            # It may be about another repository.
            return [path for path in missing if path in self._history]
        if missing and memory.scope is Scope.PERSONAL and self._checkout:
            # All worktrees share this scope, and the file may be new in one of the others.
            roots = [sibling.root for sibling in self._checkout.siblings()]
            return [path for path in missing if not any(os.path.exists(root / path) for root in roots)]
        return missing

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._root, path))

    def _relocated(self, snippet: Memory) -> Memory:
        from ralph_mem.formats.snippet import split
        from ralph_mem.project.code import Code

        cited = Citation.parse(snippet.files[0])
        copied = split(snippet.content)[1]
        file = self._code_in(cited.path)
        if file is None or not copied or not copied.strip():
            return snippet
        part = Code(copied.rstrip("\n").split("\n"))
        if cited.first and file.has_at(part, cited.first):
            return snippet
        first = file.first_line_of(part)
        if first is None:
            return replace(snippet, stale=True)
        moved = Citation(cited.path, first)
        if len(part.lines) > 1:
            moved = moved._replace(last=first + len(part.lines) - 1)
        return replace(snippet, files=(str(moved), *snippet.files[1:]))

    def _code_in(self, path: str) -> "Code | None":
        from ralph_mem.project.code import Code, lines_of

        if path not in self._code:
            lines = lines_of(self._root, path)
            if lines is None:
                return None
            self._code[path] = Code(lines)
        return self._code[path]

    @cached_property
    def _history(self) -> frozenset[str]:
        if self._checkout is None:
            return frozenset()
        from ralph_mem.project.history import paths_ever_had

        try:
            return paths_ever_had(self._checkout, self._cache.file("paths"))
        except GitError as error:
            self._warn(f"Paths in the memories' text are not checked against the history. {error}")
            return frozenset()
