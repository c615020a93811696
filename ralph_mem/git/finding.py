"""Finding the checkout that a folder is in."""

import os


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
