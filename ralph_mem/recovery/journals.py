"""What the journals say of each memory: how they leave it, and which of its changes should still be found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ralph_mem.formats.changes.journal import JournalLine, Operation
from ralph_mem.formats.fields import blank_memory
from ralph_mem.formats.patch import EMPTY_PATCH, make_patch
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import locations
from ralph_mem.store.journal import Journal

#: These fields only go along with other changes, and are no loss by themselves.
INCIDENTAL = frozenset({"last_evaluated", "updated", "fingerprints", "accepted", "allowed_secrets"})
# Of a memory that was added whole, the parts that can be lost by themselves. People change the others by hand.
_SEPARABLE = ("votes", "links")


class MemoryJournal:
    """The journal's lines about one memory, the oldest first."""

    def __init__(self, lines: list[JournalLine]) -> None:
        self.scope, self.memory_id = lines[0].key
        self.lines = list(_join_retypings(lines))

    @property
    def has_text(self) -> bool:
        """Whether the lines have the memory itself, and not only votes or links for it."""
        return any(line.texts or line.operation is Operation.ADD for line in self.lines)

    @property
    def was_removed(self) -> bool:
        """Whether a command has removed it since it was last added."""
        operations = [line.operation for line in self.lines if line.operation in (Operation.ADD, Operation.REMOVE)]
        return operations[-1:] == [Operation.REMOVE]

    @property
    def deletion(self) -> JournalLine | None:
        """The removal that was the last word on the memory, if it was no move and has not been dismissed."""
        last = next((line for line in reversed(self.lines) if line.operation is not Operation.CHANGE), None)
        return last if last and last.operation is Operation.REMOVE else None

    @cached_property
    def changes(self) -> list[JournalLine]:
        """The changes that no later one has undone on purpose, the oldest first.

        Each is a line cut down to one value or item. One with an empty patch says only that the memory exists.
        """
        standing: dict[str, JournalLine] = {}
        for line in self.lines:
            if line.operation is Operation.DISMISS:
                standing.clear()
            elif line.operation is Operation.REMOVE:
                # Another worktree has a copy of its own, and what was done to that still stands.
                standing = {
                    subject: change
                    for subject, change in standing.items()
                    if change.patch.keys and line.scope is Scope.PROJECT and change.checkout != line.checkout
                }
            else:
                for subject, change in _split(line):
                    # A hand edit undoes nothing that a command has acknowledged, and yields to the next command.
                    standing.pop(f"direct {subject}", None)
                    subject = f"direct {subject}" if line.is_direct else subject
                    standing.pop(subject, None)  # So that the new one comes last.
                    standing[subject] = change
        return list(standing.values())

    def replay(self) -> Memory:
        """The memory as the lines leave it."""
        memory = blank_memory(self.memory_id, self.scope)
        for line in self.lines:
            if line.operation in (Operation.ADD, Operation.REMOVE):
                memory = line.memory()
            elif memory.content:
                memory = line.patch.applied_to(memory)
            else:
                memory = line.was.then(line.patch).applied_to(memory)
        # A copy that was added again in another checkout may lack a change that this one had.
        for change in self.changes:
            if not self.is_overtaken(change, memory):
                memory = change.patch.applied_to(memory)
        return memory

    def is_overtaken(self, change: JournalLine, current: Memory) -> bool:
        """Whether it sets a text, and the memory has one that is not among those up to then, and so is newer."""
        if change.patch.text is None:
            return False
        for line in self.lines:
            if current.content in line.texts:
                return False
            if line.name == change.name:
                break
        return True


def find_journals(project: Project) -> list[Journal]:
    """Those that exist. A project that was once without git has one from that time too."""
    found = [Journal(project.files[Scope.PERSONAL].journal, project.root, None, project.now)]
    if checkout := project.checkout:
        paths = [locations.home(checkout, locations.JOURNAL), *locations.in_stand_ins(checkout, locations.JOURNAL)]
        found += [Journal(path, project.root, checkout, project.now) for path in paths]
    by_path = {journal.path: journal for journal in (*found, project.journal(Scope.GLOBAL))}
    return [journal for path, journal in by_path.items() if path.is_file()]


def read_lines(project: Project) -> list[JournalLine]:
    return [line for journal in find_journals(project) for line in journal.read()]


def read_journals(project: Project) -> list[MemoryJournal]:
    return group_by_memory(read_lines(project))


def group_by_memory(lines: Iterable[JournalLine]) -> list[MemoryJournal]:
    by_key = defaultdict(list)
    for line in lines:
        if line.operation is not Operation.PUSH:
            by_key[line.key].append(line)
    return list(map(MemoryJournal, by_key.values()))


def find_absent(project: Project, name: str, scope: Scope | None) -> MemoryJournal:
    """The journal of the memory with this name, which no scope here has. Raises `NotFoundError` for any other."""
    present = {memory.id for memory in project.index.memories(EVERYTHING, local=True)}
    journals = (journal for journal in read_journals(project) if journal.has_text and scope in (None, journal.scope))
    absent = {journal.memory_id: journal for journal in journals if journal.memory_id not in present}
    return absent[resolve_id(name, absent)]


def removed_on_purpose(project: Project) -> set[tuple[Scope, str]]:
    """The scope and id of each memory that a command has removed in this clone."""
    return {(journal.scope, journal.memory_id) for journal in read_journals(project) if journal.was_removed}


def _split(line: JournalLine) -> Iterator[tuple[str, JournalLine]]:
    """A line's single changes, each with a subject that a later change to the same value or item has too."""
    if line.operation is Operation.ADD:
        yield "exists", line._replace(patch=EMPTY_PATCH)
        patch, incidental = line.patch.only(_SEPARABLE), EMPTY_PATCH
    else:
        # The details are written with the memory, or by a repeat of it, and hold nothing that was asked for by itself.
        patch, incidental = line.patch.without({*INCIDENTAL, "details"}), line.patch.only(INCIDENTAL)
    for subject, single in patch.split():
        yield subject, line._replace(patch=single.then(incidental))


def _join_retypings(lines: list[JournalLine]) -> Iterator[JournalLine]:
    """A new type that takes a memory to another file is an addition there and a removal here, but only a change."""
    for previous, line in zip([None, *lines], lines, strict=False):
        if previous and previous.operation is Operation.ADD and line.operation is Operation.REMOVE:
            before, after = line.memory(), previous.memory()
            if (before.memory_type, before.subtype) != (after.memory_type, after.subtype):
                line = line._replace(operation=Operation.CHANGE, patch=make_patch(before, after), was=line.patch)
        yield line
