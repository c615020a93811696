"""A project's view of what a sparse checkout leaves out. Any other checkout pays one `stat` for it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ralph_mem.git.discover import may_be_sparse
from ralph_mem.git.repo import Checkout
from ralph_mem.model.errors import StorageError, Warn
from ralph_mem.model.memory import Scope
from ralph_mem.store import layout
from ralph_mem.store.cache import Cache
from ralph_mem.store.layout import ScopeFiles

if TYPE_CHECKING:
    from ralph_mem.store.sparse import LeftOut


def left_out_of(checkout: Checkout | None, warn: Warn) -> LeftOut | None:
    if checkout is None or not may_be_sparse(os.fspath(checkout.git_dir)):
        return None
    from ralph_mem.store.sparse import LeftOut

    return LeftOut(checkout, warn)


def with_readable_settings(
    files: Mapping[Scope, ScopeFiles], left_out: LeftOut | None, cache: Cache, warn: Warn
) -> list[ScopeFiles]:
    """The scopes, with a cached copy in place of a settings file that is left out. They are for reading only."""
    if left_out is None or layout.PROJECT_SETTINGS not in left_out.blobs:
        return list(files.values())
    from ralph_mem.files import write

    copy = cache.file(f"{left_out.blobs[layout.PROJECT_SETTINGS]}-memory.toml")
    try:
        if copy is None:
            raise StorageError("This sparse checkout leaves them out, and the cache cannot be written.")
        if not copy.exists():
            write.overwrite(copy, left_out.read(layout.PROJECT_SETTINGS))
    except StorageError as error:
        warn(f"The project's settings are not used. {error}")
        return list(files.values())
    project = files[Scope.PROJECT]
    readable = ScopeFiles(project.scope, project.memories, project.records, copy)
    return list({**files, Scope.PROJECT: readable}.values())
