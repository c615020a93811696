"""A git checkout, read from git's own files where that saves starting a process."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from ralph_mem.errors import StorageError

# Git sets these for its hooks. They would aim a command for one worktree at another.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
# What HEAD names in a repository that keeps its references in a table, which only git can read.
_IN_A_TABLE = "refs/heads/.invalid"


class Checkout:
    def __init__(self, root: Path, top: Path, git_dir: Path) -> None:
        """`root` is the project's folder, which is `top` or lies below it."""
        self.root = root
        self.top = top
        self.git_dir = git_dir
        common = _read(git_dir / "commondir")
        self.common_dir = Path(os.path.normpath(git_dir / common)) if common else git_dir
        self.is_linked = bool(common)

    @classmethod
    def around(cls, root: Path) -> Self | None:
        for top in (root, *root.parents):
            git_dir = top / ".git"
            if os.path.isfile(git_dir):
                git_dir = Path(os.path.realpath(top / _read(git_dir).removeprefix("gitdir:").strip()))
            if os.path.isfile(git_dir / "HEAD"):
                return cls(root, top, git_dir)
        return None

    @cached_property
    def main(self) -> "Checkout | None":
        """The main checkout. A bare repository has none."""
        if not self.is_linked:
            return self
        config = _read(self.common_dir / "config") + "\n" + _read(self.common_dir / "config.worktree")
        if named := re.search(r'(?im)^\s*worktree\s*=\s*"?([^"\r\n]+)', config):
            return self._at(Path(os.path.normpath(self.common_dir / named[1])), self.common_dir)
        if self.common_dir.name != ".git" or re.search(r"(?im)^\s*bare\s*=\s*true", config):
            return None
        return self._at(self.common_dir.parent, self.common_dir)

    @property
    def has_worktrees(self) -> bool:
        return os.path.isdir(self.common_dir / "worktrees")

    def siblings(self) -> list["Checkout"]:
        """The repository's other checkouts that still exist, the main one first."""
        found = [self.main] if self.main else []
        registry = self.common_dir / "worktrees"
        for name in sorted(os.listdir(registry)) if self.has_worktrees else ():
            pointer = Path(os.path.normpath(registry / name / _read(registry / name / "gitdir")))
            if os.path.isfile(pointer):
                found.append(self._at(pointer.parent, registry / name))
        return [checkout for checkout in found if checkout.git_dir != self.git_dir]

    @cached_property
    def _reference(self) -> str | None:
        head = _read(self.git_dir / "HEAD")
        return head.removeprefix("ref:").strip() if head.startswith("ref:") else None

    @cached_property
    def head(self) -> str:
        """The commit that is checked out; empty before the first."""
        if self._reference is None:
            return _read(self.git_dir / "HEAD")
        if commit := _read(self.common_dir / self._reference):
            return commit
        if self._reference == _IN_A_TABLE:
            return self.ask("rev-parse", "--verify", "--quiet", "HEAD").decode().strip()
        before, found, _ = f"{_read(self.common_dir / 'packed-refs')}\n".partition(f" {self._reference}\n")
        return before.rpartition("\n")[2] if found else ""

    @property
    def branch(self) -> str:
        if self._reference is None:
            return f"detached at {self.head[:7]}"
        if self._reference == _IN_A_TABLE:
            return os.fsdecode(self.ask("branch", "--show-current")).strip() or f"detached at {self.head[:7]}"
        return self._reference.removeprefix("refs/heads/")

    def run(self, *arguments: str, given: str = "") -> bytes:
        """Run git in the project's folder and return what it prints."""
        import subprocess

        environ = {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}
        command = ["git", "--no-optional-locks", *arguments]
        try:
            done = subprocess.run(command, cwd=self.root, env=environ, input=os.fsencode(given), capture_output=True)
        except OSError as error:
            raise StorageError(f"Cannot run git: {error.strerror}.") from error
        if done.returncode:
            raise StorageError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def ask(self, *arguments: str) -> bytes:
        """As `run`, for questions that git answers with a failure when the answer is nothing."""
        try:
            return self.run(*arguments)
        except StorageError:
            return b""

    def paths(self, command: str, *arguments: str) -> list[str]:
        return [os.fsdecode(path) for path in self.ask(command, "-z", *arguments).split(b"\0") if path]

    def file_at(self, revision: str, path: str) -> bytes:
        """A file's bytes in a commit, or in an index stage such as ":1". Empty if it is not there."""
        return self.ask("cat-file", "blob", f"{revision}:./{path}")

    def ignored(self, paths: Iterable[str]) -> set[str]:
        return set(os.fsdecode(self.ask("check-ignore", "--", *paths)).splitlines())

    def changed_files(self) -> list[str]:
        """What `git status` reports, relative to the project's folder."""
        prefix = self.root.relative_to(self.top).as_posix() + "/"
        lines = self.paths("status", "--porcelain", "--no-renames", "--untracked-files=all", ".")
        return [line[3:].removeprefix(prefix) for line in lines]

    def _at(self, top: Path, git_dir: Path) -> "Checkout":
        return Checkout(top / self.root.relative_to(self.top), top, git_dir)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
