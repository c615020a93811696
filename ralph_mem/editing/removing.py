"""Removing memories, into the archive or for good."""

from functools import partial

from ralph_mem.editing.changing import find_own
from ralph_mem.editing.restoring import all_shelved, latest_named
from ralph_mem.errors import ConflictError, NotFoundError
from ralph_mem.files import writing
from ralph_mem.formats import markdown_edits
from ralph_mem.formats.markdown import Document
from ralph_mem.index.catalog import Catalog
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import layout
from ralph_mem.stores.archive import Removal, Snapshot, snapshot_line
from ralph_mem.stores.base import Stored


def new_removal(project: Project, scope: Scope) -> Removal:
    return Removal(project.archive(scope), project.root, project.now)


def archive(project: Project, scope: Scope, reasons: dict[Memory, str], *, spare_pinned: bool = False) -> list[Memory]:
    """Remove memories of one scope as one removal, which `restore --last` undoes."""
    removal = new_removal(project, scope)
    by_id = {memory.id: reason for memory, reason in reasons.items()}

    def keep(stored: list[Stored]) -> None:
        if spare_pinned and any(item.memory.pinned for item in stored):
            raise ConflictError("A memory was pinned while it was being collected. Try again.")
        removal.keep(stored, by_id)

    return project.store(scope).remove(reasons, keep)


def delete(project: Project, name: str, scope: Scope | None) -> Memory:
    memory = find_own(project, name, scope)
    for removed in archive(project, memory.scope, {memory: "deleted"}):
        _report_revived(project, removed)
        return removed
    raise NotFoundError(f"Memory not found: {name}")


def _report_revived(project: Project, removed: Memory) -> None:
    def revived(catalog: Catalog) -> list[str]:
        return [name for name in removed.supersedes if catalog.with_id(name, Filter(superseded=False))]

    for name in project.ask(revived, local=True) if removed.supersedes else ():
        project.notify(f"{name}, which it superseded, is current again.")


def purge(project: Project, name: str, scope: Scope | None) -> Memory:
    """Delete a memory, or an archived one, and every copy of it that we have made."""
    try:
        memory = find_own(project, name, scope)
        project.store(memory.scope).remove([memory], keep=None)
        _report_revived(project, memory)
    except NotFoundError:
        memory = latest_named(project, name, scope)[1].memory
    for shelf, removal, item in all_shelved(project):
        if isinstance(item.held, Stored):
            if (item.held.memory.id, item.held.memory.scope) == (memory.id, memory.scope):
                shelf.revise(removal, {item.line: None})
        elif item.held.scope is memory.scope:
            document = Document(item.held.before)
            if entries := [entry for entry in document.entries if entry.memory.id == memory.id]:
                scrubbed = item.held._replace(before=markdown_edits.remove(document, entries))
                shelf.revise(removal, {item.line: snapshot_line(item, scrubbed)})
    project.cache.clear()
    for shown in (None, *Scope):
        writing.overwrite(project.files[Scope.PERSONAL].page(shown), None)
    if (project.root / layout.GRAPH_INDEX).exists():
        from ralph_mem.rai import building

        building.build(project, None)
    return memory


def clear(project: Project, scope: Scope, reason: str, *, afresh: bool) -> list[Memory]:
    """`afresh` starts memories.md again, prose and all. Otherwise every file loses its memories alone."""
    removal, store = new_removal(project, scope), project.store(scope)
    keep = partial(removal.keep, reason=reason)

    def keep_file(before: bytes, after: bytes) -> None:
        removal.keep_file(Snapshot(scope, before, after), reason)

    removed = []
    for each in [store.markdown] if afresh else store.existing():
        removed += (
            store.markdown.clear(keep, keep_file, afresh=afresh) if each is store.markdown else each.remove(None, keep)
        )
    return removed
