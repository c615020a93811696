"""Reading commits: which there are, what each changed, and what their files hold.

Paths are relative to the project's folder, unless a function says otherwise.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import GitError

# The user's settings must not change the shape of what git prints, nor have it run their programs.
_PLAIN = ("--relative", "--no-color", "--no-ext-diff", "--no-textconv")
_LOG = ("--stdin", "--no-show-signature", "--no-color", "--encoding=UTF-8")
# Exactly the commits that are given, whether or not they touch the paths.
_EACH_COMMIT = (*_LOG, "--no-walk=unsorted", "--root", "--full-history", "--sparse")
_PATCH = (*_PLAIN, "--patch", "--unified=0", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
# A larger file of code is generated or data. Git takes it for binary, and so gives no lines.
_PATCH_SETTINGS = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")
# The attributes under which a checked-out file differs from its blob in more than line ends.
_FILTER_ATTRIBUTES = ("filter", "working-tree-encoding", "ident")
#: The modes of plain files start so. Symlinks and submodules have others.
FILE_MODE = "100"
_BYTES_PER_BATCH = 16 * 1024 * 1024
# `git revert` writes both of these. A hosting site's squash of it may keep only the subject, with a number after it.
_REVERT_BODY = r"(?m)^This reverts commit ([0-9a-f]{7,})"
_REVERT_SUBJECT = r'Revert "(.+)"'
_NUMBER_OF_REQUEST = r" \([#!]\d+\)"
_SHORTEST_ID = 7


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    #: When it was written, in ISO 8601 and the author's time zone.
    time: str
    subject: str


class Blob(NamedTuple):
    """One version of a file."""

    path: str
    id: str


class FileChange(NamedTuple):
    commit: str
    #: Git's letter for it: A, D, M or T.
    status: str
    path: str
    #: The new version's id. None if no plain file is left.
    blob: str | None


class FilePatch(NamedTuple):
    #: Empty for what is not committed.
    commit: str
    #: The file's path before the change. Empty for a new file.
    path: str
    removed: list[bytes]
    added: list[bytes]


def list_commits(checkout: Checkout, tips: Iterable[str], exclude: str = "") -> list[Commit]:
    """The tips and their ancestors, parents first, without `exclude` and its ancestors. An empty name is no commit."""
    revisions = [tip for tip in tips if tip]
    if not revisions:
        return []
    if exclude:
        revisions.append(f"^{exclude}")
    options = (*_LOG, "-z", "--date-order", "--reverse", "--format=%H%n%P%n%aN%n%aI%n%s")
    commits = []
    for record in checkout.run("log", *options, "--", given="\n".join(revisions)).split(b"\0")[:-1]:
        commit, parents, author, time, subject = record.decode(errors="replace").split("\n", 4)
        commits.append(Commit(commit, tuple(parents.split()), author, time, subject))
    return commits


def revert_messages(checkout: Checkout, revisions: str) -> dict[str, str]:
    """By id, the message of each of these commits that reverts another."""
    return _find_messages(checkout, revisions, "^This reverts commit ", '^Revert "', '^Reapply "')


def _find_messages(checkout: Checkout, revisions: str, *patterns: str) -> dict[str, str]:
    options = (*_LOG, "-z", "--basic-regexp", *(f"--grep={pattern}" for pattern in patterns), "--format=%H %B")
    records = checkout.run("log", *options, "--", given=revisions).split(b"\0")[:-1]
    parts = (record.decode(errors="replace").partition(" ") for record in records)
    return {commit: message for commit, _, message in parts}


def find_reverts(checkout: Checkout, commits: Sequence[Commit]) -> dict[Commit, list[Commit]]:
    """Each revert among the commits that `list_commits` gave for one tip, with those of them that it took back.

    Its message names them by their ids, or else quotes the title of one, which is taken for the last with that title.
    """
    messages = revert_messages(checkout, commits[-1].id) if commits else {}
    if not messages:
        return {}
    # GitHub's merge has the title of the request in its body.
    merges = _find_messages(checkout, commits[-1].id, "^Merge pull request #")
    by_id: dict[str, Commit] = {}
    by_title: dict[str, Commit] = {}
    found: dict[Commit, list[Commit]] = {}
    for commit in commits:
        title = _plain_title(commit.subject)
        if commit.id in messages:
            starts = re.findall(_REVERT_BODY, messages[commit.id])
            candidates = ((start, by_id.get(start[:_SHORTEST_ID])) for start in starts)
            named = [each for start, each in candidates if each and each.id.startswith(start)]
            quoted = re.match(_REVERT_SUBJECT, title)
            if not named and quoted and quoted[1] in by_title:
                named = [by_title[quoted[1]]]
            if named or quoted:
                found[commit] = named + [each for target in named for each in _merged_reverts(checkout, target, found)]
        by_id[commit.id[:_SHORTEST_ID]] = by_title[title] = commit
        if len(commit.parents) > 1 and commit.id in merges:
            by_title[_plain_title(merges[commit.id].partition("\n\n")[2].partition("\n")[0])] = commit
    return found


def _plain_title(subject: str) -> str:
    """Without the numbers of requests, and with git's word for the revert of a revert spelt out."""
    return re.sub(r'Reapply "(.+)"', r'Revert "Revert "\1""', re.sub(_NUMBER_OF_REQUEST, "", subject))


