"""The two branches that git is joining while it runs the merge driver, and what a file went through on each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ralph_mem.git import objects, questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.finding import read_line

# `git merge` sets a variable with this prefix and the id of the commit that it merges.
_MERGED_COMMIT = "GITHEAD_"


class Sides(NamedTuple):
    ours: str
    theirs: str
    #: In a rebase, the one commit of theirs that is being replayed.
    replayed: str | None = None


def being_joined(checkout: Checkout, environ: Mapping[str, str]) -> Sides | None:
    """None for a cherry-pick, a revert or a stash. Each of those asks for one change, whatever came before it."""
    named = {name.removeprefix(_MERGED_COMMIT) for name in environ if name.startswith(_MERGED_COMMIT)}
    merged = named - {checkout.head}
    if len(merged) == 1:
        return Sides(checkout.head, merged.pop())
    rebase = checkout.git_dir / "rebase-merge"
    # A line of the to-do list is a command and then its commit.
    last_done = read_line(rebase / "done").rpartition("\n")[2].split()
    if len(last_done) < 2:
        return None
    replayed = questions.commit_named(checkout, last_done[1])
    if not replayed:
        return None
    return Sides(read_line(rebase / "onto"), read_line(rebase / "orig-head"), replayed)


def commits_since(checkout: Checkout, fork: str, tip: str) -> list[str]:
    """The branch's own line of commits that descend from `fork`, the oldest first."""
    descendants = set(checkout.line("rev-list", "--ancestry-path", f"{fork}..{tip}", "--").split())
    own_line = checkout.line("rev-list", "--first-parent", "--reverse", f"{fork}..{tip}", "--").split()
    return [commit for commit in own_line if commit in descendants]


def changes_to(checkout: Checkout, path: str, commits: Sequence[str]) -> dict[str, objects.Blob]:
    """The file's version in each of these commits that has another than the commit before it."""
    asked = "".join(f"{commit}:./{path}\n" for commit in commits)
    answers = checkout.run("cat-file", "--batch-check=%(objectname)", given=asked).splitlines()
    changes = {}
    previous = None
    for commit, answer in zip(commits, answers, strict=False):
        if answer != previous and not answer.endswith(b" missing"):
            changes[commit] = objects.Blob(path, answer.decode())
        previous = answer
    return changes


def contents(checkout: Checkout, changes: Mapping[str, objects.Blob]) -> Iterator[bytes]:
    for _, data in objects.contents(checkout, list(changes.values())):
        yield data
