"""Finding a project's root and the global folder. A hook's way to silence uses this, so it imports little."""

import os
from collections.abc import Mapping

from ralph_mem.git.discover import (
    checkout_around,
    find_common_dir,
    folders_upward,
    has_dot_git,
    may_be_sparse,
    noted_main,
)
from ralph_mem.model.errors import ignore


def find_root(start: str, environ: Mapping[str, str]) -> str:
    """Ralph's rule: its variable, else the nearest folder upward with .ralph/ or .git, else `start`."""
    if named := environ.get("RALPH_WORKSPACE_ROOT"):
        return named
    for folder in folders_upward(start):
        if os.path.isdir(os.path.join(folder, ".ralph")) or has_dot_git(folder):
            return folder
    return start


def global_folder(environ: Mapping[str, str]) -> str:
    if named := environ.get("RAI_HOME"):
        return os.path.realpath(os.path.expanduser(named))
    return os.path.realpath(os.path.join(home_folder(environ), ".rai"))


def home_folder(environ: Mapping[str, str]) -> str:
    return environ.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def keeps_memory(root: str) -> bool:
    """Whether a project has a folder for memory, or is a worktree whose main checkout has one."""
    if has_memory_folder(root):
        return True
    found = checkout_around(root)
    if found is None:
        return False
    top, git_dir = found
    common_dir = find_common_dir(git_dir)
    if common_dir != git_dir:
        main_top = noted_main(common_dir) or os.path.dirname(common_dir)
        if has_memory_folder(os.path.join(main_top, os.path.relpath(root, top))):
            return True
    return may_be_sparse(git_dir) and _has_memory_left_out(root)


def has_memory_folder(root: str) -> bool:
    # Ralph keeps its own settings in ~/.ralph, so that folder alone is no sign.
    return any(os.path.isdir(os.path.join(root, sign)) for sign in (".ralph/agent", ".raise/rai"))


def _has_memory_left_out(root: str) -> bool:
    """Only git can tell, so here a hook leaves its way to silence."""
    from pathlib import Path

    from ralph_mem.git.repo import Checkout
    from ralph_mem.store.sparse import LeftOut

    checkout = Checkout.around(Path(root))
    return checkout is not None and bool(LeftOut(checkout, ignore).blobs)