def _merged_reverts(checkout: Checkout, merge: Commit, reverts: Collection[Commit]) -> list[Commit]:
    """Those that a merge brought in, if its branch ends with one."""
    if len(merge.parents) == 1 or not any(revert.id in merge.parents[1:] for revert in reverts):
        return []
    return [each for each in list_commits(checkout, merge.parents[1:], exclude=merge.parents[0]) if each in reverts]


def shallow_ends(checkout: Checkout) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    return set(read_line(checkout.common_dir / "shallow").split())


def file_changes(
    checkout: Checkout, commits: Iterable[str], pathspecs: Iterable[str] = (), *, with_merges: bool = False
) -> Iterator[FileChange]:
    """The files that these commits touched. A merge is compared with its first parent, if at all."""
    given = "\n".join(commits)
    if not given:
        # Git would take that for HEAD.
        return
    merges = "--diff-merges=first-parent" if with_merges else "--diff-merges=off"
    options = (*_EACH_COMMIT, *_PLAIN, merges, "--raw", "--no-abbrev", "--no-renames")
    fields = iter(checkout.paths("log", *options, "--format=%H", "--", *pathspecs, given=given))
    commit = ""
    for field in map(str.strip, fields):
        if field.startswith(":"):
            _, mode, _, blob, status = field.split()
            yield FileChange(commit, status, next(fields), blob if mode.startswith(FILE_MODE) else None)
        else:
            commit = field


def last_with_plain_file(checkout: Checkout, path: str) -> str | None:
    """The short id of the last commit that wrote a plain file at this path."""
    commits = checkout.line("rev-list", "HEAD", "--", path).split()
    for change in file_changes(checkout, commits, [path], with_merges=True):
        if change.blob:
            return checkout.line("rev-parse", "--short", change.commit)
    return None


def find_renames(checkout: Checkout, commit: str) -> dict[str, str]:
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


def patches(checkout: Checkout, commits: Iterable[str], pathspecs: Sequence[str]) -> Iterator[FilePatch]:
    """What these commits did to the files that they changed or deleted. This is for code, never for memory files."""
    options = (*_EACH_COMMIT, *_PATCH, "--diff-filter=DM", "--format=commit %H")
    output = checkout.run(*_PATCH_SETTINGS, "log", *options, "--", *pathspecs, given="\n".join(commits))
    # Each line of a file has a sign before it, so none can pass for the start of a commit or of a file.
    for section in (b"\n" + output).split(b"\ncommit ")[1:]:
        commit, _, diffs = section.partition(b"\n")
        yield from _parse_diffs(commit.decode(), diffs)


def uncommitted_patches(checkout: Checkout, pathspecs: Sequence[str]) -> Iterator[FilePatch]:
    return _parse_diffs("", checkout.run(*_PATCH_SETTINGS, "diff-index", *_PATCH, "HEAD", "--", *pathspecs))


