"""One command's view of a project: where its files are, its settings, its stores and its index."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.errors import StorageError, Warn
from ralph_mem.git.checkout import Checkout
from ralph_mem.index import database
from ralph_mem.index.catalog import Catalog
from ralph_mem.index.sources import Source, scope_sources
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.settings import DEFINITIONS, Setting, Settings
from ralph_mem.project.staleness import Citations
from ralph_mem.stores import layout
from ralph_mem.stores.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.stores.archive import Archive
    from ralph_mem.stores.scope import ScopeStore
    from ralph_mem.stores.tasks import Task, TaskStore

#: Our folder inside git's, which git never shows and a clone never brings.
PRIVATE_GIT_FOLDER = "ralph-mem"


def cache_folder_of(checkout: Checkout) -> Path:
    return checkout.git_dir / PRIVATE_GIT_FOLDER / "cache"


class Project:
    """It lives for one command, so nothing that it caches can go stale.

    The stores are imported when first used, since a search needs none of them.
    """

    def __init__(
        self,
        root: Path,
        environ: Mapping[str, str],
        now: datetime,
        warn: Warn,
        notify: Warn,
        *,
        lock_timeout: float | None = None,
        will_write: bool = False,
        memory_dir: Path | None = None,
    ) -> None:
        if os.path.exists(root) and not os.path.isdir(root):
            raise StorageError(f"The root {root} is not a folder.")
        self.root = root
        self.environ = environ
        self.now = now
        self.today = now.date()
        self.notify = notify
        self._report = warn
        self._reported: set[str] = set()
        self._lock_timeout = lock_timeout
        self._will_write = will_write
        self.checkout = Checkout.around(root)
        self.files = {
            Scope.PERSONAL: ScopeFiles.private(Scope.PERSONAL, self._personal_folder()),
            Scope.PROJECT: ScopeFiles.project(self._locate),
            Scope.GLOBAL: ScopeFiles.private(Scope.GLOBAL, layout.global_folder(environ)),
        }
        if memory_dir:
            self.files[Scope.PROJECT].records = {kind: memory_dir / name for kind, name in layout.RECORD_FILES.items()}

    def warn(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self._report(message)

    @cached_property
    def settings(self) -> Settings:
        return self.settings_from(list(Scope))

    def settings_from(self, scopes: list[Scope]) -> Settings:
        chosen = {}
        for files in (self.files[scope] for scope in reversed(scopes)):
            if not os.path.lexists(files.settings):
                continue
            from ralph_mem.stores import settings_file

            for key, value in settings_file.read(files.settings, self.warn).items():
                if DEFINITIONS[key].is_private and value and self._came_with_clone(files):
                    self.warn(f"{files.settings}: {key} is ignored in a committed file. Set it with --scope personal.")
                else:
                    chosen[key] = Setting(key, value, files.scope)
        return Settings(chosen)

    @property
    def lock_timeout(self) -> float:
        return self.settings.number("lock_timeout") if self._lock_timeout is None else self._lock_timeout

    def store(self, scope: Scope) -> "ScopeStore":
        from ralph_mem.stores.scope import ScopeStore

        return ScopeStore(self.files[scope], self.lock_timeout, self.warn, self._refuse_tracked)

    def archive(self, scope: Scope) -> "Archive":
        """A project's memories are archived in the personal folder, which outlives any worktree."""
        from ralph_mem.stores.archive import Archive

        return Archive(
            self.files[Scope.GLOBAL if scope is Scope.GLOBAL else Scope.PERSONAL], self.lock_timeout, self.warn
        )

    @property
    def task_store(self) -> "TaskStore":
        from ralph_mem.stores.tasks import TaskStore

        return TaskStore(self.files[Scope.PERSONAL], self.lock_timeout, self.warn)

    @cached_property
    def tasks(self) -> "list[Task]":
        return self.task_store.load() if os.path.exists(self.files[Scope.PERSONAL].tasks) else []

    @property
    def current_task(self) -> "Task | None":
        return next((task for task in reversed(self.tasks) if task.is_current_in(self.root)), None)

    @cached_property
    def citations(self) -> Citations:
        return Citations(self.root, self.checkout, lambda: self.cache_file("paths"))

    def ask(self, question: Callable[[Catalog], database.Answer], *, local: bool = False) -> database.Answer:
        """Put a question to the index. Never do so while holding a file's lock, since it may read that file."""
        sources = self._sources()
        if not sources and os.path.isfile(old_path := self.root / layout.OLD_MEMORIES):
            self.warn(
                f"{old_path} is at the path that older versions of Ralph used. `ralph-mem doctor --fix` moves it."
            )
        path = self.cache_file("index.db") if sources else None
        return database.consult(path, sources, lambda connection: question(Catalog(connection, local=local)), self.warn)

    def find(self, name: str, scope: Scope | None = None) -> Memory:
        return self.ask(lambda catalog: catalog.find(name, scope))

    def cache_file(self, name: str) -> Path | None:
        """A place for derived data that git does not see, or None if there is none to be had."""
        folder = self.cache_folder
        try:
            if folder and not os.path.isdir(folder):
                from ralph_mem.files import writing

                writing.hide_from_git(folder, writing.EVERYTHING)
        except StorageError:
            return None
        # Several projects can share a repository, and several homes a project.
        owner = ids.digest(str(self.root), str(self.files[Scope.GLOBAL].folder))
        return folder and folder / f"{owner:012x}-{name}"

    @cached_property
    def cache_folder(self) -> Path | None:
        if self.checkout:
            return cache_folder_of(self.checkout)
        # A read must not create .ralph, which would make this folder a root.
        homes = (self.root / name for name in (".ralph", ".raise"))
        return next((home / "cache" for home in homes if home.is_dir() and not (home / "cache").is_symlink()), None)

    def _refuse_tracked(self, path: Path) -> None:
        main = self.checkout and self.checkout.main
        if main and path.is_relative_to(main.root) and path.is_file() and main.paths("ls-files", "--", str(path)):
            raise StorageError(
                f"git tracks {path}, so personal memory would be committed. Run `git rm --cached` on it."
            )

    def _sources(self) -> list[Source]:
        sources = [each for files in self.files.values() for each in scope_sources(files, self.lock_timeout, self.warn)]
        if self.checkout and self.settings.is_on("share_worktrees") and self.checkout.has_worktrees:
            from ralph_mem.index.worktrees import sibling_sources

            sources += sibling_sources(self.checkout, self.files[Scope.PROJECT], self.lock_timeout)
        return sources

    def _personal_folder(self) -> Path:
        if self.checkout is None:
            return self.root / layout.PERSONAL_FOLDER
        if self.checkout.main is None:
            inside = self.root.relative_to(self.checkout.top)
            return self.checkout.common_dir / PRIVATE_GIT_FOLDER / inside / "personal"
        return self.checkout.main.root / layout.PERSONAL_FOLDER

    def _locate(self, relative: str) -> Path:
        """A worktree uses the main checkout's file where git would never bring it one of its own."""
        own = self.root / relative
        main = self.checkout.main if self.checkout and self.checkout.is_linked else None
        if main is None or os.path.lexists(own):
            return own
        if os.path.exists(main.root / relative):
            is_shared = not main.paths("ls-files", "--", relative)
        else:
            is_shared = self._will_write and relative in self._ignored_in_main
        return main.root / relative if is_shared else own

    @cached_property
    def _ignored_in_main(self) -> set[str]:
        main = self.checkout and self.checkout.main
        return main.ignored(layout.PROJECT_FILES) if main else set()

    def _came_with_clone(self, files: ScopeFiles) -> bool:
        if files.scope is not Scope.PERSONAL:
            return files.scope is Scope.PROJECT
        real = Path(os.path.realpath(files.settings))
        checkout = Checkout.around(real.parent)
        return checkout is not None and bool(checkout.paths("ls-files", "--", f":(icase){real.name}"))
