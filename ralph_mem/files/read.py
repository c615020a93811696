"""Reading whole files within the size limits, and the text that we generate, which lives in templates/."""

import os
import stat
from pathlib import Path

from ralph_mem.files.lock import lock_files, shared
from ralph_mem.files.paths import as_storage_error, real_target, retry_while_busy
from ralph_mem.model.errors import LimitError, StorageError
from ralph_mem.model.limits import MAX_FILE_BYTES, MEBIBYTE

# Windows denies access to a file for the moment in which it is replaced.
_REPLACING_SECONDS = 0.5


def read(path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """The bytes of a regular file, or None if there is no such file. Takes no lock."""
    with as_storage_error("read", path):
        target = real_target(path)
        try:
            status = target.stat()
            if not stat.S_ISREG(status.st_mode):
                raise StorageError(f"{path} is not a regular file. Move it out of the way.")
            check_size(path, status.st_size, limit)
            return retry_while_busy(target.read_bytes, _REPLACING_SECONDS)
        except (FileNotFoundError, NotADirectoryError):
            return None


def read_shared(path: Path, timeout: float) -> bytes | None:
    """Read a file that Ralph may be rewriting in place. Creates nothing, not even the lock file."""
    candidates = lock_files(path)
    while True:
        present = [lock for lock in candidates if os.access(lock, os.R_OK)]
        with shared(present, timeout):
            data = read(path)
        # A writer makes its lock file before it writes, so if none appeared, none was missed.
        if present == [lock for lock in candidates if os.access(lock, os.R_OK)]:
            return data


def check_room(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a write that would leave a file too large to be read."""
    if size > limit:
        raise LimitError(
            f"Nothing was written, since {path} would be over the size limit of {limit // MEBIBYTE} MiB. "
            "Split or shorten it."
        )


def check_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise LimitError(f"{path} is over the size limit of {limit // MEBIBYTE} MiB. Split or shorten it.")


def template(name: str) -> str:
    return (_templates_folder() / name).read_text(encoding="utf-8")


def template_names(pattern: str) -> list[str]:
    """The names that fit a glob, sorted."""
    folder = _templates_folder()
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))


def _templates_folder() -> Path:
    """A wheel carries the folder inside the package; a clone has it at the top level."""
    package = Path(__file__).parent.parent
    return package / "templates" if (package / "templates").is_dir() else package.parent / "templates"