def _parse_diffs(commit: str, diffs: bytes) -> Iterator[FilePatch]:
    for diff in (b"\n" + diffs).split(b"\ndiff --git ")[1:]:
        header, _, hunks = diff.partition(b"\n@@")
        # Git ends a path that has a space with a tab.
        path = header.partition(b"\n--- a/")[2].partition(b"\n")[0].removesuffix(b"\t")
        lines = hunks.split(b"\n")[1:]
        removed = [line[1:] for line in lines if line.startswith(b"-")]
        added = [line[1:] for line in lines if line.startswith(b"+")]
        yield FilePatch(commit, os.fsdecode(path), removed, added)


def blobs_under(checkout: Checkout, commit: str, folders: Iterable[str]) -> list[Blob]:
    """The plain files that a commit has in these folders."""
    blobs = []
    for entry in checkout.paths("ls-tree", "-r", commit, "--", *folders):
        description, _, path = entry.partition("\t")
        mode, _, blob_id = description.split()
        if mode.startswith(FILE_MODE):
            blobs.append(Blob(path, blob_id))
    return blobs


def read_objects(checkout: Checkout, names: Sequence[str]) -> list[bytes | None]:
    """The stored bytes of each object, or None for one that is not there. No name may hold a line feed."""
    output = checkout.run("cat-file", "--batch", given="".join(f"{name}\n" for name in names))
    objects: list[bytes | None] = []
    position = 0
    for _ in names:
        # A header ends in the size, or in "missing". A line feed follows the content.
        start = output.index(b"\n", position) + 1
        size = output[position:start].split()[-1]
        if size.isdigit():
            objects.append(output[start : start + int(size)])
            position = start + int(size) + 1
        else:
            objects.append(None)
            position = start
    return objects


def sizes(checkout: Checkout, blobs: Sequence[Blob]) -> dict[Blob, int]:
    """The size of each blob before any filter. Raises `GitError` if git lacks one."""
    if not blobs:
        return {}
    given = "".join(f"{blob.id}\n" for blob in blobs)
    lines = checkout.line("cat-file", "--batch-check=%(objectsize)", given=given).split("\n")
    answers = dict(zip(blobs, lines, strict=True))
    for blob, answer in answers.items():
        if not answer.isdigit():
            raise GitError(f"git cannot read a version of {blob.path}. `git cat-file -p {blob.id}` says why.")
    return {blob: int(answer) for blob, answer in answers.items()}


def contents(checkout: Checkout, blobs: Sequence[Blob]) -> Iterator[tuple[Blob, bytes]]:
    """Each blob in order, as a checkout would write it, through any smudge filter. Few are in memory at a time."""
    filtered = _filtered_paths(checkout, {blob.path for blob in blobs})
    folder = checkout.root.relative_to(checkout.top)
    for batch in _batches(blobs, sizes(checkout, blobs)):
        for blob, data in zip(batch, read_objects(checkout, [blob.id for blob in batch]), strict=True):
            if blob.path in filtered:
                # In a batch, git gives each file's size before the filter, so that its end cannot be found.
                data = checkout.run("cat-file", "--filters", f"--path={(folder / blob.path).as_posix()}", blob.id)
            yield blob, data or b""


def _batches(blobs: Sequence[Blob], sizes: dict[Blob, int]) -> Iterator[list[Blob]]:
    batch: list[Blob] = []
    total = 0
    for blob in blobs:
        if batch and total + sizes[blob] > _BYTES_PER_BATCH:
            yield batch
            batch, total = [], 0
        batch.append(blob)
        total += sizes[blob]
    if batch:
        yield batch


def _filtered_paths(checkout: Checkout, paths: set[str]) -> set[str]:
    if not paths:
        return set()
    given = "".join(f"{path}\0" for path in paths)
    # Git prints three fields for each question: the path, the attribute and its value.
    fields = checkout.run("check-attr", "-z", "--stdin", *_FILTER_ATTRIBUTES, given=given).split(b"\0")
    answers = zip(fields[0::3], fields[2::3], strict=False)
    return {os.fsdecode(path) for path, value in answers if value not in (b"unspecified", b"unset")}
