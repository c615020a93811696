"""Checking the files, folders, globs and lines that a memory cites, and following those that have moved."""

import os
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.doubts.code_history import MEMORY_FOLDERS, CodeHistory
from ralph_mem.doubts.lines import CitedLines, Code, read_lines
from ralph_mem.git import log, queries
from ralph_mem.model.citations import Citation, expects_absence, paths_in
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.text.globs import folder_of, is_glob, matches

_MOST_RENAMES = 50


class Doubt(NamedTuple):
    """One reason to distrust a memory."""

    #: file, code, lines, name, votes, marked or withdrawn.
    kind: str
    subject: str
    reason: str
    #: Says whether a commit still had what is now missed.
    was_in: Callable[[str], bool] | None = None

    @property
    def key(self) -> str:
        """What `Memory.accepted` holds once the memory is verified in spite of it."""
        return f"{self.kind} {self.subject}"


class Absence(StrEnum):
    """Why a file or folder is not where a memory says."""

    MOVED = "moved"
    DELETED = "deleted"
    #: Git ignores it, or a sparse checkout leaves it out, so its absence says nothing.
    HIDDEN = "hidden"
    #: No commit says why.
    UNKNOWN = "unknown"


class MissingFiles:
    """What git knows of the files and folders that are not there."""

    def __init__(self, history: CodeHistory) -> None:
        self.history = history
        self._checkout = history.checkout
        self._renames: dict[str, dict[str, str]] = {}

    def explain(self, path: str) -> tuple[Absence, str]:
        """Why it is not there, and its new path if it has moved."""
        if _is_outside_project(path):
            return Absence.UNKNOWN, ""
        question = f"missing {path}"
        known, _, new_path = (self.history.recall(question, self.history.state) or "").partition(" ")
        if known and (not new_path or self._exists(new_path)):
            return Absence(known), new_path
        absence, new_path = self._ask_git(path)
        self.history.remember(question, self.history.state, f"{absence} {new_path}")
        return absence, new_path

    def may_match(self, glob: str) -> bool:
        """False only if no file matches, and git would see one that did."""
        if _is_outside_project(glob):
            return True
        return bool(self.history.answer(f"glob {glob}", partial(self._find_match, glob), self.history.state))

    def _find_match(self, glob: str) -> str:
        found = next((path for path in self._unignored if matches(glob, path)), "")
        if not found and queries.ignored(self._checkout, [glob.replace("*", "x")], by_rules_alone=True):
            return Absence.HIDDEN
        return found

    def was_in(self, path: str, commit: str) -> bool:
        if is_glob(path):
            return any(matches(path, each) for each in queries.files_under(self._checkout, commit))
        return self.history.once_had(path) and bool(queries.files_under(self._checkout, commit, path))

    def is_gone_for_good(self, path: str) -> bool:
        """Whether a deleted file or folder cannot live on, on the default branch or under another name."""
        default = queries.default_branch(self._checkout).commit
        if default and queries.files_under(self._checkout, default, path):
            return False
        return not any(map(self._may_have_moved, self.history.files_once_in(path) or [path]))

    def _ask_git(self, path: str) -> tuple[Absence, str]:
        last = self._follow_renames(path)
        if last != path and self._exists(last):
            return Absence.MOVED, last
        files = self.history.files_once_in(path)
        if folder := self._find_new_folder(path, files):
            return Absence.MOVED, folder
        is_left_out = any(each == last or each.startswith(f"{last}/") for each in self._left_out)
        if is_left_out or queries.ignored(self._checkout, [path, f"{path}/"], by_rules_alone=True):
            return Absence.HIDDEN, ""
        if all(map(self.history.deleted_in, files or [last])):
            return Absence.DELETED, ""
        return Absence.UNKNOWN, ""

    def _follow_renames(self, path: str) -> str:
        """Where a file's renames end, the staged one included."""
        for _ in range(_MOST_RENAMES):
            if self._exists(path) or not self._checkout.head:
                break
            commit = self.history.deleted_in(path) or ""
            if commit not in self._renames:
                self._renames[commit] = log.find_renames(self._checkout, commit)
            if path not in self._renames[commit]:
                break
            path = self._renames[commit][path]
        return path

    def _find_new_folder(self, folder: str, files: list[str]) -> str | None:
        """The folder that most of a folder's surviving files moved to together."""
        destinations: Counter[str] = Counter()
        for path in files:
            new_path = self._follow_renames(path)
            if self._exists(new_path):
                inner = path.removeprefix(folder)
                # A file that was renamed by itself counts against every folder.
                destinations[new_path.removesuffix(inner) if new_path.endswith(inner) else ""] += 1
        for destination, count in destinations.most_common(1):
            if destination and 2 * count > destinations.total():
                return destination
        return None

    def _may_have_moved(self, path: str) -> bool:
        """Whether a file of its kind came as it went, or a copy of it was made earlier.

        Git finds a rename only within one commit, and only if half of the file is the same.
        """
        commit = self.history.deleted_in(path)
        if commit is None:
            return False
        _, suffix = os.path.splitext(path)
        for added in log.added_anywhere(self._checkout, commit):
            if os.path.splitext(added)[1] == suffix and set(added.split("/")).isdisjoint(MEMORY_FOLDERS):
                return True
        copies = queries.files_like(self._checkout, f"{commit}~", path, "HEAD")
        if copies and (first := self.history.added_in(path)):
            copies -= queries.files_like(self._checkout, f"{commit}~", path, first)
        return bool(copies)

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._checkout.root, path))

    @cached_property
    def _left_out(self) -> list[str]:
        return queries.left_out(self._checkout)

    @cached_property
    def _unignored(self) -> list[str]:
        return queries.unignored_files(self._checkout)


