"""Reading whole files, and noticing that they changed."""

import os
import stat
import sys
import time
from pathlib import Path

from ralph_mem.errors import LimitError, StorageError
from ralph_mem.files.paths import as_storage_error, real_target
from ralph_mem.model.limits import MAX_FILE_BYTES, MEBIBYTE

_SECOND_NS = 10**9
_CLOCK_TICK_NS = 20 * 10**6


def read(path: Path, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """The bytes of a regular file, or None if there is no such file. Takes no lock."""
    with as_storage_error("read", path):
        target = real_target(path)
        try:
            status = target.stat()
            if not stat.S_ISREG(status.st_mode):
                raise StorageError(f"{path} is not a regular file. Move it out of the way.")
            check_size(path, status.st_size, limit)
            return target.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None


def read_shared(path: Path, timeout: float) -> bytes | None:
    """Read a file that Ralph may be rewriting in place. Creates nothing, not even the lock file."""
    from ralph_mem.files import locks

    candidates = locks.lock_files(path)
    while True:
        present = [lock for lock in candidates if os.access(lock, os.R_OK)]
        with locks.shared(present, timeout):
            data = read(path)
        # A writer makes its lock file before it writes, so if none appeared, none was missed.
        if present == [lock for lock in candidates if os.access(lock, os.R_OK)]:
            return data


def check_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise LimitError(f"{path} is over the size limit of {limit // MEBIBYTE} MiB. Split or shorten it.")


def stamp(path: Path | str) -> str | None:
    """A value that differs after any change to the file: None if it is absent, "" if none can be given.

    It rests on the inode's change time, which a program cannot set back as it can the mtime.
    """
    try:
        status = os.stat(path)
    except OSError:
        return None
    # A second change within one tick of the file system's clock would leave the time as it is.
    tick = _CLOCK_TICK_NS
    if status.st_ctime_ns % _SECOND_NS == 0:
        # This file system keeps whole seconds, or as FAT does, every other one.
        tick = 2 * _SECOND_NS
    if sys.platform == "win32" or time.time_ns() - status.st_ctime_ns < tick:
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
