"""Noticing that a file changed, without reading it."""

import os
import sys
import time

_SECOND_NS = 10**9
_CLOCK_TICK_NS = 20 * 10**6


def file_signature(path: str) -> str | None:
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
