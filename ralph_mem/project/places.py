"""Finding a project's root and the global folder."""

import os
from collections.abc import Mapping

from ralph_mem.git.finding import checkout_around, folders_upward, has_dot_git, read_line

#: Our folder inside git's, which git never shows and a clone never brings.
PRIVATE_GIT_FOLDER = "ralph-mem"
#: The folders at a project's root that hold memory.
MEMORY_FOLDERS = (".ralph", ".raise")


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
    home_variable = "HOME"
    if os.name == "nt":
        home_variable = "USERPROFILE"
    home = environ.get(home_variable) or os.path.expanduser("~")
    return os.path.realpath(os.path.join(home, ".rai"))


def keeps_memory(root: str) -> bool:
    """Whether a project has a folder for memory, or is a worktree whose main checkout has one."""
    roots = [root]
    if found := checkout_around(root):
        top, git_dir = found
        if common := read_line(os.path.join(git_dir, "commondir")):
            roots.append(os.path.normpath(os.path.join(git_dir, common, os.pardir, os.path.relpath(root, top))))
    # Ralph keeps its own settings in ~/.ralph, so that folder alone is no sign.
    signs = (".ralph/agent", ".raise/rai")
    return any(os.path.isdir(os.path.join(each, sign)) for each in roots for sign in signs)
