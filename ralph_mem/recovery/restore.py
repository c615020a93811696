"""Bringing memories back from the archive, from the journal or from git's history."""

from collections.abc import Sequence
from contextlib import suppress

from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.edit.change import edit
from ralph_mem.edit.delete import archive
from ralph_mem.edit.move import settle_deletions
from ralph_mem.formats.changes.journal import Operation
from ralph_mem.formats.fields import EXTRA_KEYS, extras_fields
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.git.repo import Checkout
from ralph_mem.history.timeline import Timeline
from ralph_mem.history.withdrawals import Withdrawals
from ralph_mem.index.filters import Filter
from ralph_mem.model.errors import ConflictError, NotFoundError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recovery.archives import find_archived, find_package_of_archived, last_removal, open_packages, removals
from ralph_mem.recovery.hidden import unhide, unhide_last
from ralph_mem.recovery.journals import INCIDENTAL, find_absent
from ralph_mem.recovery.lost import Lost, find_lost, name_losses
from ralph_mem.store.archive import ArchivedFile, ArchiveLine
from ralph_mem.store.base import Added, StoredEntry
from ralph_mem.store.store import Store


def restore(project: Project, name: str, scope: Scope | None) -> list[Memory]:
    """From hiding, or else from the archive, the journal or git's history."""
    with suppress(NotFoundError):
        return [unhide(project, name, scope)]
    with suppress(NotFoundError):
        line, _ = find_archived(project, name, scope)
        return _restore_archived(project, [line])
    with suppress(NotFoundError):
        return restore(find_package_of_archived(project, name, scope), name, Scope.PROJECT)
    with suppress(NotFoundError):
        journal = find_absent(project, name, scope)
        if journal.lines[-1].operation in (Operation.REMOVE, Operation.DISMISS):
            return _add_again(project, journal.scope, [journal.replay()])
        return restore_lost(project, [journal.memory_id], journal.scope)
    if project.checkout is None or scope not in (None, Scope.PROJECT):
        raise NotFoundError(f"Memory not found: {name}")
    return [_restore_from_history(project, project.checkout, name)]


def find_removed(project: Project, name: str, scope: Scope | None) -> Memory:
    """The archive's latest copy of a memory that is gone, or else the journal's. Raises `NotFoundError` for no copy."""
    try:
        return find_archived(project, name, scope)[1]
    except NotFoundError:
        return find_absent(project, name, scope).replay()


def restore_last(project: Project, scope: Scope | None) -> list[Memory]:
    """Undo the latest removal: this checkout's if it has one, since other loops delete too."""
    own = last_removal(project, scope)
    packages = {last_removal(each, Scope.PROJECT): each for each in open_packages(project, scope).values()}
    latest = max([own, *packages])
    if unhidden := unhide_last(project, scope, latest):
        return unhidden
    if latest != own:
        return restore_last(packages[latest], Scope.PROJECT)
    fallback: list[ArchiveLine] = []
    for removal in removals(project):
        lines = [line for line in removal if scope in (None, line.scope)]
        if lines and lines[0].checkout == str(project.root):
            return _restore_archived(project, lines)
        fallback = fallback or [line for line in lines if not line.is_for_another_checkout(project.root)]
    if not fallback:
        raise NotFoundError("Nothing to restore in this checkout. `ralph-mem list --archived` shows all removals.")
    return _restore_archived(project, fallback)


def restore_lost(project: Project, names: Sequence[str], scope: Scope | None) -> list[Memory]:
    """Put back the named losses. Without `names`, put back every loss but those that need an id."""
    found = find_lost(project, names, scope)
    losses = [loss for loss in found if names or not loss.needs_id]
    if not names and (left := [loss for loss in found if loss.needs_id]):
        project.notify(f"What may be gone on purpose comes back only by its id: {name_losses(left)}.")
    restored = []
    for each_scope in Scope:
        if whole := [loss.memory for loss in losses if loss.memory.scope is each_scope and loss.is_whole]:
            restored += _add_again(project, each_scope, whole)
        here = [loss for loss in losses if loss.memory.scope is each_scope and loss.is_here]
        if partial := [loss for loss in here if not loss.is_deletion]:
            restored += _change_again(project, project.store(each_scope), partial)
        if undeleted := {loss.memory: "deleted again" for loss in here if loss.is_deletion}:
            restored += archive(project, each_scope, undeleted)
    for loss in losses:
        if not (loss.is_whole or loss.is_here) and _restore_extras(project, loss):
            restored.append(loss.memory)
    return restored


def find_landed_again(project: Project) -> list[Memory]:
    """The memories that were deleted while their pull request was reverted, which has since landed again."""
    # Without folds, git brings them back by itself.
    if not (project.checkout and project.files[Scope.PROJECT].pending.is_dir()):
        return []
    found = Withdrawals(Timeline(project.checkout, project)).landed_again()
    present = project.store(Scope.PROJECT).find({memory.id for memory in found}) if found else []
    return [memory for memory in found if all(memory.id != other.id for other in present)]


