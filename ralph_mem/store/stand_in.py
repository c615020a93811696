"""The ignored folder of a checkout that stands in for git's while that is read-only, as it is in Codex's sandbox.

A clone or a pull can put files there, so it is used only while git tracks none of it. A hook asks before it loads
anything else, so git's answer is noted, and holds until git's index changes.
"""

import os

from ralph_mem.files.signature import file_signature
from ralph_mem.git.discover import checkout_around, folders_upward, read_line
from ralph_mem.model.errors import GitError, StorageError

#: Relative to the project's root.
STAND_IN = os.path.join(".ralph", "local")
_NOTE = "untracked-as-of"


def can_write(path: "str | os.PathLike[str]") -> bool:
    """Whether a file or folder can be changed or, if it is missing, made."""
    nearest = next(filter(os.path.exists, folders_upward(os.fspath(path))), os.curdir)
    return os.access(nearest, os.W_OK)


def trusted_stand_in(root: "str | os.PathLike[str]") -> str | None:
    """The folder, which is made if need be. None if it cannot be made, lies beyond a symlink, or may be tracked."""
    folder = os.path.join(os.path.realpath(root), STAND_IN)
    found = checkout_around(folder)
    if found is None or os.path.realpath(folder) != folder:
        return None
    # No clone can bring this signature, since it has the inode and the times of the index here.
    index_signature = file_signature(os.path.join(found[1], "index"))
    note = os.path.join(folder, _NOTE)
    if os.path.islink(note):
        return None
    if index_signature and read_line(note) == index_signature:
        return folder
    if may_be_tracked(folder):
        return None
    return _prepared(folder, index_signature or "")


def may_be_tracked(folder: "str | os.PathLike[str]") -> bool:
    """Whether git tracks anything in a folder, or cannot say."""
    from pathlib import Path

    from ralph_mem.git import queries
    from ralph_mem.git.repo import Checkout

    real = Path(os.path.realpath(folder))
    checkout = Checkout.around(real.parent)
    if checkout is None:
        return False
    from_top = Checkout(checkout.top, checkout.top, checkout.git_dir)
    try:
        return bool(queries.tracked(from_top, f":(icase,literal){real.relative_to(checkout.top).as_posix()}"))
    except GitError:
        return True


def _prepared(folder: str, index_signature: str) -> str | None:
    """Another worktree's folder may be read-only, and is then good for reading."""
    from pathlib import Path

    from ralph_mem.files import write

    try:
        if can_write(folder):
            write.hide_from_git(Path(folder), write.EVERYTHING)
            write.overwrite(Path(folder, _NOTE), index_signature.encode())
    except StorageError:
        return None
    return folder if os.path.isdir(folder) else None
