"""Checking the files, folders, globs and lines that a memory cites."""

import os
from functools import partial
from pathlib import Path

from ralph_mem.git import questions
from ralph_mem.model import mentions
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.model.paths import folder_of, is_glob, matches
from ralph_mem.project import fates
from ralph_mem.project.fates import Fates
from ralph_mem.project.history import History
from ralph_mem.project.verdicts import CODE, FILE, Doubt, Verdict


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
        return {path: fate.removeprefix(fates.MOVED) for path, fate in outcomes.items() if fate.startswith(fates.MOVED)}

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
        is_gone = fate in (fates.DELETED, fates.MISSING)
        if is_gone and not mentions.expects_absence(verdict.memory.content, path):
            verdict.found.append(Doubt(FILE, path, f"{path} is gone", partial(self._was_in, path)))
            if fate == fates.DELETED:
                verdict.deleted.add(path)
            return None
        verdict.cites_what_is_there = True
        if not fate.startswith(fates.MOVED):
            return None
        verdict.moved[path] = fate.removeprefix(fates.MOVED)
        return verdict.moved[path]

    def _fate(self, path: str) -> str:
        # Git refuses a question about a path outside the project, and such a path was never in it.
        if self._fates is None or os.path.isabs(path) or os.pardir in path.split("/") or "\0" in path:
            return fates.MISSING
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
        if not mentions.expects_absence(verdict.memory.content, glob):
            verdict.found.append(Doubt(FILE, glob, f"no file matches {glob}", partial(self._was_in, glob)))
        return None

    def _was_in(self, path: str, commit: str) -> bool:
        if self._history is None:
            return False
        if is_glob(path):
            return any(matches(path, each) for each in questions.files_under(self._history.checkout, commit))
        return self._history.once_had(path) and bool(questions.files_under(self._history.checkout, commit, path))

    def _check_lines(self, verdict: Verdict, number: int, path: str) -> None:
        from ralph_mem.project.code import Code, lines_of
        from ralph_mem.project.lines import CitedLines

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
