"""What we ask git. Paths are relative to the project's folder. Where git cannot answer, `GitError` says why.

Which commits the refs of a clone keep, and what it knows of its remotes' branches.

The repository's default branch.
"""

import os
from collections.abc import Iterable, Sequence

from ralph_mem.git.discover import read_line
from ralph_mem.git.repo import NONE_FOUND, Checkout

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


_COMMITS_PER_COMMAND = 500


def tips_of_own_branch(checkout: Checkout) -> list[str]:
    """Where each remote has the branch that is checked out. It starts no git, and so misses a packed reference."""
    folder = checkout.common_dir / "refs/remotes"
    if not os.path.isdir(folder):
        return []
    tips = (read_line(folder / remote / checkout.branch) for remote in sorted(os.listdir(folder)))
    return [tip for tip in tips if tip.isalnum()]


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
    answers = checkout.run("cat-file", "--batch-check=%(objectname) %(objecttype)", given=given).decode().splitlines()
    return [answer.partition(" ")[0] for answer in answers if answer.endswith(" commit")]


def common_ancestor(checkout: Checkout, commits: Iterable[str]) -> str:
    """Empty if they have none."""
    remaining = list(commits)
    found = remaining.pop()
    # In batches, since a command line has a limit.
    while remaining and found:
        batch, remaining = remaining[:_COMMITS_PER_COMMAND], remaining[_COMMITS_PER_COMMAND:]
        found = checkout.line("merge-base", "--octopus", found, *batch, empty_on=NONE_FOUND)
    return found


_REMOTE = "refs/remotes/origin/"


def tip(checkout: Checkout, *, on_remote: bool = False) -> str:
    """Its commit here, or with `on_remote` there. Where only one has it, that one's. Empty if there is none."""
    _, commit = _found(checkout, on_remote=on_remote)
    return commit


def fork_point(checkout: Checkout) -> str:
    """The last commit that HEAD shares with the default branch. Empty on that branch itself, or if there is none."""
    name, commit = _found(checkout, on_remote=False)
    if name == checkout.branch:
        return ""
    return merge_base(checkout, checkout.head, commit)


def _found(checkout: Checkout, *, on_remote: bool) -> tuple[str, str]:
    prefixes = ["refs/heads/", _REMOTE]
    if on_remote:
        prefixes.reverse()
    for name in _likely_names(checkout):
        for prefix in prefixes:
            if commit := commit_named(checkout, prefix + name):
                return name, commit
    return "", ""


def _likely_names(checkout: Checkout) -> list[str]:
    remote = checkout.line("symbolic-ref", "--quiet", f"{_REMOTE}HEAD", empty_on=NONE_FOUND)
    if remote:
        return [remote.removeprefix(_REMOTE)]
    names = ["main", "master", "trunk"]
    if checkout.main:
        names.append(checkout.main.branch)
    return names
