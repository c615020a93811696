"""What commits did: the paths that they touched, the lines that they added and removed, and what they renamed."""

import os
from collections.abc import Iterator, Sequence

from ralph_mem.git.checkout import Checkout

# The user's settings must not change the shape of what git prints, nor have it run their programs.
_PLAIN = ("--relative", "--no-color", "--no-ext-diff", "--no-textconv")
_PATCH = (*_PLAIN, "--patch", "--unified=0", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
_EACH_COMMIT = ("--no-walk=unsorted", "--stdin", "--root", "--no-show-signature")
# A larger file is taken for binary, and so has no lines.
_SETTINGS = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")


class FilePatch:
    def __init__(self, commit: str, path: str, removed: list[bytes], added: list[bytes]) -> None:
        #: Empty for what is not committed.
        self.commit = commit
        #: The file's path before the change. Empty for a new file.
        self.path = path
        self.removed = removed
        self.added = added


def dropped_and_gained(checkout: Checkout, old: str, new: str) -> tuple[list[str], list[tuple[str, int]]]:
    """The commits that only `old` has, and with their times, those that only `new` has, parents first.

    `old` may be empty.
    """
    span = new
    if old:
        span = f"{old}...{new}"
    listing = checkout.line("rev-list", "--left-right", "--timestamp", "--topo-order", "--reverse", span, "--")
    dropped = []
    gained = []
    for line in listing.split("\n"):
        time, _, commit = line.partition(" ")
        if commit.startswith("<"):
            dropped.append(commit[1:])
        elif commit:
            gained.append((commit.removeprefix(">"), int(time)))
    return dropped, gained


def path_changes(checkout: Checkout, commits: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """The commit, git's letter for the change (A, D, M or T) and the path, for each file that these commits touched."""
    options = (*_EACH_COMMIT, *_PLAIN, "--name-status", "--no-renames", "--format=%H")
    fields = iter(checkout.paths("log", *options, given="\n".join(commits)))
    commit = ""
    for field in map(str.strip, fields):
        if len(field) == 1:
            yield commit, field, next(fields)
        else:
            commit = field


def patches(checkout: Checkout, commits: Sequence[str], changes: str, pathspecs: Sequence[str]) -> Iterator[FilePatch]:
    """`changes` are git's letters for the kinds of change that are wanted."""
    # With --sparse, git does not first compare each commit to see whether it touches the paths.
    options = (*_EACH_COMMIT, *_PATCH, "--full-history", "--sparse", f"--diff-filter={changes}", "--format=commit %H")
    output = checkout.run(*_SETTINGS, "log", *options, "--", *pathspecs, given="\n".join(commits))
    # Each line of a file has a sign before it, so none can pass for the start of a commit or of a file.
    for section in (b"\n" + output).split(b"\ncommit ")[1:]:
        commit, _, diffs = section.partition(b"\n")
        yield from _file_patches(commit.decode(), diffs)


def uncommitted_patches(checkout: Checkout, pathspecs: Sequence[str]) -> Iterator[FilePatch]:
    return _file_patches("", checkout.run(*_SETTINGS, "diff-index", *_PATCH, "HEAD", "--", *pathspecs))


def renames(checkout: Checkout, commit: str) -> dict[str, str]:
    """From old paths to new, in a commit, or for none, in what is staged."""
    options = (*_PLAIN, "--find-renames", "--name-status", "--diff-filter=R")
    if commit:
        fields = checkout.paths("diff-tree", *options, "-r", "--no-commit-id", commit)
    else:
        fields = checkout.paths("diff-index", *options, "--cached", "HEAD")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def added_anywhere(checkout: Checkout, commit: str) -> list[str]:
    """The files that a commit added and did not rename, in the whole repository and from its top."""
    options = ("-r", "--no-commit-id", "--no-relative", "--find-renames", "--name-only", "--diff-filter=A")
    return checkout.paths("diff-tree", *options, commit)


def _file_patches(commit: str, diffs: bytes) -> Iterator[FilePatch]:
    for diff in (b"\n" + diffs).split(b"\ndiff --git ")[1:]:
        header, _, hunks = diff.partition(b"\n@@")
        # Git ends a path that has a space with a tab.
        path = header.partition(b"\n--- a/")[2].partition(b"\n")[0].removesuffix(b"\t")
        lines = hunks.split(b"\n")[1:]
        removed = [line[1:] for line in lines if line.startswith(b"-")]
        added = [line[1:] for line in lines if line.startswith(b"+")]
        yield FilePatch(commit, os.fsdecode(path), removed, added)
