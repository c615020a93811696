"""What we ask git about files, branches and refs.

Paths are relative to the project's folder. Where git cannot answer, `GitError` says why.
"""

import os
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from ralph_mem.git import log
from ralph_mem.git.repo import NONE_FOUND, Checkout

_ORIGIN = "origin"
_COMMITS_PER_COMMAND = 500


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
        if tag == "S" and mode.startswith(log.FILE_MODE):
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


def changed_files(checkout: Checkout, pathspecs: Iterable[str] = (".",), *, with_ignored: bool = False) -> list[str]:
    """What `git status` reports."""
    prefix = checkout.root.relative_to(checkout.top).as_posix() + "/"
    ignored = "--ignored=traditional" if with_ignored else "--ignored=no"
    lines = checkout.paths("status", "--porcelain", "--no-renames", "--untracked-files=all", ignored, "--", *pathspecs)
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
    [data] = log.read_objects(checkout, [f"{revision}:./{path}"])
    return data or b""


def is_partial(checkout: Checkout) -> bool:
    """Whether the clone fetches old files only when they are asked for."""
    keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
    return bool(checkout.line("config", "--get-regexp", keys, empty_on=NONE_FOUND))


def tips_of_own_branch(checkout: Checkout) -> list[str]:
    """Where each remote has the branch that is checked out."""
    return checkout.line("for-each-ref", "--format=%(objectname)", f"refs/remotes/*/{checkout.branch}").split()


def kept_tips(checkout: Checkout) -> list[str]:
    """The commits of every ref, every worktree's HEAD and every stash."""
    tips = checkout.line("rev-list", "--no-walk", "--all").split()
    if commit_named(checkout, "refs/stash"):
        tips += checkout.line("rev-list", "--walk-reflogs", "refs/stash", "--").split()
    return tips


def tips_of_local_branches(checkout: Checkout) -> list[str]:
    """Where the remotes have the branches that this clone has too."""
    listing = checkout.line("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
    references = [line.split(" ", 1) for line in listing.splitlines()]
    local = {name.removeprefix("refs/heads/") for _, name in references if name.startswith("refs/heads/")}
    on_remotes = [(commit, name) for commit, name in references if name.startswith("refs/remotes/")]
    return [commit for commit, name in on_remotes if name.split("/", 3)[-1] in local]


def tips_ever_seen(checkout: Checkout) -> list[str]:
    """Where the remote branches stand, and where their reflogs say that they stood."""
    tips = checkout.line("rev-list", "--no-walk", "--remotes").split()
    if tips:
        tips += checkout.line("rev-list", "--walk-reflogs", "--remotes").split()
    return tips


def existing(checkout: Checkout, commits: Iterable[str]) -> list[str]:
    """Those that git has not pruned, each once."""
    given = "".join(f"{commit}\n" for commit in dict.fromkeys(commits) if commit.isalnum())
    answers = checkout.line("cat-file", "--batch-check=%(objectname) %(objecttype)", given=given).splitlines()
    return [answer.partition(" ")[0] for answer in answers if answer.endswith(" commit")]


def common_ancestor(checkout: Checkout, commits: Collection[str]) -> str:
    """Empty if there is none, or if one of the commits is unborn or has been pruned."""
    remaining = existing(checkout, commits)
    if not remaining or len(remaining) < len(commits):
        return ""
    found = remaining.pop()
    # In batches, since a command line has a limit.
    while remaining and found:
        batch, remaining = remaining[:_COMMITS_PER_COMMAND], remaining[_COMMITS_PER_COMMAND:]
        found = checkout.line("merge-base", "--octopus", found, *batch, empty_on=NONE_FOUND)
    return found


def tips_left_behind(checkout: Checkout) -> list[str]:
    """Where HEAD stood each time that it left a branch. That is the last trace of one that has been deleted since."""
    if not checkout.head:
        return []
    moves = checkout.line("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--").splitlines()
    return [before.split()[0] for move, before in pairwise(moves) if move.partition(" ")[2].startswith("checkout:")]


def has_other_branches(checkout: Checkout) -> bool:
    """Whether there is more than one, here and on the remotes."""
    return "\n" in checkout.line("for-each-ref", "--count=2", "--format=%(objectname)", "refs/heads", "refs/remotes")


def remotes(checkout: Checkout) -> list[str]:
    return checkout.line("remote").split()


class DefaultBranch(NamedTuple):
    """A commit is empty where the branch does not exist, and all is empty if there is none."""

    name: str = ""
    local: str = ""
    on_remote: str = ""

    @property
    def commit(self) -> str:
        return self.local or self.on_remote

    @property
    def tips(self) -> list[str]:
        return list(filter(None, (self.local, self.on_remote)))


def default_branch(checkout: Checkout) -> DefaultBranch:
    """That of `origin`, or else of the first remote."""
    known = remotes(checkout)
    remote = f"refs/remotes/{known[0] if known and _ORIGIN not in known else _ORIGIN}/"
    if remote_head := checkout.line("symbolic-ref", "--quiet", f"{remote}HEAD", empty_on=NONE_FOUND):
        names = [remote_head.removeprefix(remote)]
    else:
        names = ["main", "master", "trunk", *([checkout.main.branch] if checkout.main else [])]
    references = [prefix + name for name in names for prefix in ("refs/heads/", remote)]
    listing = checkout.line("for-each-ref", "--format=%(refname) %(objectname)", *references).splitlines()
    commits = dict(line.split() for line in listing)
    for name in names:
        branch = DefaultBranch(name, commits.get(f"refs/heads/{name}", ""), commits.get(remote + name, ""))
        if branch.commit:
            return branch
    return DefaultBranch()


def is_on_default_branch(checkout: Checkout) -> bool:
    """A detached HEAD counts if that branch has its commit or, where none is known, if no other points there."""
    default = default_branch(checkout)
    if not checkout.head or checkout.branch == default.name:
        return True
    if not checkout.is_detached:
        return False
    if default.tips:
        return any(merge_base(checkout, checkout.head, tip) == checkout.head for tip in default.tips)
    return not checkout.line("for-each-ref", "--points-at=HEAD", "refs/heads", "refs/remotes", "refs/pull")


def ever_held(checkout: Checkout, tips: Iterable[str]) -> set[str]:
    """The files in the project's folder that these commits or their ancestors have had."""
    commits = checkout.line("rev-list", "--full-history", *tips, "--", ".").split()
    return {change.path for change in log.file_changes(checkout, commits, ["."], with_merges=True)}


def fork_point(checkout: Checkout) -> str:
    """The last commit that HEAD shares with the default branch. Empty on that branch itself, or if there is none."""
    default = default_branch(checkout)
    if default.name == checkout.branch:
        return ""
    return merge_base(checkout, checkout.head, default.commit)
