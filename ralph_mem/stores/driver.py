"""What the merge driver does when git runs it."""

from pathlib import Path, PurePath

from ralph_mem.errors import StorageError
from ralph_mem.files import reading, writing
from ralph_mem.merging.outcome import Outcome
from ralph_mem.stores.kinds import kind_of


def merge_file(path: PurePath, base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge three versions of the memory file at `path`."""
    return kind_of(path).merge(path.stem, base, ours, theirs)


def run(base: Path, ours: Path, theirs: Path, path: PurePath) -> Outcome:
    """Merge git's three temporary files into `ours`, which stays as it was if anything goes wrong."""
    outcome = merge_file(path, _version(base), _version(ours), _version(theirs))
    writing.overwrite(ours, outcome.data)
    return outcome


def _version(path: Path) -> bytes:
    data = reading.read(path)
    if data is None:
        raise StorageError("The merge driver needs three files. Git runs it; see `ralph-mem setup git`.")
    return data
