"""A git checkout: where its parts are, read from git's own files, and the means to run git in it."""

import os
import re
import time
from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import Self

from ralph_mem.git.discover import checkout_around, is_checkout_of, linked_git_dirs, noted_main, read_line
from ralph_mem.model.errors import GitError, OutOfTimeError

# Git sets these for its hooks. They would aim a command for one worktree at another.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
# What HEAD names in a repository that keeps its references in a table, which only git can read.
_IN_A_TABLE = "refs/heads/.invalid"
#: The exit status with which most of git's queries answer "there is none". A failure gives 128 or more.
NONE_FOUND = (1,)
# The first with `git log --diff-merges=first-parent`.
_LEAST_VERSION = (2, 31)


class Checkout:
    def __init__(self, root: Path, top: Path, git_dir: Path) -> None:
        """`root` is the project's folder, which is `top` or lies below it."""
        self.root = root
        self.top = top
        self.git_dir = git_dir
        common = read_line(git_dir / "commondir")
        self.common_dir = Path(os.path.normpath(git_dir / common))
        self.is_linked = bool(common)
        self._deadline: float | None = None
        self._may_fetch = True

    @classmethod
    def around(cls, root: Path) -> Self | None:
        found = checkout_around(os.fspath(root))
        if found is None:
            return None
        top, git_dir = found
        return cls(root, Path(top), Path(git_dir))

    @cached_property
    def main(self) -> "Checkout | None":
        """The main checkout. A bare repository has none."""
        if not self.is_linked:
            return self
        if named := self._configured_top:
            return self._at(named, self.common_dir)
        if self._is_bare:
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
        return not (self._configured_top or self._is_bare or noted_main(os.fspath(self.common_dir)))

    def for_checks(self, deadline: float | None) -> "Checkout":
        """This checkout with a git that stays off the network, and is stopped at a time of `time.monotonic`."""
        bounded = Checkout(self.root, self.top, self.git_dir)
        bounded._deadline = deadline
        bounded._may_fetch = False
        return bounded

    def check_time(self) -> float | None:
        """The seconds left before the deadline, if there is one. Raises `OutOfTimeError` if there are none."""
        if self._deadline is None:
            return None
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTimeError
        return left

    @property
    def is_partial(self) -> bool:
        """Whether the clone fetches old files only when they are asked for."""
        return re.search(r"(?im)^\s*(promisor|partialclone)\s*=", read_line(self.common_dir / "config")) is not None

    @property
    def has_worktrees(self) -> bool:
        return os.path.isdir(self.common_dir / "worktrees")

    def siblings(self) -> list["Checkout"]:
        """The repository's other checkouts that still exist, the main one first."""
        checkouts = (self.main, *self._linked_checkouts())
        return [each for each in checkouts if each is not None and each.git_dir != self.git_dir]

    @cached_property
    def head(self) -> str:
        """The commit that is checked out; empty before the first."""
        if self._reference is None:
            return read_line(self.git_dir / "HEAD")
        if commit := read_line(self.common_dir / self._reference):
            return commit
        if self._reference == _IN_A_TABLE:
            return self.line("rev-parse", "--verify", "--quiet", "HEAD", empty_on=NONE_FOUND)
        packed = read_line(self.common_dir / "packed-refs") + "\n"
        before, found, _ = packed.partition(f" {self._reference}\n")
        if not found:
            return ""
        return before.rpartition("\n")[2]

    @property
    def branch(self) -> str:
        name = (self._reference or "").removeprefix("refs/heads/")
        if self._reference == _IN_A_TABLE:
            name = self.line("branch", "--show-current")
        return name or f"detached at {self.head[:7]}"

    def run(self, *arguments: str, given: str = "", empty_on: Container[int] = (), index: Path | None = None) -> bytes:
        """Run git in the project's folder and return what it prints.

        The exit statuses in `empty_on` are an answer of nothing. Any other failure raises `GitError`.
        `index` is a file for git to use in place of its own index.
        """
        timeout = self.check_time()
        import subprocess

        environ = {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
        if not self._may_fetch:
            environ |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        if index:
            environ["GIT_INDEX_FILE"] = os.fspath(index)
        command = ["git", "--no-optional-locks", *arguments]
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
            name = next((word for word in arguments if word[:1].isalpha() and "=" not in word), "")
            raise GitError(f"git {name} failed: {reason}{_advice_to_upgrade()}")
        return done.stdout

    def line(self, *arguments: str, empty_on: Container[int] = ()) -> str:
        """As `run`, for a command that prints one value."""
        return os.fsdecode(self.run(*arguments, empty_on=empty_on)).strip()

    def paths(self, command: str, *arguments: str, given: str = "", empty_on: Container[int] = ()) -> list[str]:
        """As `run`, for a command that takes `-z` and prints a list."""
        output = self.run(command, "-z", *arguments, given=given, empty_on=empty_on)
        return [os.fsdecode(path) for path in output.split(b"\0") if path]

    @cached_property
    def _main_config(self) -> str:
        return read_line(self.common_dir / "config") + "\n" + read_line(self.common_dir / "config.worktree")

    @property
    def _configured_top(self) -> Path | None:
        """The main checkout's folder as `core.worktree` gives it, which a submodule has."""
        if named := re.search(r'(?im)^\s*worktree\s*=\s*"?([^"\r\n]+)', self._main_config):
            return Path(os.path.normpath(self.common_dir / named[1]))
        return None

    @property
    def _is_bare(self) -> bool:
        return re.search(r"(?im)^\s*bare\s*=\s*true", self._main_config) is not None

    @cached_property
    def _reference(self) -> str | None:
        """The branch's reference that HEAD names. None if HEAD is detached."""
        head = read_line(self.git_dir / "HEAD")
        if not head.startswith("ref:"):
            return None
        return head.removeprefix("ref:").strip()

    def _linked_checkouts(self) -> list["Checkout"]:
        checkouts = []
        for git_dir in map(Path, linked_git_dirs(os.fspath(self.common_dir))):
            pointer = Path(os.path.normpath(git_dir / read_line(git_dir / "gitdir")))
            if is_checkout_of(os.fspath(pointer.parent), os.fspath(git_dir)):
                checkouts.append(self._at(pointer.parent, git_dir))
        return checkouts

    def _at(self, top: Path, git_dir: Path) -> "Checkout":
        """The same project in another checkout."""
        return Checkout(top / self.root.relative_to(self.top), top, git_dir)


def _advice_to_upgrade() -> str:
    """A sentence to follow a failure, if git is too old. Asking takes a process, so it is not done beforehand."""
    import subprocess

    answer = subprocess.run(["git", "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    found = re.match(r"git version (\d+)\.(\d+)", answer.decode(errors="replace"))
    if found is None or (int(found[1]), int(found[2])) >= _LEAST_VERSION:
        return ""
    least = ".".join(map(str, _LEAST_VERSION))
    return f". This is {found[0]}, and ralph-mem needs {least} or later. Upgrade git."
