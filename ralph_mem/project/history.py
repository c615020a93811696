"""Every path that the checked-out history has had, cached by commit."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.files import reading
from ralph_mem.git import questions
from ralph_mem.git.checkout import Checkout


def paths_ever_had(checkout: Checkout, cache: Path | None) -> frozenset[str]:
    """Folders are included. Only the commits since the cached one are read."""
    if not checkout.head:
        return frozenset()
    commit, known = _cached(cache)
    if commit == checkout.head:
        return known
    revisions = f"{commit}..HEAD"
    if not _is_ancestor(checkout, commit):
        revisions = "HEAD"
        known = frozenset()
    paths = set(known)
    for path in checkout.paths("log", *questions.PATHS_ONLY, "--diff-filter=A", revisions):
        paths.add(path)
        paths.update(path[: slash.start()] for slash in re.finditer("/", path))
    if cache:
        from ralph_mem.files import writing

        with suppress(StorageError):
            writing.overwrite(cache, os.fsencode("\0".join([checkout.head, *paths, checkout.head])))
    return frozenset(paths)


def _cached(cache: Path | None) -> tuple[str, frozenset[str]]:
    """The commit that the cache reaches, and its paths. The commit also ends the file, to show that it is whole."""
    if cache is not None:
        with suppress(StorageError):
            commit, *paths = os.fsdecode(reading.read(cache) or b"").split("\0")
            if commit.isalnum() and paths[-1:] == [commit]:
                return commit, frozenset(paths[:-1])
    return "", frozenset()


def _is_ancestor(checkout: Checkout, commit: str) -> bool:
    if not commit or not questions.commit_named(checkout, commit):
        return False
    return questions.merge_base(checkout, commit, "HEAD") == commit
