"""Keeping the journals small.

What a remote's default branch has had ages out, the oldest first. Of any other memory, the latest lines stay as they
are and the earlier ones become one.
"""

from contextlib import suppress
from functools import partial

from ralph_mem.formats.changes.journal import JournalLine, Operation
from ralph_mem.formats.patch import EMPTY_PATCH
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.memory import Scope
from ralph_mem.project import Project
from ralph_mem.recovery.commits import Commits
from ralph_mem.recovery.copies import contain
from ralph_mem.recovery.journals import MemoryJournal, find_journals, group_by_memory
from ralph_mem.store.journal import COMPACT_ABOVE_BYTES
from ralph_mem.store.stand_in import can_write

_LINES_PER_MEMORY = 10
_PUSH_LINES = 200


def compact(project: Project) -> None:
    """Shrink each journal that has outgrown its last size. That is never worth failing a command for."""
    for journal in find_journals(project):
        if journal.has_outgrown() and can_write(journal.path):
            with suppress(StorageError):
                merged = _find_merged(project, group_by_memory(journal.read()))
                journal.rewrite(partial(_lines_to_keep, merged))


def _find_merged(project: Project, journals: list[MemoryJournal]) -> set[str]:
    """The name of the last line of each memory whose every change the default branch has had."""
    changes = {
        journal.lines[-1].name: journal.changes or [(journal.deletion or journal.lines[0])._replace(patch=EMPTY_PATCH)]
        for journal in journals
        if journal.scope is Scope.PROJECT
    }
    if not changes:
        return set()
    try:
        commits = Commits(project, [change for each in changes.values() for change in each])
    except (GitError, StorageError):
        return set()

    def is_merged(change: JournalLine) -> bool:
        versions = commits.on_default_branch(change)
        if change.operation is not Operation.ADD and not change.patch.keys:
            return any(not version.is_there for version in versions)
        return contain(versions, change)

    return {name for name in changes if all(map(is_merged, changes[name]))}


def _lines_to_keep(merged: set[str], lines: list[JournalLine]) -> list[JournalLine]:
    """A memory that has gained a line since it was found `merged` has another last line, and does not age out."""
    by_last_name = {journal.lines[-1].name: _shorten(journal.lines) for journal in group_by_memory(lines)}
    sizes = {name: sum(len(line.encode()) for line in each) for name, each in by_last_name.items()}
    excess = sum(sizes.values()) - COMPACT_ABOVE_BYTES // 2
    for line in lines:
        if excess > 0 and line.name in merged and line.name in by_last_name:
            excess -= sizes[line.name]
            del by_last_name[line.name]
    kept = [line for line in lines if line.operation is Operation.PUSH][-_PUSH_LINES:]
    kept += (line for each in by_last_name.values() for line in each)
    position = {line.name: number for number, line in enumerate(lines)}
    return sorted(kept, key=lambda line: position[line.name])


def _shorten(lines: list[JournalLine]) -> list[JournalLine]:
    """One memory's latest lines as they are, after a summary of the earlier ones."""
    summary: list[JournalLine] = []
    for line in lines[:-_LINES_PER_MEMORY]:
        if line.operation in (Operation.ADD, Operation.REMOVE):
            summary = [line]
        elif line.operation in (Operation.DISMISS, Operation.MOVE):
            summary = [*summary[:1], line]
        elif summary and summary[-1].operation in (Operation.ADD, Operation.CHANGE):
            first = summary[-1]
            was = first.was if first.was.keys or first.operation is Operation.ADD else line.was
            pushed = line.pushed or first.pushed
            is_direct = first.is_direct and line.is_direct
            patch = first.patch.then(line.patch)
            summary[-1] = first._replace(patch=patch, was=was, pushed=pushed, is_direct=is_direct)
        else:
            summary.append(line)
    return summary + lines[-_LINES_PER_MEMORY:]
