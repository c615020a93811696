"""What commits did: the paths that they touched, the lines that they added and removed, and what they renamed.

Committed files: which a commit has, which each commit changed, and what they hold once checked out.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import GitError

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


# The attributes under which a checked-out file differs from its blob in more than line ends.
_CONVERTING_ATTRIBUTES = ("filter", "working-tree-encoding", "ident")
_NO_VALUE = ("unspecified", "unset")
# The modes of plain files start so. Symlinks and submodules have others.
_FILE_MODE = "100"
_COMMIT_FIELDS = ("%H", "%P", "%aN", "%aI", "%s")


class Blob(NamedTuple):
    """One version of a file."""

    #: Relative to the project's folder.
    path: str
    id: str


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    #: When it was written, in ISO 8601 and the author's time zone.
    time: str
    subject: str
    #: The blob's id for each file that differs from the first parent's. None for a file that is gone.
    changes: dict[str, str | None]


def blobs_under(checkout: Checkout, commit: str, folders: Iterable[str]) -> list[Blob]:
    blobs = []
    for entry in checkout.paths("ls-tree", "-r", commit, "--", *folders):
        description, _, path = entry.partition("\t")
        mode, _, blob_id = description.split()
        if mode.startswith(_FILE_MODE):
            blobs.append(Blob(path, blob_id))
    return blobs


def commits_up_to(checkout: Checkout, tip: str, folders: Iterable[str]) -> list[Commit]:
    """`tip` and all of its ancestors, parents first, each with what it changed in these folders."""
    return commits_between(checkout, "", [tip], folders)


def commits_between(checkout: Checkout, bound: str, tips: Sequence[str], folders: Iterable[str]) -> list[Commit]:
    """As `commits_up_to` for several tips, less `bound` and its ancestors. That may be empty."""
    if not tips:
        return []
    revisions = "".join(f"{tip}\n" for tip in tips)
    if bound:
        revisions += f"^{bound}\n"
    every_commit = ("--stdin", "--full-history", "--sparse", "--date-order", "--reverse")
    changes = ("--raw", "--root", "--diff-merges=first-parent", "--no-abbrev", "--no-renames", "--relative")
    plain = ("-z", "--no-show-signature", "--no-color", "--encoding=UTF-8", f"--format={'%x00'.join(_COMMIT_FIELDS)}")
    output = checkout.run("log", *every_commit, *changes, *plain, "--", *folders, given=revisions)
    fields = iter(output.split(b"\0"))
    commits: list[Commit] = []
    for field in fields:
        first = field.decode().strip()
        if first.startswith(":"):
            _, mode, _, blob_id, _ = first.split()
            path = os.fsdecode(next(fields))
            if mode.startswith(_FILE_MODE):
                commits[-1].changes[path] = blob_id
            else:
                commits[-1].changes[path] = None
        elif first:
            parents, author, time, subject = (next(fields).decode(errors="replace") for _ in _COMMIT_FIELDS[1:])
            commits.append(Commit(first, tuple(parents.split()), author, time, subject, {}))
    return commits


def blobs_written_by(commits: Iterable[Commit]) -> list[Blob]:
    """The new version of each file that these commits added or changed."""
    blobs = []
    for commit in commits:
        blobs += [Blob(path, blob_id) for path, blob_id in commit.changes.items() if blob_id]
    return blobs


def shallow_ends(checkout: Checkout) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    return set(read_line(checkout.common_dir / "shallow").split())


def sizes(checkout: Checkout, blobs: Sequence[Blob]) -> dict[Blob, int]:
    """The size of each blob that git has, before any filter."""
    if not blobs:
        return {}
    given = "".join(f"{blob.id}\n" for blob in blobs)
    answers = checkout.run("cat-file", "--batch-check=%(objectsize)", given=given).splitlines()
    return {blob: int(size) for blob, size in zip(blobs, answers, strict=True) if size.isdigit()}


def contents(checkout: Checkout, blobs: Sequence[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """Each blob as a checkout would write it, through any smudge filter. Only one is in memory at a time."""
    if not blobs:
        return
    converted = _converted_paths(checkout, {blob.path for blob in blobs})
    yield from _stored_contents(checkout, [blob for blob in blobs if blob.path not in converted])
    # In a batch, git gives each file's size before the filter, so that its end cannot be found.
    folder = checkout.root.relative_to(checkout.top)
    for blob in blobs:
        if blob.path in converted:
            yield blob, checkout.run("cat-file", "--filters", f"--path={(folder / blob.path).as_posix()}", blob.id)


def _converted_paths(checkout: Checkout, paths: set[str]) -> set[str]:
    given = "".join(f"{path}\0" for path in paths)
    fields = checkout.run("check-attr", "-z", "--stdin", *_CONVERTING_ATTRIBUTES, given=given).split(b"\0")
    answers = zip(fields[0::3], fields[2::3], strict=False)
    return {os.fsdecode(path) for path, value in answers if os.fsdecode(value) not in _NO_VALUE}


def _stored_contents(checkout: Checkout, blobs: list[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """One git process answers for them all, since it unpacks each version of a file from the one that it last gave."""
    command = ["git", f"--git-dir={checkout.common_dir}", "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=checkout.root) as git:
        assert git.stdin
        assert git.stdout
        for blob in blobs:
            git.stdin.write(f"{blob.id}\n".encode())
            git.stdin.flush()
            # A header ends in the size, or in "missing". A line feed follows the content.
            size = git.stdout.readline().strip().rpartition(b" ")[2]
            data = b""
            if size.isdigit():
                data = git.stdout.read(int(size))
            if not size.isdigit() or git.stdout.read(1) != b"\n":
                raise GitError(f"git cannot read a version of {blob.path}. `git cat-file -p {blob.id}` says why.")
            yield blob, data
