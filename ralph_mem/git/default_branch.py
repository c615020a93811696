"""Where a branch left the repository's default branch."""

from ralph_mem.git import questions
from ralph_mem.git.checkout import NONE_FOUND, Checkout

_REMOTE = "refs/remotes/origin/"


def fork_point(checkout: Checkout) -> str:
    """The last commit that HEAD shares with the default branch. Empty on that branch itself, or if there is none."""
    for name in _likely_names(checkout):
        if name == checkout.branch:
            return ""
        for reference in (f"refs/heads/{name}", f"{_REMOTE}{name}"):
            if tip := questions.commit_named(checkout, reference):
                return questions.merge_base(checkout, checkout.head, tip)
    return ""


def _likely_names(checkout: Checkout) -> list[str]:
    remote = checkout.line("symbolic-ref", "--quiet", f"{_REMOTE}HEAD", empty_on=NONE_FOUND)
    if remote:
        return [remote.removeprefix(_REMOTE)]
    names = ["main", "master", "trunk"]
    if checkout.main:
        names.append(checkout.main.branch)
    return names
