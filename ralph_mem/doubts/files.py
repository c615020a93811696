"""Checking the files, folders, globs and lines that a memory cites.

What became of a file or folder that is not where a memory says.

Telling a file that is gone for good from one that may live on, on the default branch or under another name.

Git finds a rename only within one commit, and only if half of the file is the same.
"""

import os
from collections import Counter
from functools import cached_property, partial
from pathlib import Path

from ralph_mem.doubts.code import MEMORY_FOLDERS
from ralph_mem.doubts.code_history import History
from ralph_mem.doubts.verdict import CODE, FILE, Doubt, Verdict
from ralph_mem.git import log, queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import citations
from ralph_mem.model.citations import Citation
from ralph_mem.model.globs import folder_of, is_glob, matches
from ralph_mem.model.memory import MemoryType, Scope

#: Git ignores it, or a sparse checkout leaves it out, so its absence says nothing.
UNSEEN = "unseen"
DELETED = "deleted"
#: It is not there, but no commit says so.
MISSING = "missing"
#: Followed by the new path.
MOVED = "moved to "
_MOST_RENAMES = 50


class Fates:
    def __init__(self, history: History) -> None:
        self._history = history
        self._checkout = history.checkout
        self._renames: dict[str, dict[str, str]] = {}

    def of(self, path: str) -> str:
        key = f"fate {path}"
        fate = self._history.fact(key, self._history.state)
        if fate is None or (fate.startswith(MOVED) and not self._exists(fate.removeprefix(MOVED))):
            fate = self._find(path)
            self._history.note(key, self._history.state, fate)
        return fate

    def has_match(self, glob: str) -> bool:
        key = f"glob {glob}"
        found = self._history.fact(key, self._history.state)
        if found is None:
            found = next((path for path in self._listed if matches(glob, path)), "")
            if not found and queries.ignored(self._checkout, [glob.replace("*", "x")], by_rules_alone=True):
                found = UNSEEN
            self._history.note(key, self._history.state, found)
        return bool(found)

    def _find(self, path: str) -> str:
        last = self._last_name(path)
        if last != path and self._exists(last):
            return MOVED + last
        files = self._history.files_once_in(path)
        if folder := self._new_folder(path, files):
            return MOVED + folder
        if any(each == last or each.startswith(f"{last}/") for each in self._left_out):
            return UNSEEN
        if queries.ignored(self._checkout, [path, f"{path}/"], by_rules_alone=True):
            return UNSEEN
        if all(map(self._history.deleted_in, files or [last])):
            return DELETED
        return MISSING

    def _last_name(self, path: str) -> str:
        """Where a file's renames end, the staged one included."""
        for _ in range(_MOST_RENAMES):
            if self._exists(path) or not self._checkout.head:
                break
            commit = self._history.deleted_in(path) or ""
            if commit not in self._renames:
                self._renames[commit] = log.renames(self._checkout, commit)
            if path not in self._renames[commit]:
                break
            path = self._renames[commit][path]
        return path

    def _new_folder(self, folder: str, files: list[str]) -> str | None:
        """The folder that most of a folder's surviving files moved to together."""
        homes: Counter[str] = Counter()
        for path in files:
            new_path = self._last_name(path)
            if not self._exists(new_path):
                continue
            inner = path.removeprefix(folder)
            if new_path.endswith(inner):
                homes[new_path.removesuffix(inner)] += 1
            else:
                # It was renamed by itself, which counts against every folder.
                homes[""] += 1
        for home, count in homes.most_common(1):
            if home and 2 * count > homes.total():
                return home
        return None

    def _exists(self, path: str) -> bool:
        return os.path.exists(os.path.join(self._checkout.root, path))

    @cached_property
    def _left_out(self) -> list[str]:
        return queries.left_out(self._checkout)

    @cached_property
    def _listed(self) -> list[str]:
        return queries.unignored_files(self._checkout)


