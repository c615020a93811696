"""What this checkout's history has held of the memory in each other worktree.

To work that out takes a walk back to where the two diverged. So it is kept in a file, and after a commit only the new
commits are read, once for all worktrees. The file has ids and paths, never a text.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ralph_mem.errors import GitError, LimitError, StorageError
from ralph_mem.files import reading
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.stores.kinds import KINDS, FileKind, kind_at

_SUFFIX = "-held-1.json"
_FOLDERS = sorted({kind.folder for kind in KINDS})
# Without this, git skips a merged branch whose changes the merge did not keep.
_EVERY_BRANCH = "--full-history"

#: For a file of many memories, the ids that commits wrote to it. For a folder of files, their names.
_Names = dict[str, set[str]]


class Held(NamedTuple):
    here_head: str
    sibling_head: str
    #: The commit at which the two diverged. Empty if they share none.
    base: str
    #: `_Names` since the base, each set as sorted lines, which load faster. A folder has the base's files too.
    lines: dict[str, str]

    def names_in(self, place: str) -> set[str]:
        return set(self.lines.get(place, "").split("\n")) - {""}

    def with_names(self, more: _Names) -> "Held":
        lines = dict(self.lines)
        for place, names in more.items():
            lines[place] = "\n".join(sorted(self.names_in(place) | names))
        return self._replace(lines=lines)


class HeldRecord:
    def __init__(self, here: Checkout, locate_index: Callable[[], Path | None]) -> None:
        self._here = here
        self._locate_index = locate_index
        self._current: dict[str, Held] = {}
        self._written_in: dict[tuple[str, str], _Names] = {}

    def of(self, sibling: Checkout) -> Held:
        key = str(sibling.git_dir)
        if key not in self._current:
            self._current[key] = self._up_to_date(self._saved.get(key), sibling)
        return self._current[key]

    def save(self) -> None:
        if not self._current or self._current == self._saved or self._path is None:
            return
        from ralph_mem.files import writing

        with suppress(StorageError):
            writing.overwrite(self._path, json.dumps(self._current).encode())

    @cached_property
    def _path(self) -> Path | None:
        if index := self._locate_index():
            return index.with_name(index.name + _SUFFIX)
        return None

    @cached_property
    def _saved(self) -> dict[str, Held]:
        """Empty if the file is damaged. A zeroed part is never valid JSON."""
        if self._path is None:
            return {}
        try:
            saved = json.loads(reading.read(self._path) or b"{}")
            return {key: Held(*fields) for key, fields in saved.items()}
        except (StorageError, LimitError, ValueError, TypeError, AttributeError):
            return {}

    def _up_to_date(self, held: Held | None, sibling: Checkout) -> Held:
        if held and held.here_head != self._here.head:
            held = self._carried_forward(held)
        if held and held.sibling_head == sibling.head:
            return held
        base = questions.merge_base(self._here, self._here.head, sibling.head)
        if held and held.base == base:
            return held._replace(sibling_head=sibling.head)
        fresh = Held(self._here.head, sibling.head, base, {})
        fresh = fresh.with_names(self._files_at(base))
        for start, end in pairwise([base, *self._later_bases(base), self._here.head]):
            fresh = fresh.with_names(self._written(start, end))
        return fresh

    def _later_bases(self, base: str) -> list[str]:
        """Where other worktrees diverged since `base`, each an ancestor of the next.

        A walk that is cut at these shares its stretches with theirs, so no commit is read once for each worktree.
        """
        if base not in self._line_of_bases:
            return []
        return self._line_of_bases[self._line_of_bases.index(base) + 1 :]

    @cached_property
    def _line_of_bases(self) -> list[str]:
        """Those that lie on the line of first parents, the oldest first. It is worth finding only from a cold start."""
        here = self._here
        if self._saved or not here.head:
            return []
        bases = {questions.merge_base(here, here.head, sibling.head) for sibling in here.siblings()}
        if len(bases) < 2:
            return []
        line = here.line("rev-list", "--first-parent", "--reverse", here.head, "--").split()
        return [commit for commit in line if commit in bases]

    def _carried_forward(self, held: Held) -> Held | None:
        """None if the history no longer has all that it had, as after a reset. An amend or a rebase keeps it all."""
        try:
            dropped = self._written(self._here.head, held.here_head)
            gained = self._written(held.here_head, self._here.head)
        except GitError:
            # Git may have collected the old commit.
            return None
        for place, names in dropped.items():
            if not names <= gained.get(place, set()):
                return None
        return held.with_names(gained)._replace(here_head=self._here.head)

    def _files_at(self, commit: str) -> _Names:
        names: _Names = {}
        if not commit:
            return names
        for path in map(PurePosixPath, questions.files_under(self._here, commit, *_FOLDERS)):
            kind = kind_at(path)
            if kind and kind.is_one_of_many:
                names.setdefault(kind.folder, set()).add(path.name)
        return names

    def _written(self, start: str, end: str) -> _Names:
        """What the commits wrote that `end` has and `start` lacks. Either may be empty, for no commit."""
        if not end or start == end:
            return {}
        if (start, end) not in self._written_in:
            commits = [end]
            if start:
                commits.append(f"^{start}")
            self._written_in[start, end] = self._read_commits(commits)
        return self._written_in[start, end]

    def _read_commits(self, commits: list[str]) -> _Names:
        names: _Names = {}
        selection = (_EVERY_BRANCH, "--end-of-options", *commits)
        for relative in set(self._here.paths("log", *questions.PATHS_ONLY, *selection, "--", *_FOLDERS)):
            path = PurePosixPath(relative)
            kind = kind_at(path)
            if kind is None:
                continue
            if kind.is_one_of_many:
                names.setdefault(kind.folder, set()).add(path.name)
            else:
                names[relative] = self._ids_added(kind, relative, selection)
        return names

    def _ids_added(self, kind: FileKind, relative: str, selection: tuple[str, ...]) -> set[str]:
        """The ids on the lines that commits added. That covers an entry that came by squash and was deleted."""
        options = ("--format=", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv")
        patches = self._here.run("log", *options, *selection, "--", relative)
        added = (line for line in patches.split(b"\n") if line.startswith(b"+") and not line.startswith(b"+++ "))
        parsed = kind.parse(b"".join(line[1:] + b"\n" for line in added), "")
        return {memory.id for page in parsed.pages for memory in page.read([])}
