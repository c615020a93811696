"""Keeping private memory out of what git commits, and a clone's files out of what is trusted.

Where git cannot answer, each guard takes the safe side and gives git's reason.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ralph_mem.formats.kinds import KINDS
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model.citations import Citation
from ralph_mem.model.errors import GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.store.layout import ScopeFiles, list_files, subfolders


class PrivateFolder:
    """The folder of a personal or global scope. Git is asked once which of its files it tracks."""

    def __init__(self, files: ScopeFiles, project_checkout: Checkout | None) -> None:
        self._files = files
        self._project_checkout = project_checkout

    def hide(self) -> None:
        self._files.make_private()

    def refuse_tracked(self, path: Path) -> None:
        try:
            is_tracked = path in self._tracked or self._leads_to_tracked(path)
        except GitError as error:
            raise GitError(f"Cannot tell whether git tracks {path}, so it is not written. {error}") from None
        if is_tracked:
            raise StorageError(
                f"git tracks {path}, so personal memory would be committed. Run `git rm --cached` on it."
            )

    @cached_property
    def _tracked(self) -> set[Path]:
        folder = self._files.folder
        if self._files.scope is Scope.GLOBAL and not self._is_in_project(folder):
            # People keep their home folder in a repository of their own, on purpose.
            return set()
        checkout = _checkout_that_sees(Path(os.path.realpath(folder)))
        if checkout is None:
            return set()
        return {folder / relative for relative in queries.tracked(checkout, ".")}

    def _leads_to_tracked(self, path: Path) -> bool:
        """Whether a personal file is a symlink to one that git tracks."""
        if self._files.scope is Scope.GLOBAL or not path.is_symlink():
            return False
        return _is_tracked(path)

    def _is_in_project(self, folder: Path) -> bool:
        main = self._project_checkout and self._project_checkout.main
        return main is not None and folder.is_relative_to(main.root)


def came_with_clone(files: ScopeFiles) -> bool:
    """Whether a scope's settings file is one that git tracks, and so may be anyone's."""
    if files.scope is not Scope.PERSONAL:
        return files.scope is Scope.PROJECT
    return _is_tracked(files.settings)


def _is_tracked(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    checkout = _checkout_that_sees(real.parent)
    return checkout is not None and bool(queries.tracked(checkout, f":(icase){real.name}"))


def shareable_scope(
    all_files: Iterable[ScopeFiles], path: Path | None, scope: Scope | None, notify: Warn
) -> Scope | None:
    """The scope to which a file written at `path` must keep, so that nothing private is committed."""
    if path is None:
        return scope
    if any(_holds_memory(files, path) for files in all_files):
        raise InvalidInputError(f"{path} is one of the memory files, so it is not overwritten. Choose another.")
    if scope is Scope.PROJECT:
        return scope
    try:
        if not would_commit(path):
            return scope
        risk = f"git does not ignore {path}"
    except GitError as error:
        notify(str(error))
        risk = f"git cannot say whether it ignores {path}"
    if scope:
        raise InvalidInputError(f"{risk}, so {scope} memory cannot go there. Choose another place.")
    notify(f"{risk}, so personal and global memory is left out of it.")
    return Scope.PROJECT


def is_ignored(root: Path, path: Path) -> bool:
    """Whether git is told to ignore a file, under its own name or as a symlink's target. That makes it private.

    A project that git ignores as a whole commits nothing, so there no file is more private than its memory.
    """
    for place in {Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))}:
        checkout = Checkout.around(next(folder for folder in place.parents if folder.is_dir()))
        # A repository may itself lie in an ignored folder of the project.
        while checkout:
            is_around_project = root.is_relative_to(checkout.top)
            if place.is_relative_to(checkout.common_dir) or queries.ignored(checkout, [str(place)]):
                return not (is_around_project and root != checkout.top and not would_commit(root))
            if is_around_project or not checkout.top.is_relative_to(root):
                break
            place, checkout = checkout.top, Checkout.around(checkout.top.parent)
    return False


def refuse_ignored_snippet(root: Path, memory: Memory) -> None:
    if memory.scope is not Scope.PROJECT or memory.memory_type is not MemoryType.SNIPPET or not memory.files:
        return
    path = Citation.parse(memory.files[0]).path
    if is_ignored(root, root / path):
        raise InvalidInputError(
            f"git ignores {path}, so a snippet of it cannot go in the project's memory, which is committed. "
            "Keep it with --scope personal."
        )


def would_commit(path: Path) -> bool:
    """Whether git could pick up a file written there."""
    real = Path(os.path.realpath(path))
    checkout = _checkout_that_sees(next(folder for folder in real.parents if folder.is_dir()))
    return checkout is not None and not queries.ignored(checkout, [str(real)])


def _checkout_that_sees(folder: Path) -> Checkout | None:
    """The checkout that could commit a folder's files. Nothing inside git's own folder is ever committed."""
    checkout = Checkout.around(folder)
    if checkout is None or folder.is_relative_to(checkout.common_dir):
        return None
    return checkout


def _holds_memory(files: ScopeFiles, path: Path) -> bool:
    real = os.path.realpath(path)
    folders = [os.fspath(files.notes), *subfolders(files.notes), os.fspath(files.pending)]
    if os.path.dirname(real) in map(os.path.realpath, folders):
        return True
    ours = [os.fspath(files.settings), os.fspath(files.tasks)]
    for kind in KINDS:
        if not kind.is_one_of_many:
            ours += list_files(kind, files)
    return real in map(os.path.realpath, ours)
