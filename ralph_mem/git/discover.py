"""Finding the checkout that a folder is in, from the small files in which git points to its folders.

Every command starts here, a hook on its way to silence too, so this runs no git and imports only `os`.
"""

import os

#: Our folder inside git's, which git never shows and a clone never brings.
PRIVATE_GIT_FOLDER = "ralph-mem"
#: In git's common folder. It names the main checkout after `--separate-git-dir`, where git itself keeps no way back.
MAIN_NOTE = f"{PRIVATE_GIT_FOLDER}/main-checkout"


def folders_upward(start: str) -> list[str]:
    folders = [start]
    while (parent := os.path.dirname(folders[-1])) not in (folders[-1], ""):
        folders.append(parent)
    return folders


def checkout_around(folder: str) -> tuple[str, str] | None:
    """The top of the checkout, and git's folder for it."""
    for top in folders_upward(folder):
        git_dir = os.path.join(top, ".git")
        if os.path.isfile(git_dir):
            named = read_line(git_dir).removeprefix("gitdir:").strip()
            git_dir = os.path.realpath(os.path.join(top, named))
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            return top, git_dir
    return None


def is_checkout_of(top: str, git_dir: str) -> bool:
    """Whether the folder's .git leads to `git_dir`. Another repository may have taken over a worktree's path."""
    found = checkout_around(top)
    return found is not None and found[0] == top and os.path.realpath(found[1]) == os.path.realpath(git_dir)


def find_common_dir(git_dir: str) -> str:
    """The folder that all of a repository's checkouts share."""
    return os.path.normpath(os.path.join(git_dir, read_line(os.path.join(git_dir, "commondir"))))


def linked_git_dirs(common_dir: str) -> list[str]:
    """Git's folder for each linked worktree, also for one whose own folder is gone."""
    registry = os.path.join(common_dir, "worktrees")
    try:
        return [os.path.join(registry, name) for name in sorted(os.listdir(registry))]
    except OSError:
        return []


def noted_main(common_dir: str) -> str | None:
    """The top of the main checkout that `MAIN_NOTE` names, if it is still there."""
    top = read_line(os.path.join(common_dir, MAIN_NOTE))
    if top and is_checkout_of(top, common_dir):
        return top
    return None


def may_be_sparse(git_dir: str) -> bool:
    """Whether the checkout has sparse patterns. They stay when they are turned off."""
    return os.path.exists(os.path.join(git_dir, "info", "sparse-checkout"))


def has_dot_git(folder: str) -> bool:
    """Codex's sandbox shows an empty .git in the folder that it was started in, and that one does not count."""
    dot_git = os.path.join(folder, ".git")
    return os.path.isfile(dot_git) or os.path.exists(os.path.join(dot_git, "HEAD"))


def read_line(path: "str | os.PathLike[str]") -> str:
    """The text of one of git's small files. Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""
