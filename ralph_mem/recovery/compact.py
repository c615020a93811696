"""Keeping the journals small.

What the default branch holds ages out, the oldest first. Of any other memory, the latest records stay as they are and
the earlier ones become one.
"""

from contextlib import suppress
from functools import partial

from ralph_mem.formats.changes.journal import Deed, Record
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recovery.journals import Claim, Story, journals_of, stories_in
from ralph_mem.recovery.lost import Whereabouts
from ralph_mem.store.journal import COMPACT_ABOVE_BYTES
from ralph_mem.store.stand_in import can_write

_RECORDS_PER_MEMORY = 10
_SIGHTINGS = 200
_LOCK_SECONDS = 2.0


def compact(project: Project) -> None:
    """Shrink each journal that has outgrown its last size. That is never worth failing a command for."""
    for journal in journals_of(project):
        if journal.has_outgrown() and can_write(journal.path):
            with suppress(StorageError):
                settled = _settled(project, stories_in(journal.records()))
                journal.rewrite(partial(_compacted, settled), _LOCK_SECONDS)


def _settled(project: Project, told: list[Story]) -> set[str]:
    """The name of the last record of each memory whose every change the default branch has had."""
    told = [story for story in told if story.scope is Scope.PROJECT and project.checkout]
    if not told:
        return set()
    claims = {story: story.claims or [Claim(story.records[0])] for story in told}
    try:
        whereabouts = Whereabouts(project, told)
        whereabouts.read_history(list(claims.items()))
    except (GitError, StorageError):
        return set()

    def is_on_default(story: Story, claim: Claim) -> bool:
        versions = whereabouts.on_default_branch(story, claim)
        if claim.record.deed is not Deed.ADD and claim.is_of_existence:
            # The memory was there before the journal knew it, and the default branch has followed its removal.
            return bool(versions)
        return any(claim.is_true_of(version.memory, is_there=version.is_there) for version in versions)

    return {story.records[-1].name for story in told if all(is_on_default(story, each) for each in claims[story])}


def _compacted(settled: set[str], records: list[Record]) -> list[Record]:
    """The records to keep. A memory that has gained a record since it was found settled does not age out."""
    kept = {story: _shortened(story.records) for story in stories_in(records)}
    position = {record.name: number for number, record in enumerate(records)}
    size = sum(map(_size, kept.values()))

    def position_of(record: Record) -> int:
        return position[record.name]

    by_last_record = {story.records[-1].name: story for story in kept}
    for name in position:
        if name in settled and name in by_last_record and size > COMPACT_ABOVE_BYTES // 2:
            size -= _size(kept.pop(by_last_record[name]))
    remaining = [record for record in records if record.deed is Deed.SIGHTING][-_SIGHTINGS:]
    for story_records in kept.values():
        remaining += story_records
    return sorted(remaining, key=position_of)


def _size(records: list[Record]) -> int:
    return sum(len(record.line()) for record in records)


def _shortened(records: list[Record]) -> list[Record]:
    """One memory's latest records as they are, after a summary of the earlier ones."""
    earlier, latest = records[:-_RECORDS_PER_MEMORY], records[-_RECORDS_PER_MEMORY:]
    summary: list[Record] = []
    for record in earlier:
        if record.deed is Deed.CHANGE and summary and summary[-1].deed in (Deed.ADD, Deed.CHANGE):
            first = summary.pop()
            was = first.was
            if first.deed is Deed.CHANGE and not was.keys:
                was = record.was
            pushed = record.pushed or first.pushed
            summary.append(first._replace(patch=first.patch.then(record.patch), was=was, pushed=pushed))
        elif record.deed in (Deed.ADD, Deed.REMOVE):
            summary = [record]
        elif record.deed in (Deed.DISMISS, Deed.MOVE):
            summary = [*summary[:1], record]
        else:
            summary.append(record)
    return summary + latest
