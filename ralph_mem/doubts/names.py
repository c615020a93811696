"""Finding the names that a memory mentions and that have left the code.

Searching all the code for a name is slow, so it is the last step. A name is suspected only if a change took it out of
a file that had it when the memory was written. If the search finds it elsewhere, that file is tried first next time.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from ralph_mem.doubts.code_history import CODE_PATHSPECS, FOREVER, CodeHistory, removed_names, split_words
from ralph_mem.doubts.lines import read_file
from ralph_mem.git import log, queries
from ralph_mem.model import citations
from ralph_mem.model.errors import OutOfTimeError
from ralph_mem.model.memory import Memory

# Up to this many names, looking for each in a file is quicker than listing the file's words.
_FEW_NAMES = 12


class Names:
    def __init__(self, history: CodeHistory, *, sees_uncommitted: bool) -> None:
        self._history = history
        self._checkout = history.checkout
        self._sees_uncommitted = sees_uncommitted

    def find_removed(self, memories: Iterable[Memory]) -> dict[Memory, list[str]]:
        """For each memory that has any, its names that the code had when it was written, and has no longer."""
        suspects = []
        for memory in memories:
            for name in citations.names_in(memory.content):
                is_suspect = self._files_that_lost(name) and not citations.expects_absence(memory.content, name)
                if is_suspect and (commit := self._history.find_baseline(memory, name)):
                    suspects.append((memory, name, commit))
        self._look_in_commits({(name, commit) for _, name, commit in suspects})
        suspects = [(memory, name, commit) for memory, name, commit in suspects if self.was_in(name, commit)]
        absent = self._find_absent({name for _, name, _ in suspects})
        removed = defaultdict(list)
        for memory, name, _ in suspects:
            if name in absent:
                removed[memory].append(name)
        return removed

    def was_in(self, name: str, commit: str) -> bool:
        """Whether a commit had the name, in one of the files that have lost it since."""
        self._look_in_commits({(name, commit)})
        return bool(self._history.recall(self._question(name, commit), FOREVER))

    def _files_that_lost(self, name: str) -> list[str]:
        return list(dict.fromkeys([*self._uncommitted_losses.get(name, ()), *self._history.files_that_lost(name)]))

    @cached_property
    def _uncommitted_losses(self) -> dict[str, list[str]]:
        losses = defaultdict(list)
        if self._sees_uncommitted:
            for patch in log.uncommitted_patches(self._checkout, CODE_PATHSPECS):
                for name in removed_names(patch):
                    losses[name].append(patch.path)
        return losses

    def _question(self, name: str, commit: str) -> str:
        return f"had {name} {commit} {self._files_that_lost(name)}"

    def _look_in_commits(self, pairs: set[tuple[str, str]]) -> None:
        """Remember whether each name was in its commit, with one git process for them all."""
        unknown = [pair for pair in pairs if self._history.recall(self._question(*pair), FOREVER) is None]
        wanted = list({f"{commit}:./{path}" for name, commit in unknown for path in self._files_that_lost(name)})
        if not wanted:
            return
        files = dict(zip(wanted, log.read_objects(self._checkout, wanted), strict=True))
        for name, commit in unknown:
            paths = (path for path in self._files_that_lost(name) if _has_word(files[f"{commit}:./{path}"], name))
            self._history.remember(self._question(name, commit), FOREVER, next(paths, ""))

    def _find_absent(self, names: set[str]) -> set[str]:
        """Those that are nowhere in the code. When time runs out, the last search stands."""
        history = self._history
        unseen = {name for name in names if not self._is_in_usual_files(name)}
        known = set()
        if not self._sees_uncommitted:
            known = {name for name in unseen if history.recall(f"file with {name}", history.state) == ""}
        try:
            return known | self._search_code(unseen - known)
        except OutOfTimeError:
            return {name for name in unseen if history.recall(f"file with {name}", None) == ""}

    def _is_in_usual_files(self, name: str) -> bool:
        paths = [self._history.recall(f"file with {name}", None), *self._files_that_lost(name)]
        return any(_has_word(read_file(self._checkout.root, path), name) for path in paths if path)

    def _search_code(self, names: set[str]) -> set[str]:
        """Those that no file has. What is found out is remembered."""
        if not names:
            return set()
        absent = set(names)
        for path in queries.unignored_files(self._checkout, *CODE_PATHSPECS):
            self._checkout.check_time()
            for name in _find_words(read_file(self._checkout.root, path) or b"", absent):
                self._history.remember(f"file with {name}", self._history.state, path)
                absent.remove(name)
            if not absent:
                return absent
        if left_out := set(queries.left_out(self._checkout, *CODE_PATHSPECS)):
            absent = {name for name in absent if left_out.isdisjoint(queries.staged_files_with(self._checkout, name))}
        for name in absent:
            self._history.remember(f"file with {name}", self._history.state, "")
        return absent


def _find_words(code: bytes, names: set[str]) -> list[str]:
    if len(names) <= _FEW_NAMES:
        return [name for name in names if _has_word(code, name)]
    return list(names.intersection(map(bytes.decode, split_words(code))))


def _has_word(code: bytes | None, name: str) -> bool:
    word = name.encode()
    if code is None or word not in code:
        return False
    # With the word first, the search can skip to where it occurs.
    return re.search(rb"%s(?<!\w.{%d})(?!\w)" % (word, len(word)), code) is not None
