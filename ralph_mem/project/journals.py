"""Where a project's journals lie."""

from datetime import datetime
from pathlib import Path

from ralph_mem.git.checkout import Checkout
from ralph_mem.project import keeping
from ralph_mem.stores.journal import Journal

_FILE = "journal.log"


def clones_journal(checkout: Checkout, now: datetime) -> Journal:
    """That of project and personal memory. All worktrees share it, and each project in a repository has its own."""
    return Journal(keeping.place_to_write(checkout, keeping.JOURNAL), checkout.root, checkout, now)


def clones_journals(checkout: Checkout, now: datetime) -> list[Journal]:
    """The one in git's folder, and then those that wait to be moved there."""
    paths = [keeping.home(checkout, keeping.JOURNAL), *keeping.in_stand_ins(checkout, keeping.JOURNAL)]
    return [Journal(path, checkout.root, checkout, now) for path in paths]


def journal_in(private_folder: Path, root: Path, now: datetime) -> Journal:
    """That of global memory, or of a project without git. It lies beside the archive."""
    return Journal(private_folder / _FILE, root, None, now)
