"""Noting which files the index rests on, so that a later hook can tell from their stamps that it is still current."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ralph_mem.errors import StorageError, ignore
from ralph_mem.files.stamps import stamp
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import Doubts
from ralph_mem.project.ledger import Ledger
from ralph_mem.stores import layout
from ralph_mem.stores.kinds import memory_files
from ralph_mem.stores.layout import ScopeFiles


def watch(project: Project, ledger: Ledger, doubts: Doubts) -> dict[str, str]:
    """Returns the new path of each cited one that was renamed, which is noted too.

    The stamps are taken first, so that a change made during the refresh shows in them.
    """
    stamps = {path: stamp(path) for path in _paths(project)}
    if project.sources:
        stamps |= project.sources.stamps
    if stamps == ledger.watched():
        return ledger.new_paths()
    with project.index.open() as catalog:
        is_current_on_disk = catalog.is_on_disk()
        cited = catalog.cited_paths()
    new_paths = doubts.new_paths(cited)
    if is_current_on_disk and doubts.is_complete:
        ledger.watch(stamps, new_paths)
    return new_paths


def _paths(project: Project) -> Iterator[str]:
    """Those that do not exist count too, since they may appear."""
    for files in project.files.values():
        yield from _paths_of(files)
    # A worktree that uses the main checkout's file may get one of its own.
    for relative in layout.PROJECT_FILES:
        yield os.fspath(project.root / relative)
    if project.checkout:
        # Git writes its index for every rename, and for every commit or switch that brings one.
        yield os.fspath(project.checkout.git_dir / "index")
        yield os.fspath(project.checkout.git_dir / "HEAD")
        yield os.fspath(project.checkout.common_dir / "worktrees")
        for sibling in project.checkout.siblings():
            with suppress(StorageError):
                yield from _paths_of(ScopeFiles.project(sibling.root.joinpath))


def _paths_of(files: ScopeFiles) -> Iterator[str]:
    yield os.fspath(files.settings)
    # A folder comes before its listing, so that a file made in between is noticed.
    with suppress(StorageError):
        yield os.fspath(files.notes)
        yield from layout.subfolders(files.notes)
    with suppress(StorageError):
        yield os.fspath(files.pending)
    for _, path in memory_files(files, ignore):
        yield path
    if files.scope is Scope.PERSONAL:
        yield os.path.join(files.folder, layout.SESSIONS_FOLDER)
    for name in files.signal_files():
        yield os.path.join(files.folder, name)