def restore_landed_again(project: Project) -> list[Memory]:
    return _add_again(project, Scope.PROJECT, find_landed_again(project))


def _restore_archived(project: Project, removal: list[ArchiveLine]) -> list[Memory]:
    """Restore lines of one removal. They leave the archive last, so that a kill leaves a spare copy."""
    memories = []
    for scope in dict.fromkeys(line.scope for line in removal):
        lines = [line for line in removal if line.scope is scope]
        done = [
            line for line in lines if isinstance(line.content, ArchivedFile) and _restore_file(project, line.content)
        ]
        entries = [(line, line.content) for line in lines if isinstance(line.content, StoredEntry)]
        outcomes = _add_entries(project, scope, [entry for _, entry in entries])
        for (line, _), added in zip(entries, outcomes, strict=True):
            memories.append(added.memory)
            # Where this checkout still had the memory, the one that removed it may yet want it back.
            if added.is_new or not line.is_for_another_checkout(project.root):
                done.append(line)
        lines[0].archive.revise(lines[0].path, {line.source: None for line in done})
    return memories


def _restore_file(project: Project, snapshot: ArchivedFile) -> bool:
    """Undo the clearing of a memories.md, keeping what was written since. Returns whether that could be done."""
    markdown = project.store(snapshot.scope).markdown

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
        project.warn(f"The earlier prose of {markdown.path} conflicts with today's, so it stays in the archive.")
        return False
    return True


def _restore_from_history(project: Project, checkout: Checkout, name: str) -> Memory:
    """Bring back the last committed version of a project memory, and say where it came from.

    That is a warning, since the archive may lack it because `delete --purge` was meant to be its end.
    """
    timeline = Timeline(checkout, project)
    last, commit = timeline.find_last_version(name)
    present = project.index.memories(Filter(scope=Scope.PROJECT, hidden=True), local=True)
    if current := timeline.find_current(checkout.head, last, present):
        raise NotFoundError(
            f"Nothing to restore: {name} is still here, as {current.id}. `ralph-mem log` gives its earlier texts."
        )
    [added] = _add_entries(project, Scope.PROJECT, [StoredEntry(last)])
    project.warn(
        f"The archive has no copy of {last.id}, as after `delete --purge` or a deletion elsewhere. "
        f"This one is from git's history, as commit {commit[:7]} has it."
    )
    if masked(last) is not last:
        project.warn(f"{last.id} looks like it holds a credential. Edit it, or purge it again.")
    return added.memory


def _add_entries(project: Project, scope: Scope, entries: list[StoredEntry]) -> list[Added]:
    """Add the entries. A memory that is there already, as after its file came back, gets the extras that it lacks."""
    store = project.store(scope)
    outcomes = store.add(entries)
    incomplete = {
        added.memory.id: entry.memory
        for added, entry in zip(outcomes, entries, strict=True)
        if extras_fields(added.memory) != extras_fields(entry.memory)
    }
    updated = store.update(incomplete.values(), lambda memory: merge_repeat_into(memory, incomplete[memory.id]))
    updated += settle_deletions(project, store, [added.memory for added in outcomes])
    completed = {memory.id: memory for memory in updated}
    return [added._replace(memory=completed.get(added.memory.id, added.memory)) for added in outcomes]


def _add_again(project: Project, scope: Scope, memories: list[Memory]) -> list[Memory]:
    """Add memories from the journal or from history, each with what the side file has kept for it meanwhile."""
    side_file = project.store(scope).markdown.side_file()
    entries = [StoredEntry(side_file.apply(memory)) for memory in memories]
    return [added.memory for added in _add_entries(project, scope, entries)]


def _change_again(project: Project, store: Store, losses: list[Lost]) -> list[Memory]:
    """Make the lost changes again to memories that are still here. A text that is edited meanwhile stays."""
    patches = {loss.memory.id: loss.patch for loss in losses}
    present = store.find(patches)
    texts = {memory.id: memory.content for memory in present}

    def apply(memory: Memory) -> Memory:
        patch = patches[memory.id]
        if memory.content != texts[memory.id]:
            patch = patch.without({"content"})
        return patch.applied_to(memory)

    moving = [memory for memory in present if store.file_for(apply(memory)) is not store.file_for(memory)]
    changed = store.update([memory for memory in present if memory not in moving], apply)
    return changed + [edit(project, memory, apply, allow_secret=False) for memory in moving]


def _restore_extras(project: Project, loss: Lost) -> bool:
    """Store the lost votes and links of a memory that only another branch has. Returns whether there were any."""
    if loss.patch.drop or loss.patch.without(EXTRA_KEYS).keys:
        project.warn(f"{loss.memory.id} is on another branch. To put back {loss.what}, run this there.")
    extras = loss.patch._replace(drop={}).only(EXTRA_KEYS)
    if extras.keys <= INCIDENTAL:
        return False
    project.store(loss.memory.scope).update_extras(loss.memory, extras.applied_to)
    return True
