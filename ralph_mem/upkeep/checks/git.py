"""Checks of how the memory files sit in git: worktrees, what is tracked, stashes, merges and pending changes."""

import os
import shlex
from collections.abc import Iterator
from functools import partial

from ralph_mem.files import lock, write
from ralph_mem.files.paths import real_target
from ralph_mem.formats.kinds import RAISE_FOLDER
from ralph_mem.git import queries
from ralph_mem.index.filters import Filter
from ralph_mem.model.errors import ignore
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recovery import archives
from ralph_mem.recovery.copies import personal_stashes
from ralph_mem.store import layout, sparse
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF
from ralph_mem.store.pending.store import PendingStore
from ralph_mem.upkeep import gc, merge_driver
from ralph_mem.upkeep.findings import Finding

OVER_LIMIT = "over-limit"
_SYMLINK_MODE = "120000"


def check_lock(project: Project) -> Iterator[Finding]:
    markdown = project.store(Scope.PROJECT).markdown
    if len(lock.lock_files(markdown.path)) > 1:
        message = "a symlink whose lock file is not shared, so Ralph's own writes here can erase those made elsewhere"
        yield Finding("unshared-lock", message, markdown.path, fix=partial(share_lock, markdown))


def share_lock(markdown: MemoriesFile) -> None:
    """Make a symlinked memories.md's lock file a link too, so that Ralph takes the real file's lock."""
    if len(lock.lock_files(markdown.path)) > 1:
        with markdown.locked():
            real_lock = os.path.realpath(lock.lock_beside(real_target(markdown.path)))
            write.link(lock.lock_beside(markdown.path), real_lock)


def check_repository(project: Project) -> Iterator[Finding]:
    """What git tracks and must not, and what it has not checked out."""
    checkout = project.checkout
    if checkout is None:
        return
    tracked = checkout.paths("ls-files", "--stage", "--", layout.MEMORIES, RAISE_FOLDER, layout.PERSONAL_FOLDER)
    for line in tracked:
        # A file's mode, object and stage come before its path.
        details, _, name = line.partition("\t")
        if name == layout.MEMORIES and details.startswith(_SYMLINK_MODE):
            message = f"a worktree's symlink was committed. Run `git rm --cached {name}`, and commit the real file"
            yield Finding("committed-symlink", message, checkout.root / name)
        elif name.startswith(layout.PERSONAL_FOLDER) and not name.endswith((".gitignore", ".gitkeep")):
            message = f"a personal file that git tracks. Run `git rm --cached {name}`"
            yield Finding("tracked-personal", message, checkout.root / name)

    left_out = sparse.left_out_of(checkout, ignore)
    if left_out and left_out.blobs:
        message = (
            "this sparse checkout leaves out memory files. They are read from git, and checked out by the first "
            f"write. Ralph's and RaiSE's own commands would start blank ones, so run {sparse.BY_HAND}"
        )
        yield Finding("sparse-checkout", message, is_fault=False)


def check_submodules(project: Project) -> Iterator[Finding]:
    if project.checkout and project.sources:
        for name in project.sources.missing_submodules:
            path = os.path.relpath(project.checkout.top / name, project.root)
            command = f"git submodule update --init -- {shlex.quote(path)}"
            yield Finding("submodule", f"The source {name} is a submodule that is not checked out. Run `{command}`.")


def check_merge_driver(project: Project) -> Iterator[Finding]:
    checkout = project.checkout
    if checkout is None:
        return
    is_asked_for, is_registered = merge_driver.is_asked_for(checkout), merge_driver.is_registered(checkout)
    if project.settings.is_on("pull_requests"):
        if is_asked_for and not merge_driver.covers_folds(checkout):
            message = "folds in two clones would conflict. Run `ralph-mem setup git`, and commit .gitattributes"
            yield Finding("no-merge-driver", message, is_fault=False)
    elif is_registered and (overruling := merge_driver.find_overruling(checkout)):
        yield Finding("no-merge-driver", overruling, is_fault=False)
    elif is_asked_for and not is_registered:
        message = "the merge driver is not registered in this clone. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False, fix=partial(merge_driver.register, checkout))
    elif not is_asked_for and queries.tracked(checkout, layout.MEMORIES, RAISE_FOLDER, layout.PERSONAL_FOLDER):
        message = "no merge driver is set up, so branches that add memories will conflict. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False)


def check_stashes(project: Project) -> Iterator[Finding]:
    """Personal memories that `git stash --all` took, and that `git stash pop` cannot put back."""
    store = project.store(Scope.PERSONAL)
    for stash in personal_stashes(project.checkout):
        # Git puts back each file that has not been made again.
        blocked = [blob for blob in stash.blobs if os.path.lexists(stash.checkout.root / blob.path)]
        if not blocked:
            continue
        known = {memory.id for memory in store.find(None)}
        known.update(each.memory.id for each in archives.archived(project) if each.memory.scope is Scope.PERSONAL)
        side_files = [blob for blob, kind in stash.blobs.items() if kind.is_extras and blob not in blocked]
        if missing := [
            StoredEntry(memory) for memory in stash.memories(blocked + side_files) if memory.id not in known
        ]:
            message = (
                f"{stash.name} holds {len(missing)} of your personal memories, which `git stash pop` cannot put back "
                "over the newer files. `ralph-mem doctor --fix` adds them here. The pop restores the other files in "
                "spite of its error, and `git stash drop` then ends it"
            )
            yield Finding("stashed-personal", message, store.files.folder, fix=partial(store.add, missing))


def check_pending(project: Project) -> Iterator[Finding]:
    """In pull-request mode: what has piled up, and what became of two branches' changes to one memory."""
    store = project.store(Scope.PROJECT)
    if not isinstance(store, PendingStore):
        return
    if project.settings.is_on("pull_requests"):
        for memory_type, count, limit in gc.over_limit(project, Scope.PROJECT):
            message = (
                f"{count} memories are over the {memory_type} limit of {limit}, and in pull-request mode `add` "
                f"archives none. Run `ralph-mem gc` on the main branch, or raise limits.{memory_type}"
            )
            yield Finding(OVER_LIMIT, message, is_fault=False)
    for message in store.view(()).overlay.remarks:
        yield Finding("kept-edit", message, is_fault=False)
    memories = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    present = {memory.id for memory in memories}
    for memory in memories:
        if (edited := str(memory.details.get(OTHER_TEXT_OF))) in present:
            advice = "Delete the one that is wrong"
            yield Finding(
                "two-texts", f"two branches edited {edited}, and the second text is kept as {memory.id}. {advice}"
            )