class Citations:
    """One memory's citations, and what `check` has found out about them."""

    def __init__(self, memory: Memory, root: Path, missing: MissingFiles | None) -> None:
        """`missing` is None where there is no git to ask."""
        self._memory = memory
        self._root = root
        self._missing = missing
        self._history = missing.history if missing else None
        self.doubts: list[Doubt] = []
        #: Each citation as it would be written now.
        self.files = list(memory.files)
        #: From old paths to new.
        self.moved: dict[str, str] = {}
        #: The paths that a commit deleted.
        self.deleted: set[str] = set()
        #: Whether anything that it cites is, or may be, still there.
        self.has_survivor = False

    def check(self) -> None:
        memory = self._memory
        for number, citation in enumerate(map(Citation.parse, memory.files)):
            path = self._locate(citation.path)
            if path is None:
                continue
            if path != citation.path:
                self.files[number] = str(citation._replace(path=path))
            is_copied = number == 0 and memory.memory_type is MemoryType.SNIPPET
            # Where a global memory is about another repository, a file of the same name has other lines.
            if is_copied or (citation.first and memory.scope is not Scope.GLOBAL):
                self._check_lines(number, path)
        # A path in the text is a citation too, if the repository has it or once had it.
        for path in paths_in(memory.content):
            if self._exists(path):
                self.has_survivor = True
            elif self._history and self._history.once_had(path):
                self._follow_path(path)

    def _locate(self, path: str) -> str | None:
        """Where a cited file or folder now is. None if it is nowhere to be read."""
        if self._exists(path):
            self.has_survivor = True
            return path
        if self._may_be_elsewhere(path):
            self.has_survivor = True
            return None
        return self._follow_glob(path) if is_glob(path) else self._follow_path(path)

    def _may_be_elsewhere(self, path: str) -> bool:
        if self._memory.scope is Scope.GLOBAL:
            # It may be about another repository.
            return not (self._history and self._history.once_had(path))
        if self._memory.scope is Scope.PERSONAL and self._history:
            # All worktrees share this scope, and the file may be new in one of the others.
            return any(os.path.exists(sibling.root / path) for sibling in self._history.checkout.siblings())
        return False

    def _follow_path(self, path: str) -> str | None:
        absence, new_path = self._missing.explain(path) if self._missing else (Absence.UNKNOWN, "")
        if absence in (Absence.DELETED, Absence.UNKNOWN) and not expects_absence(self._memory.content, path):
            self._doubt_file(path, f"{path} is gone")
            if absence is Absence.DELETED:
                self.deleted.add(path)
            return None
        self.has_survivor = True
        if new_path:
            self.moved[path] = new_path
        return new_path or None

    def _follow_glob(self, glob: str) -> str | None:
        """A glob follows the folder that it starts with."""
        if self._missing is None or self._missing.may_match(glob):
            self.has_survivor = True
            return None
        folder = folder_of(glob)
        if folder and not self._exists(folder) and (new_folder := self._missing.explain(folder)[1]):
            self.has_survivor = True
            self.moved[folder] = new_folder
            return new_folder + glob.removeprefix(folder)
        if not expects_absence(self._memory.content, glob):
            self._doubt_file(glob, f"no file matches {glob}")
        return None

    def _doubt_file(self, path: str, reason: str) -> None:
        self.doubts.append(Doubt("file", path, reason, partial(self._missing.was_in, path) if self._missing else None))

    def _check_lines(self, number: int, path: str) -> None:
        written = self._memory.files[number]
        cited = CitedLines(self._memory, written, self._history)
        if not cited.are_known or (lines := read_lines(self._root, path)) is None:
            return
        if place := cited.find_in(Code(lines), path):
            self.files[number] = str(place)
            return
        now = self.files[number]
        was_in = partial(cited.were_in, [path, Citation.parse(written).path])
        if cited.copy is None:
            self.doubts.append(Doubt("lines", now, f"the lines {now} have changed", was_in))
        else:
            self.doubts.append(Doubt("code", now, f"its code in {now} is gone", was_in))

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._root, path))


def _is_outside_project(path: str) -> bool:
    """Git refuses a question about such a path, and never had it."""
    return os.path.isabs(path) or os.pardir in path.split("/") or "\0" in path
