"""One command's view of a project: its paths, its settings, its index and its stores."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ralph_mem.formats.kinds import RECORD_FILES
from ralph_mem.git.repo import Checkout
from ralph_mem.index.query import Index
from ralph_mem.index.sources import GOVERNANCE_FILES, Source
from ralph_mem.model.errors import GitError, InvalidInputError, StorageError, Warn
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.settings import SOURCES, Settings
from ralph_mem.sources.packages import Packages, find_packages, note_visit
from ralph_mem.sources.scopes import left_out_sources, scope_sources
from ralph_mem.store import layout, locations
from ralph_mem.store.cache import Cache
from ralph_mem.store.hidden import HiddenFile
from ralph_mem.store.locations import files_by_scope
from ralph_mem.store.root import has_memory_folder, home_folder
from ralph_mem.store.settings import layered_settings
from ralph_mem.store.sparse import left_out_of, with_readable_settings

if TYPE_CHECKING:
    from ralph_mem.formats.jsonl.tasks import Task
    from ralph_mem.sources.sources import Sources
    from ralph_mem.store.archive import Archive
    from ralph_mem.store.journal import Journal
    from ralph_mem.store.store import Store
    from ralph_mem.store.tasks import TaskStore
    from ralph_mem.store.write import Writer

# The waits for a lock that are shorter than the setting `lock_timeout`.
_BRIEF_SECONDS = 2.0
_MOMENT_SECONDS = 0.2
_FEW_TEXTS = 20


class Patience(Enum):
    """How long a command may take. The value is the seconds for its checks against git; a later one does the rest."""

    #: An agent waits at every tool call, so a lock gets only a brief wait, and no model is downloaded.
    HOOK = 0.25
    NORMAL = 2.0
    #: The checks are what was asked for.
    THOROUGH = None

    def deadline(self) -> float | None:
        """For checks that start now, as a time of `time.monotonic`."""
        return None if self.value is None else time.monotonic() + self.value


class Project:
    """It lives for one command, so nothing that it caches can go stale.

    What only a write needs is imported when first used, as are the outside sources: a search would pay a tenth more.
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
        patience: Patience = Patience.NORMAL,
        will_write: bool = False,
        memory_dir: Path | None = None,
        for_agent: bool = False,
    ) -> None:
        if os.path.exists(root) and not os.path.isdir(root):
            raise StorageError(f"The root {root} is not a folder.")
        self.patience = patience
        self.now = now
        self.today = now.date()
        self.warn = _once_each(warn)
        self.notify = notify
        self.root = root
        self.checkout = Checkout.around(root)
        self.files = files_by_scope(root, self.checkout, environ, self.warn, will_write=will_write)
        if memory_dir and for_agent and memory_dir.resolve() == self.files[Scope.GLOBAL].folder:
            raise InvalidInputError(f"{memory_dir} holds global memory. Give --scope global in place of the folder.")
        if memory_dir:
            self.files[Scope.PROJECT].records = {kind: memory_dir / name for kind, name in RECORD_FILES.items()}
        git_dir = str(self.checkout.git_dir) if self.checkout else None
        self.cache = Cache(str(root), git_dir, str(self.files[Scope.GLOBAL].folder))
        of_top = locations.hidden_at_top(self.checkout)
        self.hidden = HiddenFile(
            self.files[Scope.PERSONAL].hidden, partial(self._writer, Scope.PERSONAL), self.warn, of_top
        )
        self._environ = environ
        self._for_agent = for_agent
        self._given_lock_timeout = lock_timeout
        self._will_write = will_write
        self._left_out = left_out_of(self.checkout, self.warn)
        self._has_other_records = memory_dir is not None
        if self.checkout:
            locations.take_over(self.checkout, self.files[Scope.PERSONAL])
            if self.checkout.top != root and (will_write or has_memory_folder(str(root))):
                note_visit(self.checkout, str(self.files[Scope.GLOBAL].folder))

    def open_package(self, folder: str) -> "Project":
        """The same command, as if it had been run in that package."""
        return Project(
            self.root / folder,
            self._environ,
            self.now,
            self.warn,
            self.notify,
            lock_timeout=self._given_lock_timeout,
            patience=self.patience,
            will_write=self._will_write,
            for_agent=self._for_agent,
        )

    @cached_property
    def packages(self) -> Packages:
        """Only a repository's top has any."""
        if self.checkout is None or self.checkout.top != self.root:
            return Packages([], {})
        return find_packages(self.checkout, self.cache)

    @cached_property
    def settings(self) -> Settings:
        files = with_readable_settings(self.files, self._left_out, self.cache.file, self.warn)
        return layered_settings(files, self.warn)

    @cached_property
    def sources(self) -> "Sources | None":
        """What is read besides our own files. None for most projects, which then load nothing for it."""
        is_package = self.checkout is not None and self.checkout.top != self.root
        packages = self.packages.folders
        if not (is_package or packages or self.settings.get(SOURCES).value or self._has_governance()):
            return None
        from ralph_mem.sources.sources import Sources

        home = home_folder(self._environ)
        return Sources(self.root, self.checkout, self.files, self.settings, packages, home, self.warn)

    def _has_governance(self) -> bool:
        return any(os.path.isfile(os.path.join(self.root, name)) for name in GOVERNANCE_FILES)

    @cached_property
    def index(self) -> Index:
        old_path = self.root / layout.OLD_MEMORIES
        if os.path.isfile(old_path) and not os.path.exists(self.files[Scope.PROJECT].memories):
            self.warn(
                f"{old_path} is at the path that older versions of Ralph used. `ralph-mem doctor --fix` moves it."
            )
        return Index(
            self.cache, self.hidden, self._list_sources, self._journal_direct_writes, self.warn, self._report_progress
        )

    def _list_sources(self, wait: bool) -> list[Source]:
        """Every file that the index mirrors. Unless told to `wait`, a locked one is soon taken as it was last read."""
        timeout = self.lock_timeout if wait else min(self.lock_timeout, _MOMENT_SECONDS)
        found = list(self.sources.listed) if self.sources else []
        for scope, files in self.files.items():
            if scope is Scope.GLOBAL and self._will_write:
                # Every project on the machine shares these files, so a lock held there must not stop a write here.
                found += scope_sources(files, min(timeout, _BRIEF_SECONDS), self.warn, may_lag=True)
            else:
                found += scope_sources(files, timeout, self.warn, may_lag=not wait)
        if self._left_out:
            found += left_out_sources(self._left_out)
        if self.checkout and self.checkout.has_worktrees and self.settings.is_on("share_worktrees"):
            from ralph_mem.sources.worktrees import Worktrees

            found += Worktrees(self.checkout, self, timeout).sources()
        return found

    def _journal_direct_writes(self, scope: Scope, came: dict[Memory, str], went: dict[str, str]) -> None:
        """The journal is a safety net, so it never fails a read."""
        journal = self.journal(scope)
        with suppress(GitError, StorageError):
            # Most new texts are those of our own last write.
            if self._has_other_records or (len(came) <= _FEW_TEXTS and journal.mentions_all(came)):
                return
            from ralph_mem.sources.direct_writes import DirectWrites

            checkout = self.checkout.for_checks(None) if self.checkout and scope is Scope.PROJECT else None
            DirectWrites(journal, checkout, self).note(came, went)

    def _report_progress(self, message: str) -> None:
        """Only a person at a terminal is waiting to hear."""
        if self.sources and sys.stderr and sys.stderr.isatty():
            self.notify(message)

    @cached_property
    def tasks(self) -> "TaskStore":
        from ralph_mem.store.tasks import TaskStore

        return TaskStore(self.files[Scope.PERSONAL].tasks, self.root, partial(self._writer, Scope.PERSONAL), self.warn)

    @property
    def current_task(self) -> "Task | None":
        """Most projects never start a task, and then load nothing for it."""
        return self.tasks.current if os.path.lexists(self.files[Scope.PERSONAL].tasks) else None

    def store(self, scope: Scope) -> "Store":
        files = self.files[scope]
        if scope is Scope.PROJECT and self._will_write and self._left_out:
            # A store looks for its files before it writes.
            self._left_out.check_out(self.lock_timeout, self.notify)
        if scope is Scope.PROJECT and (self.settings.is_on("pull_requests") or os.path.isdir(files.pending)):
            from ralph_mem.store.pending.store import PendingStore

            is_on = self.settings.is_on("pull_requests")
            return PendingStore(files, self._writer(scope), self.warn, self.now, is_on=is_on)
        from ralph_mem.store.store import Store

        store = Store(files, self._writer(scope), self.warn)
        if scope is Scope.GLOBAL and self._for_agent:
            from ralph_mem.guards.global_scope import refuse_global_rule

            store.admit = refuse_global_rule
        return store

    def archive(self, scope: Scope) -> "Archive":
        """Project and personal memories share one."""
        from ralph_mem.store.archive import Archive

        if scope is Scope.GLOBAL:
            return Archive(self.files[scope].archive, self.lock_timeout, self.warn)
        personal = self.files[Scope.PERSONAL].archive
        if self.checkout is None:
            return Archive(personal, self.lock_timeout, self.warn)
        home = locations.home(self.checkout, locations.ARCHIVE)
        others = [personal, home, *locations.in_stand_ins(self.checkout, locations.ARCHIVE)]
        return Archive(locations.place_to_write(self.checkout, locations.ARCHIVE), self.lock_timeout, self.warn, others)

    def journal(self, scope: Scope) -> "Journal":
        """All worktrees share the journal of project and personal memory."""
        from ralph_mem.store.journal import Journal

        if self.checkout and scope is not Scope.GLOBAL:
            path = locations.place_to_write(self.checkout, locations.JOURNAL)
            return Journal(path, self.root, self.checkout, self.now)
        files = self.files[Scope.GLOBAL if scope is Scope.GLOBAL else Scope.PERSONAL]
        return Journal(files.journal, self.root, None, self.now)

    @property
    def lock_timeout(self) -> float:
        if self.patience is Patience.HOOK:
            return _BRIEF_SECONDS
        if self._given_lock_timeout is None:
            return self.settings.number("lock_timeout")
        return self._given_lock_timeout

    def _writer(self, scope: Scope) -> "Writer":
        from ralph_mem.store.privacy import PrivateFolder
        from ralph_mem.store.write import Writer

        writer = Writer(self.lock_timeout, self.journal(scope))
        if scope is not Scope.PROJECT:
            writer.private = PrivateFolder(self.files[scope], self.checkout)
        elif self._has_other_records:
            # The next command may not be told of that folder, and would take its records for lost.
            writer.journal = None
        elif self._left_out:
            writer.check_out = partial(self._left_out.check_out, self.lock_timeout, self.notify)
        return writer


def _once_each(warn: Warn) -> Warn:
    """A `Warn` that drops repeats, since one command may read a damaged file several times."""
    reported = set()

    def warn_once(message: str) -> None:
        if message not in reported:
            reported.add(message)
            warn(message)

    return warn_once
