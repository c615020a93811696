"""Replacing files so that a reader, a crash or a full disk finds either the old bytes or the new."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ralph_mem.files.paths import as_storage_error, real_target, retry_while_busy
from ralph_mem.files.read import read
from ralph_mem.model import ids
from ralph_mem.model.errors import StorageError

OWNER_ONLY = 0o600
EVERYTHING = ("*",)
WORKING_FILES = ("/*.lock", ".*.tmp")


def overwrite(path: Path, data: bytes | None, *, owner_only: bool = False) -> None:
    """Write, or for None remove, a file that nobody edits, so that the last writer may win."""
    target = real_target(path)
    with as_storage_error("write", path):
        if data is None:
            retry_while_busy(partial(path.unlink, missing_ok=True))
            return
        if owner_only:
            # The new file takes the old one's mode before it holds anything.
            target.chmod(OWNER_ONLY)
        with staged(target, data, f".{ids.token()}.tmp") as temporary:
            retry_while_busy(partial(temporary.replace, target))
        sync_folder(target.parent)


def append(path: Path, data: bytes, *, mode: int) -> None:
    """Add to a file, which gets `mode` if it is new. A link or a pipe in its place is refused."""
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    with as_storage_error("write", path), open(os.open(path, flags, mode), "ab") as file:
        file.write(data)


def hide_from_git(folder: Path, patterns: Sequence[str]) -> None:
    """Make a folder, and see that its .gitignore has these patterns."""
    ignore_file = folder / ".gitignore"
    if ignore_file.is_symlink():
        raise StorageError(f"{ignore_file} is a symlink, which git does not read. Replace it with a file.")
    old = read(ignore_file)
    present = (old or b"").split()
    missing = [pattern for pattern in patterns if pattern.encode() not in present]
    if not missing or b"*" in present:
        return
    if old is None and "*" not in missing:
        # It hides itself too, or an untracked copy would block the merge that brings another.
        missing.append("/.gitignore")
    kept = old or b""
    if kept and not kept.endswith(b"\n"):
        kept += b"\n"
    overwrite(ignore_file, kept + "".join(f"{line}\n" for line in missing).encode())


def link(path: Path, target: str) -> None:
    """Put a symlink in place of whatever `path` is."""
    temporary = path.with_name(f".{ids.token()}.tmp")
    with as_storage_error("link", path):
        temporary.symlink_to(target)
        retry_while_busy(partial(temporary.replace, path))


@contextmanager
def staged(path: Path, data: bytes, name: str) -> Iterator[Path]:
    """A synced file beside `path` that holds `data` and has its mode and owner."""
    temporary = path.with_name(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as file:
            _copy_permissions(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def set_aside(path: Path) -> Iterator[Path]:
    """Take a file for this process alone, and then delete it. Others find none at `path`, and may start a new one."""
    taken = path.with_name(f".{ids.token()}.tmp")
    retry_while_busy(partial(path.rename, taken))
    try:
        yield taken
    finally:
        retry_while_busy(taken.unlink)


def _copy_permissions(source: Path, copy: Path) -> None:
    # Some file systems have no modes, and only root may give a file away.
    with suppress(FileNotFoundError, PermissionError):
        status = source.stat()
        copy.chmod(stat.S_IMODE(status.st_mode))
        if sys.platform != "win32":
            os.chown(copy, status.st_uid, status.st_gid)


def sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder. The rename has happened regardless.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
