"""Paths from a project's root, written with slashes."""

from collections.abc import Iterable


def with_folders(paths: Iterable[str]) -> list[str]:
    """The paths, then the folders that they are in, each once."""
    paths = list(paths)
    folders = []
    for path in paths:
        while "/" in path:
            path = path.rpartition("/")[0]
            folders.append(path)
    return list(dict.fromkeys([*paths, *folders]))
