"""Which symlinks may be followed, and what we say when the operating system refuses a file.

A cloned repository must not be able to aim us at other files, so a link is followed only to a file of its own name.
"""

import errno
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ralph_mem.git import log
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import GitError, RalphMemError, StorageError, WriteForbiddenError

_Result = TypeVar("_Result")

_OPEN_FILES_ARE_BUSY = sys.platform == "win32"
_BUSY_SECONDS = 5.0
_POLL_SECONDS = 0.005


def real_target(path: Path) -> Path:
    """Follow a symlink, but only to a file of the same name."""
    if not os.path.islink(path):
        return path
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise StorageError(_explain_loop(path)) from None
    target = Path(os.path.realpath(path))
    if target.name != path.name:
        raise StorageError(
            f"{path} is a symlink to {target}, which has another name, so it is not followed. "
            "Remove the link, or point it at a file of the same name."
        )
    return target


@contextmanager
def as_storage_error(action: str, path: Path) -> Iterator[None]:
    """Turn what the operating system raises into our own error."""
    try:
        yield
    except RalphMemError:
        raise
    except OSError as error:
        message = f"Cannot {action} {path}: {error.strerror or error}."
        # A sandbox mounts folders read-only on Linux, and denies the operation on macOS. File modes do neither.
        if action != "read" and error.errno in (errno.EROFS, errno.EPERM):
            raise WriteForbiddenError(f"{message} {_sandbox_advice(path)}") from error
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


def _sandbox_advice(path: Path) -> str:
    """Codex's shell may write only under the folder that it was started in.

    That leaves out the home folder, a linked worktree's main checkout and, from a subfolder, the project's own memory.
    """
    folder = Path(os.path.realpath(path.parent))
    if _is_private(folder.parent) and not _is_private(folder):
        # One permission then serves the archive and the rest.
        folder = folder.parent
    advice = (
        "If an agent's sandbox is the cause, use ralph-mem's MCP tools, which run outside it, or have the user allow "
        f"the folder: start Codex with `--add-dir {shlex.quote(str(folder))}`, or add that folder to "
        "`sandbox_workspace_write.writable_roots` in ~/.codex/config.toml."
    )
    if not os.path.isdir(folder):
        advice += " Create the folder first, outside the sandbox, since Codex ignores one that is missing."
    return advice


def _is_private(folder: Path) -> bool:
    """Whether it hides all of itself from git, as our personal and global folders do."""
    ignore_file = folder / ".gitignore"
    with suppress(OSError):
        return ignore_file.is_file() and ignore_file.read_bytes().split() == [b"*"]
    return False


def _explain_loop(link: Path) -> str:
    """A worktree's link to the main checkout's file leads back to itself once it is committed and merged."""
    fault = f"{link} is a symlink that leads back to itself, so it can be neither read nor changed."
    checkout = Checkout.around(link.parent)
    with suppress(GitError):
        if checkout and (commit := log.last_with_plain_file(checkout, link.name)):
            cure = f"git checkout {commit} -- {shlex.quote(str(link))}"
            return f"{fault} Commit {commit} has the file: run `{cure}`, and commit."
    return f"{fault} Git names no commit that has the file. Remove the link."
