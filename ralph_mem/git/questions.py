"""What we ask git. Paths are relative to the project's folder. Where git cannot answer, `GitError` says why."""

import os
from collections.abc import Iterable, Sequence

from ralph_mem.git.checkout import NONE_FOUND, Checkout

#: With these, `git log` prints only the paths that its commits touch.
PATHS_ONLY = ("--format=", "--name-only", "--no-renames", "--relative")
# How the mode of such a file starts.
_REGULAR_FILE = "100"


def tracked(checkout: Checkout, *pathspecs: str) -> list[str]:
    return checkout.paths("ls-files", "--", *pathspecs)


def unignored_files(checkout: Checkout, *pathspecs: str) -> list[str]:
    """The files that git tracks, and the new ones that it does not ignore."""
    return checkout.paths("ls-files", "--cached", "--others", "--exclude-standard", "--", *pathspecs)


def left_out(checkout: Checkout, *pathspecs: str) -> list[str]:
    """The tracked files that a sparse checkout does not have."""
    return [line[len("S ") :] for line in checkout.paths("ls-files", "-t", "--", *pathspecs) if line.startswith("S ")]


def left_out_blobs(checkout: Checkout, *pathspecs: str) -> dict[str, str]:
    """The blob of each regular file among those of `left_out`."""
    blobs = {}
    for line in checkout.paths("ls-files", "-t", "--stage", "--", *pathspecs):
        details, _, path = line.partition("\t")
        tag, mode, blob, _stage = details.split()
        if tag == "S" and mode.startswith(_REGULAR_FILE):
            blobs[path] = blob
    return blobs


def staged_files_with(checkout: Checkout, word: str) -> list[str]:
    options = ("--cached", "--files-with-matches", "--fixed-strings", "--word-regexp", "--no-color")
    return checkout.paths("grep", *options, "-e", word, empty_on=NONE_FOUND)


def ignored(checkout: Checkout, paths: Iterable[str], *, by_rules_alone: bool = False) -> set[str]:
    """Those of `paths` that git ignores. It refuses to judge one that lies beyond a symlink, so those are left out.

    `by_rules_alone` takes no account of what is tracked, and so can judge a path inside a submodule too.
    A path that ends in a slash is a folder, which need not exist.
    """
    options = ["--stdin"]
    if by_rules_alone:
        options.append("--no-index")
    asked = {path: _as_file(path) for path in paths}
    given = "".join(f"{file}\0" for file in asked.values() if not _lies_beyond_symlink(checkout, file))
    found = set(checkout.paths("check-ignore", *options, given=given, empty_on=NONE_FOUND))
    return {path for path, file in asked.items() if file in found}


def changed_files(checkout: Checkout) -> list[str]:
    """What `git status` reports."""
    prefix = checkout.root.relative_to(checkout.top).as_posix() + "/"
    lines = checkout.paths("status", "--porcelain", "--no-renames", "--untracked-files=all", ".")
    return [line[len("XY ") :].removeprefix(prefix) for line in lines]


def commit_named(checkout: Checkout, revision: str) -> str:
    """Empty if there is no such commit."""
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return checkout.line(*arguments, empty_on=NONE_FOUND)


def merge_base(checkout: Checkout, one: str, other: str) -> str:
    """Empty if the two commits share no history, or if one is empty, as a branch is before its first."""
    if not (one and other):
        return ""
    return checkout.line("merge-base", one, other, empty_on=NONE_FOUND)


def files_under(checkout: Checkout, commit: str, *folders: str) -> list[str]:
    return checkout.paths("ls-tree", "-r", "--name-only", commit, "--", *folders)


def files_like(checkout: Checkout, revision: str, path: str, commit: str) -> set[str]:
    """The files of `commit` that hold just what `path` did at `revision`, in the whole repository and from its top."""
    blob = checkout.line("rev-parse", f"{revision}:./{path}")
    entries = (entry.partition("\t") for entry in checkout.paths("ls-tree", "-r", "--full-tree", commit))
    return {name for description, _, name in entries if description.endswith(blob)}


def file_at(checkout: Checkout, revision: str, path: str) -> bytes:
    """A file's bytes in a commit, or in an index stage such as ":1". Empty if it is not there."""
    return files_at(checkout, revision, [path])[0]


def files_at(checkout: Checkout, revision: str, paths: Sequence[str]) -> list[bytes]:
    """As `file_at` for each path, from one git process. No path may hold a line feed."""
    return files_in_commits(checkout, [(revision, path) for path in paths])


def files_in_commits(checkout: Checkout, wanted: Sequence[tuple[str, str]]) -> list[bytes]:
    """As `files_at`, for pairs of a revision and a path."""
    return contents_of(checkout, [f"{revision}:./{path}" for revision, path in wanted])


def contents_of(checkout: Checkout, wanted: Sequence[str]) -> list[bytes]:
    """The bytes of each object, from one git process. Empty for one that is not there."""
    output = checkout.run("cat-file", "--batch", given="".join(f"{name}\n" for name in wanted))
    contents = []
    position = 0
    for _ in wanted:
        # A header ends in the size, or in "missing". A line feed follows the content.
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if size.isdigit():
            contents.append(output[start : start + int(size)])
            position = start + int(size) + 1
        else:
            contents.append(b"")
            position = start
    return contents


def _as_file(path: str) -> str:
    """A folder is judged by a file in it. That has the folder's name, so no rule about another name can match.

    Git takes "PATH/" for a file with an empty name, which any line of only a carriage return or spaces matches.
    """
    if path.endswith("/"):
        return path + os.path.basename(path.rstrip("/"))
    return path


def _lies_beyond_symlink(checkout: Checkout, path: str) -> bool:
    folder = (checkout.root / path).parent
    return os.path.realpath(folder) != os.fspath(folder)
