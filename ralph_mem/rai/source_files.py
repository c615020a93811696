"""Naming the file that holds a memory, in a way that says nothing about this machine."""

from functools import lru_cache
from pathlib import Path

from ralph_mem.model.memory import Memory, Scope
from ralph_mem.stores import layout
from ralph_mem.stores.kinds import KINDS, FileKind, kind_of
from ralph_mem.stores.scope import ScopeStore

_PRIVATE_FOLDERS = {Scope.PERSONAL: layout.PERSONAL_FOLDER, Scope.GLOBAL: "~/.rai"}


def source_file_of(memory: Memory, store: ScopeStore) -> str:
    """Where the file lies by default, whatever symlink, worktree or variable has put it elsewhere."""
    if memory.path:
        return memory.path
    home = store.home_of(memory).path
    kind = _kind_kept_at(home)
    name = home.name
    if kind.is_one_memory:
        name = f"{memory.id}.md"
    return f"{_folder_of(kind, memory.scope)}/{name}"


@lru_cache
def _kind_kept_at(home: Path) -> FileKind:
    """`home` is a store's path: its one file, or its folder if each memory has a file."""
    for kind in KINDS:
        if kind.is_one_memory and Path(kind.folder).name == home.name:
            return kind
    return kind_of(home)


def _folder_of(kind: FileKind, scope: Scope) -> str:
    if scope is Scope.PROJECT:
        return kind.folder
    # A private scope has in one folder what the project has in Ralph's and in RaiSE's.
    subfolder = kind.folder.removeprefix(layout.AGENT_FOLDER).removeprefix(layout.RAISE_FOLDER)
    return _PRIVATE_FOLDERS[scope] + subfolder
