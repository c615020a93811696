"""Deleting memories for good, with every copy that we keep."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ralph_mem.edit.change import by_scope, find_own
from ralph_mem.edit.delete import report_current_again
from ralph_mem.files import write
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.changes.journal import Operation
from ralph_mem.formats.memories_md import edit
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.git.discover import PRIVATE_GIT_FOLDER, linked_git_dirs
from ralph_mem.git.repo import Checkout
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.errors import ConflictError, GitError, NotFoundError, StorageError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery.archives import find_package_of_archived, removals
from ralph_mem.recovery.journals import find_journals, read_lines
from ralph_mem.recovery.restore import find_removed
from ralph_mem.store.archive import ArchivedFile, ArchiveLine
from ralph_mem.store.cache import CACHE_FOLDER
from ralph_mem.store.stand_in import STAND_IN, can_write, trusted_stand_in


def purge(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """Delete memories, even archived or lost ones, from the files, the archive, the journal and all that is derived."""
    present: list[Memory] = []
    memories: list[Memory] = []
    for name in names:
        try:
            memory = find_own(project, name, scope)
            present.append(memory)
        except NotFoundError:
            memory = _find_removed_here(project, name, scope)
        if memory not in memories:
            memories.append(memory)
    stand_ins, other_checkouts = [], []
    if project.checkout:
        other_checkouts = project.checkout.siblings()
        stand_ins = _find_stand_ins([project.checkout, *other_checkouts])
        _refuse_read_only_copies(project.checkout, stand_ins, memories)

    for each_scope, group in by_scope(memories).items():
        project.store(each_scope).purge(group)
    report_current_again(project.index, present, project.notify)
    keys = {(memory.scope, memory.id) for memory in memories}
    for removal in removals(project):
        for line in removal:
            _purge_from_archive(line, keys)
    project.cache.clear(other.git_dir for other in other_checkouts)
    for folder in stand_ins:
        shutil.rmtree(folder / CACHE_FOLDER, ignore_errors=True)
    for page_scope in (None, *Scope):
        write.overwrite(project.files[Scope.PERSONAL].page(page_scope), None)
    _purge_from_journals(project, keys)
    return memories


def _find_removed_here(project: Project, name: str, scope: Scope | None) -> Memory:
    try:
        return find_removed(project, name, scope)
    except NotFoundError:
        with suppress(NotFoundError):
            root = find_package_of_archived(project, name, scope).root
            raise ConflictError(f"{name} is in a package's archive. Purge it with --root {root}.") from None
        raise


def _find_stand_ins(checkouts: list[Checkout]) -> list[Path]:
    """Those of every project in every worktree, since a package's index has the top's memories too."""
    roots = set()
    pattern = f":(top,glob)**/{Path(STAND_IN).as_posix()}/.gitignore"
    for checkout in checkouts:
        roots.add(checkout.root)
        with suppress(GitError):
            ignore_files = checkout.paths("ls-files", "--others", "--full-name", pattern)
            roots.update((checkout.top / path).parents[2] for path in ignore_files)
    return [root / STAND_IN for root in roots if (root / STAND_IN).is_dir() and trusted_stand_in(root)]


def _refuse_read_only_copies(checkout: Checkout, stand_ins: list[Path], memories: list[Memory]) -> None:
    """A purge that would leave a copy behind does not start. The counts of what was given hold no text."""
    git_dirs = [str(checkout.common_dir), *linked_git_dirs(str(checkout.common_dir))]
    for folder in (*(Path(git_dir, PRIVATE_GIT_FOLDER) for git_dir in git_dirs), *stand_ins):
        for path in folder.rglob("*"):
            if can_write(path.parent) or not path.is_file() or path.suffix == ".tsv":
                continue
            with as_storage_error("read", path):
                data = path.read_bytes()
            if copied := [memory.id for memory in memories if memory.id.encode() in data]:
                raise StorageError(
                    f"{path.parent} is read-only and has a copy of {copied[0]}, so nothing was purged. "
                    "Run this again where that folder can be written, such as outside an agent's sandbox."
                )


def _purge_from_archive(line: ArchiveLine, keys: set[tuple[Scope, str]]) -> None:
    """Drop the line if it is a memory with one of these scopes and ids, or cut those out of the file that it holds."""
    if isinstance(line.content, ArchivedFile):
        document = Document(line.content.before)
        if entries := [entry for entry in document.entries if (line.scope, entry.memory.id) in keys]:
            snapshot = line.content._replace(before=edit.remove(document, entries))
            line.archive.revise(line.path, {line.source: line.source_with(snapshot)})
    elif (line.scope, line.content.memory.id) in keys:
        line.archive.revise(line.path, {line.source: None})


def _purge_from_journals(project: Project, keys: set[tuple[Scope, str]]) -> None:
    """Every version goes, also those from before a move gave the memory another scope or id."""
    present = {(memory.scope, memory.id) for memory in project.index.memories(EVERYTHING)}
    moves = [line for line in read_lines(project) if line.operation is Operation.MOVE and line.key not in present]
    purged: set[tuple[Scope, str]] = set()
    while keys:
        purged |= keys
        memory_ids = {memory_id for _, memory_id in keys}
        keys = {move.key for move in moves if move.new_id in memory_ids} - purged
    for journal in find_journals(project):
        if can_write(journal.path) or any(line.key in purged for line in journal.read()):
            journal.rewrite(lambda lines: [line for line in lines if line.key not in purged], project.lock_timeout)
