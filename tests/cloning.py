"""A teammate's clone, which has git's history and nothing personal."""

from tests.driving import Folder


def cloned(repo, *options, name="clone"):
    target = repo.root.parent / name
    repo.git("clone", *options, repo.root.as_uri(), str(target))
    return Folder(target)
