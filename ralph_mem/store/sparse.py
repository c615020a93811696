"""The memory files that a sparse checkout leaves out.

A read takes them from git. A write first checks them out: a file started afresh would replace the committed one, and
`git add` refuses a new file that the sparse patterns do not cover.
"""

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from ralph_mem.files import lock, write
from ralph_mem.formats.kinds import AGENT_FOLDER, RAISE_FOLDER
from ralph_mem.git import log, queries
from ralph_mem.git.discover import PRIVATE_GIT_FOLDER, may_be_sparse
from ralph_mem.git.repo import NONE_FOUND, Checkout
from ralph_mem.model.errors import GitError, StorageError, Warn
from ralph_mem.model.memory import Scope
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles

# Git deletes the ignored files in a tracked folder that the patterns do not cover, so the personal one is here too.
_FOLDERS = (AGENT_FOLDER, RAISE_FOLDER, layout.PERSONAL_FOLDER)
_PLACES = (*_FOLDERS, layout.PROJECT_SETTINGS)
#: How a person does what `check_out` does.
BY_HAND = "`git sparse-checkout add .ralph .raise`"


class LeftOut:
    """Git stays off the network, so a partial clone may be unable to give the files."""

    def __init__(self, checkout: Checkout, warn: Warn) -> None:
        self.root = checkout.root
        self._checkout = checkout.for_checks(None)
        self._warn = warn
        self._is_whole = False

    @cached_property
    def blobs(self) -> dict[str, str]:
        """Git's name for the content of each file, by its path from the root."""
        try:
            blobs = queries.left_out_blobs(self._checkout, *_PLACES)
        except GitError as error:
            self._warn(f"Cannot tell whether this sparse checkout leaves out memory files. {error}")
            return {}
        return {path: blob for path, blob in blobs.items() if not os.path.lexists(self.root / path)}

    def read(self, relative: str) -> bytes:
        if self._contents is None:
            raise StorageError(
                f"This sparse checkout leaves out the memory files, and git has no copy at hand. Run {BY_HAND}."
            )
        return self._contents[relative]

    def check_out(self, lock_timeout: float, notify: Warn) -> None:
        """Add the memory folders to the checkout, if it lacks any of their files. Raises if that cannot be done."""
        try:
            if not self._is_whole and self._missing():
                with lock.exclusive(self._checkout.git_dir / PRIVATE_GIT_FOLDER / "sparse", lock_timeout):
                    self._add_missing(notify)
        except (GitError, StorageError) as error:
            raise StorageError(
                f"Nothing was written, since this sparse checkout may leave out memory files. Run {BY_HAND}. {error}"
            ) from None
        self._is_whole = True
        self.blobs = {}

    @cached_property
    def _contents(self) -> dict[str, bytes] | None:
        """None if git cannot give them all."""
        try:
            objects = log.read_objects(self._checkout, list(self.blobs.values()))
        except GitError:
            return None
        contents = {path: data for path, data in zip(self.blobs, objects, strict=True) if data is not None}
        return contents if len(contents) == len(self.blobs) else None

    def _missing(self) -> list[str]:
        return [path for path in queries.left_out(self._checkout, *_PLACES) if not os.path.lexists(self.root / path)]

    def _add_missing(self, notify: Warn) -> None:
        """Under the lock. Another process may have done it meanwhile."""
        missing = self._missing()
        if not missing:
            return
        if self._contents is None:
            # Git would leave an empty file in place of one that it cannot read.
            raise StorageError("Git has no copy of them at hand.")
        self._add_patterns()
        self._write(missing)
        notify("This sparse checkout left out the memory files, so they were added to it.")

    def _add_patterns(self) -> None:
        here = self._checkout
        prefix = here.root.relative_to(here.top)
        if here.line("config", "--type=bool", "core.sparseCheckoutCone", empty_on=NONE_FOUND) == "true":
            # A cone takes in the files of each folder above it, and so the settings.
            patterns = [(prefix / folder).as_posix() for folder in _FOLDERS]
        else:
            patterns = [f"/{_escape(prefix / folder)}/**" for folder in _FOLDERS]
            patterns.append(f"/{_escape(prefix / layout.PROJECT_SETTINGS)}")
        at_top = Checkout(here.top, here.top, here.git_dir).for_checks(None)
        # With no index, git changes only the patterns. Otherwise it would delete ignored files outside them.
        no_index = here.git_dir / PRIVATE_GIT_FOLDER / "no-index"
        at_top.run("sparse-checkout", "add", "--stdin", given="\n".join(patterns), index=no_index)

    def _write(self, paths: list[str]) -> None:
        """The files come before their marks go, so that git never takes them for deleted."""
        given = "".join(f"{path}\0" for path in paths)
        try:
            self._checkout.run("checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin", given=given)
        except GitError as error:
            if "ignore-skip-worktree-bits" not in str(error):
                raise
            # Git before 2.36 lacks the option, and writes such files without it.
            self._checkout.run("checkout-index", "-z", "--stdin", given=given)
        self._checkout.run("update-index", "--no-skip-worktree", "-z", "--stdin", given=given)


def _escape(path: Path) -> str:
    return re.sub(r"[*?[\\]", r"\\\g<0>", path.as_posix())


def left_out_of(checkout: Checkout | None, warn: Warn) -> LeftOut | None:
    if checkout is None or not may_be_sparse(os.fspath(checkout.git_dir)):
        return None
    return LeftOut(checkout, warn)


def with_readable_settings(
    files: Mapping[Scope, ScopeFiles], left_out: LeftOut | None, cache_file: Callable[[str], Path | None], warn: Warn
) -> list[ScopeFiles]:
    """The scopes, with a cached copy in place of a settings file that is left out. They are for reading only."""
    if left_out is None or layout.PROJECT_SETTINGS not in left_out.blobs:
        return list(files.values())
    copy = cache_file(f"{left_out.blobs[layout.PROJECT_SETTINGS]}-memory.toml")
    try:
        if copy is None:
            raise StorageError("This sparse checkout leaves them out, and the cache cannot be written.")
        if not copy.exists():
            write.overwrite(copy, left_out.read(layout.PROJECT_SETTINGS))
    except StorageError as error:
        warn(f"The project's settings are not used. {error}")
        return list(files.values())
    project = files[Scope.PROJECT]
    readable = ScopeFiles(project.scope, project.memories, project.records, copy)
    return list({**files, Scope.PROJECT: readable}.values())
