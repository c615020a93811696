"""The personal memory that `git stash --all` has taken."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from ralph_mem.git import objects
from ralph_mem.git.checkout import Checkout
from ralph_mem.git.objects import Blob
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.stores import layout
from ralph_mem.stores.assembling import FileVersion, memories_in
from ralph_mem.stores.kinds import KINDS, FileKind


class Stash(NamedTuple):
    name: str
    #: The main checkout, which has the personal folder.
    checkout: Checkout
    #: The personal memory files in it.
    blobs: dict[Blob, FileKind]

    def memories(self, blobs: list[Blob] | None = None) -> list[Memory]:
        """Those in these files, or in all."""
        if blobs is None:
            blobs = list(self.blobs)
        contents = objects.contents(self.checkout, blobs)
        files = (FileVersion(self.blobs[blob], PurePath(blob.path).stem, data) for blob, data in contents)
        return [replace(memory, scope=Scope.PERSONAL) for memory in memories_in(files)]


def with_personal_memory(checkout: Checkout | None) -> Iterator[Stash]:
    main = checkout and checkout.main
    if main is None or not _may_have_stashes(main):
        return
    for line in main.line("stash", "list", "--format=%gd %P").splitlines():
        # A stash keeps untracked and ignored files in a third parent.
        name, *parents = line.split()
        if len(parents) == 3:
            listed = objects.blobs_under(main, parents[2], [layout.PERSONAL_FOLDER])
            yield Stash(name, main, {blob: kind for blob in listed if (kind := _kind_of(blob))})


def _may_have_stashes(checkout: Checkout) -> bool:
    return any(os.path.exists(checkout.common_dir / place) for place in ("logs/refs/stash", "reftable"))


def _kind_of(blob: Blob) -> FileKind | None:
    return next((kind for kind in KINDS if kind.is_named(PurePath(blob.path))), None)
