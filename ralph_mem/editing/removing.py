"""Removing memories into the archive, and bringing them back."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem import layout
from ralph_mem.editing.adding import absorbing
from ralph_mem.editing.changing import find_own
from ralph_mem.errors import ConflictError, NotFoundError
from ralph_mem.files import writing
from ralph_mem.formats import markdown_edits
from ralph_mem.formats.fields import side_fields
from ralph_mem.formats.markdown import Document
from ralph_mem.model import Memory, Scope
from ralph_mem.project import Project, cache_folder_of
from ralph_mem.recall.catalog import the_id_meant
from ralph_mem.stores.archive import Archive, Archived, Item, Removal, Snapshot, snapshot_line
from ralph_mem.stores.base import Added, Stored


class _Shelved(NamedTuple):
    archive: Archive
    removal: Path
    item: Item


def new_removal(project: Project, scope: Scope) -> Removal:
    return Removal(project.archive(scope), project.root, project.now)


def archive(project: Project, scope: Scope, reasons: dict[Memory, str], *, spare_pinned: bool = False) -> list[Memory]:
    """Remove memories of one scope as one removal, which `restore --last` undoes."""
    removal = new_removal(project, scope)
    by_id = {memory.id: reason for memory, reason in reasons.items()}

    def keep(stored: list[Stored]) -> None:
        if spare_pinned and any(item.memory.pinned for item in stored):
            raise ConflictError("A memory was pinned while it was being collected. Try again.")
        removal.keep(stored, lambda memory: by_id[memory.id])

    return project.store(scope).remove(reasons, keep)


def delete(project: Project, name: str, scope: Scope | None) -> Memory:
    memory = find_own(project, name, scope)
    for removed in archive(project, memory.scope, {memory: "deleted"}):
        return removed
    raise NotFoundError(f"Memory not found: {name}")


def purge(project: Project, name: str, scope: Scope | None) -> Memory:
    """Delete a memory, or an archived one, and every copy of it that we have made."""
    try:
        memory = find_own(project, name, scope)
        project.store(memory.scope).remove([memory], keep=lambda _stored: None)
    except NotFoundError:
        memory = _latest_named(project, name, scope)[1].memory
    for shelf, removal, item in _shelved(project):
        if isinstance(item.held, Stored):
            if (item.held.memory.id, item.held.memory.scope) == (memory.id, memory.scope):
                shelf.revise(removal, {item.line: None})
        elif item.held.scope is memory.scope:
            document = Document(item.held.before)
            if entries := [entry for entry in document.entries if entry.memory.id == memory.id]:
                scrubbed = item.held._replace(before=markdown_edits.remove(document, entries))
                shelf.revise(removal, {item.line: snapshot_line(item, scrubbed)})
    siblings = project.checkout.siblings() if project.checkout else []
    for folder in filter(None, [project.cache_folder, *map(cache_folder_of, siblings)]):
        shutil.rmtree(folder, ignore_errors=True)
    for shown in (None, *Scope):
        writing.overwrite(project.files[Scope.PERSONAL].page(shown), None)
    if (project.root / layout.GRAPH_INDEX).exists():
        from ralph_mem.graph import building

        building.build(project, None)
    return memory


def clear(project: Project, scope: Scope, reason: str, *, afresh: bool) -> list[Memory]:
    """`afresh` starts memories.md again, prose and all. Otherwise every file loses its memories alone."""
    removal, store = new_removal(project, scope), project.store(scope)
    keep = partial(removal.keep, reason=lambda _memory: reason)

    def keep_file(before: bytes, after: bytes) -> None:
        removal.keep_file(Snapshot(scope, before, after), reason)

    removed = []
    for each in [store.markdown] if afresh else store.existing():
        store.ready(each)
        removed += (
            store.markdown.clear(keep, keep_file, afresh=afresh) if each is store.markdown else each.remove(None, keep)
        )
    return removed


def archived(project: Project, is_wanted: Callable[[Memory], bool]) -> list[Archived]:
    """What can be restored, the latest removal first."""
    items = (shelved.item for shelved in _shelved(project))
    return [
        Archived(i.held.memory, i.reason, i.removed)
        for i in items
        if isinstance(i.held, Stored) and is_wanted(i.held.memory)
    ]


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    return _bring_back(project, [_latest_named(project, name, scope)[0]])


def restore_last(project: Project, scope: Scope | None) -> list[Memory]:
    """Undo the latest removal: this checkout's if it has one, since other loops delete too."""
    fallback: list[_Shelved] = []
    for shelf, removal in _removals(project):
        group = [_Shelved(shelf, removal, item) for item in shelf.items(removal) if scope in (None, _scope_of(item))]
        if group and group[0].item.checkout == str(project.root):
            return _bring_back(project, group)
        if group and not fallback and not _is_for_another_checkout(project, group[0].item):
            fallback = group
    if not fallback:
        raise NotFoundError("Nothing to restore in this checkout. `ralph-mem list --archived` shows all removals.")
    return _bring_back(project, fallback)


