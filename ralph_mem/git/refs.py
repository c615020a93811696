"""Which commits the refs of a clone keep, and what it knows of its remotes' branches."""

import os
from collections.abc import Iterable

from ralph_mem.git import questions
from ralph_mem.git.checkout import NONE_FOUND, Checkout
from ralph_mem.git.finding import read_line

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
    if questions.commit_named(checkout, "refs/stash"):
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
