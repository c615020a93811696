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
from ralph_mem.project.recorded import Claim, Story, journals_of
from ralph_mem.project.versions import Versions
from ralph_mem.stores.assembling import FileVersion
from ralph_mem.stores.base import Stored
from ralph_mem.stores.kinds import memory_files
from ralph_mem.stores.layout import ScopeFiles

_OTHER_LOCK_SECONDS = 0.5


class Whereabouts:
    def __init__(self, project: Project, told: Sequence[Story]) -> None:
        self._project = project
        self._committed: Committed | None = None
        fragments = Fragments({story.memory_id for story in told})
        timeout = project.store(Scope.PROJECT).door.lock_timeout
        self._here = {scope: fragments.versions_in(_read(project.files[scope], timeout)) for scope in Scope}
        #: By each other checkout's folder.
        self._elsewhere: dict[str, dict[str, Version]] = {}
        self._unreadable: set[str] = set()
        for sibling in project.checkout.siblings() if project.checkout else ():
            try:
                files = ScopeFiles.project(sibling.root.joinpath)
                self._elsewhere[str(sibling.root)] = fragments.versions_in(_read(files, _OTHER_LOCK_SECONDS))
            except (StorageError, OSError):
                self._unreadable.add(str(sibling.root))
        self._set_aside = _set_aside(project)
        self._by_text = {(each.scope, each.content): each for each in project.index.memories(EVERYTHING)}

    def in_files(self, story: Story) -> list[Version]:
        """In this checkout, the others, the archive and, for personal memory, the stashes."""
        versions = [*self._live(story), *self._set_aside[story.scope, story.memory_id]]
        if any(record.checkout in self._unreadable for record in story.records):
            # What cannot be looked at is not called lost.
            versions.append(Version(story.replayed()))
        return versions

    def is_here(self, story: Story) -> bool:
        return self._version_here(story) is not None

    def is_in_a_checkout(self, story: Story) -> bool:
        return any(version.is_there for version in self._live(story))

    def current(self, story: Story) -> Memory | None:
        """The memory here, or else in another checkout, or else on some branch."""
        versions = list(self._live(story))
        if self._committed and story.scope is Scope.PROJECT:
            versions += self._committed.at_tips(story.memory_id)
        return next((version.memory for version in versions if version.is_there), None)

    def read_history(self, unheld: Sequence[tuple[Story, Sequence[Claim]]]) -> None:
        """Read what the methods below need to know of these claims."""
        checkout = self._project.checkout
        if checkout is None:
            return
        records = [record for journal in journals_of(self._project) for record in journal.records()]
        pushed = {commit for record in records for commit in record.pushed}
        if newly_pushed := set(refs.tips_of_local_branches(checkout)) - pushed:
            self._project.journal(Scope.PROJECT).note_pushed(sorted(newly_pushed))
        if unheld:
            heads = {claim.record.head for _, claims in unheld for claim in claims}
            fragments = Fragments({story.memory_id for story, _ in unheld})
            self._committed = Committed(checkout, Versions(self._project, checkout), fragments, heads, pushed)

    def in_kept_commits(self, story: Story, claim: Claim) -> list[Version]:
        return self._since(story, claim, self._committed.kept if self._committed else 0)

    def in_pushed_commits(self, story: Story, claim: Claim) -> list[Version]:
        return self._since(story, claim, self._committed.pushed if self._committed else 0)

    def on_default_branch(self, story: Story, claim: Claim) -> list[Version]:
        return self._since(story, claim, self._committed.on_default if self._committed else 0)

    def was_committed(self, story: Story) -> bool:
        """Whether a commit that is kept has added, changed or removed the memory since the claims were made."""
        if self._committed is None or story.scope is not Scope.PROJECT:
            return False
        return any(written.bit & self._committed.kept for written in self._committed.written[story.memory_id])

    def _since(self, story: Story, claim: Claim, commits: int) -> list[Version]:
        """The versions that these commits brought, less those from before the claim was made."""
        if self._committed is None or story.scope is not Scope.PROJECT:
            return []
        commits &= ~self._committed.up_to(claim.record.head)
        return [written.version for written in self._committed.written[story.memory_id] if written.bit & commits]

    def _live(self, story: Story) -> Iterator[Version]:
        if here := self._version_here(story):
            yield here
        if kept_by_id := self._here[story.scope].get(story.memory_id):
            yield kept_by_id
        if story.scope is Scope.PROJECT:
            yield from filter(None, (versions.get(story.memory_id) for versions in self._elsewhere.values()))

    def _version_here(self, story: Story) -> Version | None:
        """A repair or a merge may have given it another id, and someone may have added its text again."""
        version = self._here[story.scope].get(story.memory_id)
        if version and version.is_there:
            return version._replace(memory=replace(version.memory, scope=story.scope))
        if any((other := versions.get(story.memory_id)) and other.is_there for versions in self._elsewhere.values()):
            return None
        replayed = story.replayed()
        twin = self._by_text.get((story.scope, replayed.content))
        if twin and twin.content and twin.memory_type is replayed.memory_type and not twin.elsewhere:
            return Version(twin)
        return None


def _read(files: ScopeFiles, lock_timeout: float) -> Iterator[FileVersion]:
    for kind, path in memory_files(files, ignore):
        if os.path.lexists(path):
            yield FileVersion(kind, Path(path).stem, kind.read(Path(path), lock_timeout))


def _set_aside(project: Project) -> dict[tuple[Scope, str], list[Version]]:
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
