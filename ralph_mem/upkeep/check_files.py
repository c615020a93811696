"""Checks of the memory files themselves: damage, conflicts, shared ids and credentials."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.errors import GitError, StorageError
from ralph_mem.formats import repairs
from ralph_mem.formats.text import CONFLICT_MESSAGE
from ralph_mem.git.checkout import Checkout
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import settings_file
from ralph_mem.stores.base import same_memory
from ralph_mem.stores.kinds import KINDS, Examined, FileKind
from ralph_mem.stores.scope import ScopeStore
from ralph_mem.upkeep import check_credentials, check_stashes
from ralph_mem.upkeep.conflicts import resolved
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, Fix

_MARKERS = "merge conflict markers"
_ADVICE = "both sides edited this text. Keep the one that is right and remove the markers"


class _Located(NamedTuple):
    path: Path
    line: int
    memory: Memory


def findings(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        store = project.store(scope)
        for kind in KINDS:
            try:
                yield from _in_files_of_kind(store, project.checkout, kind)
            except StorageError as error:
                yield Finding("unreadable", str(error))
        yield from _in_settings(store.files.settings)
    yield from check_stashes.findings(project)


def rewriting_fix(store: ScopeStore, kind: FileKind, path: Path, mend: Callable[[bytes], bytes]) -> Fix:
    """A fix that passes one file's bytes through `mend`."""

    def transform(data: bytes | None) -> bytes | None:
        if not data:
            return data
        return mend(data)

    def fix() -> None:
        with store.door.locked(kind.locked_path(path, store.files)):
            store.door.update(path, transform)

    return fix


def _in_files_of_kind(store: ScopeStore, checkout: Checkout | None, kind: FileKind) -> Iterator[Finding]:
    located: list[_Located] = []
    id_fixes: dict[Path, Fix] = {}
    for path in map(Path, kind.paths(store.files)):
        try:
            file = kind.examine(kind.read(path, store.door.lock_timeout), path.stem)
        except StorageError as error:
            yield Finding("unreadable", str(error))
            continue
        yield from _damage(store, checkout, kind, path, file)
        yield from check_credentials.findings(store, path, file)
        if kind.needs_final_newline and file.text.lacks_final_newline:
            message = "no final newline, so `rai` would join its next record to this one"
            fix = rewriting_fix(store, kind, path, repairs.with_final_newline)
            line = file.text.line_number(len(file.text.data))
            yield Finding("no-final-newline", message, path, line, is_fault=False, fix=fix)
        if _should_have_distinct_ids(kind, file):
            located += (_Located(path, file.text.line_number(offset), memory) for offset, memory in file.memories)
            id_fixes[path] = rewriting_fix(store, kind, path, partial(kind.with_distinct_ids, name=path.stem))
    yield from _shared_ids(located, id_fixes)


def _in_settings(path: Path) -> list[Finding]:
    warnings: list[str] = []
    settings_file.read(path, warnings.append)
    return [Finding("settings", warning) for warning in warnings]


def _damage(
    store: ScopeStore, checkout: Checkout | None, kind: FileKind, path: Path, file: Examined
) -> Iterator[Finding]:
    text = file.text
    conflict = Finding("conflict", f"{_MARKERS}: {_ADVICE}", path)
    if text.conflicts:
        resolve = partial(resolved, checkout, kind, path)
        raw = text.encode(text.data)
        try:
            if resolve(raw) != raw:
                conflict = Finding("conflict", _MARKERS, path, fix=rewriting_fix(store, kind, path, resolve))
        except GitError as error:
            # There is no fix, since without the merge's base an edit cannot be told from an addition.
            conflict = Finding("conflict", _MARKERS, path)
            yield Finding(GIT_FAILED, str(error))
    for offset, message in sorted(set(file.problems)):
        line = text.line_number(offset)
        if message == CONFLICT_MESSAGE:
            yield replace(conflict, line=line)
        else:
            yield Finding("damage", message, path, line)


def _should_have_distinct_ids(kind: FileKind, file: Examined) -> bool:
    """An id may well recur in the side file, among pending changes, and on the two sides of a conflict."""
    if kind.is_one_memory:
        return True
    return not (kind.is_annotations or kind.is_pending or file.text.conflicts)


def _shared_ids(located: list[_Located], fixes: dict[Path, Fix]) -> Iterator[Finding]:
    first_with_id: dict[str, _Located] = {}
    # The note whose file is named after the id comes first, and so keeps it.
    for each in sorted(located, key=_is_named_otherwise):
        first = first_with_id.setdefault(each.memory.id, each)
        if first is each:
            continue
        where = first.path.name
        if first.path == each.path:
            where = f"line {first.line}"
        message = f"duplicate id {each.memory.id}, also at {where}"
        is_typed_twice = ids.is_derived(each.memory.id) and same_memory(first.memory, each.memory)
        yield Finding("duplicate-id", message, each.path, each.line, is_fault=not is_typed_twice, fix=fixes[each.path])


def _is_named_otherwise(located: _Located) -> bool:
    return located.path.stem != located.memory.id
