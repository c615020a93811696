"""Noticing that something other than ourselves wrote to a database, since SQLite keeps no checksums.

A seal is a small file beside the database, with the size and times that we left it with. Only `os.stat` touches the
database here: to close a file would release the locks that SQLite holds on it.
"""

import os

SUFFIX = "-seal"


def is_intact(path: str) -> bool:
    try:
        with open(path + SUFFIX, "rb", opener=_open_no_link) as file:
            return file.read() == _state(path)
    except OSError:
        return False


def seal(path: str) -> None:
    """A seal that is lost or cannot be written costs only a check or a rebuild, so it is not synced."""
    try:
        with open(path + SUFFIX, "wb", opener=_open_no_link) as file:
            file.write(_state(path))
    except OSError:
        return


def _state(path: str) -> bytes:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()


def _open_no_link(path: str, flags: int) -> int:
    """Outside git the cache lies in the project, where a link may have come with a download."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0), 0o666)
