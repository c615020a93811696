"""What to tell an agent whose sandbox forbids a write.

Codex's shell may write only under the folder that it was started in. That leaves out the home folder, a linked
worktree's main checkout and, from a subfolder, the project's own memory.
"""

import errno
import os
import shlex
from contextlib import suppress
from pathlib import Path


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
