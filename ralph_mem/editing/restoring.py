"""Finding what the archive holds, and bringing it back."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ralph_mem.editing.adding import merge_repeat_into
from ralph_mem.errors import ConflictError, NotFoundError
from ralph_mem.formats.fields import side_fields
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.archive import Archive, Archived, Item, Snapshot
from ralph_mem.stores.base import Added, Stored


class ArchiveEntry(NamedTuple):
    """An item of the archive, and where it lies."""

    archive: Archive
    removal: Path
    item: Item


def archived(project: Project, is_wanted: Callable[[Memory], bool]) -> list[Archived]:
    """What can be restored, the latest removal first."""
    items = (shelved.item for shelved in all_shelved(project))
    return [
        Archived(i.held.memory, i.reason, i.removed)
        for i in items
        if isinstance(i.held, Stored) and is_wanted(i.held.memory)
    ]


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    return _bring_back(project, [latest_named(project, name, scope)[0]])


def restore_last(project: Project, scope: Scope | None) -> list[Memory]:
    """Undo the latest removal: this checkout's if it has one, since other loops delete too."""
    fallback: list[ArchiveEntry] = []
    for shelf, removal in _removals(project):
        group = [
            ArchiveEntry(shelf, removal, item) for item in shelf.items(removal) if scope in (None, _scope_of(item))
        ]
        if group and group[0].item.checkout == str(project.root):
            return _bring_back(project, group)
        if group and not fallback and not _is_for_another_checkout(project, group[0].item):
            fallback = group
    if not fallback:
        raise NotFoundError("Nothing to restore in this checkout. `ralph-mem list --archived` shows all removals.")
    return _bring_back(project, fallback)


def latest_named(project: Project, name: str, scope: Scope | None) -> tuple[ArchiveEntry, Stored]:
    latest: dict[str, tuple[ArchiveEntry, Stored]] = {}
    for shelved in sorted(all_shelved(project), key=lambda each: _is_for_another_checkout(project, each.item)):
        if isinstance(held := shelved.item.held, Stored) and scope in (None, held.memory.scope):
            latest.setdefault(held.memory.id, (shelved, held))
    return latest[resolve_id(name, latest)]


def all_shelved(project: Project) -> Iterator[ArchiveEntry]:
    return (
        ArchiveEntry(shelf, removal, item) for shelf, removal in _removals(project) for item in shelf.items(removal)
    )


def _is_for_another_checkout(project: Project, item: Item) -> bool:
    return _scope_of(item) is Scope.PROJECT and item.checkout != str(project.root) and os.path.isdir(item.checkout)


def _bring_back(project: Project, group: list[ArchiveEntry]) -> list[Memory]:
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
    twins = {twin.id: item.memory for (twin, _), item in pairs if side_fields(twin) != side_fields(item.memory)}
    completed = {
        each.id: each for each in store.update(twins.values(), lambda twin: merge_repeat_into(twin, twins[twin.id]))
    }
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
    with suppress(ConflictError):
        store.markdown.rewrite(transform)
        return True
    project.warn(f"The earlier prose of {store.markdown.path} conflicts with today's, so it stays in the archive.")
    return False


def _scope_of(item: Item) -> Scope:
    return item.held.memory.scope if isinstance(item.held, Stored) else item.held.scope


def _removals(project: Project) -> list[tuple[Archive, Path]]:
    shelves = (project.archive(Scope.PERSONAL), project.archive(Scope.GLOBAL))
    removals = ((shelf, removal) for shelf in shelves for removal in shelf.removals())
    return sorted(removals, key=lambda pair: pair[1].name, reverse=True)
