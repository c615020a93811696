"""Where the memories that the journals know are now: in which checkouts, archives and commits, and in what state."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ralph_mem.errors import StorageError, ignore
from ralph_mem.git import refs
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import stashes
from ralph_mem.project.committed import Committed
from ralph_mem.project.context import Project
from ralph_mem.project.fragments import Fragments, Version
from ralph_mem.project.recorded import Claim, Story, all_records
from ralph_mem.project.versions import Versions
from ralph_mem.stores.assembling import FileVersion
from ralph_mem.stores.base import Stored
from ralph_mem.stores.kinds import memory_files
from ralph_mem.stores.layout import ScopeFiles

_OTHER_LOCK_SECONDS = 0.5


class Whereabouts:
    """The files are read when this is made. It knows of no commit until `read_history` is called."""

    def __init__(self, project: Project, stories: Sequence[Story]) -> None:
        self._project = project
        self._committed: Committed | None = None
        fragments = Fragments({story.memory_id for story in stories})
        timeout = project.store(Scope.PROJECT).door.lock_timeout
        self._here = {scope: fragments.versions_in(_files_of(project.files[scope], timeout)) for scope in Scope}
        #: By each other checkout's folder.
        self._elsewhere: dict[str, dict[str, Version]] = {}
        #: The folders of the checkouts whose files could not be read.
        self._unreadable: set[str] = set()
        siblings = []
        if project.checkout:
            siblings = project.checkout.siblings()
        for sibling in siblings:
            try:
                files = ScopeFiles.project(sibling.root.joinpath)
                self._elsewhere[str(sibling.root)] = fragments.versions_in(_files_of(files, _OTHER_LOCK_SECONDS))
            except (StorageError, OSError):
                self._unreadable.add(str(sibling.root))
        self._set_aside = _stashed_or_archived(project)
        self._by_text = {(each.scope, each.content): each for each in project.index.memories(EVERYTHING)}

    def in_files(self, story: Story) -> list[Version]:
        """In this checkout, the others, the archive and, for personal memory, the stashes."""
        versions = [*self._in_checkouts(story), *self._set_aside[story.scope, story.memory_id]]
        if any(record.checkout in self._unreadable for record in story.records):
            # What cannot be looked at is not called lost.
            versions.append(Version(story.replayed()))
        return versions

    def is_here(self, story: Story) -> bool:
        return self._version_here(story) is not None

    def is_in_a_checkout(self, story: Story) -> bool:
        return any(version.is_there for version in self._in_checkouts(story))

    def current(self, story: Story) -> Memory | None:
        """The memory here, or else in another checkout, or else on some branch."""
        versions = list(self._in_checkouts(story))
        if committed := self._history_of(story):
            versions += committed.at_tips(story.memory_id)
        return next((version.memory for version in versions if version.is_there), None)

    def read_history(self, unheld: Sequence[tuple[Story, Sequence[Claim]]]) -> None:
        """Read the commits that may bear out these claims, and note in the journal what has been pushed."""
        checkout = self._project.checkout
        if checkout is None:
            return
        pushed: set[str] = set()
        for record in all_records(self._project):
            pushed.update(record.pushed)
        if newly_pushed := set(refs.tips_of_local_branches(checkout)) - pushed:
            self._project.journal(Scope.PROJECT).note_pushed(sorted(newly_pushed))
        if not unheld:
            return
        heads: set[str] = set()
        for _, claims in unheld:
            heads.update(claim.record.head for claim in claims)
        fragments = Fragments({story.memory_id for story, _ in unheld})
        self._committed = Committed(checkout, Versions(self._project, checkout), fragments, heads, pushed)

    def in_kept_commits(self, story: Story, claim: Claim) -> list[Version]:
        if committed := self._history_of(story):
            return committed.versions_since(claim.record.head, story.memory_id, among=committed.kept)
        return []

    def in_pushed_commits(self, story: Story, claim: Claim) -> list[Version]:
        if committed := self._history_of(story):
            return committed.versions_since(claim.record.head, story.memory_id, among=committed.pushed)
        return []

    def on_default_branch(self, story: Story, claim: Claim) -> list[Version]:
        if committed := self._history_of(story):
            return committed.versions_since(claim.record.head, story.memory_id, among=committed.on_default)
        return []

    def was_committed(self, story: Story) -> bool:
        """Whether a commit that is kept has added, changed or removed the memory since the claims were made."""
        if committed := self._history_of(story):
            return bool(committed.versions(story.memory_id, among=committed.kept))
        return False

    def _history_of(self, story: Story) -> Committed | None:
        """None for a private memory, which git never holds, and where no history was read."""
        if story.scope is not Scope.PROJECT:
            return None
        return self._committed

    def _in_checkouts(self, story: Story) -> Iterator[Version]:
        if here := self._version_here(story):
            yield here
        if kept_by_id := self._here[story.scope].get(story.memory_id):
            yield kept_by_id
        if story.scope is Scope.PROJECT:
            yield from self._in_other_checkouts(story)

    def _in_other_checkouts(self, story: Story) -> list[Version]:
        return [by_id[story.memory_id] for by_id in self._elsewhere.values() if story.memory_id in by_id]

    def _version_here(self, story: Story) -> Version | None:
        """The memory in this checkout: by its id or, if no checkout has that id, by its text.

        A repair or a merge may have given it another id, and someone may have added its text again.
        """
        version = self._here[story.scope].get(story.memory_id)
        if version and version.is_there:
            return version._replace(memory=replace(version.memory, scope=story.scope))
        if any(other.is_there for other in self._in_other_checkouts(story)):
            return None
        replayed = story.replayed()
        twin = self._by_text.get((story.scope, replayed.content))
        if twin and twin.content and twin.memory_type is replayed.memory_type and not twin.elsewhere:
            return Version(twin)
        return None


def _files_of(files: ScopeFiles, lock_timeout: float) -> Iterator[FileVersion]:
    for kind, path in memory_files(files, ignore):
        if os.path.lexists(path):
            yield FileVersion(kind, Path(path).stem, kind.read(Path(path), lock_timeout))


def _stashed_or_archived(project: Project) -> dict[tuple[Scope, str], list[Version]]:
    found = defaultdict(list)
    for stash in stashes.with_personal_memory(project.checkout):
        for memory in stash.memories():
            found[memory.scope, memory.id].append(Version(memory))
    for archive in map(project.archive, (Scope.PERSONAL, Scope.GLOBAL)):
        for removal in archive.removals():
            for item in archive.items(removal):
                if isinstance(item.held, Stored):
                    found[item.held.memory.scope, item.held.memory.id].append(Version(item.held.memory))
    return found
