"""Where a project's journals lie."""

from datetime import datetime
from pathlib import Path

from ralph_mem.git.checkout import Checkout
from ralph_mem.model import ids
from ralph_mem.project.places import PRIVATE_GIT_FOLDER
from ralph_mem.stores.journal import Journal

_FILE = "journal.log"


def clones_journal(checkout: Checkout, now: datetime) -> Journal:
    """That of project and personal memory. All worktrees share it, and each project in a repository has its own."""
    place = checkout.root.relative_to(checkout.top).as_posix()
    path = checkout.common_dir / PRIVATE_GIT_FOLDER / f"{ids.digest(place):012x}-{_FILE}"
    return Journal(path, checkout.root, checkout, now)


def journal_in(private_folder: Path, root: Path, now: datetime) -> Journal:
    """That of global memory, or of a project without git. It lies beside the archive."""
    return Journal(private_folder / _FILE, root, None, now)
