"""Finding the changes that this clone made, and that are now in no checkout, no kept commit and no archive."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from ralph_mem.formats.changes.journal import JournalLine
from ralph_mem.formats.patch import EMPTY_PATCH, Patch
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.commits import Commits
from ralph_mem.recovery.copies import FileCopies, contain
from ralph_mem.recovery.journals import INCIDENTAL, MemoryJournal, read_journals

_WORDS = {"votes": "a vote", "links": "a link", "verified": "a verification"}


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
    def patch(self) -> Patch:
        return reduce(Patch.then, self.changes, EMPTY_PATCH)

    @property
    def what(self) -> str:
        """What is lost, in plain words."""
        if self.is_whole:
            return "the memory"
        words = (_WORDS.get(key, "an edit") for change in self.changes for key in change.keys - INCIDENTAL)
        return ", ".join(dict.fromkeys(words)) or "an edit"


def find_lost(project: Project, names: Sequence[str] = (), scope: Scope | None = None) -> list[Lost]:
    """The losses of the named memories, or every loss if none is named. The oldest comes first."""
    losses = [loss for loss in _find_all(project) if scope in (None, loss.memory.scope)]
    wanted = set()
    for name in names:
        try:
            wanted.add(resolve_id(name, (loss.memory.id for loss in losses)))
        except NotFoundError:
            raise NotFoundError(f"Nothing of {name} is lost. `ralph-mem list --lost` shows what is.") from None
    return [loss for loss in losses if not names or loss.memory.id in wanted]


def find_whole(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """The memories of this name that were lost altogether, if there are any."""
    try:
        return [loss.memory for loss in find_lost(project, [name], scope) if loss.is_whole]
    except NotFoundError:
        return []


def dismiss(project: Project, losses: Sequence[Lost]) -> list[Memory]:
    """Stop reporting these losses."""
    for scope in dict.fromkeys(loss.memory.scope for loss in losses):
        project.journal(scope).dismiss(scope, (loss.known_as for loss in losses if loss.memory.scope is scope))
    return [loss.memory for loss in losses]


def _find_all(project: Project) -> list[Lost]:
    journals = [journal for journal in read_journals(project) if journal.changes]
    if not journals:
        return []
    copies = FileCopies(project, journals)
    in_no_file = []
    for journal in journals:
        versions = copies.in_files(journal)
        in_no_file.append([change for change in journal.changes if not contain(versions, change)])
    # Git's history is slow to read, so it is asked only about what no file has.
    commits = Commits(project, [change for changes in in_no_file for change in changes])
    losses = []
    for journal, changes in zip(journals, in_no_file, strict=True):
        missing = [change for change in changes if not contain(commits.kept(change), change)]
        if missing and (loss := _describe_loss(journal, missing, copies, commits)):
            losses.append(loss._replace(at=missing[-1].at, known_as=journal.memory_id))
    return losses


def _describe_loss(
    journal: MemoryJournal, missing: list[JournalLine], copies: FileCopies, commits: Commits
) -> Lost | None:
    """What is lost of one memory, given its changes that are in no file and no kept commit."""

    def was_pushed(change: JournalLine) -> bool:
        return contain(commits.pushed(change), change)

    checked_out = [version.memory for version in copies.in_checkouts(journal) if version.is_there]
    if journal.was_removed and not checked_out:
        return None
    is_here = copies.here(journal) is not None
    addition = next((change for change in missing if not change.patch.keys), None)
    if addition and not is_here:
        return Lost(journal.replay(), is_whole=True, was_pushed=was_pushed(addition))

    current = next(iter(checked_out or commits.on_branches(journal)), None)
    if current is None:
        if any(change.patch.text for change in missing) and not commits.have_changed(journal):
            return Lost(journal.replay(), is_whole=True, was_pushed=was_pushed(missing[0]))
        return None  # Someone has removed the memory on purpose, and its changes with it.

    lacking = [change for change in missing if change.patch.keys and not journal.is_overtaken(change, current)]
    if not lacking:
        return None
    # Changes that were once pushed are named only if there are no others.
    unpushed = [change for change in lacking if not was_pushed(change)]
    patches = tuple(change.patch for change in unpushed or lacking)
    for patch in patches:
        current = patch.applied_to(current)
    restored = replace(current, scope=journal.scope)
    return Lost(restored, is_whole=False, changes=patches, was_pushed=not unpushed, is_here=is_here)
