"""What may go into a file that the user names for output."""

import os
from pathlib import Path

from ralph_mem.errors import InvalidInputError
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project


def shareable_scope(project: Project, path: Path | None, scope: Scope | None) -> Scope | None:
    """The scope to which a file written at `path` must keep, so that nothing private is committed."""
    if path and _holds_memory(project, path):
        raise InvalidInputError(f"{path} is one of the memory files, so it is not overwritten. Choose another.")
    if scope is Scope.PROJECT or path is None or not would_commit(path):
        return scope
    if scope:
        raise InvalidInputError(f"git does not ignore {path}, so {scope} memory cannot go there. Choose another place.")
    project.notify(f"git does not ignore {path}, so personal and global memory is left out of it.")
    return Scope.PROJECT


def would_commit(path: Path) -> bool:
    """Whether git could pick up a file written there."""
    real = Path(os.path.realpath(path))
    checkout = Checkout.around(next(folder for folder in real.parents if folder.is_dir()))
    if checkout is None or real.is_relative_to(checkout.common_dir):
        return False
    return not checkout.ignored([str(real)])


def _holds_memory(project: Project, path: Path) -> bool:
    real = Path(os.path.realpath(path))
    for files in project.files.values():
        ours = (files.memories, files.side_file, files.settings, files.tasks, *files.records.values())
        if real in map(Path.resolve, ours) or real.parent == files.notes.resolve():
            return True
    return False
