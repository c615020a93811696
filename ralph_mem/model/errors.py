"""Everything the package raises, under one root, and the one warning that it gives."""

import warnings
from collections.abc import Callable

Warn = Callable[[str], None]


class RalphMemError(Exception):
    """The root of all errors. The message names the cause and the way out."""


class InvalidInputError(RalphMemError, ValueError):
    """Text, a tag, a setting or an option that cannot be accepted."""


class SecretError(InvalidInputError):
    """Text that looks like a credential."""


class NotFoundError(RalphMemError, LookupError):
    """No memory, task or revision has the given name."""


class ConflictError(RalphMemError):
    """The request fits several memories, or collides with a change made by someone else."""


class StorageError(RalphMemError, OSError):
    """A file cannot be read or written."""


class AlreadyExistsError(StorageError, FileExistsError):
    """The file to be created is already there."""


class WriteForbiddenError(StorageError):
    """No file can be written in a folder, whatever its permissions say, as in an agent's sandbox."""


class LimitError(StorageError):
    """A file is larger than the stated limit."""


class GitError(StorageError):
    """git failed, or could not be run. The message has its reason."""


class OutOfTimeError(GitError):
    """A check that may be left for later has used the time that it was allowed."""


class LockTimeoutError(StorageError, TimeoutError):
    """Another process held a lock for longer than we wait."""


class MissingExtraError(RalphMemError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the extra ralph-mem[{extra}]. "
            f'Install it from a clone of ralph-mem with: pip install ".[{extra}]"'
        )


class MemoryWarning(UserWarning):
    """A damaged part of a file was skipped, or something else deserves a look."""


def warn_by_default(message: str) -> None:
    warnings.warn(message, MemoryWarning, stacklevel=2)


def ignore(_message: str) -> None:
    """A `Warn` for callers that have already reported on the same file."""
