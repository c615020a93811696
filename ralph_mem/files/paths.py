"""Which symlinks may be followed, so that a cloned repository cannot aim us at other files."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ralph_mem.errors import RalphMemError, StorageError, WriteForbiddenError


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
