"""A git checkout, and the one function that runs git in it."""

import os
import re
import time
from collections.abc import Container
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self

from ralph_mem.git.discover import (
    checkout_around,
    find_common_dir,
    is_checkout_of,
    linked_git_dirs,
    noted_main,
    read_line,
)
from ralph_mem.model.errors import GitError, OutOfTimeError

#: The exit status with which most of git's queries answer "there is none". A failure gives 128 or more.
NONE_FOUND = (1,)
# Git sets these for its hooks. They would aim a command for one worktree at another.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
# The first with `git log --diff-merges=first-parent`.
_LEAST_VERSION = (2, 31)


class Checkout:
    """It lives for one command, and remembers what it has found out."""

    def __init__(self, root: Path, top: Path, git_dir: Path) -> None:
        """`root` is the project's folder, which is `top` or lies below it."""
        self.root = root
        self.top = top
        self.git_dir = git_dir
        self.common_dir = Path(find_common_dir(os.fspath(git_dir)))
        self.is_linked = self.common_dir != git_dir
        self._deadline: float | None = None
        self._may_fetch = True

    @classmethod
    def around(cls, root: Path) -> Self | None:
        found = checkout_around(os.fspath(root))
        if found is None:
            return None
        top, git_dir = found
        return cls(root, Path(top), Path(git_dir))

    def run(self, *arguments: str, given: str = "", empty_on: Container[int] = (), index: Path | None = None) -> bytes:
        """Run git in the project's folder and return what it prints.

        The exit statuses in `empty_on` are an answer of nothing. Any other failure raises `GitError`.
        `index` is a file for git to use in place of its own index.
        """
        import subprocess  # Most searches start no git, and this import costs more than a call.

        timeout = self.check_time()
        environ = {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
        environ["GIT_OPTIONAL_LOCKS"] = "0"
        if not self._may_fetch:
            environ |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        if index:
            environ["GIT_INDEX_FILE"] = os.fspath(index)
        command = ["git", *arguments]
        try:
            done = subprocess.run(
                command, cwd=self.root, env=environ, input=os.fsencode(given), capture_output=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise OutOfTimeError from None
        except OSError as error:
            raise GitError(f"Cannot run git: {error.strerror}.") from error
        if done.returncode in empty_on:
            return b""
        if done.returncode:
            reason = " ".join(done.stderr.decode(errors="replace").split())
            if arguments != ("--version",):
                reason += self._advise_upgrade()
            name = next((word for word in arguments if word[:1].isalpha() and "=" not in word), "")
            raise GitError(f"git {name} failed: {reason}")
        return done.stdout

    def line(self, *arguments: str, given: str = "", empty_on: Container[int] = ()) -> str:
        """As `run`, for a command that prints text."""
        return os.fsdecode(self.run(*arguments, given=given, empty_on=empty_on)).strip()

    def paths(self, command: str, *arguments: str, given: str = "", empty_on: Container[int] = ()) -> list[str]:
        """As `run`, for a command that takes `-z` and prints a list."""
        output = self.run(command, "-z", *arguments, given=given, empty_on=empty_on)
        return [os.fsdecode(path) for path in output.split(b"\0") if path]

    def for_checks(self, deadline: float | None) -> Self:
        """This checkout with a git that stays off the network, and is stopped at a time of `time.monotonic`."""
        limited = copy(self)
        limited._deadline = deadline
        limited._may_fetch = False
        return limited

    def check_time(self) -> float | None:
        """The seconds left before the deadline, if there is one. Raises `OutOfTimeError` if there are none."""
        if self._deadline is None:
            return None
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTimeError
        return left

    @property
    def head(self) -> str:
        """The commit that is checked out. Empty before the first."""
        return self._head[0]

    @property
    def branch(self) -> str:
        return self._head[1] or f"detached at {self.head[:7]}"

    @property
    def is_detached(self) -> bool:
        return not self._head[1]

    @cached_property
    def main(self) -> "Checkout | None":
        """The main checkout. A bare repository has none."""
        if not self.is_linked:
            return self
        if configured := self._core_settings.get("core.worktree"):
            # A submodule has this setting.
            return self._at(Path(os.path.normpath(self.common_dir / configured)), self.common_dir)
        if self._core_settings.get("core.bare") == "true":
            return None
        if noted := noted_main(os.fspath(self.common_dir)):
            return self._at(Path(noted), self.common_dir)
        if self.common_dir.name != ".git":
            return None
        return self._at(self.common_dir.parent, self.common_dir)

    @property
    def is_unknown_main(self) -> bool:
        """Whether this is a main checkout that its linked worktrees have no way to find."""
        if self.is_linked or os.path.realpath(self.git_dir) == os.path.join(os.path.realpath(self.top), ".git"):
            return False
        if noted_main(os.fspath(self.common_dir)):
            return False
        return "core.worktree" not in self._core_settings and self._core_settings.get("core.bare") != "true"

    @property
    def has_worktrees(self) -> bool:
        return os.path.isdir(self.common_dir / "worktrees")

    def siblings(self) -> list["Checkout"]:
        """The repository's other checkouts that still exist, the main one first."""
        checkouts = [self.main] if self.main else []
        for git_dir in linked_git_dirs(os.fspath(self.common_dir)):
            dot_git = os.path.normpath(os.path.join(git_dir, read_line(os.path.join(git_dir, "gitdir"))))
            if is_checkout_of(os.path.dirname(dot_git), git_dir):
                checkouts.append(self._at(Path(dot_git).parent, Path(git_dir)))
        return [checkout for checkout in checkouts if checkout.git_dir != self.git_dir]

    @cached_property
    def _head(self) -> tuple[str, str]:
        """The commit and the branch. Either may be empty."""
        # Every search needs these, so git is spared where one of its files simply holds the commit's id.
        named = read_line(self.git_dir / "HEAD")
        if named.isalnum():
            return named, ""
        branch = named.removeprefix("ref: refs/heads/")
        if (commit := read_line(self.common_dir / "refs/heads" / branch)).isalnum():
            return commit, branch
        commit = self.line("rev-parse", "--verify", "--quiet", "HEAD", empty_on=NONE_FOUND)
        return commit, self.line("branch", "--show-current")

    @cached_property
    def _core_settings(self) -> dict[str, str]:
        """The main checkout's `core.worktree` and `core.bare`. Without a git to ask, the usual layout is assumed."""
        settings = {}
        for file in filter(os.path.exists, (self.common_dir / "config", self.common_dir / "config.worktree")):
            query = (f"--file={file}", "--type=bool-or-str", "--get-regexp", r"^core\.(worktree|bare)$")
            with suppress(GitError):
                for setting in self.paths("config", *query, empty_on=NONE_FOUND):
                    key, _, settings[key] = setting.partition("\n")
        return settings

    def _at(self, top: Path, git_dir: Path) -> "Checkout":
        """The same project in another checkout."""
        return Checkout(top / self.root.relative_to(self.top), top, git_dir)

    def _advise_upgrade(self) -> str:
        """A sentence to follow a failure, if git is too old. Asking takes a process, so it is not done beforehand."""
        found = re.match(r"git version (\d+)\.(\d+)", self.line("--version"))
        if found is None or (int(found[1]), int(found[2])) >= _LEAST_VERSION:
            return ""
        least = ".".join(map(str, _LEAST_VERSION))
        return f". This is {found[0]}, and ralph-mem needs {least} or later. Upgrade git."
