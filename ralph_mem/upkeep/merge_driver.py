"""What the merge driver does when git runs it."""

from collections.abc import Mapping
from pathlib import Path, PurePath

from ralph_mem.files import read, write
from ralph_mem.formats.kinds import kind_of
from ralph_mem.formats.merge import Outcome
from ralph_mem.git.repo import Checkout
from ralph_mem.history import merge_base
from ralph_mem.model.errors import GitError, StorageError


def merge_file(path: PurePath, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge three versions of the memory file at `path`."""
    return kind_of(path).merge(path.stem, base, ours, theirs)


def run(base: Path, ours: Path, theirs: Path, path: PurePath, environ: Mapping[str, str] | None = None) -> Outcome:
    """Merge git's three temporary files into `ours`, which stays as it was if anything goes wrong.

    `environ` is the one that git gave the driver, which tells what is being merged.
    """
    old, our, their = _version(base), _version(ours), _version(theirs)
    notices = []
    # Git runs the driver at the top of the checkout.
    if checkout := Checkout.around(Path.cwd()):
        try:
            old = merge_base.corrected(checkout, environ or {}, path, old, their)
        except GitError as error:
            notices.append(f"merged without regard to earlier squash merges. {error}")
    outcome = merge_file(path, old, our, their)
    outcome.notices += notices
    write.overwrite(ours, outcome.data)
    return outcome


def _version(path: Path) -> bytes:
    data = read.read(path)
    if data is None:
        raise StorageError("The merge driver needs three files. Git runs it; see `ralph-mem setup git`.")
    return data
