"""Bringing memories back from the archive, from the journal or from git's history.

Putting back what git or an editor threw away, from the journal.
"""

from collections.abc import Sequence
from contextlib import suppress

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.edit.change import edit
from ralph_mem.formats.changes.journal import Deed
from ralph_mem.formats.fields import EXTRA_KEYS, side_fields, stand_in
from ralph_mem.formats.patch import EMPTY_PATCH, Patch
from ralph_mem.git.repo import Checkout
from ralph_mem.index.filters import EVERYTHING, Filter
from ralph_mem.model.errors import ConflictError, NotFoundError, Warn
from ralph_mem.model.ids import resolve_id
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.recovery import lost
from ralph_mem.recovery.archives import ArchiveEntry, latest_named, removals
from ralph_mem.recovery.journals import TIMES, Story, stories
from ralph_mem.recovery.lost import Lost
from ralph_mem.store.archive import Snapshot
from ralph_mem.store.base import Added, StoredEntry
from ralph_mem.store.memories_md import MemoriesFile
from ralph_mem.store.store import Store


def restore_lost(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """Put back the named losses. Without `names`, put back every loss but those that were once pushed."""
    chosen = lost_named(project, names, scope)
    if not names:
        _tell_of_pushed([loss for loss in chosen if loss.was_pushed], project.notify)
        chosen = [loss for loss in chosen if not loss.was_pushed]
    restored = []
    for home in Scope:
        in_scope = [loss for loss in chosen if loss.memory.scope is home]
        restored += _put_back_lost(project, home, [loss.memory for loss in in_scope if loss.is_whole])
        restored += _mend_here(project, home, [loss for loss in in_scope if loss.is_here])
    for loss in chosen:
        if not (loss.is_whole or loss.is_here) and _keep_by_id(project, loss):
            restored.append(loss.memory)
    return restored


def lost_named(project: Project, names: Sequence[str], scope: Scope | None) -> list[Lost]:
    """The losses of the named memories, or every loss if none is named."""
    found = [loss for loss in lost.lost(project) if scope in (None, loss.memory.scope)]
    if not names:
        return found
    wanted = set()
    for name in names:
        try:
            wanted.add(resolve_id(name, (loss.memory.id for loss in found)))
        except NotFoundError:
            raise NotFoundError(f"Nothing of {name} is lost. `ralph-mem list --lost` shows what is.") from None
    return [loss for loss in found if loss.memory.id in wanted]


def dismiss(project: Project, chosen: Sequence[Lost]) -> list[Memory]:
    for scope in dict.fromkeys(loss.memory.scope for loss in chosen):
        project.journal(scope).dismiss(stand_in(loss.known_as, scope) for loss in chosen if loss.memory.scope is scope)
    return [loss.memory for loss in chosen]


def restore_from_journal(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """Bring back a memory that was removed here, or that is lost. Raises `NotFoundError` for any other."""
    story = _absent_story(project, name, scope)
    if story.records[-1].deed in (Deed.REMOVE, Deed.DISMISS):
        return _put_back_lost(project, story.scope, [story.replayed()])
    return restore_lost(project, [story.memory_id], story.scope)


def last_known(project: Project, name: str, scope: Scope | None) -> Memory:
    """The journal's last version of a memory that no scope here has."""
    return _absent_story(project, name, scope).replayed()


def _absent_story(project: Project, name: str, scope: Scope | None) -> Story:
    present = {memory.id for memory in project.index.memories(EVERYTHING, local=True)}
    absent = [story for story in stories(project) if story.has_text and story.memory_id not in present]
    by_id = {story.memory_id: story for story in absent if scope in (None, story.scope)}
    return by_id[resolve_id(name, by_id)]


def _put_back_lost(project: Project, scope: Scope, memories: list[Memory]) -> list[Memory]:
    """Add the memories again, each with what the side file has kept for it meanwhile."""
    if not memories:
        return []
    store = project.store(scope)
    side = store.markdown.side_file()
    return [added.memory for added in store.add([StoredEntry(side.annotate(memory)) for memory in memories])]


def _mend_here(project: Project, scope: Scope, chosen: list[Lost]) -> list[Memory]:
    """Make the lost changes again to memories that are still here. A text that was edited meanwhile stays."""
    if not chosen:
        return []
    store = project.store(scope)
    by_id = {loss.memory.id: loss for loss in chosen}
    present = store.find(by_id)
    texts_judged = {memory.id: memory.content for memory in present}

    def mend(memory: Memory) -> Memory:
        patch = _as_one(by_id[memory.id].changes)
        if memory.content != texts_judged[memory.id]:
            patch = patch.without({"content"})
        return patch.applied_to(memory)

    staying = []
    moving = []
    for memory in present:
        if store.file_for(mend(memory)) is store.file_for(memory):
            staying.append(memory)
        else:
            moving.append(memory)
    mended = store.update(staying, mend)
    for memory in moving:
        mended.append(edit(project, memory, mend, allow_secret=False))
    return mended


def _keep_by_id(project: Project, loss: Lost) -> bool:
    """Store the lost votes and links of a memory that only another branch has. Returns whether there were any."""
    patch = _as_one(loss.changes)
    if patch.drop or patch.without(EXTRA_KEYS).keys:
        project.warn(f"{loss.memory.id} is on another branch. To put back {loss.what}, run this there.")
    kept = patch._replace(drop={}).only(EXTRA_KEYS)
    if kept.keys <= TIMES:
        return False
    project.store(loss.memory.scope).annotate(loss.memory, kept.applied_to)
    return True


def _as_one(changes: Sequence[Patch]) -> Patch:
    total = EMPTY_PATCH
    for change in changes:
        total = total.then(change)
    return total


def _tell_of_pushed(pushed: list[Lost], notify: Warn) -> None:
    for loss in pushed:
        name = loss.memory.id
        notify(f"{name} was once pushed, and a reviewer may have dropped it. It comes back only by its id.")


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """From the archive, or else from the journal, or else from git's history."""
    with suppress(NotFoundError):
        entry, _ = latest_named(project, name, scope)
        return _bring_back(project, [entry])
    with suppress(NotFoundError):
        return restore_from_journal(project, name, scope)
    if project.checkout is None or scope not in (None, Scope.PROJECT):
        raise NotFoundError(f"Memory not found: {name}")
    return _restore_from_history(project, project.checkout, name)


def _restore_from_history(project: Project, checkout: Checkout, name: str) -> list[Memory]:
    """Bring back the last committed version of a project memory, and say where it came from.

    That is a warning, since the archive may lack it because `delete --purge` was meant to be its end.
    """
    from ralph_mem.history.timeline import Timeline
    from ralph_mem.model.secrets import masked

    timeline = Timeline(checkout, project)
    last, commit = timeline.find_last_version(name)
    present = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    if current := timeline.find_current(checkout.head, last, present):
        raise NotFoundError(
            f"Nothing to restore: {name} is still here, as {current.id}. `ralph-mem log` gives its earlier texts."
        )
    [added] = _put_back(project.store(Scope.PROJECT), [StoredEntry(last)])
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
        if isinstance(held, StoredEntry):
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


def _put_back(store: Store, stored: list[StoredEntry]) -> list[Added]:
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


def _restore_file(markdown: MemoriesFile, snapshot: Snapshot, warn: Warn) -> bool:
    """Undo the clearing of a memories.md, keeping what was written since. Returns whether that could be done."""
    from ralph_mem.formats.memories_md.merge import merge_markdown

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
