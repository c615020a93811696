"""The one way in which a memory file changes: past the guards, under the lock, replaced whole, and journalled."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ralph_mem.files import lock as locks
from ralph_mem.files import replace, write
from ralph_mem.files.replace import Transform as Transform
from ralph_mem.model.change import Change
from ralph_mem.store.journal import Journal
from ralph_mem.store.privacy import PrivateFolder

#: A file's new bytes, and what they do to its memories. Here and in `FileEdit`, None stands for no file.
Edited = tuple[bytes | None, list[Change]]
#: Editors and git take no lock, so an edit runs again if one of them changes the file meanwhile.
FileEdit = Callable[[bytes | None], Edited]


@dataclass
class Writer:
    """Writes the files of one scope, for one command."""

    lock_timeout: float
    journal: Journal | None = None
    #: The folder of a personal or global scope, which git must never commit.
    private: PrivateFolder | None = None
    #: Adds the memory files to a sparse checkout, where a new file would replace the committed one.
    check_out: Callable[[], None] | None = None
    #: False in a folder that a program chose for itself, whose .gitignore is not ours to change.
    owns_folder: bool = True
    _held: set[Path] = field(default_factory=set, init=False)
    _changes: list[Change] = field(default_factory=list, init=False)

    def write(self, path: Path, edit: FileEdit, *, lock: Path | None = None) -> list[Change]:
        """Edit one file and journal the changes. `lock` names the file or folder whose lock covers it, if another."""
        changes: list[Change] = []

        def transform(old: bytes | None) -> bytes | None:
            nonlocal changes
            new, changes = edit(old)
            return new

        with self.locked(lock or path):
            if self.private:
                self.private.refuse_tracked(path)
            replace.update(path, transform)
            self.record(changes)
        return changes

    def rewrite(self, path: Path, transform: Transform, *, lock: Path | None = None) -> None:
        """`write`, for an edit with nothing to journal: of settings, of tasks, or of a file's form."""
        self.write(path, lambda old: (transform(old), []), lock=lock)

    def record(self, changes: Iterable[Change]) -> None:
        """Inside `locked`, journal changes that have been written. They are appended together, as the lock ends."""
        self._changes += (change for change in changes if change.before != change.after)

    @contextmanager
    def locked(self, path: Path, *covered: Path) -> Iterator[None]:
        """Hold the lock of a file or folder over several writes, which may also go to the `covered` files."""
        if path in self._held:
            yield
            return
        self._prepare([path, *covered])
        with locks.exclusive(path, self.lock_timeout):
            self._held.add(path)
            try:
                yield
            finally:
                self._held.remove(path)
                changes, self._changes = self._changes, []
                if self.journal and changes:
                    self.journal.append(changes)

    def _prepare(self, paths: list[Path]) -> None:
        """Raise unless these files may be written, and hide from git what it must not commit."""
        if self.check_out:
            self.check_out()
        for path in paths:
            if self.private:
                self.private.hide()
                self.private.refuse_tracked(path)
            elif self.owns_folder:
                write.hide_from_git(path.parent, write.WORKING_FILES)
