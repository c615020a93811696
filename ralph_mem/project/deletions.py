"""Telling a file that is gone for good from one that may live on, on the default branch or under another name.

Git finds a rename only within one commit, and only if half of the file is the same.
"""

import os

from ralph_mem.git import default_branch, log, questions
from ralph_mem.git.checkout import Checkout
from ralph_mem.project.code import MEMORY_FOLDERS
from ralph_mem.project.history import History


def is_final(history: History, path: str) -> bool:
    """For a file or folder that a commit deleted."""
    if _is_on_default_branch(history.checkout, path):
        return False
    return not any(_may_have_moved(history, file) for file in history.files_once_in(path) or [path])


def _is_on_default_branch(checkout: Checkout, path: str) -> bool:
    commit = default_branch.tip(checkout)
    return bool(commit and questions.files_under(checkout, commit, path))


def _may_have_moved(history: History, path: str) -> bool:
    """Whether a file of its kind came as it went, or a copy of it was made earlier."""
    commit = history.deleted_in(path)
    if commit is None:
        return False
    _, suffix = os.path.splitext(path)
    for added in log.added_anywhere(history.checkout, commit):
        if os.path.splitext(added)[1] == suffix and set(added.split("/")).isdisjoint(MEMORY_FOLDERS):
            return True
    copies = questions.files_like(history.checkout, f"{commit}~", path, "HEAD")
    if copies and (first := history.added_in(path)):
        copies -= questions.files_like(history.checkout, f"{commit}~", path, first)
    return bool(copies)