def _is_for_another_checkout(project: Project, item: Item) -> bool:
    return _scope_of(item) is Scope.PROJECT and item.checkout != str(project.root) and os.path.isdir(item.checkout)


def _bring_back(project: Project, group: list[_Shelved]) -> list[Memory]:
    """The archive lets go last, so a kill leaves a spare copy."""
    items = [shelved.item for shelved in group]
    done = [item for item in items if isinstance(item.held, Snapshot) and _restore_file(project, item.held)]
    held = [(item, item.held) for item in items if isinstance(item.held, Stored)]
    outcomes = _put_back(project, _scope_of(items[0]), [stored for _, stored in held])
    # Where this checkout still had the memory, the one that removed it may yet want it back.
    pairs = zip(held, outcomes, strict=True)
    done += (item for (item, _), added in pairs if added.is_new or not _is_for_another_checkout(project, item))
    group[0].archive.revise(group[0].removal, dict.fromkeys(item.line for item in done))
    return [added.memory for added in outcomes]


def _put_back(project: Project, scope: Scope, stored: list[Stored]) -> list[Added]:
    store = project.store(scope)
    outcomes = store.add(stored)
    # What came back with its file still lacks its line in the side file.
    pairs = zip(outcomes, stored, strict=True)
    twins = {twin.id: item.memory for (twin, is_new), item in pairs if not is_new and side_fields(item.memory)}
    completed = {each.id: each for each in store.update(twins.values(), lambda twin: absorbing(twin, twins[twin.id]))}
    return [added._replace(memory=completed.get(added.memory.id, added.memory)) for added in outcomes]


def _restore_file(project: Project, snapshot: Snapshot) -> bool:
    from ralph_mem.merging.markdown import merge_markdown

    def transform(data: bytes | None) -> bytes:
        if data is None or data == snapshot.after:
            return snapshot.before
        outcome = merge_markdown(snapshot.after, snapshot.before, data)
        if outcome.conflicts:
            raise ConflictError
        return outcome.data

    store = project.store(snapshot.scope)
    store.ready(store.markdown)
    with suppress(ConflictError):
        writing.rewrite(store.markdown.path, transform, project.lock_timeout)
        return True
    project.warn(f"The earlier prose of {store.markdown.path} conflicts with today's, so it stays in the archive.")
    return False


def _latest_named(project: Project, name: str, scope: Scope | None) -> tuple[_Shelved, Stored]:
    latest: dict[str, tuple[_Shelved, Stored]] = {}
    for shelved in sorted(_shelved(project), key=lambda each: _is_for_another_checkout(project, each.item)):
        if isinstance(held := shelved.item.held, Stored) and scope in (None, held.memory.scope):
            latest.setdefault(held.memory.id, (shelved, held))
    return latest[the_id_meant(name, latest)]


def _scope_of(item: Item) -> Scope:
    return item.held.memory.scope if isinstance(item.held, Stored) else item.held.scope


def _removals(project: Project) -> list[tuple[Archive, Path]]:
    shelves = (project.archive(Scope.PERSONAL), project.archive(Scope.GLOBAL))
    removals = ((shelf, removal) for shelf in shelves for removal in shelf.removals())
    return sorted(removals, key=lambda pair: pair[1].name, reverse=True)


def _shelved(project: Project) -> Iterator[_Shelved]:
    return (_Shelved(shelf, removal, item) for shelf, removal in _removals(project) for item in shelf.items(removal))
