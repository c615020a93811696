"""Reasons to think that a memory is out of date: the code has moved on, or its readers voted it down.

A check that git or the time allowed cannot settle gives no doubt.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ralph_mem.doubts import code_history
from ralph_mem.doubts.code_history import History
from ralph_mem.doubts.verdict import Doubt, Verdict
from ralph_mem.model.citations import paths_in
from ralph_mem.model.errors import GitError, OutOfTimeError
from ralph_mem.model.memory import STALE_REASON, Memory, Scope
from ralph_mem.project import Patience, Project

if TYPE_CHECKING:
    from ralph_mem.doubts.files import CitationChecks
    from ralph_mem.doubts.names import Names


_DAY_OF_THE_EPOCH = date(1970, 1, 1).toordinal()
_SECONDS_PER_DAY = 24 * 3600
# Git failed or ran out of time, or the cache is busy or damaged.
_SETBACKS = (GitError, sqlite3.DatabaseError)


class Doubts:
    """It remembers what it has read, so make one for a command and ask it about every memory."""

    def __init__(self, project: Project, *, sees_uncommitted: bool = False) -> None:
        """With `sees_uncommitted`, a name that only an uncommitted change took out counts too. That takes longer."""
        self._project = project
        self._sees_uncommitted = sees_uncommitted or project.patience is Patience.THOROUGH
        #: False once a check has been left for lack of time.
        self.is_complete = True

    def checked(self, memory: Memory) -> Memory:
        """`memory` with its `doubts`, `stale` if what it cites is gone, and with its citations where they now are."""
        return self.checked_all([memory])[0]

    def checked_all(self, memories: Iterable[Memory]) -> list[Memory]:
        return [verdict.applied() for verdict in self._verdicts(memories)]

    def verification(self, memory: Memory) -> Callable[[Memory], Memory]:
        """The change that settles every doubt of today, and lets new ones arise."""
        from ralph_mem.doubts.lines import fingerprints_of

        [verdict] = self._verdicts([memory])
        places = dict(zip(memory.files, verdict.files, strict=True))
        fingerprints = fingerprints_of(self._project.root, verdict.fingerprinted_citations())
        marked = {fingerprint.rsplit(" ", 3)[0] for fingerprint in fingerprints}
        # Changed lines are settled by their new fingerprint, so that they can change again.
        accepted = [doubt.key for doubt in verdict.found if doubt.subject not in marked]

        def change(old: Memory) -> Memory:
            if memory.elsewhere:
                return replace(old, accepted=tuple(dict.fromkeys([*old.accepted, *accepted])))
            files = tuple(dict.fromkeys(places.get(citation, citation) for citation in old.files))
            return replace(old, files=files, fingerprints=fingerprints, accepted=tuple(accepted))

        return change

    def is_gone_for_good(self, memory: Memory) -> bool:
        """Whether it cites files, a commit deleted every one of them, and none may live on elsewhere."""
        from ralph_mem.doubts.files import is_final

        [verdict] = self._verdicts([memory])
        if self._history is None or not verdict.cites_only_what_is_deleted():
            return False
        try:
            return all(is_final(self._history, path) for path in verdict.deleted)
        except _SETBACKS as error:
            self._give_way_to(error)
            return False

    def caused_since(self, memories: Iterable[Memory], commit: str) -> list[Memory]:
        """Those with doubts that the code at `commit` gave no ground for, each with only those."""
        found = []
        for verdict in self._verdicts(memories):
            verdict.found = [doubt for doubt in verdict.standing() if doubt.was_groundless_at(commit)]
            if verdict.found:
                found.append(verdict.applied())
        return found

    def new_paths(self, cited: Iterable[str]) -> dict[str, str]:
        """The new path of each of these that was renamed."""
        try:
            if self._history is None:
                return {}
            had = self._history.once_had_among(cited)
            if missing := [path for path in had if not os.path.exists(os.path.join(self._project.root, path))]:
                return self._citations.new_paths(missing)
        except _SETBACKS as error:
            self._give_way_to(error)
        return {}

    def _verdicts(self, memories: Iterable[Memory]) -> list[Verdict]:
        verdicts = [Verdict(memory) for memory in memories]
        # Another worktree's or project's memory is about the code there, and a document is kept by its authors.
        ours = [verdict for verdict in verdicts if not verdict.memory.elsewhere]
        for verdict in ours:
            try:
                self._check_files(verdict)
            except _SETBACKS as error:
                self._give_way_to(error)
                # Cited files can be checked without git.
                if self._history is None:
                    self._check_files(verdict)
        try:
            self._check_names([verdict for verdict in ours if verdict.memory.scope is not Scope.GLOBAL])
        except _SETBACKS as error:
            self._give_way_to(error)
        for verdict in verdicts:
            if verdict.memory.path and (why := verdict.memory.details.get(STALE_REASON)):
                verdict.found.append(Doubt("marked", why, f"it is marked stale ({why})"))
            votes = verdict.memory.votes
            if votes.negatives > votes.positives:
                reason = f"voted down more than up ({votes.negatives} to {votes.positives})"
                verdict.found.append(Doubt("votes", str(votes.negatives), reason))
        return verdicts

    def _check_files(self, verdict: Verdict) -> None:
        if verdict.memory.files:
            self._citations.check_cited(verdict)
        for path in paths_in(verdict.memory.content):
            if os.path.exists(os.path.join(self._project.root, path)):
                verdict.cites_what_is_there = True
            elif self._history and self._history.once_had(path):
                self._citations.check_mentioned(verdict, path)

    def _check_names(self, verdicts: list[Verdict]) -> None:
        if not (verdicts and self._history and self._history.checkout.head):
            return
        days = [verdict.memory.created.toordinal() for verdict in verdicts if verdict.memory.created]
        oldest = min(((day - _DAY_OF_THE_EPOCH) * _SECONDS_PER_DAY for day in days), default=None)
        if not self._history.has_removals(oldest) and not self._sees_uncommitted:
            return
        departed = self._names.departed(verdict.memory for verdict in verdicts)
        for verdict in verdicts:
            for name in departed.get(verdict.memory, ()):
                reason = f"`{name}` is no longer in the code"
                verdict.found.append(Doubt("name", name, reason, partial(self._names.had, name)))

    def _give_way_to(self, error: GitError | sqlite3.DatabaseError) -> None:
        if isinstance(error, OutOfTimeError):
            self.is_complete = False
        elif isinstance(error, GitError):
            self._project.warn(f"Memories are not checked against the history. {error}")
            self._history = None
            self._citations.go_without_git()
        elif self._history:
            self._history.recover(error)

    @cached_property
    def _history(self) -> History | None:
        """The clock starts here, when git is first needed."""
        if self._project.checkout is None:
            return None
        deadline = None
        if self._project.patience.value is not None:
            deadline = time.monotonic() + self._project.patience.value
        return History(self._project.checkout.for_checks(deadline), self._project.cache.location(code_history.FILE))

    @cached_property
    def _citations(self) -> CitationChecks:
        from ralph_mem.doubts.files import CitationChecks

        return CitationChecks(self._project.root, self._history)

    @cached_property
    def _names(self) -> Names:
        from ralph_mem.doubts.names import Names

        assert self._history is not None
        return Names(self._history, sees_uncommitted=self._sees_uncommitted)
