"""Deleting memories for good, with every copy that we keep."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ralph_mem.edit.change import by_scope, find_own
from ralph_mem.edit.delete import report_current_again
from ralph_mem.files import write
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.changes.journal import Deed, Record
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.git.discover import PRIVATE_GIT_FOLDER, linked_git_dirs
from ralph_mem.git.repo import Checkout
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import GitError, NotFoundError, StorageError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery import restore
from ralph_mem.recovery.archives import ArchiveEntry, archive_entries, latest_named
from ralph_mem.recovery.journals import journals_of
from ralph_mem.store.archive import snapshot_line
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.cache import CACHE_FOLDER
from ralph_mem.store.stand_in import STAND_IN, can_write, trusted_stand_in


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
    stand_ins = []
    if project.checkout:
        stand_ins = _stand_ins(project.checkout)
        _refuse_read_only_copies([*_folders_in_git(project.checkout), *stand_ins], memories)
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
    for folder in stand_ins:
        shutil.rmtree(folder / CACHE_FOLDER, ignore_errors=True)
    for shown in (None, *Scope):
        write.overwrite(project.files[Scope.PERSONAL].page(shown), None)
    _purge_from_journals(project, memories)
    return memories


def _stand_ins(checkout: Checkout) -> list[Path]:
    """Those of every project in every worktree, since a package's index has the top's memories too."""
    roots = set()
    for each in (checkout, *checkout.siblings()):
        roots.add(each.root)
        with suppress(GitError):
            marks = each.paths(
                "ls-files", "--others", "--full-name", f":(top,glob)**/{Path(STAND_IN).as_posix()}/.gitignore"
            )
            roots.update((each.top / mark).parents[2] for mark in marks)
    return [root / STAND_IN for root in roots if (root / STAND_IN).is_dir() and trusted_stand_in(root)]


def _folders_in_git(checkout: Checkout) -> list[Path]:
    git_dirs = [str(checkout.common_dir), *linked_git_dirs(str(checkout.common_dir))]
    return [Path(git_dir, PRIVATE_GIT_FOLDER) for git_dir in git_dirs]


def _refuse_read_only_copies(folders: list[Path], memories: list[Memory]) -> None:
    """A purge that would leave a copy behind does not start. The counts of what was given hold no text."""
    for folder in folders:
        for path in folder.rglob("*"):
            if can_write(path.parent) or not path.is_file() or path.suffix == ".tsv":
                continue
            with as_storage_error("read", path):
                data = path.read_bytes()
            if held := [memory.id for memory in memories if memory.id.encode() in data]:
                raise StorageError(
                    f"{path.parent} is read-only and has a copy of {held[0]}, so nothing was purged. "
                    "Run this again where that folder can be written, such as outside an agent's sandbox."
                )


def _last_kept(project: Project, name: str, scope: Scope | None) -> Memory:
    """The archive's latest copy of a memory, or else the journal's."""
    try:
        _, memory = latest_named(project, name, scope)
    except NotFoundError:
        memory = restore.last_known(project, name, scope)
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
        if can_write(journal.path) or any(record.key in purged for record in journal.records()):
            journal.rewrite(without_purged, project.store(Scope.PROJECT).writer.lock_timeout)


def _purge_from(entry: ArchiveEntry, memory: Memory) -> None:
    """Drop an entry of the archive that is this memory, or cut the memory out of an archived file."""
    if entry.scope is not memory.scope:
        return
    item = entry.item
    if isinstance(item.held, StoredEntry):
        if item.held.memory.id == memory.id:
            entry.archive.revise(entry.removal, {item.line: None})
        return
    document = Document(item.held.before)
    copies = [each for each in document.entries if each.memory.id == memory.id]
    if copies:
        scrubbed = item.held._replace(before=edit.remove(document, copies))
        entry.archive.revise(entry.removal, {item.line: snapshot_line(item, scrubbed)})
