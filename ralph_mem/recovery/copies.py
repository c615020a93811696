"""Where the memories that the journals know are now: in which checkouts, archives, stashes and commits."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from ralph_mem.formats.changes.journal import JournalLine, checkout_name
from ralph_mem.formats.kinds import KINDS, FileKind
from ralph_mem.git import log, queries
from ralph_mem.git.log import Blob
from ralph_mem.git.repo import Checkout
from ralph_mem.history.copies import CommittedCopies, WorkingCopies
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.trees import Version
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.archives import archived
from ralph_mem.recovery.journals import INCIDENTAL, MemoryJournal, read_lines
from ralph_mem.store import layout
from ralph_mem.store.assemble import FileVersion, memories_in
from ralph_mem.store.layout import ScopeFiles, memory_files, read_memory_file

_OTHER_LOCK_SECONDS = 0.5


def contain(versions: Iterable[Version], change: JournalLine) -> bool:
    """Whether any of these versions of a memory has this one of `MemoryJournal.changes`."""
    patch = change.patch.without(INCIDENTAL)
    # Extras without their memory can show that a value was given, but not that one went or that the memory exists.
    gives_a_value = patch.set or patch.add
    return any(patch.is_applied_to(version.memory) for version in versions if version.is_there or gives_a_value)


class FileCopies:
    """The versions of some memories that are in files, as they were when this was made."""

    def __init__(self, project: Project, journals: Sequence[MemoryJournal]) -> None:
        working = WorkingCopies({journal.memory_id for journal in journals})

        def read(files: ScopeFiles, timeout: float) -> dict[str, Version]:
            return working.versions_in(
                FileVersion(kind, Path(path).stem, read_memory_file(kind, Path(path), timeout))
                for kind, path in memory_files(files, ignore)
                if os.path.lexists(path)
            )

        self._here = {scope: read(project.files[scope], project.lock_timeout) for scope in Scope}
        self._other_checkouts: list[dict[str, Version]] = []
        self._unreadable_checkouts: set[str] = set()
        for other in project.checkout.siblings() if project.checkout else ():
            try:
                self._other_checkouts.append(read(ScopeFiles.project(other.root.joinpath), _OTHER_LOCK_SECONDS))
            except (StorageError, OSError):
                self._unreadable_checkouts.add(checkout_name(other.root))
        self._set_aside: dict[tuple[Scope, str], list[Version]] = defaultdict(list)
        stashed = [memory for stash in personal_stashes(project.checkout) for memory in stash.memories(stash.blobs)]
        for memory in (*stashed, *(each.memory for each in archived(project))):
            self._set_aside[memory.scope, memory.id].append(Version(memory))
        self._by_text = {(memory.scope, memory.content): memory for memory in project.index.memories(EVERYTHING)}

    def in_files(self, journal: MemoryJournal) -> list[Version]:
        """In the checkouts, the archive and, for personal memory, the stashes."""
        versions = self.in_checkouts(journal) + self._set_aside[journal.scope, journal.memory_id]
        if any(line.checkout in self._unreadable_checkouts for line in journal.lines):
            versions.append(Version(journal.replay()))  # What cannot be looked at is not called lost.
        return versions

    def in_checkouts(self, journal: MemoryJournal) -> list[Version]:
        """This checkout's come first."""
        here = self.here(journal)
        versions = [Version(here) if here else None, self._here[journal.scope].get(journal.memory_id)]
        return [*filter(None, versions), *self._in_other_checkouts(journal)]

    def here(self, journal: MemoryJournal) -> Memory | None:
        """The memory in this checkout: by its id or, if no checkout has that id, by its text.

        A repair or a merge may have given it another id, and someone may have added its text again.
        """
        version = self._here[journal.scope].get(journal.memory_id)
        if version and version.is_there:
            return replace(version.memory, scope=journal.scope)
        if any(other.is_there for other in self._in_other_checkouts(journal)):
            return None
        last = journal.replay()
        same = self._by_text.get((journal.scope, last.content))
        return same if same and same.content and same.memory_type is last.memory_type and not same.elsewhere else None

    def _in_other_checkouts(self, journal: MemoryJournal) -> list[Version]:
        if journal.scope is not Scope.PROJECT:
            return []
        return [versions[journal.memory_id] for versions in self._other_checkouts if journal.memory_id in versions]


class Commits:
    """The versions of memories that were committed after some changes. Git holds none of a private memory."""

    def __init__(self, project: Project, changes: Sequence[JournalLine]) -> None:
        """This also notes in the journal what has been pushed, while git still knows."""
        self._committed: CommittedCopies | None = None
        checkout = project.checkout
        if checkout is None:
            return
        pushed = {commit for line in read_lines(project) for commit in line.pushed}
        if newly_pushed := set(queries.tips_of_local_branches(checkout)) - pushed:
            project.journal(Scope.PROJECT).note_pushed(sorted(newly_pushed))
        if changes := [change for change in changes if change.scope is Scope.PROJECT]:
            memory_ids = {change.memory_id for change in changes}
            heads = {change.head for change in changes}
            self._committed = CommittedCopies(Timeline(checkout, project), memory_ids, heads, pushed)

    def kept(self, change: JournalLine) -> list[Version]:
        """Since this change, in the commits that a ref or a stash reaches."""
        git = self._history(change.scope)
        return git.versions_since(change.head, change.memory_id, among=git.kept) if git else []

    def pushed(self, change: JournalLine) -> list[Version]:
        git = self._history(change.scope)
        return git.versions_since(change.head, change.memory_id, among=git.pushed) if git else []

    def on_default_branch(self, change: JournalLine) -> list[Version]:
        git = self._history(change.scope)
        return git.versions_since(change.head, change.memory_id, among=git.on_default) if git else []

    def on_branches(self, journal: MemoryJournal) -> list[Memory]:
        """The memory as the branches and stashes now have it."""
        git = self._history(journal.scope)
        return [version.memory for version in git.at_tips(journal.memory_id) if version.is_there] if git else []

    def have_changed(self, journal: MemoryJournal) -> bool:
        """Whether a commit that is kept has added, changed or removed the memory."""
        git = self._history(journal.scope)
        return bool(git and git.versions(journal.memory_id, among=git.kept))

    def _history(self, scope: Scope) -> CommittedCopies | None:
        return self._committed if scope is Scope.PROJECT else None


class Stash(NamedTuple):
    """One in which `git stash --all` has put personal memory."""

    name: str
    #: The main checkout, which has the personal folder.
    checkout: Checkout
    #: The personal memory files in it.
    blobs: dict[Blob, FileKind]

    def memories(self, blobs: Iterable[Blob]) -> list[Memory]:
        contents = log.contents(self.checkout, list(blobs))
        files = (FileVersion(self.blobs[blob], PurePath(blob.path).stem, data) for blob, data in contents)
        return [replace(memory, scope=Scope.PERSONAL) for memory in memories_in(files)]


def personal_stashes(checkout: Checkout | None) -> Iterator[Stash]:
    main = checkout and checkout.main
    if main is None:
        return
    for line in main.line("stash", "list", "--format=%gd %P").splitlines():
        name, *parents = line.split()
        # A stash keeps untracked and ignored files in a third parent.
        if len(parents) == 3:
            blobs = log.blobs_under(main, parents[2], [layout.PERSONAL_FOLDER])
            kinds = {blob: kind for blob in blobs for kind in reversed(KINDS) if kind.is_named(PurePath(blob.path))}
            yield Stash(name, main, kinds)
