"""Finding the changes that this clone acknowledged, and that are now in no checkout, no kept commit and no archive.

Where the memories that the journals know are now: in which checkouts, archives and commits, and in what state.

The personal memory that `git stash --all` has taken.

The files that RaiSE 3 leaves behind when it moves records into its database.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from ralph_mem.files import read
from ralph_mem.formats.jsonl.records import read_record
from ralph_mem.formats.jsonl.table import Table
from ralph_mem.formats.kinds import KINDS, FileKind
from ralph_mem.formats.patch import Patch
from ralph_mem.git import log, queries
from ralph_mem.git.log import Blob
from ralph_mem.git.repo import Checkout
from ralph_mem.history.copies import CommittedCopies, WorkingCopies
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.trees import Version
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import StorageError, ignore
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.journals import TIMES, Claim, Story, all_records, stories
from ralph_mem.store import layout
from ralph_mem.store.assemble import FileVersion, memories_in
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.layout import ScopeFiles
from ralph_mem.store.memory_files import memory_files, read_memory_file


class Stash(NamedTuple):
    name: str
    #: The main checkout, which has the personal folder.
    checkout: Checkout
    #: The personal memory files in it.
    blobs: dict[Blob, FileKind]

    def memories(self, blobs: list[Blob] | None = None) -> list[Memory]:
        """Those in these files, or in all."""
        if blobs is None:
            blobs = list(self.blobs)
        contents = log.contents(self.checkout, blobs)
        files = (FileVersion(self.blobs[blob], PurePath(blob.path).stem, data) for blob, data in contents)
        return [replace(memory, scope=Scope.PERSONAL) for memory in memories_in(files)]


def with_personal_memory(checkout: Checkout | None) -> Iterator[Stash]:
    main = checkout and checkout.main
    if main is None or not _may_have_stashes(main):
        return
    for line in main.line("stash", "list", "--format=%gd %P").splitlines():
        # A stash keeps untracked and ignored files in a third parent.
        name, *parents = line.split()
        if len(parents) == 3:
            listed = log.blobs_under(main, parents[2], [layout.PERSONAL_FOLDER])
            yield Stash(name, main, {blob: kind for blob in listed if (kind := _kind_of(blob))})


def _may_have_stashes(checkout: Checkout) -> bool:
    return any(os.path.exists(checkout.common_dir / place) for place in ("logs/refs/stash", "reftable"))


def _kind_of(blob: Blob) -> FileKind | None:
    return next((kind for kind in KINDS if kind.is_named(PurePath(blob.path))), None)


_OTHER_LOCK_SECONDS = 0.5


class Whereabouts:
    """The files are read when this is made. It knows of no commit until `read_history` is called."""

    def __init__(self, project: Project, stories: Sequence[Story]) -> None:
        self._project = project
        self._committed: CommittedCopies | None = None
        copies = WorkingCopies({story.memory_id for story in stories})
        timeout = project.store(Scope.PROJECT).writer.lock_timeout
        self._here = {scope: copies.versions_in(_files_of(project.files[scope], timeout)) for scope in Scope}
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
                self._elsewhere[str(sibling.root)] = copies.versions_in(_files_of(files, _OTHER_LOCK_SECONDS))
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
        if newly_pushed := set(queries.tips_of_local_branches(checkout)) - pushed:
            self._project.journal(Scope.PROJECT).note_pushed(sorted(newly_pushed))
        if not unheld:
            return
        heads: set[str] = set()
        for _, claims in unheld:
            heads.update(claim.record.head for claim in claims)
        timeline = Timeline(checkout, self._project)
        self._committed = CommittedCopies(timeline, {story.memory_id for story, _ in unheld}, heads, pushed)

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

    def _history_of(self, story: Story) -> CommittedCopies | None:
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
            yield FileVersion(kind, Path(path).stem, read_memory_file(kind, Path(path), lock_timeout))


def _stashed_or_archived(project: Project) -> dict[tuple[Scope, str], list[Version]]:
    found = defaultdict(list)
    for stash in with_personal_memory(project.checkout):
        for memory in stash.memories():
            found[memory.scope, memory.id].append(Version(memory))
    for archive in map(project.archive, (Scope.PERSONAL, Scope.GLOBAL)):
        for removal in archive.removals():
            for item in archive.items(removal):
                if isinstance(item.held, StoredEntry):
                    found[item.held.memory.scope, item.held.memory.id].append(Version(item.held.memory))
    return found


_WORDS = {"content": "an edit", "votes": "a vote", "links": "a link", "verified": "a verification"}


class Lost(NamedTuple):
    """A memory that is lost, or that has lost changes."""

    #: As it would be after `restore --lost`.
    memory: Memory
    #: Whether all of it is lost.
    is_whole: bool
    #: Otherwise, the changes that it lacks.
    changes: tuple[Patch, ...] = ()
    #: A reviewer may have dropped it on purpose, so it comes back only by its id.
    was_pushed: bool = False
    #: When the last of the changes was made. UTC, in ISO 8601.
    at: str = ""
    #: Whether the memory is in this checkout's files.
    is_here: bool = False
    #: The id that the journal has for it. A repair or a merge may have given it another since.
    known_as: str = ""

    @property
    def what(self) -> str:
        """What is lost, in plain words."""
        if self.is_whole:
            return "the memory"
        words = []
        for change in self.changes:
            words += [_WORDS.get(key, "an edit") for key in sorted(change.keys - TIMES)]
        return ", ".join(dict.fromkeys(words)) or "an edit"


def lost(project: Project) -> list[Lost]:
    """The oldest first."""
    with_claims = [story for story in stories(project) if story.claims]
    if not with_claims:
        return []
    whereabouts = Whereabouts(project, with_claims)
    unheld = _claims_in_no_file(whereabouts, with_claims)
    # Git's history is slow to read, so it is asked only about what no file bears out.
    whereabouts.read_history([(story, claims) for story, claims in unheld if story.scope is Scope.PROJECT])
    losses = []
    for story, claims in unheld:
        if loss := _loss_of(whereabouts, story, claims):
            losses.append(loss)
    return losses


def _claims_in_no_file(whereabouts: Whereabouts, with_claims: list[Story]) -> list[tuple[Story, list[Claim]]]:
    found = []
    for story in with_claims:
        versions = whereabouts.in_files(story)
        if claims := [claim for claim in story.claims if not _is_held(claim, versions)]:
            found.append((story, claims))
    return found


def _loss_of(whereabouts: Whereabouts, story: Story, claims: list[Claim]) -> Lost | None:
    """What is lost of one memory, given those of its claims that no file bears out."""
    claims = [claim for claim in claims if not _is_held(claim, whereabouts.in_kept_commits(story, claim))]
    if not claims:
        return None
    if story.was_removed and not whereabouts.is_in_a_checkout(story):
        return None
    is_addition_lost = any(claim.is_of_existence for claim in claims)
    if is_addition_lost and not whereabouts.is_here(story):
        return _loss_of_memory(whereabouts, story, claims)
    if current := whereabouts.current(story):
        return _loss_of_changes(whereabouts, story, claims, current)
    has_lost_edit = any(claim.patch.text for claim in claims)
    if has_lost_edit and not whereabouts.was_committed(story):
        return _loss_of_memory(whereabouts, story, claims)
    # Someone has removed the memory on purpose, and its changes with it.
    return None


def _loss_of_memory(whereabouts: Whereabouts, story: Story, claims: list[Claim]) -> Lost:
    addition = next((claim for claim in claims if claim.is_of_existence), claims[0])
    return Lost(
        story.replayed(),
        is_whole=True,
        was_pushed=_was_pushed(whereabouts, story, addition),
        at=claims[-1].record.at,
        known_as=story.memory_id,
    )


def _loss_of_changes(whereabouts: Whereabouts, story: Story, claims: list[Claim], current: Memory) -> Lost | None:
    """The changes that `current` lacks. Pushed ones are named only if there are no others."""
    lacking = [claim for claim in claims if not claim.is_of_existence and not story.is_overtaken(claim, current)]
    if not lacking:
        return None
    unpushed = [claim for claim in lacking if not _was_pushed(whereabouts, story, claim)]
    changes = tuple(claim.with_its_times for claim in unpushed or lacking)
    restored = current
    for change in changes:
        restored = change.applied_to(restored)
    return Lost(
        replace(restored, scope=story.scope),
        is_whole=False,
        changes=changes,
        was_pushed=not unpushed,
        at=claims[-1].record.at,
        is_here=whereabouts.is_here(story),
        known_as=story.memory_id,
    )


def _was_pushed(whereabouts: Whereabouts, story: Story, claim: Claim) -> bool:
    return _is_held(claim, whereabouts.in_pushed_commits(story, claim))


def _is_held(claim: Claim, versions: Iterable[Version]) -> bool:
    return any(claim.is_true_of(version.memory, is_there=version.is_there) for version in versions)


#: The records that it takes, and from which scope.
TAKEN_FROM = {MemoryType.PATTERN: Scope.PROJECT, MemoryType.SESSION: Scope.PERSONAL}


def renamed_file(project: Project, memory_type: MemoryType) -> Path:
    path = project.files[TAKEN_FROM[memory_type]].records[memory_type]
    return path.with_name(f"{path.name}.migrated")


def last_taken(project: Project, memory_type: MemoryType) -> list[Memory]:
    """The records of the renamed file. Each move replaces that file, so it has only the latest batch."""
    path = renamed_file(project, memory_type)
    if path.is_symlink() or not path.is_file():
        return []
    return records_in(read.read(path) or b"", memory_type)


def records_in(data: bytes, memory_type: MemoryType, wanted_ids: Collection[str] | None = None) -> list[Memory]:
    rows = [row for row in Table(data).rows if wanted_ids is None or str(row.fields.get("id")) in wanted_ids]
    records = (read_record(memory_type, row, []) for row in rows)
    return [replace(record, scope=TAKEN_FROM[memory_type]) for record in records if record and record.content]


def removed_on_purpose(project: Project) -> set[tuple[Scope, str]]:
    """The scope and id of each memory that a command has removed in this clone."""
    return {(story.scope, story.memory_id) for story in stories(project) if story.was_removed}
