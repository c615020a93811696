"""Checks of how the memory files sit in git and in worktrees."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ralph_mem.errors import ignore
from ralph_mem.files import locks, writing
from ralph_mem.files.paths import real_target
from ralph_mem.git import driver
from ralph_mem.git.checkout import Checkout
from ralph_mem.project.left_out import left_out_of
from ralph_mem.stores import layout, sparse
from ralph_mem.stores.kinds import MERGE_PATTERNS
from ralph_mem.stores.markdown import MarkdownStore
from ralph_mem.upkeep.findings import Finding

_SYMLINK_MODE = "120000"


def findings(markdown: MarkdownStore, checkout: Checkout | None, *, needs_driver: bool) -> Iterator[Finding]:
    """`markdown` is the project's memories.md."""
    if _has_two_locks(markdown.path):
        message = "a symlink whose lock file is not shared, so Ralph's own writes here can erase those made elsewhere"
        yield Finding("unshared-lock", message, markdown.path, fix=partial(share_lock, markdown))
    if checkout is None:
        return
    tracked = checkout.paths("ls-files", "--stage", "--", layout.MEMORIES, layout.RAISE_FOLDER, layout.PERSONAL_FOLDER)
    yield from _wrongly_tracked(checkout.root, tracked)
    yield from _left_out(checkout)
    if needs_driver:
        yield from _merge_driver(checkout, is_memory_tracked=bool(tracked))


def share_lock(markdown: MarkdownStore) -> None:
    """Make a symlinked memories.md's lock file a link too, so that Ralph takes the real file's lock."""
    if not _has_two_locks(markdown.path):
        return
    with markdown.locked():
        real_lock = os.path.realpath(locks.lock_beside(real_target(markdown.path)))
        writing.link(locks.lock_beside(markdown.path), real_lock)


def _left_out(checkout: Checkout) -> Iterator[Finding]:
    left_out = left_out_of(checkout, ignore)
    if left_out and left_out.blobs:
        message = (
            "this sparse checkout leaves out memory files. They are read from git, and checked out by the first "
            f"write. Ralph's and RaiSE's own commands would start blank ones, so run {sparse.BY_HAND}"
        )
        yield Finding("sparse-checkout", message, is_fault=False)


def _has_two_locks(path: Path) -> bool:
    return len(locks.lock_files(path)) > 1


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
    is_asked_for = driver.is_asked_for(checkout, layout.MEMORIES)
    is_registered = driver.is_registered(checkout)
    if is_registered and (overruled := driver.overruled(checkout, MERGE_PATTERNS)):
        yield Finding("no-merge-driver", overruled, is_fault=False)
    elif is_asked_for and not is_registered:
        message = "the merge driver is not registered in this clone. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False, fix=partial(driver.register, checkout))
    elif is_memory_tracked and not is_asked_for:
        message = "no merge driver is set up, so branches that add memories will conflict. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False)
