"""Committed files: which a commit has, which each commit changed, and what they hold once checked out."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from ralph_mem.errors import GitError
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.finding import read_line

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
