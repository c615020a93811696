"""Moving memories to the archive: some, all of a scope, or a whole memories.md when it is started afresh."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ralph_mem.edit.change import by_scope, find_own
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Index
from ralph_mem.model.errors import AlreadyExistsError, ConflictError, NotFoundError, Warn
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store.archive import ArchivedFile, Removal, next_removal_name
from ralph_mem.store.base import StoredEntry
from ralph_mem.store.memories_md import MemoriesFile


def new_removal(project: Project, scope: Scope) -> Removal:
    name = next_removal_name(map(project.archive, (Scope.PERSONAL, Scope.GLOBAL)))
    return Removal(project.archive(scope), project.root, project.now, name)


def archive(project: Project, scope: Scope, reasons: dict[Memory, str], *, spare_pinned: bool = False) -> list[Memory]:
    """Remove memories of one scope as one removal, which `restore --last` undoes."""
    removal = new_removal(project, scope)
    reasons_by_id = {memory.id: reason for memory, reason in reasons.items()}

    def keep(stored: list[StoredEntry]) -> None:
        if spare_pinned and any(item.memory.pinned for item in stored):
            raise ConflictError("A memory was pinned while it was being collected. Try again.")
        removal.keep(stored, reasons_by_id)

    return project.store(scope).remove(reasons, keep)


def delete(
    project: Project, names: Sequence[str], scope: Scope | None, find_lost: Callable[[str], list[Memory]]
) -> list[Memory]:
    """Archive memories of any scopes as one removal. If a name fits none, none is removed.

    A name that no file has may be that of a lost memory, which is then archived and no longer reported as lost.
    """
    found, lost = [], []
    for name in names:
        try:
            found.append(find_own(project, name, scope))
        except NotFoundError:
            if not (matches := find_lost(name)):
                raise
            lost += matches
        except ConflictError as error:
            if project.index.find(name, scope).elsewhere:
                way_out = f"`ralph-mem delete {name} --hide` stops it from being given here."
                raise ConflictError(f"{error} {way_out}") from None
            raise
    memories = list(dict.fromkeys([*found, *lost]))
    # Project and personal memories share an archive.
    local = new_removal(project, Scope.PERSONAL)
    removed: dict[tuple[Scope, str], Memory] = {}
    for its_scope, group in by_scope(memories).items():
        removal = local
        if its_scope is Scope.GLOBAL:
            removal = Removal(project.archive(its_scope), project.root, project.now, local.name)
        present = [memory for memory in group if memory in found]
        gone = project.store(its_scope).remove(present, partial(removal.keep, reason="deleted"))
        if dismissed := [memory for memory in group if memory in lost]:
            removal.keep([StoredEntry(memory) for memory in dismissed], "lost, and dismissed")
            project.journal(its_scope).dismiss(its_scope, (memory.id for memory in dismissed))
        for memory in gone + dismissed:
            removed.setdefault((its_scope, memory.id), memory)
    if names and not removed:
        raise NotFoundError(f"Memory not found: {', '.join(names)}")
    in_order = [removed[memory.scope, memory.id] for memory in memories if (memory.scope, memory.id) in removed]
    report_current_again(project.index, in_order, project.notify)
    return in_order


def wipe(project: Project, scope: Scope) -> list[Memory]:
    """Archive every memory of a scope. The prose in memories.md stays."""
    removal = new_removal(project, scope)
    store = project.store(scope)
    store.fold()
    removed = []
    for file in store.existing():
        if file is store.markdown:
            removed += _clear(store.markdown, removal, "wiped", afresh=False)
        else:
            removed += (change.memory for change in file.remove(None, partial(removal.keep, reason="wiped")))
    if scope is Scope.PERSONAL:
        tell_of_signals(project, project.index.memories(Filter(scope=scope), local=True))
    return removed


def tell_of_signals(project: Project, memories: Sequence[Memory]) -> None:
    """Say why those of our own `memories` that are signals are not removed."""
    paths = sorted({memory.path for memory in memories if memory.path})
    if paths:
        project.notify(f"The signals in {', '.join(paths)} stay, since they belong to `rai` and are only read.")


def _clear(markdown: MemoriesFile, removal: Removal, reason: str, *, afresh: bool) -> list[Memory]:
    def keep_file(before: bytes, after: bytes) -> None:
        removal.keep_file(ArchivedFile(markdown.scope, before, after), reason)

    return markdown.clear(partial(removal.keep, reason=reason), keep_file, afresh=afresh)


def report_current_again(index: Index, removed: list[Memory], notify: Warn) -> None:
    """Name the memories that only the `removed` ones had superseded."""
    superseded = [name for memory in removed for name in memory.supersedes]
    if not superseded:
        return
    with index.open(local=True) as tables:
        current = [name for name in dict.fromkeys(superseded) if tables.with_id(name, Filter(superseded=False))]
    for name in current:
        notify(f"{name}, which it superseded, is current again.")


def create_file(project: Project, scope: Scope, *, force: bool) -> Path:
    """Write a blank memories.md and return its path. With `force`, what an existing one holds is archived."""
    store = project.store(scope)
    markdown = store.markdown
    if force:
        store.fold()
        _clear(markdown, new_removal(project, scope), "init --force", afresh=True)
        return markdown.path
    try:
        markdown.create()
    except AlreadyExistsError:
        if scope is not Scope.PROJECT:
            raise
        raise AlreadyExistsError(
            f"{markdown.path} already exists, and is ready to use. To have git merge it in this clone, "
            "run `ralph-mem setup git`. Use --force only to start it afresh."
        ) from None
    return markdown.path