class CitationChecks:
    def __init__(self, root: Path, history: History | None) -> None:
        self._root = root
        self._history = history
        self._fates: Fates | None = None
        if history:
            self._fates = Fates(history)

    def go_without_git(self) -> None:
        self._history = None
        self._fates = None

    def check_cited(self, verdict: Verdict) -> None:
        memory = verdict.memory
        for number, written in enumerate(memory.files):
            citation = Citation.parse(written)
            path = self._place(verdict, citation.path)
            if path is None:
                continue
            if path != citation.path:
                verdict.files[number] = str(citation._replace(path=path))
            is_copied = number == 0 and memory.memory_type is MemoryType.SNIPPET
            # Where a global memory is about another repository, a file of the same name has other lines.
            if is_copied or (citation.first and memory.scope is not Scope.GLOBAL):
                self._check_lines(verdict, number, path)

    def check_mentioned(self, verdict: Verdict, path: str) -> None:
        """For a path in the text that the history had, and that is not there."""
        self._follow(verdict, path)

    def new_paths(self, missing: list[str]) -> dict[str, str]:
        outcomes = {path: self._fate(path) for path in missing}
        return {path: fate.removeprefix(MOVED) for path, fate in outcomes.items() if fate.startswith(MOVED)}

    def _place(self, verdict: Verdict, path: str) -> str | None:
        """Where a cited file or folder now is. None if it is nowhere to be read."""
        if os.path.exists(os.path.join(self._root, path)):
            verdict.cites_what_is_there = True
            return path
        if self._may_be_elsewhere(verdict.memory.scope, path):
            verdict.cites_what_is_there = True
        elif is_glob(path):
            return self._place_of_glob(verdict, path)
        else:
            return self._follow(verdict, path)
        return None

    def _may_be_elsewhere(self, scope: Scope, path: str) -> bool:
        if scope is Scope.GLOBAL:
            # It may be about another repository.
            return not (self._history and self._history.once_had(path))
        if scope is Scope.PERSONAL and self._history:
            # All worktrees share this scope, and the file may be new in one of the others.
            return any(os.path.exists(sibling.root / path) for sibling in self._history.checkout.siblings())
        return False

    def _follow(self, verdict: Verdict, path: str) -> str | None:
        fate = self._fate(path)
        is_gone = fate in (DELETED, MISSING)
        if is_gone and not citations.expects_absence(verdict.memory.content, path):
            verdict.found.append(Doubt(FILE, path, f"{path} is gone", partial(self._was_in, path)))
            if fate == DELETED:
                verdict.deleted.add(path)
            return None
        verdict.cites_what_is_there = True
        if not fate.startswith(MOVED):
            return None
        verdict.moved[path] = fate.removeprefix(MOVED)
        return verdict.moved[path]

    def _fate(self, path: str) -> str:
        # Git refuses a question about a path outside the project, and such a path was never in it.
        if self._fates is None or os.path.isabs(path) or os.pardir in path.split("/") or "\0" in path:
            return MISSING
        return self._fates.of(path)

    def _place_of_glob(self, verdict: Verdict, glob: str) -> str | None:
        """A glob follows the folder that it starts with."""
        if self._fates is None or os.path.isabs(glob) or os.pardir in glob.split("/") or self._fates.has_match(glob):
            verdict.cites_what_is_there = True
            return None
        folder = folder_of(glob)
        if folder and not os.path.exists(os.path.join(self._root, folder)):
            for new_folder in self.new_paths([folder]).values():
                verdict.cites_what_is_there = True
                verdict.moved[folder] = new_folder
                return new_folder + glob.removeprefix(folder)
        if not citations.expects_absence(verdict.memory.content, glob):
            verdict.found.append(Doubt(FILE, glob, f"no file matches {glob}", partial(self._was_in, glob)))
        return None

    def _was_in(self, path: str, commit: str) -> bool:
        if self._history is None:
            return False
        if is_glob(path):
            return any(matches(path, each) for each in queries.files_under(self._history.checkout, commit))
        return self._history.once_had(path) and bool(queries.files_under(self._history.checkout, commit, path))

    def _check_lines(self, verdict: Verdict, number: int, path: str) -> None:
        from ralph_mem.doubts.code import Code, lines_of
        from ralph_mem.doubts.lines import CitedLines

        written = verdict.memory.files[number]
        cited = CitedLines(verdict.memory, written, self._history)
        if not cited.are_known or (lines := lines_of(self._root, path)) is None:
            return
        if place := cited.place_in(Code(lines), path):
            verdict.files[number] = str(place)
            return
        now = verdict.files[number]
        was_sound = partial(cited.were_in, paths=[path, Citation.parse(written).path])
        if cited.copied is None:
            verdict.found.append(Doubt("lines", now, f"the lines {now} have changed", was_sound))
        else:
            verdict.found.append(Doubt(CODE, now, f"its code in {now} is gone", was_sound))


def is_final(history: History, path: str) -> bool:
    """For a file or folder that a commit deleted."""
    if _is_on_default_branch(history.checkout, path):
        return False
    return not any(_may_have_moved(history, file) for file in history.files_once_in(path) or [path])


def _is_on_default_branch(checkout: Checkout, path: str) -> bool:
    commit = queries.tip(checkout)
    return bool(commit and queries.files_under(checkout, commit, path))


def _may_have_moved(history: History, path: str) -> bool:
    """Whether a file of its kind came as it went, or a copy of it was made earlier."""
    commit = history.deleted_in(path)
    if commit is None:
        return False
    _, suffix = os.path.splitext(path)
    for added in log.added_anywhere(history.checkout, commit):
        if os.path.splitext(added)[1] == suffix and set(added.split("/")).isdisjoint(MEMORY_FOLDERS):
            return True
    copies = queries.files_like(history.checkout, f"{commit}~", path, "HEAD")
    if copies and (first := history.added_in(path)):
        copies -= queries.files_like(history.checkout, f"{commit}~", path, first)
    return bool(copies)
