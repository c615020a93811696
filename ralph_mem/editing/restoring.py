"""Bringing memories back from the archive, from the journal or from git's history."""

from contextlib import suppress

from ralph_mem.editing import recovering
from ralph_mem.editing.removed import ArchiveEntry, latest_named, removals
from ralph_mem.editing.repeats import merge_repeat_into
from ralph_mem.errors import ConflictError, NotFoundError, Warn
from ralph_mem.formats.fields import side_fields
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.archive import Snapshot
from ralph_mem.stores.base import Added, Stored
from ralph_mem.stores.markdown import MarkdownStore
from ralph_mem.stores.scope import ScopeStore


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """From the archive, or else from the journal, or else from git's history."""
    with suppress(NotFoundError):
        entry, _ = latest_named(project, name, scope)
        return _bring_back(project, [entry])
    with suppress(NotFoundError):
        return recovering.restore(project, name, scope)
    if project.checkout is None or scope not in (None, Scope.PROJECT):
        raise NotFoundError(f"Memory not found: {name}")
    return _restore_from_history(project, project.checkout, name)


def _restore_from_history(project: Project, checkout: Checkout, name: str) -> list[Memory]:
    """Bring back the last committed version of a project memory, and say where it came from.

    That is a warning, since the archive may lack it because `delete --purge` was meant to be its end.
    """
    from ralph_mem.model.masking import masked
    from ralph_mem.project.lives import Lives

    lives = Lives(project, checkout, checkout.head)
    memory = lives.find(name)
    last, commit = lives.last_version(memory)
    if current := lives.as_it_is_now(last):
        raise NotFoundError(
            f"Nothing to restore: {name} is still here, as {current.id}. `ralph-mem log` gives its earlier texts."
        )
    [added] = _put_back(project.store(Scope.PROJECT), [Stored(last)])
    project.warn(
        f"The archive has no copy of {last.id}, as after `delete --purge` or a deletion elsewhere. "
        f"This one is from git's history, as commit {commit[:7]} has it."
    )
    if masked(last) is not last:
        project.warn(f"{last.id} looks like it holds a credential. Edit it, or purge it again.")
    return [added.memory]


def restore_last(project: Project, scope: Scope | None) -> list[Memory]:
    """Undo the latest removal: this checkout's if it has one, since other loops delete too."""
    fallback: list[ArchiveEntry] = []
    for removal in removals(project):
        entries = [entry for entry in removal if scope in (None, entry.scope)]
        if not entries:
            continue
        if entries[0].item.checkout == str(project.root):
            return _bring_back(project, entries)
        if not fallback:
            fallback = [entry for entry in entries if not entry.is_for_another_checkout(project.root)]
    if not fallback:
        raise NotFoundError("Nothing to restore in this checkout. `ralph-mem list --archived` shows all removals.")
    return _bring_back(project, fallback)


def _bring_back(project: Project, entries: list[ArchiveEntry]) -> list[Memory]:
    """Restore entries of one removal."""
    restored = []
    for scope in dict.fromkeys(entry.scope for entry in entries):
        restored += _bring_back_to_scope(project, [entry for entry in entries if entry.scope is scope])
    return restored


def _bring_back_to_scope(project: Project, entries: list[ArchiveEntry]) -> list[Memory]:
    """Restore entries of one removal and one scope. They leave the archive last, so that a kill leaves a spare copy."""
    first = entries[0]
    store = project.store(first.scope)
    restored_lines = []
    memory_entries = []
    stored = []
    for entry in entries:
        held = entry.item.held
        if isinstance(held, Stored):
            memory_entries.append(entry)
            stored.append(held)
        elif _restore_file(store.markdown, held, project.warn):
            restored_lines.append(entry.item.line)
    outcomes = _put_back(store, stored)
    for entry, added in zip(memory_entries, outcomes, strict=True):
        # Where this checkout still had the memory, the one that removed it may yet want it back.
        if added.is_new or not entry.is_for_another_checkout(project.root):
            restored_lines.append(entry.item.line)
    first.archive.revise(first.removal, dict.fromkeys(restored_lines))
    return [added.memory for added in outcomes]


def _put_back(store: ScopeStore, stored: list[Stored]) -> list[Added]:
    outcomes = store.add(stored)
    # A memory that came back with its file still lacks its line in the side file.
    incomplete: dict[str, Memory] = {}
    for added, item in zip(outcomes, stored, strict=True):
        if side_fields(added.memory) != side_fields(item.memory):
            incomplete[added.memory.id] = item.memory

    def complete(memory: Memory) -> Memory:
        return merge_repeat_into(memory, incomplete[memory.id])

    completed = {memory.id: memory for memory in store.update(incomplete.values(), complete)}
    return [added._replace(memory=completed.get(added.memory.id, added.memory)) for added in outcomes]


def _restore_file(markdown: MarkdownStore, snapshot: Snapshot, warn: Warn) -> bool:
    """Undo the clearing of a memories.md, keeping what was written since. Returns whether that could be done."""
    from ralph_mem.merging.markdown import merge_markdown

    def transform(data: bytes | None) -> bytes:
        if data is None or data == snapshot.after:
            return snapshot.before
        outcome = merge_markdown(snapshot.after, snapshot.before, data)
        if outcome.conflicts:
            raise ConflictError
        return outcome.data

    try:
        markdown.rewrite(transform)
    except ConflictError:
        warn(f"The earlier prose of {markdown.path} conflicts with today's, so it stays in the archive.")
        return False
    return True
