"""The project's memory files as git sees them: in a commit, or as the next commit could have them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from ralph_mem.formats.kinds import KINDS, MARKDOWN, FileKind, kind_at, memory_files
from ralph_mem.git import log, queries
from ralph_mem.git.log import Blob, Commit
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import LimitError, StorageError
from ralph_mem.model.limits import MEBIBYTE
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.assemble import FileVersion, memories_in

# How a file starts when the filter that makes it readable has not run.
_UNFILTERED_STARTS = {b"\0GITCRYPT": "git-crypt", b"version https://git-lfs": "Git LFS"}


class Versions:
    def __init__(self, project: Project, checkout: Checkout) -> None:
        self._project = project
        self._checkout = checkout
        # The versions that `read` has passed over, since they are over the size limit.
        self._oversized: set[Blob] = set()
        #: The kind of each file that exists, by its path with symlinks resolved.
        self._present = {
            Path(os.path.realpath(path)): kind
            for kind, path in memory_files(project.files[Scope.PROJECT], project.warn)
            if os.path.isfile(path)
        }
        self._inside = {
            path.relative_to(project.root).as_posix(): kind
            for path, kind in self._present.items()
            if path.is_relative_to(project.root)
        }
        # Where memories.md is a symlink, git has the memories under the target's path.
        self._elsewhere = {path: kind for path, kind in self._inside.items() if not kind_at(PurePosixPath(path))}

    @property
    def places(self) -> list[str]:
        """The folders and files in which git may have memories."""
        return sorted({kind.folder for kind in KINDS} | set(self._elsewhere))

    def kind_of(self, path: str) -> FileKind | None:
        if PurePosixPath(path).name.startswith("."):
            return None
        return self._elsewhere.get(path) or kind_at(PurePosixPath(path))

    def memories_at(self, commit: str) -> list[Memory]:
        return memories_in(file for _, file in self.read(self._blobs_at(commit)))

    def files_at(self, commit: str) -> list[FileVersion]:
        """An empty `commit` is what comes before the first, and has none.

        A file that is too large is refused, unless it is one of many: all of its memories would seem to be gone.
        """
        blobs = self._blobs_at(commit)
        files = [file for _, file in self.read(blobs)]
        for blob in self._oversized.intersection(blobs):
            if (kind := self.kind_of(blob.path)) and not kind.is_one_of_many:
                raise LimitError(f"Commit {commit[:7]} cannot be compared, since its {blob.path} is too large.")
        return files

    def read(self, blobs: Sequence[Blob]) -> Iterator[tuple[Blob, FileVersion]]:
        """Those of the blobs that are memory files, and are within the size limit."""
        kinds = {blob: kind for blob in blobs if (kind := self.kind_of(blob.path))}
        sizes = log.sizes(self._checkout, list(kinds))
        wanted = [blob for blob, kind in kinds.items() if self._admit(blob, kind, sizes.get(blob, 0))]
        for blob, data in log.contents(self._checkout, wanted):
            # A filter such as Git LFS gives more than git stores.
            if not self._admit(blob, kinds[blob], len(data)):
                continue
            for start, program in _UNFILTERED_STARTS.items():
                if data.startswith(start):
                    self._project.warn(f"Cannot read {blob.path} in git's history: this clone does not run {program}.")
                    data = b""
            yield blob, FileVersion(kinds[blob], PurePosixPath(blob.path).stem, data)

    def without_oversized(self, commit: Commit) -> Commit:
        """After `read`: the commit as if it had left alone the files that it made too large to be read."""
        changes = {path: name for path, name in commit.changes.items() if Blob(path, name or "") not in self._oversized}
        return commit._replace(changes=changes)

    def working_files(self, committed: Sequence[FileVersion]) -> list[FileVersion]:
        """The files as `git add --all` would commit them. Any other is left out, with a warning.

        A file outside the checkout counts if it stands in for one of the `committed` files, as Ralph's symlink does.
        """
        ignored = queries.ignored(self._checkout, self._inside)
        committed_kinds = {file.kind for file in committed}
        lock_timeout = self._project.store(Scope.PROJECT).writer.lock_timeout
        files = []
        for path, kind in self._present.items():
            if not path.is_relative_to(self._project.root):
                if kind not in committed_kinds:
                    self._warn_of_leaving_out(path, kind, "is not in this checkout")
                    continue
            elif path.relative_to(self._project.root).as_posix() in ignored:
                self._warn_of_leaving_out(path, kind, "is ignored by git")
                continue
            try:
                files.append(FileVersion(kind, path.stem, kind.read(path, lock_timeout)))
            except StorageError as error:
                if not kind.is_one_of_many:
                    raise
                self._project.warn(str(error))
        self._mention_untracked(ignored)
        return files + self._left_out_files()

    def _admit(self, blob: Blob, kind: FileKind, size: int) -> bool:
        """Whether a version is small enough to be read. If not, it is noted, with a warning."""
        if size <= kind.size_limit:
            return True
        self._oversized.add(blob)
        self._project.warn(
            f"A version of {blob.path} in git's history is over the size limit of {kind.size_limit // MEBIBYTE} MiB, "
            "so it is not read."
        )
        return False

    def _blobs_at(self, commit: str) -> list[Blob]:
        if not commit:
            return []
        return log.blobs_under(self._checkout, commit, self.places)

    def _left_out_files(self) -> list[FileVersion]:
        """What a sparse checkout does not have is not thereby removed."""
        left_out = set(queries.left_out(self._checkout, *self.places)) - set(self._inside)
        if not left_out:
            return []
        blobs = [blob for blob in self._blobs_at(self._checkout.head) if blob.path in left_out]
        return [file for _, file in self.read(blobs)]

    def _warn_of_leaving_out(self, path: Path, kind: FileKind, reason: str) -> None:
        subject = str(path)
        if kind.is_one_of_many:
            # The same words for each file give one warning for the folder.
            subject = f"A file in {path.parent}"
        self._project.warn(f"{subject} {reason}, so no commit will have what it holds, and it is left out.")

    def _mention_untracked(self, ignored: set[str]) -> None:
        for path, kind in self._inside.items():
            if kind is MARKDOWN and path not in ignored and not queries.tracked(self._checkout, path):
                self._project.notify(f"Git does not track {path} yet, so all that it holds counts as added.")
