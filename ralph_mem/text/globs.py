"""Paths from a project's root, written with slashes, and globs for them."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from itertools import takewhile


def with_folders(paths: Iterable[str]) -> list[str]:
    """The paths, then the folders that they are in, each once."""
    paths = list(paths)
    folders = []
    for path in paths:
        while "/" in path:
            path = path.rpartition("/")[0]
            folders.append(path)
    return list(dict.fromkeys([*paths, *folders]))


def with_old_names(paths: Iterable[str], new_paths: Mapping[str, str]) -> list[str]:
    """The paths, then what they were called before they, or a folder that they are in, were renamed."""
    paths = list(paths)
    old_names = []
    for old, new in new_paths.items():
        old_names += [old + path[len(new) :] for path in paths if f"{path}/".startswith(f"{new}/")]
    return list(dict.fromkeys([*paths, *old_names]))


def globs_matching(globs: Iterable[str], paths: list[str]) -> list[str]:
    return [glob for glob in globs if any(matches(glob, path) for path in paths)]


def leaves_root(path: str) -> bool:
    """Whether it is absolute, starts at the home folder or has `..` in it."""
    names = path.replace("\\", "/").split("/")
    return path.startswith(("/", "\\", "~")) or path[1:2] == ":" or ".." in names


def is_glob(path: str) -> bool:
    """Square brackets alone do not make one, since frameworks name files such as [id].tsx."""
    return "*" in path or "?" in path


def folder_of(glob: str) -> str:
    """The folder that holds all of its matches. Empty for the root."""
    return "/".join(takewhile(lambda name: not is_glob(name) and "{" not in name, glob.split("/")))


def matches(glob: str, path: str) -> bool:
    """As in .gitignore: `**` stands for any folders, and a glob without a slash matches in every folder.

    A name may also have one list of choices, as in `*.{ts,tsx}`.
    """
    names = path.split("/")
    if "/" not in glob:
        return _matches_name(glob, names[-1])
    # The numbers of the path's names that the glob's parts so far can have used up.
    used = {0}
    for part in glob.split("/"):
        if part == "**":
            used = set(range(min(used), len(names) + 1))
        else:
            used = {count + 1 for count in used if count < len(names) and _matches_name(part, names[count])}
        if not used:
            return False
    return len(names) in used


def _matches_name(pattern: str, name: str) -> bool:
    before, _, rest = pattern.partition("{")
    choices, closing, after = rest.partition("}")
    if not closing or "," not in choices:
        return fnmatchcase(name, pattern)
    return any(fnmatchcase(name, before + choice + after) for choice in choices.split(","))
