"""Which symlinks may be followed, so that a cloned repository cannot aim us at other files.

Also what becomes of the operating system's refusals.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ralph_mem.errors import RalphMemError, StorageError, WriteForbiddenError

_Result = TypeVar("_Result")

_OPEN_FILES_ARE_BUSY = sys.platform == "win32"
_BUSY_SECONDS = 5.0
_POLL_SECONDS = 0.005


def real_target(path: Path) -> Path:
    """Follow a symlink, but only to a file of the same name."""
    if not os.path.islink(path):
        return path
    if _is_loop(path):
        from ralph_mem.files import loops

        raise StorageError(loops.explanation(path))
    target = Path(os.path.realpath(path))
    if target.name != path.name:
        raise StorageError(
            f"{path} is a symlink to {target}, which has another name, so it is not followed. "
            "Remove the link, or point it at a file of the same name."
        )
    return target


def _is_loop(link: Path) -> bool:
    try:
        link.stat()
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


@contextmanager
def as_storage_error(action: str, path: Path) -> Iterator[None]:
    """Turn what the operating system raises into our own error."""
    try:
        yield
    except RalphMemError:
        raise
    except OSError as error:
        from ralph_mem.files import sandbox

        message = f"Cannot {action} {path}: {error.strerror or error}."
        if action != "read" and sandbox.may_have_caused(error):
            raise WriteForbiddenError(f"{message} {sandbox.advice(path)}") from error
        raise StorageError(message) from error


def retry_while_busy(action: Callable[[], _Result], seconds: float = _BUSY_SECONDS) -> _Result:
    """Run `action`, and on Windows run it again while access is denied, for up to `seconds`.

    Windows will not replace, rename or delete a file that a reader or a virus scanner has open.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except PermissionError:
            if not _OPEN_FILES_ARE_BUSY or time.monotonic() >= deadline:
                raise
        time.sleep(_POLL_SECONDS)
