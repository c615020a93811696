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

_IDS_NAMED = 3
_WORDS = {"votes": "a vote", "links": "a link", "verified": "a verification"}


class Lost(NamedTuple):
    """A memory that is lost, or that has lost changes."""

    #: As it would be after `restore --lost`.
    memory: Memory
    #: Whether all of it is lost.
    is_whole: bool
    #: Otherwise, the changes that it lacks.
    changes: tuple[Patch, ...] = ()
    #: A reviewer may have dropped it on purpose, so it `needs_id`.
    was_pushed: bool = False
    #: When the last of the changes was made. UTC, in ISO 8601.
    at: str = ""
    #: Whether the memory is in this checkout's files.
    is_here: bool = False
    #: The id that the journal has for it. A repair or a merge may have given it another since.
    known_as: str = ""
    #: It was written straight into a file, and may have been removed on purpose in the same way.
    is_direct: bool = False
    #: What is lost is its deletion, which someone may have undone on purpose.
    is_deletion: bool = False

    @property
    def needs_id(self) -> bool:
        """Whether it may be gone on purpose, and so is put back only if it is named."""
        return self.was_pushed or self.is_direct or self.is_deletion

    @property
    def remark(self) -> str:
        """`what`, with the reason why it `needs_id`."""
        return self.what + (", once pushed" if self.was_pushed else ", written directly" if self.is_direct else "")

    @property
    def patch(self) -> Patch:
        return reduce(Patch.then, self.changes, EMPTY_PATCH)

    @property
    def what(self) -> str:
        """What is lost, in plain words."""
        if self.is_whole:
            return "the memory"
        if self.is_deletion:
            return "its deletion"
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


def name_losses(losses: Sequence[Lost]) -> str:
    """The first few, for a message."""
    named = ", ".join(f"{loss.memory.id} ({loss.what})" for loss in losses[:_IDS_NAMED])
    return f"{named} and {len(losses) - _IDS_NAMED} more" if len(losses) > _IDS_NAMED else named


def advise(losses: Sequence[Lost]) -> str:
    """What to do about these losses."""
    restore = "restore --lost ID" if any(loss.needs_id for loss in losses) else "restore --lost"
    return f"`ralph-mem {restore}` puts it back, and `ralph-mem delete --lost` lets it go"


def dismiss(project: Project, losses: Sequence[Lost]) -> list[Memory]:
    """Stop reporting these losses."""
    for scope in dict.fromkeys(loss.memory.scope for loss in losses):
        project.journal(scope).dismiss(scope, (loss.known_as for loss in losses if loss.memory.scope is scope))
    return [loss.memory for loss in losses]


def _find_all(project: Project) -> list[Lost]:
    # Reading the files first journals what has been typed into them.
    with project.index.open() as snapshot:
        snapshot.memory_count()
    journals = [journal for journal in read_journals(project) if journal.changes or journal.deletion]
    if not journals:
        return []
    copies = FileCopies(project, journals)
    in_no_file: dict[MemoryJournal, list[JournalLine]] = {}
    undeleted: dict[MemoryJournal, Memory] = {}
    # Git's history is slow to read, so it is asked only about what no file has.
    to_look_up: list[JournalLine] = []
    for journal in journals:
        versions = copies.in_files(journal)
        in_no_file[journal] = [change for change in journal.changes if not contain(versions, change)]
        to_look_up += in_no_file[journal]
        if journal.deletion and (memory := copies.undeleted(journal.deletion)):
            undeleted[journal] = memory
            to_look_up.append(journal.deletion)
    commits = Commits(project, to_look_up)

    losses = []
    for journal, changes in in_no_file.items():
        if changes and _is_dropped(journal, copies, commits):
            # Git will forget the commits that show it.
            project.journal(journal.scope).dismiss(journal.scope, [journal.memory_id])
            continue
        missing = [change for change in changes if not contain(commits.kept(change), change)]
        deletion, memory = journal.deletion, undeleted.get(journal)
        if missing and (loss := _describe_loss(journal, missing, copies, commits)):
            losses.append(loss._replace(at=missing[-1].at, known_as=journal.memory_id))
        elif deletion and memory and all(version.is_there for version in commits.kept(deletion)):
            loss = Lost(memory, is_whole=False, is_here=True, is_deletion=True)
            losses.append(loss._replace(at=deletion.at, known_as=memory.id))
    return losses


def _is_dropped(journal: MemoryJournal, copies: FileCopies, commits: Commits) -> bool:
    """Whether a commit has removed the memory, as in a review, and no checkout or branch has it any more."""
    if not commits.has_dropped(journal) or any(version.is_there for version in copies.in_checkouts(journal)):
        return False
    return not (journal.was_removed or commits.on_branches(journal))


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
    is_direct = all(change.is_direct for change in missing if change.patch.text or not change.patch.keys)
    if addition and not is_here:
        return Lost(journal.replay(), is_whole=True, was_pushed=was_pushed(addition), is_direct=is_direct)

    current = next(iter(checked_out or commits.on_branches(journal)), None)
    if current is None:
        if any(change.patch.text for change in missing) and not commits.have_changed(journal):
            return Lost(journal.replay(), is_whole=True, was_pushed=was_pushed(missing[0]), is_direct=is_direct)
        return None  # Someone has removed the memory on purpose, and its changes with it.

    lacking = [change for change in missing if change.patch.keys and not journal.is_overtaken(change, current)]
    if not lacking:
        return None
    # Changes that need an id are named only if there are no others.
    plain = [change for change in lacking if not (change.is_direct or was_pushed(change))]
    named = plain or lacking
    for change in named:
        current = change.patch.applied_to(current)
    return Lost(
        replace(current, scope=journal.scope),
        is_whole=False,
        changes=tuple(change.patch for change in named),
        was_pushed=any(map(was_pushed, named)),
        is_here=is_here,
        is_direct=all(change.is_direct for change in named),
    )
