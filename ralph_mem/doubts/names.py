"""Finding the names that a memory mentions and that have left the code.

Searching all the code for a name is slow, so it is the last step. A name is suspected only if a change took it out of
a file that had it when the memory was written. A file that still has it is then kept as its witness.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ralph_mem.doubts import code
from ralph_mem.doubts.code_history import FOREVER, History, baseline_of
from ralph_mem.git import log, queries
from ralph_mem.model import citations
from ralph_mem.model.errors import OutOfTimeError
from ralph_mem.model.memory import Memory

# Up to this many names, looking for each in a file is quicker than listing the file's words.
_FEW_NAMES = 12


class Names:
    def __init__(self, history: History, *, sees_uncommitted: bool) -> None:
        self._history = history
        self._checkout = history.checkout
        self._sees_uncommitted = sees_uncommitted

    def departed(self, memories: Iterable[Memory]) -> dict[Memory, list[str]]:
        """For each memory that has any, its names that the code had when it was written, and has no longer."""
        suspects = []
        for memory in memories:
            for name in citations.names_in(memory.content):
                if self._files_that_lost(name) and not citations.expects_absence(memory.content, name):
                    suspects.append((memory, name, self._baseline(memory, name)))
        self._learn_what_commits_had((name, commit) for _, name, commit in suspects if commit)
        suspects = [(memory, name, commit) for memory, name, commit in suspects if commit and self.had(name, commit)]
        absent = self._absent({name for _, name, _ in suspects})
        departed = defaultdict(list)
        for memory, name, _ in suspects:
            if name in absent:
                departed[memory].append(name)
        return departed

    def had(self, name: str, commit: str) -> bool:
        """Whether a commit had the name, in one of the files that have lost it since."""
        self._learn_what_commits_had([(name, commit)])
        return bool(self._history.fact(self._had_key(name, commit), FOREVER))

    def _baseline(self, memory: Memory, name: str) -> str | None:
        commit, is_committed = baseline_of(self._history, memory, name)
        # A memory written beside an uncommitted change may well be about that change.
        if not is_committed and commit == self._checkout.head:
            return None
        return commit

    def _files_that_lost(self, name: str) -> list[str]:
        return list(dict.fromkeys([*self._uncommitted_losses.get(name, ()), *self._history.files_that_lost(name)]))

    @cached_property
    def _uncommitted_losses(self) -> dict[str, list[str]]:
        losses = defaultdict(list)
        if self._sees_uncommitted:
            for patch in log.uncommitted_patches(self._checkout, code.CODE_PATHSPECS):
                for name in code.names_removed_by(patch):
                    losses[name].append(patch.path)
        return losses

    def _had_key(self, name: str, commit: str) -> str:
        return f"had {name} {commit} {self._files_that_lost(name)}"

    def _learn_what_commits_had(self, names_and_commits: Iterable[tuple[str, str]]) -> None:
        unknown = [pair for pair in set(names_and_commits) if self._history.fact(self._had_key(*pair), FOREVER) is None]
        versions: set[tuple[str, str]] = set()
        for name, commit in unknown:
            versions.update((commit, path) for path in self._files_that_lost(name))
        if not versions:
            return
        wanted = list(versions)
        contents = dict(zip(wanted, queries.files_in_commits(self._checkout, wanted), strict=True))
        for name, commit in unknown:
            paths = (path for path in self._files_that_lost(name) if _has(contents[commit, path], name))
            self._history.note(self._had_key(name, commit), FOREVER, next(paths, ""))

    def _absent(self, names: set[str]) -> set[str]:
        """Those that are nowhere in the code. When time runs out, the last search stands."""
        unwitnessed = {name for name in names if not self._is_in_usual_files(name)}
        state = self._history.state
        known = {name for name in unwitnessed if self._history.fact(f"witness {name}", state) == ""}
        if self._sees_uncommitted:
            known = set()
        try:
            return known | self._search_code(unwitnessed - known)
        except OutOfTimeError:
            return {name for name in unwitnessed if self._history.fact(f"witness {name}", None) == ""}

    def _is_in_usual_files(self, name: str) -> bool:
        witness = self._history.fact(f"witness {name}", None)
        paths = filter(None, [witness, *self._files_that_lost(name)])
        return any(_has(code.bytes_of(self._checkout.root, path), name) for path in paths)

    def _search_code(self, names: set[str]) -> set[str]:
        """Those that no file has. What is found out is noted."""
        if not names:
            return set()
        sought = {name.encode() for name in names}
        for path in queries.unignored_files(self._checkout, *code.CODE_PATHSPECS):
            self._checkout.check_time()
            for word in _found_in(self._checkout.root, path, sought):
                self._history.note(f"witness {word.decode()}", self._history.state, path)
                sought.remove(word)
            if not sought:
                return set()
        absent = {word.decode() for word in sought}
        if absent and (left_out := set(queries.left_out(self._checkout, *code.CODE_PATHSPECS))):
            absent = {name for name in absent if left_out.isdisjoint(queries.staged_files_with(self._checkout, name))}
        for name in absent:
            self._history.note(f"witness {name}", self._history.state, "")
        return absent


def _found_in(root: Path, path: str, sought: set[bytes]) -> set[bytes]:
    data = code.bytes_of(root, path)
    if len(sought) > _FEW_NAMES:
        return sought.intersection(code.words_in(data))
    return {name for name in sought if _has(data, name.decode())}


def _has(data: bytes, name: str) -> bool:
    word = name.encode()
    return word in data and re.search(rb"%s(?<!\w.{%d})(?!\w)" % (word, len(word)), data) is not None
