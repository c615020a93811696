"""Reasons to think that a memory is out of date: the code has moved on, it was voted down, or it was withdrawn.

A check that git or the time allowed cannot settle gives no doubt.
"""

import os
import posixpath
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import NamedTuple

from ralph_mem.doubts.code_history import CodeHistory
from ralph_mem.doubts.files import Citations, Doubt, MissingFiles
from ralph_mem.doubts.lines import split_fingerprint, take_fingerprints
from ralph_mem.doubts.names import Names
from ralph_mem.model.errors import ConflictError, GitError, OutOfTimeError
from ralph_mem.model.memory import STALE_REASON, Memory, MemoryType, Scope
from ralph_mem.model.verification import has_changed_since_verified, wording_mark
from ralph_mem.project import Patience, Project
from ralph_mem.text.globs import is_glob

_WITHDRAWN = "withdrawn"


def withdrawn_by(commit: str, reason: str = "") -> Doubt:
    return Doubt(_WITHDRAWN, commit, reason)


def _as_in_package(memory: Memory, folder: str) -> Memory:
    """A package's memory as its own files have it. The top writes its `*.js` as `FOLDER/**/*.js`."""
    files = []
    for citation in memory.files:
        inside = citation.removeprefix(f"{folder}/")
        bare = inside.removeprefix("**/")
        files.append(bare if is_glob(bare) and "/" not in bare and f"file {inside}" not in memory.accepted else inside)
    return replace(memory, origin=None, in_package=False, files=tuple(files))


class _Checked(NamedTuple):
    memory: Memory
    citations: Citations
    #: All of them, also those that a verification has settled.
    doubts: list[Doubt]

    @property
    def open_doubts(self) -> list[Doubt]:
        """A verification lapses when the memory changes, but no edit undoes that the team has kept it."""
        accepted = self.memory.accepted
        if has_changed_since_verified(self.memory):
            accepted = tuple(doubt.key for doubt in self.doubts if doubt.kind == _WITHDRAWN and doubt.key in accepted)
        return list({doubt.key: doubt for doubt in self.doubts if doubt.key not in accepted}.values())

    def marked(self) -> Memory:
        doubts, files, moved = self.open_doubts, tuple(self.citations.files), tuple(self.citations.moved.items())
        if not (doubts or moved) and files == self.memory.files:
            return self.memory
        # A memory is stale if a file is gone, or a snippet's code is.
        stale = any(doubt.kind in ("file", "code") for doubt in doubts)
        reasons = tuple(doubt.reason for doubt in doubts)
        return replace(self.memory, doubts=reasons, stale=stale, files=files, moved=moved)


