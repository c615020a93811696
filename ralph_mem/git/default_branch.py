"""The repository's default branch."""

from ralph_mem.git import questions
from ralph_mem.git.checkout import NONE_FOUND, Checkout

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
    return questions.merge_base(checkout, checkout.head, commit)


def _found(checkout: Checkout, *, on_remote: bool) -> tuple[str, str]:
    prefixes = ["refs/heads/", _REMOTE]
    if on_remote:
        prefixes.reverse()
    for name in _likely_names(checkout):
        for prefix in prefixes:
            if commit := questions.commit_named(checkout, prefix + name):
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
