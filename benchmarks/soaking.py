"""What the episodes of the git soak share."""

import subprocess

from ralph_mem import Workspace


def git(root, *arguments):
    """Whether it worked. Many are tried where they cannot, such as dropping a stash when there is none."""
    return subprocess.run(["git", *arguments], cwd=root, capture_output=True).returncode == 0


def output_of_git(root, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()


def workspace(root):
    return Workspace(root, on_warning=lambda _message: None)


def name_of(memory):
    """A memory's text is its name and a version, so the check needs no ids, which a move may change."""
    return memory.content.split()[0]
