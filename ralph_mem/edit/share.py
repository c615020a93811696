"""`promote --to FOLDER`: moving a lesson to an organisation's store, which nothing else writes."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from ralph_mem.edit.change import attach
from ralph_mem.edit.delete import new_removal, report_current_again
from ralph_mem.edit.move import relink, transfer
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.model import validation
from ralph_mem.model.errors import InvalidInputError, StorageError
from ralph_mem.model.memory import SIGNAL_TYPES, Link, Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import layout, locations, privacy
from ralph_mem.store.journal import Journal
from ralph_mem.store.pending.store import PendingStore
from ralph_mem.store.store import Store
from ralph_mem.store.write import Writer


def share(project: Project, memory: Memory, name: str, *, allow_secret: bool) -> Memory:
    """Move one of our own memories to the store that `sources` has as `name`. The archive keeps the original."""
    label, folder = _find_store(project, name)
    if memory.memory_type in SIGNAL_TYPES:
        raise InvalidInputError(f"A {memory.memory_type} is about this project alone, so it cannot go to {label}.")
    committed = replace(memory, scope=Scope.PROJECT)
    admitted = validation.admitted(committed, allow_secret=allow_secret)
    privacy.refuse_ignored_snippet(project.root, committed)
    checkout = Checkout.around(folder)
    destination = _open_store(project, folder, checkout)
    advice = _advise(project, folder, checkout)
    theirs = {other.id for other in destination.find(None)}

    def revise(old: Memory) -> Memory:
        """It names only the memories that are there, and keeps nothing that is about this checkout."""
        return replace(
            old,
            links=tuple(link for link in old.links if link.other in theirs),
            supersedes=tuple(other for other in (*old.supersedes, *old.overrides) if other in theirs),
            overrides=(),
            task=None,
            fingerprints=(),
            accepted=(),
            allowed_secrets=admitted.allowed_secrets,
        )

    # A link with a memory that stays is handed over to that end.
    with project.index.open(local=True) as snapshot:
        staying = [(link, end) for link in memory.links for end in snapshot.with_id(link.other)[:1]]
    for link, end in staying:
        attach(project, end, Link(memory.id, link.why, not link.inbound))
    removal = new_removal(project, memory.scope)
    copy = transfer(project, memory, destination, revise, lambda leaving: removal.keep(leaving, f"promoted to {label}"))
    if copy.id != memory.id:
        relink(project, memory.id, copy.id, {memory.scope, Scope.PERSONAL})
    report_current_again(project.index, [memory], project.notify)
    project.notify(advice)
    return replace(copy, origin=label)


def _find_store(project: Project, name: str) -> tuple[str, Path]:
    stores = project.sources.shared if project.sources else {}
    for label, folder in stores.items():
        if os.path.normpath(name) == os.path.normpath(label) or Path(os.path.realpath(project.root / name)) == folder:
            return label, folder
    raise InvalidInputError(
        f"{name} is neither a scope nor a memory store that the committed `sources` names. "
        f"Give one of {', '.join([*Scope, *stores])}. A submodule must be checked out, and have had `ralph-mem init`."
    )


def _open_store(project: Project, folder: Path, checkout: Checkout | None) -> Store:
    """Its settings and its personal folder are not read, and no symlink in it is followed."""
    files = layout.ScopeFiles.project(folder.joinpath)
    for path in (files.memories, files.side_file, files.notes, files.pending, *files.records.values()):
        if Path(os.path.realpath(path)) != path:
            raise StorageError(f"{path} is or lies behind a symlink, so nothing is written there. Remove the link.")
    writer = Writer(project.lock_timeout)
    if checkout:
        writer.journal = Journal(locations.place_to_write(checkout, locations.JOURNAL), folder, checkout, project.now)
    if os.path.isdir(files.pending):
        return PendingStore(files, writer, project.warn, project.now, is_on=True)
    return Store(files, writer, project.warn)


def _advise(project: Project, folder: Path, checkout: Checkout | None) -> str:
    if checkout is None:
        return f"Other projects get it with their next copy of {folder}."
    if project.checkout and checkout.top == project.checkout.top:
        prefix = shlex.quote(folder.relative_to(checkout.top).as_posix())
        return f"Commit the change. For a subtree, then run `git subtree push --prefix {prefix} REMOTE BRANCH`."
    place = shlex.quote(os.path.relpath(folder))
    # A submodule's HEAD is mostly detached, so the push names the branch.
    branch = shlex.quote(queries.default_branch(checkout).name or "main")
    return (
        f"To share it, run `git -C {place} add --all && git -C {place} commit -m 'Add a lesson' && "
        f"git -C {place} push origin HEAD:{branch}`. Then commit the submodule's new commit and this project's memory."
    )
