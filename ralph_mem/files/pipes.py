"""Seeing whether a pipe or a redirected file has input, without taking any."""

import os
import stat
import sys

# How long the program before a pipe gets to start writing.
_PIPE_WAIT_SECONDS = 0.2


def has_input(descriptor: int) -> bool:
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        return status.st_size > os.lseek(descriptor, 0, os.SEEK_CUR)
    if stat.S_ISCHR(status.st_mode):
        return False
    return _pipe_has_input(descriptor)


def _pipe_has_input(descriptor: int) -> bool:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0])
    import fcntl
    import select
    import termios

    select.select([descriptor], [], [], _PIPE_WAIT_SECONDS)
    bytes_waiting = fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))
    return any(bytes_waiting)
