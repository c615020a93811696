"""Where the memories that the journals know are now: in which checkouts, archives and stashes."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from ralph_mem.formats.changes.journal import JournalLine, checkout_name
from ralph_mem.formats.items import Item
from ralph_mem.formats.kinds import KINDS, FileKind
from ralph_mem.git import log
from ralph_mem.git.log import Blob
from ralph_mem.git.repo import Checkout
from ralph_mem.history.trees import Version, assemble_version
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.archives import archived
from ralph_mem.recovery.journals import INCIDENTAL, MemoryJournal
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
        reader = _VersionReader({journal.memory_id for journal in journals})

        def read(files: ScopeFiles, timeout: float) -> dict[str, Version]:
            return reader.versions_in(
                FileVersion(kind, Path(path).stem, read_memory_file(kind, Path(path), timeout))
                for kind, path in memory_files(files, ignore)
                if os.path.lexists(path)
            )

        self._here = {scope: read(project.files[scope], project.lock_timeout) for scope in Scope}
        self._other_checkouts: dict[str, dict[str, Version]] = {}
        self._unreadable_checkouts: set[str] = set()
        for other in project.checkout.siblings() if project.checkout else ():
            name = checkout_name(other.root)
            try:
                self._other_checkouts[name] = read(ScopeFiles.project(other.root.joinpath), _OTHER_LOCK_SECONDS)
            except (StorageError, OSError):
                self._unreadable_checkouts.add(name)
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

    def undeleted(self, deletion: JournalLine) -> Memory | None:
        """The memory here, if it has the text that was deleted and no other checkout still holds that deletion."""
        version = self._here[deletion.scope].get(deletion.memory_id)
        if not (version and version.is_there and version.memory.content == deletion.patch.text):
            return None
        is_elsewhere = deletion.checkout in self._other_checkouts or deletion.checkout in self._unreadable_checkouts
        if deletion.scope is Scope.PROJECT and is_elsewhere:
            there = self._other_checkouts.get(deletion.checkout, {}).get(deletion.memory_id)
            if not (there and there.is_there):
                return None
        return replace(version.memory, scope=deletion.scope)

    def _in_other_checkouts(self, journal: MemoryJournal) -> list[Version]:
        if journal.scope is not Scope.PROJECT:
            return []
        return [each[journal.memory_id] for each in self._other_checkouts.values() if journal.memory_id in each]


class _VersionReader:
    """Reads some memories from working files. It parses a page only once, since worktrees share most."""

    def __init__(self, memory_ids: Collection[str]) -> None:
        self._memory_ids = memory_ids
        self._pages: dict[object, list[Item]] = {}

    def versions_in(self, files: Iterable[FileVersion]) -> dict[str, Version]:
        items: dict[str, list[Item]] = defaultdict(list)
        for kind, name, data in sorted(files, key=lambda file: file.kind.listing_order):
            for page in kind.parse(data, name).pages:
                key = (kind, name, page.key)
                if key not in self._pages:
                    self._pages[key] = [item for item in page.read([]) if item.id in self._memory_ids]
                for item in self._pages[key]:
                    items[item.id].append(item)
        return {memory_id: assemble_version(memory_id, each) for memory_id, each in items.items()}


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
