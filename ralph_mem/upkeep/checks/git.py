"""Checks of how the memory files sit in git and in worktrees.

The check for personal memories that `git stash --all` took, and that `git stash pop` cannot put back.

Checks of pull-request mode: what became of two branches' changes to one memory, and what has piled up.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ralph_mem.files import lock, write
from ralph_mem.files.paths import real_target
from ralph_mem.formats.kinds import MERGE_PATTERNS, RAISE_FOLDER
from ralph_mem.git.repo import Checkout
from ralph_mem.index.filters import Filter
from ralph_mem.model.errors import ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery import archives, lost
from ralph_mem.store import layout, sparse
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF
from ralph_mem.store.pending.store import PendingStore
from ralph_mem.store.sparse import left_out_of
from ralph_mem.upkeep import gc, merge_driver
from ralph_mem.upkeep.findings import Finding

_SYMLINK_MODE = "120000"


def findings(markdown: MemoriesFile, checkout: Checkout | None, *, needs_driver: bool) -> Iterator[Finding]:
    """`markdown` is the project's memories.md."""
    if _has_two_locks(markdown.path):
        message = "a symlink whose lock file is not shared, so Ralph's own writes here can erase those made elsewhere"
        yield Finding("unshared-lock", message, markdown.path, fix=partial(share_lock, markdown))
    if checkout is None:
        return
    tracked = checkout.paths("ls-files", "--stage", "--", layout.MEMORIES, RAISE_FOLDER, layout.PERSONAL_FOLDER)
    yield from _wrongly_tracked(checkout.root, tracked)
    yield from _left_out(checkout)
    if needs_driver:
        yield from _merge_driver(checkout, is_memory_tracked=bool(tracked))


def share_lock(markdown: MemoriesFile) -> None:
    """Make a symlinked memories.md's lock file a link too, so that Ralph takes the real file's lock."""
    if not _has_two_locks(markdown.path):
        return
    with markdown.locked():
        real_lock = os.path.realpath(lock.lock_beside(real_target(markdown.path)))
        write.link(lock.lock_beside(markdown.path), real_lock)


def _left_out(checkout: Checkout) -> Iterator[Finding]:
    left_out = left_out_of(checkout, ignore)
    if left_out and left_out.blobs:
        message = (
            "this sparse checkout leaves out memory files. They are read from git, and checked out by the first "
            f"write. Ralph's and RaiSE's own commands would start blank ones, so run {sparse.BY_HAND}"
        )
        yield Finding("sparse-checkout", message, is_fault=False)


def _has_two_locks(path: Path) -> bool:
    return len(lock.lock_files(path)) > 1


def _wrongly_tracked(root: Path, tracked: list[str]) -> Iterator[Finding]:
    """Each line of `tracked` has a file's mode, object and stage, then a tab and its path."""
    for line in tracked:
        details, _, relative = line.partition("\t")
        if relative == layout.MEMORIES and details.startswith(_SYMLINK_MODE):
            message = f"a worktree's symlink was committed. Run `git rm --cached {relative}`, and commit the real file"
            yield Finding("committed-symlink", message, root / relative)
        elif relative.startswith(layout.PERSONAL_FOLDER) and not relative.endswith((".gitignore", ".gitkeep")):
            message = f"a personal file that git tracks. Run `git rm --cached {relative}`"
            yield Finding("tracked-personal", message, root / relative)


def _merge_driver(checkout: Checkout, *, is_memory_tracked: bool) -> Iterator[Finding]:
    is_asked_for = merge_driver.is_asked_for(checkout, layout.MEMORIES)
    is_registered = merge_driver.is_registered(checkout)
    if is_registered and (overruled := merge_driver.overruled(checkout, MERGE_PATTERNS)):
        yield Finding("no-merge-driver", overruled, is_fault=False)
    elif is_asked_for and not is_registered:
        message = "the merge driver is not registered in this clone. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False, fix=partial(merge_driver.register, checkout))
    elif is_memory_tracked and not is_asked_for:
        message = "no merge driver is set up, so branches that add memories will conflict. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False)


def check_stashes(project: Project) -> Iterator[Finding]:
    for stash in lost.with_personal_memory(project.checkout):
        yield from _in_stash(project, stash)


def _in_stash(project: Project, stash: lost.Stash) -> Iterator[Finding]:
    # Git puts back each file that has not been made again.
    blocked = [blob for blob in stash.blobs if os.path.lexists(stash.checkout.root / blob.path)]
    if not blocked:
        return
    store = project.store(Scope.PERSONAL)
    known = {memory.id for memory in store.find(None)}
    known.update(each.memory.id for each in archives.archived(project, _is_personal))
    side_files = [blob for blob, kind in stash.blobs.items() if kind.is_extras and blob not in blocked]
    missing = [StoredEntry(memory) for memory in stash.memories(blocked + side_files) if memory.id not in known]
    if not missing:
        return
    message = (
        f"{stash.name} holds {len(missing)} of your personal memories, which `git stash pop` cannot put back over the "
        "newer files. `ralph-mem doctor --fix` adds them here. The pop restores the other files in spite of its error, "
        "and `git stash drop` then ends it"
    )
    yield Finding("stashed-personal", message, store.files.folder, fix=partial(store.add, missing))


def _is_personal(memory: Memory) -> bool:
    return memory.scope is Scope.PERSONAL


OVER_LIMIT = "over-limit"


def check_pending(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    if not isinstance(store, PendingStore):
        return
    if project.settings.is_on("pull_requests"):
        yield from _types_over_limit(project)
    for remark in store.view(()).overlay.remarks:
        yield Finding("kept-edit", remark, is_fault=False)
    memories = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    present = {memory.id for memory in memories}
    for memory in memories:
        edited = str(memory.details.get(OTHER_TEXT_OF))
        if edited in present:
            message = (
                f"two branches edited {edited}, and the second text is kept as {memory.id}. "
                "Delete the one that is wrong"
            )
            yield Finding("two-texts", message)


def _types_over_limit(project: Project) -> Iterator[Finding]:
    for memory_type, count, limit in gc.over_limit(project, Scope.PROJECT):
        message = (
            f"{count} memories are over the {memory_type} limit of {limit}, and in pull-request mode `add` archives "
            f"none. Run `ralph-mem gc` on the main branch, or raise limits.{memory_type}"
        )
        yield Finding(OVER_LIMIT, message, is_fault=False)
