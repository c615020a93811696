"""Noting what the index rests on, so that a later hook can tell from signatures alone that it is still current."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ralph_mem.doubts.check import Doubts
from ralph_mem.files.signature import file_signature
from ralph_mem.hooks.conversation import Checkpoint, Conversation
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.store import layout
from ralph_mem.store.layout import ScopeFiles, memory_files


def take_checkpoint(project: Project, conversation: Conversation, doubts: Doubts) -> Checkpoint:
    """The signatures are taken first, so that a change made during the refresh shows in them."""
    signatures = {path: file_signature(path) for path in _paths(project)} | project.packages.signatures
    if project.sources:
        signatures |= project.sources.signatures
    saved = conversation.checkpoint()
    if saved and saved.signatures == signatures:
        return saved
    with project.index.open() as snapshot:
        is_current_on_disk = snapshot.is_on_disk()
        cited = snapshot.cited_paths()
    checkpoint = Checkpoint(signatures, doubts.new_paths(cited))
    if is_current_on_disk and doubts.is_complete:
        conversation.save_checkpoint(checkpoint)
    return checkpoint


def _paths(project: Project) -> Iterator[str]:
    """Those that do not exist count too, since they may appear."""
    for files in project.files.values():
        yield from _scope_paths(files)
    # A worktree that uses the main checkout's file may get one of its own.
    for relative in layout.PROJECT_FILES:
        yield os.fspath(project.root / relative)
    yield from map(os.fspath, project.hidden.paths)
    if project.checkout:
        # Git writes its index for every rename, and for every commit or switch that brings one.
        yield os.fspath(project.checkout.git_dir / "index")
        yield os.fspath(project.checkout.git_dir / "HEAD")
        yield os.fspath(project.checkout.common_dir / "worktrees")
        for sibling in project.checkout.siblings():
            with suppress(StorageError):
                yield from _scope_paths(ScopeFiles.project(sibling.root.joinpath))


def _scope_paths(files: ScopeFiles) -> Iterator[str]:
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