class Doubts:
    """It remembers what it has read, so make one for a command and ask it about every memory."""

    def __init__(self, project: Project, *, sees_uncommitted: bool = False) -> None:
        """With `sees_uncommitted`, a name that only an uncommitted change took out counts too. That takes longer."""
        self._project = project
        self._sees_uncommitted = sees_uncommitted or project.patience is Patience.THOROUGH
        #: False once a check has been left for lack of time.
        self.is_complete = True
        self._packages: dict[str, Doubts] = {}

    def checked(self, memory: Memory) -> Memory:
        """`memory` with its `doubts`, `stale` if what it cites is gone, and with its citations where they now are."""
        return self.checked_all([memory])[0]

    def checked_all(self, memories: Iterable[Memory]) -> list[Memory]:
        memories = list(memories)
        by_package = defaultdict(list)
        for memory in memories:
            by_package[self._package_for(memory)].append(memory)
        checked = {
            folder: iter(self._check_package(folder, group) if folder else map(_Checked.marked, self._check(group)))
            for folder, group in by_package.items()
        }
        return [next(checked[self._package_for(memory)]) for memory in memories]

    def verification(self, memory: Memory, marks: Iterable[str]) -> Callable[[Memory], Memory]:
        """The change that settles every doubt of today and what `marks` stand for, and lets new ones arise."""
        [(_, citations, doubts)] = self._check([memory])
        places = dict(zip(memory.files, citations.files, strict=True))
        # A snippet holds the code of its first citation, and needs no fingerprint for it.
        cited = citations.files[1:] if memory.memory_type is MemoryType.SNIPPET else citations.files
        fingerprints = take_fingerprints(self._project.root, cited)
        # Changed lines are settled by their new fingerprint, so that they can change again.
        settled = {citation for citation, _ in map(split_fingerprint, fingerprints)}
        accepted = [doubt.key for doubt in doubts if doubt.subject not in settled]
        accepted += marks
        if "accepted" not in memory.details:
            accepted.append(wording_mark(memory))
        elif accepted:
            raise ConflictError(f"{memory.id} has its own key `accepted`, which `verify` needs. Rename that key first.")

        def verify(old: Memory) -> Memory:
            if memory.elsewhere:
                return replace(old, accepted=tuple(dict.fromkeys([*old.accepted, *accepted])))
            files = tuple(dict.fromkeys(places.get(citation, citation) for citation in old.files))
            return replace(old, files=files, fingerprints=fingerprints, accepted=tuple(accepted))

        return verify

    def is_withdrawn(self, memory: Memory) -> bool:
        """Whether a commit took it back, and nobody has verified it since."""
        if memory.in_package and memory.origin:
            return self._of_package(memory.origin).is_withdrawn(_as_in_package(memory, memory.origin))
        doubt = self._check_withdrawal(memory)
        return doubt is not None and doubt.key not in memory.accepted

    def is_gone_for_good(self, memory: Memory) -> bool:
        """Whether it cites files, a commit deleted every one of them, and none may live on elsewhere."""
        [checked] = self._check([memory])
        gone = {doubt.subject for doubt in checked.open_doubts if doubt.kind == "file"}
        if self._missing and gone and gone == checked.citations.deleted and not checked.citations.has_survivor:
            with self._if_git_answers():
                return all(map(self._missing.is_gone_for_good, gone))
        return False

    def caused_since(self, memories: Iterable[Memory], commit: str) -> list[Memory]:
        """Those with doubts that the code at `commit` gave no ground for, each with only those."""
        found = []
        for checked in self._check(memories):
            if doubts := [doubt for doubt in checked.open_doubts if doubt.was_in and doubt.was_in(commit)]:
                found.append(checked._replace(doubts=doubts).marked())
        return found

    def new_paths(self, cited: Iterable[str]) -> dict[str, str]:
        """The new path of each of these that was renamed."""
        if missing := self._missing:
            with self._if_git_answers():
                had = missing.history.once_had_among(cited)
                gone = [path for path in had if not os.path.exists(os.path.join(self._project.root, path))]
                return {path: new_path for path in gone if (new_path := missing.explain(path)[1])}
        return {}

    def _package_for(self, memory: Memory) -> str | None:
        """The package to check it in. Each costs a search a fiftieth more, so a quick check opens few."""
        if memory.in_package and (memory.files or memory.pinned or self._sees_uncommitted):
            return memory.origin
        return None

    def _check_package(self, folder: str, memories: list[Memory]) -> list[Memory]:
        """They are judged as in the package, whose paths their fingerprints and verifications have."""
        doubts = self._of_package(folder)
        originals = [_as_in_package(memory, folder) for memory in memories]
        marked = []
        for memory, original, checked in zip(memories, originals, doubts.checked_all(originals), strict=True):
            from_top = partial(posixpath.join, folder)
            files = memory.files if checked.files == original.files else tuple(map(from_top, checked.files))
            moved = tuple((from_top(old), from_top(new)) for old, new in checked.moved)
            marked.append(replace(memory, doubts=checked.doubts, stale=checked.stale, files=files, moved=moved))
        self.is_complete &= doubts.is_complete
        return marked

    def _of_package(self, folder: str) -> "Doubts":
        """All packages share our time."""
        if folder not in self._packages:
            doubts = Doubts(self._project.open_package(folder), sees_uncommitted=self._sees_uncommitted)
            doubts._deadline = self._deadline
            self._packages[folder] = doubts
        return self._packages[folder]

    def _check(self, memories: Iterable[Memory]) -> list[_Checked]:
        results = []
        for memory in memories:
            citations = self._check_citations(memory)
            results.append(_Checked(memory, citations, citations.doubts))
        with self._if_git_answers():
            self._check_names(results)
        for memory, _, doubts in results:
            if withdrawal := self._check_withdrawal(memory):
                doubts.insert(0, withdrawal)
            if memory.path and (why := memory.details.get(STALE_REASON)):
                doubts.append(Doubt("marked", why, f"it is marked stale ({why})"))
            up, down = memory.votes.positives, memory.votes.negatives
            if down > up:
                doubts.append(Doubt("votes", str(down), f"voted down more than up ({down} to {up})"))
        return results

    def _check_citations(self, memory: Memory) -> Citations:
        missing = self._missing
        citations = Citations(memory, self._project.root, missing)
        # Another worktree's or project's memory is about the code there, and a document is kept by its authors.
        if not memory.elsewhere:
            with self._if_git_answers():
                citations.check()
        if missing and self._missing is None:
            # Git has just failed, and cited files can be checked without it.
            return self._check_citations(memory)
        return citations

    def _check_names(self, results: list[_Checked]) -> None:
        ours = [each for each in results if not each.memory.elsewhere and each.memory.scope is not Scope.GLOBAL]
        if not (ours and self._missing and self._missing.history.checkout.head):
            return
        oldest = min((each.memory.created for each in ours if each.memory.created), default=None)
        since = int(datetime(oldest.year, oldest.month, oldest.day, tzinfo=UTC).timestamp()) if oldest else None
        if not self._missing.history.has_removals(since) and not self._sees_uncommitted:
            return
        removed = self._names.find_removed(each.memory for each in ours)
        for memory, _, doubts in ours:
            for name in removed.get(memory, ()):
                reason = f"`{name}` is no longer in the code"
                doubts.append(Doubt("name", name, reason, partial(self._names.was_in, name)))

    def _check_withdrawal(self, memory: Memory) -> Doubt | None:
        if memory.scope is not Scope.PROJECT or memory.elsewhere or memory.id not in self._withdrawals:
            return None
        commit, reason, text = self._withdrawals[memory.id]
        return withdrawn_by(commit, reason) if text in (None, memory.content) else None

    @cached_property
    def _withdrawals(self) -> dict[str, list[str]]:
        """If there is no time to find them, those that were found last."""
        for read in (CodeHistory.withdrawals, CodeHistory.last_withdrawals):
            with self._if_git_answers():
                return read(self._missing.history) if self._missing else {}
        return {}

    @contextmanager
    def _if_git_answers(self) -> Iterator[None]:
        """Leave the block if time runs out, git fails, or the cache is busy or damaged."""
        try:
            yield
        except OutOfTimeError:
            self.is_complete = False
        except GitError as error:
            self._project.warn(f"Memories are not checked against the history. {error}")
            self._missing = None
        except sqlite3.DatabaseError as error:
            if self._missing:
                self._missing.history.recover(error)

    @cached_property
    def _deadline(self) -> float | None:
        """The clock starts at the first check."""
        return self._project.patience.deadline()

    @cached_property
    def _missing(self) -> MissingFiles | None:
        """None without git."""
        project = self._project
        if project.checkout is None:
            return None
        return MissingFiles(CodeHistory(project, project.checkout.for_checks(self._deadline)))

    @cached_property
    def _names(self) -> Names:
        assert self._missing
        return Names(self._missing.history, sees_uncommitted=self._sees_uncommitted)
