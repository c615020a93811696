"""Checks of how the memory files sit in git and in worktrees."""

import os
from collections.abc import Iterator
from functools import partial

from ralph_mem.files import locks, writing
from ralph_mem.files.paths import real_target
from ralph_mem.git import driver
from ralph_mem.model.memory import Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import layout
from ralph_mem.stores.kinds import MERGE_PATTERNS
from ralph_mem.upkeep.findings import Finding

_SYMLINK_MODE = "120000"


def findings(project: Project) -> Iterator[Finding]:
    memories = project.files[Scope.PROJECT].memories
    if len(locks.lock_files(memories)) > 1:
        message = "a symlink whose lock file is not shared, so Ralph's own writes here can erase those made elsewhere"
        yield Finding("unshared-lock", message, memories, fix=partial(share_lock, project))
    checkout = project.checkout
    if checkout is None:
        return
    tracked = checkout.paths("ls-files", "--stage", "--", layout.MEMORIES, layout.RAISE_FOLDER, layout.PERSONAL_FOLDER)
    for mode, _, relative in ((line.split()[0], *line.partition("\t")[1:]) for line in tracked):
        if mode == _SYMLINK_MODE and relative == layout.MEMORIES:
            message = f"a worktree's symlink was committed. Run `git rm --cached {relative}`, and commit the real file"
            yield Finding("committed-symlink", message, project.root / relative)
        elif relative.startswith(layout.PERSONAL_FOLDER) and not relative.endswith((".gitignore", ".gitkeep")):
            message = f"a personal file that git tracks. Run `git rm --cached {relative}`"
            yield Finding("tracked-personal", message, project.root / relative)
    is_asked_for, is_registered = driver.is_asked_for(checkout, layout.MEMORIES), driver.is_registered(checkout)
    if is_registered and (overruled := driver.overruled(checkout, MERGE_PATTERNS)):
        yield Finding("no-merge-driver", overruled, is_fault=False)
    elif is_asked_for and not is_registered:
        message = "the merge driver is not registered in this clone. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False, fix=partial(driver.register, checkout))
    elif tracked and not is_asked_for:
        message = "no merge driver is set up, so branches that add memories will conflict. Run `ralph-mem setup git`"
        yield Finding("no-merge-driver", message, is_fault=False)


def share_lock(project: Project) -> None:
    """Make a symlinked memories.md's lock file a link too, so that Ralph takes the real file's lock."""
    store = project.store(Scope.PROJECT)
    memories = store.markdown.path
    if len(locks.lock_files(memories)) > 1:
        with store.markdown.locked():
            writing.link(locks.lock_beside(memories), os.path.realpath(locks.lock_beside(real_target(memories))))
