"""What this clone knows of its remotes' branches."""

import os

from ralph_mem.git.checkout import Checkout
from ralph_mem.git.finding import read_line


def tips_of_own_branch(checkout: Checkout) -> list[str]:
    """Where each remote has the branch that is checked out. It starts no git, and so misses a packed reference."""
    folder = checkout.common_dir / "refs/remotes"
    if not os.path.isdir(folder):
        return []
    tips = (read_line(folder / remote / checkout.branch) for remote in sorted(os.listdir(folder)))
    return [tip for tip in tips if tip.isalnum()]
