"""Whether a project or one of its packages has memory. A hook's way to silence uses this, so it imports little."""

import os
from contextlib import suppress

from ralph_mem.git.discover import PRIVATE_GIT_FOLDER, checkout_around, find_common_dir
from ralph_mem.store.cache import Cache
from ralph_mem.store.root import global_folder, keeps_memory

# An empty file in the clone's cache, which is there while the last look found a package.
_HAS_PACKAGES = "has-packages"
# Git's index may leave out the start that a path shares with the one before it.
_SIGNS_IN_INDEX = (b"ralph/agent/", b"raise/rai/")


def has_memory(root: str, *, looks_again: bool) -> bool:
    """Packages count as last found, unless it `looks_again`. Nothing is written where there is no sign of memory."""
    if keeps_memory(root):
        return True
    top, git_dir = checkout_around(root) or (None, "")
    if top != root:
        return False
    cache = Cache(root, git_dir, global_folder(os.environ))
    was_used = os.path.isdir(os.path.join(find_common_dir(git_dir), PRIVATE_GIT_FOLDER))
    if not looks_again:
        return was_used and os.path.exists(cache.of_clone().location(_HAS_PACKAGES) or "")
    if not (was_used or _may_track_a_store(git_dir)):
        return False
    from pathlib import Path

    from ralph_mem.git.repo import Checkout
    from ralph_mem.sources.packages import find_packages

    checkout = Checkout.around(Path(root))
    found = checkout is not None and bool(find_packages(checkout, cache).folders)
    if path := cache.of_clone().location(_HAS_PACKAGES):
        with suppress(OSError):
            if found:
                Path(path).touch()
            elif checkout and not checkout.is_linked:
                os.unlink(path)
    return found


def _may_track_a_store(git_dir: str) -> bool:
    try:
        with open(os.path.join(git_dir, "index"), "rb") as file:
            index = file.read()
    except OSError:
        return False
    return any(sign in index for sign in _SIGNS_IN_INDEX)
