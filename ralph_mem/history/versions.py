"""The versions of the project's memory files that git holds."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ralph_mem.formats.kinds import (
    AGENT_FOLDER,
    KINDS,
    NOTES_FOLDER,
    PENDING_FOLDER,
    RAISE_FOLDER,
    RECORD_FILES,
    SIDE_FILE,
    FileKind,
    kind_at,
)
from ralph_mem.git import log
from ralph_mem.git.log import Blob
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import LimitError, StorageError, Warn
from ralph_mem.model.limits import MEBIBYTE
from ralph_mem.store import layout
from ralph_mem.store.assemble import FileVersion
from ralph_mem.store.layout import ScopeFiles

# How a file starts when the filter that makes it readable has not run.
_UNFILTERED_STARTS = {b"\0GITCRYPT": "git-crypt", b"version https://git-lfs": "Git LFS"}


class CommittedFiles:
    def __init__(self, checkout: Checkout, files: ScopeFiles, warn: Warn) -> None:
        self._checkout = checkout
        self._warn = warn
        self._too_large: set[Blob] = set()
        self._usual_paths = _follow_symlinks(checkout.root, files)
        #: The folders and files in which git may have memories.
        self.places = sorted({kind.folder for kind in KINDS} | set(self._usual_paths))

    def kind_at(self, path: str) -> FileKind | None:
        """None if the file at this path from the root is no memory file."""
        for real, usual in self._usual_paths.items():
            if path == real or path.startswith(f"{real}/"):
                path = usual + path.removeprefix(real)
                break
        relative = PurePosixPath(path)
        return None if relative.name.startswith(".") else kind_at(relative)

    def list_blobs(self, commit: str) -> list[Blob]:
        """The memory files of a commit. An empty `commit` is what comes before the first, and has none."""
        if not commit:
            return []
        return [blob for blob in log.blobs_under(self._checkout, commit, self.places) if self.kind_at(blob.path)]

    def read(self, blobs: Iterable[Blob]) -> Iterator[tuple[Blob, FileVersion]]:
        """The blobs that are memory files. One that is too large or encrypted is left out, with a warning."""
        kinds = {blob: kind for blob in blobs if (kind := self.kind_at(blob.path))}
        sizes = log.sizes(self._checkout, list(kinds))
        wanted = [blob for blob, kind in kinds.items() if self._check_size(blob, kind, sizes[blob])]
        for blob, data in log.contents(self._checkout, wanted):
            missing_filter = next((name for start, name in _UNFILTERED_STARTS.items() if data.startswith(start)), None)
            if missing_filter:
                self._warn(f"Cannot read {blob.path} in git's history: this clone does not run {missing_filter}.")
            # A filter such as Git LFS gives more than git stores.
            elif self._check_size(blob, kinds[blob], len(data)):
                name = os.fsencode(PurePosixPath(blob.path).stem).decode(errors="replace")
                yield blob, FileVersion(kinds[blob], name, data)

    def read_commit(self, commit: str) -> list[FileVersion]:
        """A file that is too large is refused, unless it is one of many: all of its memories would seem to be gone."""
        blobs = self.list_blobs(commit)
        files = [file for _, file in self.read(blobs)]
        for blob in self._too_large.intersection(blobs):
            if (kind := self.kind_at(blob.path)) and not kind.is_one_of_many:
                raise LimitError(f"Commit {commit[:7]} cannot be compared, since its {blob.path} is too large.")
        return files

    def _check_size(self, blob: Blob, kind: FileKind, size: int) -> bool:
        if size <= kind.size_limit:
            return True
        self._too_large.add(blob)
        limit = f"{kind.size_limit // MEBIBYTE} MiB"
        self._warn(f"A version of {blob.path} in git's history is over the size limit of {limit}, so it is not read.")
        return False


def _follow_symlinks(root: Path, files: ScopeFiles) -> dict[str, str]:
    """From the real path to the usual one, where they differ. Git has a symlinked file under its target's path."""
    places = {layout.MEMORIES: files.memories}
    for memory_type, path in files.records.items():
        places[f"{RAISE_FOLDER}/{RECORD_FILES[memory_type]}"] = path
    # Whoever reads the working files warns of a symlink that is not followed.
    with suppress(StorageError):
        places[f"{AGENT_FOLDER}/{SIDE_FILE}"] = files.side_file
        places[f"{AGENT_FOLDER}/{NOTES_FOLDER}"] = files.notes
        places[f"{AGENT_FOLDER}/{PENDING_FOLDER}"] = files.pending
    usual_paths = {}
    for usual, path in places.items():
        real = Path(os.path.realpath(path))
        if real.is_relative_to(root) and real != root / usual:
            usual_paths[real.relative_to(root).as_posix()] = usual
    return usual_paths
