"""What became of a file or folder that is not where a memory says."""

import os
from collections import Counter
from functools import cached_property

from ralph_mem.git import log, questions
from ralph_mem.model.paths import matches
from ralph_mem.project.history import History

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
            if not found and questions.ignored(self._checkout, [glob.replace("*", "x")], by_rules_alone=True):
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
        if questions.ignored(self._checkout, [path, f"{path}/"], by_rules_alone=True):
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
        return questions.left_out(self._checkout)

    @cached_property
    def _listed(self) -> list[str]:
        return questions.unignored_files(self._checkout)
