"""The check for personal memories that `git stash --all` took, and that `git stash pop` cannot put back."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from ralph_mem.editing import restoring
from ralph_mem.formats.fields import side_fields, with_extras
from ralph_mem.git import objects
from ralph_mem.git.checkout import Checkout
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import layout
from ralph_mem.stores.base import Stored
from ralph_mem.stores.kinds import KINDS, FileKind
from ralph_mem.upkeep.findings import Finding


def findings(project: Project) -> Iterator[Finding]:
    main = project.checkout and project.checkout.main
    if main is None or not _may_have_stashes(main):
        return
    for line in main.line("stash", "list", "--format=%gd %P").splitlines():
        # A stash keeps untracked and ignored files in a third parent.
        name, *parents = line.split()
        if len(parents) == 3:
            yield from _in_stash(project, main, name, parents[2])


def _may_have_stashes(checkout: Checkout) -> bool:
    return any(os.path.exists(checkout.common_dir / place) for place in ("logs/refs/stash", "reftable"))


def _in_stash(project: Project, main: Checkout, name: str, commit: str) -> Iterator[Finding]:
    blobs = objects.blobs_under(main, commit, [layout.PERSONAL_FOLDER])
    # Git puts back each file that has not been made again.
    blocked = [blob for blob in blobs if _kind_of(blob) and os.path.lexists(main.root / blob.path)]
    if not blocked:
        return
    store = project.store(Scope.PERSONAL)
    known = {memory.id for memory in store.find(None)}
    known.update(each.memory.id for each in restoring.archived(project, _is_personal))
    side_files = [blob for blob in blobs if PurePath(blob.path).name == layout.SIDE_FILE and blob not in blocked]
    missing = [Stored(memory) for memory in _memories_in(main, blocked + side_files) if memory.id not in known]
    if not missing:
        return
    message = (
        f"{name} holds {len(missing)} of your personal memories, which `git stash pop` cannot put back over the newer "
        "files. `ralph-mem doctor --fix` adds them here. The pop restores the other files in spite of its error, "
        "and `git stash drop` then ends it"
    )
    yield Finding("stashed-personal", message, store.files.folder, fix=partial(store.add, missing))


def _memories_in(main: Checkout, blobs: list[objects.Blob]) -> list[Memory]:
    """Each with its line in the side file."""
    memories = []
    side_lines = {}
    for blob, data in objects.contents(main, blobs):
        kind = _kind_of(blob)
        assert kind
        for _, memory in kind.examine(data, Path(blob.path).stem).memories:
            if kind.is_annotations:
                side_lines[memory.id] = side_fields(memory)
            else:
                memories.append(replace(memory, scope=Scope.PERSONAL))
    return [with_extras(memory, side_lines.get(memory.id, {})) for memory in memories]


def _kind_of(blob: objects.Blob) -> FileKind | None:
    return next((kind for kind in KINDS if kind.is_named(PurePath(blob.path))), None)


def _is_personal(memory: Memory) -> bool:
    return memory.scope is Scope.PERSONAL
