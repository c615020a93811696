"""Deleting memories for good, with every copy that we keep."""

from collections.abc import Sequence

from ralph_mem.editing import recovering
from ralph_mem.editing.changing import by_scope, find_own
from ralph_mem.editing.removed import ArchiveEntry, archive_entries, latest_named
from ralph_mem.editing.removing import report_current_again
from ralph_mem.errors import NotFoundError
from ralph_mem.files import writing
from ralph_mem.formats import markdown_edits
from ralph_mem.formats.journal import Deed, Record
from ralph_mem.formats.markdown import Document
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.recorded import journals_of
from ralph_mem.stores.archive import snapshot_line
from ralph_mem.stores.base import Stored


def purge(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """Delete memories, even archived or lost ones, from the files, the archive, the journal and all that is derived."""
    memories = []
    stored = []
    for name in names:
        try:
            memory = find_own(project, name, scope)
            stored.append(memory)
        except NotFoundError:
            memory = _last_kept(project, name, scope)
        if memory not in memories:
            memories.append(memory)
    for home, group in by_scope(memories).items():
        project.store(home).purge(group)
    report_current_again(project.index, stored, project.notify)
    for memory in memories:
        # The archive is read anew for each, since one archived file may hold several of them.
        for entry in archive_entries(project):
            _purge_from(entry, memory)
    siblings = []
    if project.checkout:
        siblings = project.checkout.siblings()
    project.cache.clear(sibling.git_dir for sibling in siblings)
    for shown in (None, *Scope):
        writing.overwrite(project.files[Scope.PERSONAL].page(shown), None)
    _purge_from_journals(project, memories)
    return memories


def _last_kept(project: Project, name: str, scope: Scope | None) -> Memory:
    """The archive's latest copy of a memory, or else the journal's."""
    try:
        _, memory = latest_named(project, name, scope)
    except NotFoundError:
        memory = recovering.last_known(project, name, scope)
    return memory


def _purge_from_journals(project: Project, memories: list[Memory]) -> None:
    """Every version goes, also those from before a move gave the memory another scope or id."""
    present = {(memory.scope, memory.id) for memory in project.index.memories(EVERYTHING)}
    journals = journals_of(project)
    moves: list[tuple[tuple[Scope, str], str]] = []
    for journal in journals:
        moves += ((record.key, record.new_id) for record in journal.records() if record.deed is Deed.MOVE)
    purged = {(memory.scope, memory.id) for memory in memories}
    while True:
        purged_ids = {memory_id for _, memory_id in purged}
        earlier = {key for key, new_id in moves if new_id in purged_ids and key not in present} - purged
        if not earlier:
            break
        purged |= earlier

    def without_purged(records: list[Record]) -> list[Record]:
        return [record for record in records if record.key not in purged]

    for journal in journals:
        journal.rewrite(without_purged, project.store(Scope.PROJECT).door.lock_timeout)


def _purge_from(entry: ArchiveEntry, memory: Memory) -> None:
    """Drop an entry of the archive that is this memory, or cut the memory out of an archived file."""
    if entry.scope is not memory.scope:
        return
    item = entry.item
    if isinstance(item.held, Stored):
        if item.held.memory.id == memory.id:
            entry.archive.revise(entry.removal, {item.line: None})
        return
    document = Document(item.held.before)
    copies = [each for each in document.entries if each.memory.id == memory.id]
    if copies:
        scrubbed = item.held._replace(before=markdown_edits.remove(document, copies))
        entry.archive.revise(entry.removal, {item.line: snapshot_line(item, scrubbed)})
