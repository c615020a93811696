"""What a standard stream is redirected to: whether input is waiting there, and which file it is."""

import os
import stat
import sys

# How long the program before a pipe gets to start writing.
_PIPE_WAIT_SECONDS = 0.2
# macOS allows no more, and `fcntl` takes no larger buffer.
_LONGEST_PATH = 1024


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


def path_of(descriptor: int) -> str:
    """Where an open file lies."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        name = ctypes.create_unicode_buffer(_LONGEST_PATH)
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
        if not ctypes.windll.kernel32.GetFinalPathNameByHandleW(handle, name, len(name), 0):
            raise ctypes.WinError()
        return name.value.removeprefix("\\\\?\\")
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")
