"""Where a clone keeps a project's journal, archive and counts.

Their home is git's common folder, which outlives any worktree and `git clean -x`. While that is read-only they go to
the checkout's stand-in, under the same names, and the first command that can write to git's folder moves them there.
"""

import os
from contextlib import suppress
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.finding import PRIVATE_GIT_FOLDER
from ralph_mem.model import ids
from ralph_mem.project.stand_in import STAND_IN, can_write, may_be_tracked, trusted_stand_in
from ralph_mem.stores.layout import ScopeFiles

# Each project in a repository has its own, with a digest of its path in the name.
JOURNAL = "{}-journal.log"
ARCHIVE = "{}-archive"
COUNTS = "given-{}.tsv"


def home(checkout: Checkout, kind: str) -> Path:
    project = checkout.root.relative_to(checkout.top).as_posix()
    return checkout.common_dir / PRIVATE_GIT_FOLDER / kind.format(f"{ids.digest(project):012x}")


def place_to_write(checkout: Checkout, kind: str) -> Path:
    path = home(checkout, kind)
    if not can_write(path) and (folder := trusted_stand_in(checkout.root)):
        return Path(folder, path.name)
    return path


def in_stand_ins(checkout: Checkout, kind: str) -> list[Path]:
    """Those that wait in this checkout and the others. This checkout's comes last."""
    name = home(checkout, kind).name
    paths = {each.root: each.root / STAND_IN / name for each in (*checkout.siblings(), checkout)}
    return [
        path
        for root, path in paths.items()
        if os.path.exists(path) and not path.is_symlink() and trusted_stand_in(root)
    ]


def take_over(checkout: Checkout, personal: ScopeFiles) -> None:
    """Move home what lies elsewhere. What cannot be moved now is read where it lies, so this fails no command.

    The personal folder has an archive if version 0.1 wrote it, or if the project was once without git.
    """
    archive, journal = home(checkout, ARCHIVE), home(checkout, JOURNAL)
    with suppress(StorageError):
        if can_write(journal) and (journals := in_stand_ins(checkout, JOURNAL)):
            from ralph_mem.stores.journal import move_journal

            for older in journals:
                move_journal(older, journal)
    with suppress(StorageError):
        if can_write(archive) and (archives := _older_archives(checkout, personal)):
            from ralph_mem.stores.archive import move_archive

            for older in archives:
                move_archive(older, archive)


def _older_archives(checkout: Checkout, personal: ScopeFiles) -> list[Path]:
    waiting = in_stand_ins(checkout, ARCHIVE)
    if os.path.isdir(personal.archive) and not may_be_tracked(personal.archive):
        return [personal.archive, *waiting]
    return waiting
