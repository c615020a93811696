"""Moving the pending changes into the main files.

The main files are written first, then the receipts, and the pending files go last. After a kill at any point, what is
left gives the same memories, and the next fold finishes the job.
"""

from collections import defaultdict
from operator import attrgetter

from ralph_mem.formats.fields import EXTRA_KEYS, blank_memory, extras_fields
from ralph_mem.formats.items import Action
from ralph_mem.formats.kinds import FOLD_RECORD
from ralph_mem.formats.patch import make_patch
from ralph_mem.model.errors import ConflictError, Warn
from ralph_mem.model.memory import Memory
from ralph_mem.store.base import Folded, MemoryFile, StoredEntry
from ralph_mem.store.pending.folder import PendingFolder, View
from ralph_mem.store.pending.overlay import OTHER_TEXT_OF
from ralph_mem.store.store import Store


def fold(view: View, main: Store, folder: PendingFolder, warn: Warn) -> Folded:
    outcomes = view.overlay.outcomes
    now = [memory for memory in outcomes.values() if memory]
    added = [memory for memory in now if memory.id not in view.main]
    changed = [memory for memory in now if view.main.get(memory.id, memory) != memory]
    removed = [view.main[name] for name, memory in outcomes.items() if memory is None and name in view.main]

    _write_memories(view, main, now)
    _remove_outdated(view, main)
    _keep_extras_of_absent(view, main)
    main.markdown.drop_extras(name for name, memory in outcomes.items() if memory is None)
    if view.pending:
        folder.append_receipts(view.pending.receipts())
    _remove_files(view, folder, warn)

    for remark in view.overlay.remarks:
        warn(remark)
    for memory in added:
        if edited := memory.details.get(OTHER_TEXT_OF):
            warn(f"Two branches edited {edited}. The second text is kept as {memory.id}; delete the one that is wrong.")
    return Folded(added, changed, removed, len(view.pending))


def _write_memories(view: View, main: Store, memories: list[Memory]) -> None:
    """Make the file that each memory belongs in hold it as it now is."""
    in_files = {(main.file_for(memory), memory.id): memory for memory in reversed(view.in_main)}
    new = [memory for memory in memories if (main.file_for(memory), memory.id) not in in_files]
    oldest_first = sorted(new, key=attrgetter("age_order", "id"))
    entries = [memory for memory in reversed(oldest_first) if main.file_for(memory) is main.markdown]
    others = [memory for memory in oldest_first if main.file_for(memory) is not main.markdown]
    main.add([StoredEntry(memory) for memory in entries + others])

    # A line that the side file had before may hold what a pending change has dropped since.
    revisions = {memory.id: (memory, memory) for memory in new if memory.id in view.extras}
    for memory in memories:
        old = in_files.get((main.file_for(memory), memory.id), memory)
        if old != memory:
            revisions[memory.id] = old, memory

    def revise(current: Memory) -> Memory:
        old, wanted = revisions[current.id]
        if old is wanted:
            return wanted
        # Only the difference, in case an editor has changed the file since it was read.
        return make_patch(old, wanted).applied_to(current)

    main.update([wanted for _, wanted in revisions.values()], revise)


def _remove_outdated(view: View, main: Store) -> None:
    """Remove what was deleted, and what a new type has put in another file."""
    outcomes = view.overlay.outcomes
    retyped = {each.id for each in view.pending.changes if each.patch.keys & {"memory_type", "subtype"}}
    deleted = []
    moved_from: dict[MemoryFile, set[str]] = defaultdict(set)
    for memory in view.in_main:
        now = outcomes.get(memory.id, memory)
        if now is None:
            deleted.append(memory)
        elif memory.id in retyped and main.file_for(now) is not main.file_for(memory):
            moved_from[main.file_for(memory)].add(memory.id)
    for file, memory_ids in moved_from.items():
        # Not through `main`, which would take the extras of the new entry for the old memory's.
        file.remove(memory_ids, keep=None)
    main.remove(deleted, keep=None)


def _keep_extras_of_absent(view: View, main: Store) -> None:
    """A vote or link for a memory of another branch goes in the side file, where it meets the memory later.

    One for a memory that was folded here, and so has been deleted since, is dropped.
    """
    # A later edit may have saved the memory.
    changes = [change for change in view.overlay.unmatched if change.id not in view.by_id]
    deleted = {change.id for change in changes if change.action is not Action.CHANGE}
    kept = [each for each in changes if each.id not in deleted and not view.pending.last_folded_file(each.id)]
    if kept:
        with main.markdown.locked():
            side = main.markdown.side_file()
            absent = {change.id: side.apply(blank_memory(change.id)) for change in kept}
            for change in kept:
                absent[change.id] = change.patch.only(EXTRA_KEYS).applied_to(absent[change.id])
            main.markdown.put_extras({memory_id: extras_fields(memory) for memory_id, memory in absent.items()})
    main.markdown.drop_extras(deleted)


def _remove_files(view: View, folder: PendingFolder, warn: Warn) -> None:
    for file in view.files:
        if file.path.name == FOLD_RECORD:
            continue
        if file.damage:
            warn(f"{file.damage[0]}. The file stays until that is mended.")
            continue
        try:
            folder.replace(file, None)
        except ConflictError:
            warn(f"{file.path} was changed during the fold, so it stays for the next one.")
