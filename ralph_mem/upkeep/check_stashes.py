"""The check for personal memories that `git stash --all` took, and that `git stash pop` cannot put back."""

import os
from collections.abc import Iterator
from functools import partial

from ralph_mem.editing import removed
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import stashes
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Stored
from ralph_mem.upkeep.findings import Finding


def findings(project: Project) -> Iterator[Finding]:
    for stash in stashes.with_personal_memory(project.checkout):
        yield from _in_stash(project, stash)


def _in_stash(project: Project, stash: stashes.Stash) -> Iterator[Finding]:
    # Git puts back each file that has not been made again.
    blocked = [blob for blob in stash.blobs if os.path.lexists(stash.checkout.root / blob.path)]
    if not blocked:
        return
    store = project.store(Scope.PERSONAL)
    known = {memory.id for memory in store.find(None)}
    known.update(each.memory.id for each in removed.archived(project, _is_personal))
    side_files = [blob for blob, kind in stash.blobs.items() if kind.is_annotations and blob not in blocked]
    missing = [Stored(memory) for memory in stash.memories(blocked + side_files) if memory.id not in known]
    if not missing:
        return
    message = (
        f"{stash.name} holds {len(missing)} of your personal memories, which `git stash pop` cannot put back over the "
        "newer files. `ralph-mem doctor --fix` adds them here. The pop restores the other files in spite of its error, "
        "and `git stash drop` then ends it"
    )
    yield Finding("stashed-personal", message, store.files.folder, fix=partial(store.add, missing))


def _is_personal(memory: Memory) -> bool:
    return memory.scope is Scope.PERSONAL
