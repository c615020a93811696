"""Which symlinks may be followed, so that a cloned repository cannot aim us at other files.

Also what becomes of the operating system's refusals.

What to tell an agent whose sandbox forbids a write.

Codex's shell may write only under the folder that it was started in. That leaves out the home folder, a linked
worktree's main checkout and, from a subfolder, the project's own memory.

What to say of a symlink that leads back to itself, as a worktree's link does once it is committed and merged.

Any read or write may be the first to meet one, so git is asked here, below the part that asks all other questions.
"""

import errno
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ralph_mem.model.errors import RalphMemError, StorageError, WriteForbiddenError

_Result = TypeVar("_Result")

_OPEN_FILES_ARE_BUSY = sys.platform == "win32"
_BUSY_SECONDS = 5.0
_POLL_SECONDS = 0.005


def real_target(path: Path) -> Path:
    """Follow a symlink, but only to a file of the same name."""
    if not os.path.islink(path):
        return path
    if _is_loop(path):
        raise StorageError(explanation(path))
    target = Path(os.path.realpath(path))
    if target.name != path.name:
        raise StorageError(
            f"{path} is a symlink to {target}, which has another name, so it is not followed. "
            "Remove the link, or point it at a file of the same name."
        )
    return target


def _is_loop(link: Path) -> bool:
    try:
        link.stat()
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


@contextmanager
def as_storage_error(action: str, path: Path) -> Iterator[None]:
    """Turn what the operating system raises into our own error."""
    try:
        yield
    except RalphMemError:
        raise
    except OSError as error:
        message = f"Cannot {action} {path}: {error.strerror or error}."
        if action != "read" and may_have_caused(error):
            raise WriteForbiddenError(f"{message} {advice(path)}") from error
        raise StorageError(message) from error


def retry_while_busy(action: Callable[[], _Result], seconds: float = _BUSY_SECONDS) -> _Result:
    """Run `action`, and on Windows run it again while access is denied, for up to `seconds`.

    Windows will not replace, rename or delete a file that a reader or a virus scanner has open.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except PermissionError:
            if not _OPEN_FILES_ARE_BUSY or time.monotonic() >= deadline:
                raise
        time.sleep(_POLL_SECONDS)


def may_have_caused(error: OSError) -> bool:
    """A sandbox mounts folders read-only on Linux, and denies the operation on macOS. File modes give neither error."""
    return error.errno in (errno.EROFS, errno.EPERM)


def advice(path: Path) -> str:
    """How to make this file writable."""
    folder = _folder_to_allow(path)
    sentences = [
        "If an agent's sandbox is the cause, use ralph-mem's MCP tools, which run outside it, or have the user allow "
        f"the folder: start Codex with `--add-dir {shlex.quote(str(folder))}`, or add that folder to "
        "`sandbox_workspace_write.writable_roots` in ~/.codex/config.toml."
    ]
    if not os.path.isdir(folder):
        sentences.append("Create the folder first, outside the sandbox, since Codex ignores one that is missing.")
    return " ".join(sentences)


def _folder_to_allow(path: Path) -> Path:
    """The file's folder, or the private folder around that, so that one permission serves the archive and the rest."""
    folder = Path(os.path.realpath(path.parent))
    if _is_private(folder.parent) and not _is_private(folder):
        return folder.parent
    return folder


def _is_private(folder: Path) -> bool:
    """Whether it hides all of itself from git, as our personal and global folders do."""
    ignore_file = folder / ".gitignore"
    with suppress(OSError):
        return ignore_file.is_file() and ignore_file.read_bytes().split() == [b"*"]
    return False


# The modes of plain files start so. Symlinks and deleted files have others.
_FILE_MODE = "100"


def explanation(link: Path) -> str:
    fault = f"{link} is a symlink that leads back to itself, so it can be neither read nor changed."
    commit = _last_commit_with_file(link)
    if commit is None:
        return f"{fault} Git names no commit that has the file. Remove the link."
    return f"{fault} Commit {commit} has the file: run `git checkout {commit} -- {shlex.quote(str(link))}`, and commit."


def _last_commit_with_file(link: Path) -> str | None:
    options = ("--raw", "--diff-merges=first-parent", "--no-renames", "--no-color", "--no-show-signature")
    command = ["git", "log", *options, "--format=%h", "--", link.name]
    try:
        done = subprocess.run(command, cwd=link.parent, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return None
    commit = None
    # Below each commit is a line that starts with a colon, the old mode and the new.
    for line in filter(None, done.stdout.decode(errors="replace").splitlines()):
        if not line.startswith(":"):
            commit = line
        elif line.split()[1].startswith(_FILE_MODE):
            return commit
    return None
