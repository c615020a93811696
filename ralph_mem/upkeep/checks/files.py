"""Checks of each memory file by itself: damage, conflicts, credentials and shared ids."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.formats.items import PendingChange, as_memory
from ralph_mem.formats.kinds import KINDS, Examined, FileKind
from ralph_mem.formats.text import CONFLICT_MESSAGE, add_final_newline, readable
from ralph_mem.git.repo import Checkout
from ralph_mem.model import ids, secrets
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import settings
from ralph_mem.store.base import same_memory
from ralph_mem.store.layout import list_files, locked_path, read_memory_file
from ralph_mem.store.store import Store
from ralph_mem.upkeep.findings import GIT_FAILED, Finding, Fix
from ralph_mem.upkeep.merge_driver import resolve_conflicts

_REVOKE = "Revoke it, then use `edit` or `delete --purge`"


def check_files(project: Project) -> Iterator[Finding]:
    for scope in Scope:
        store = project.store(scope)
        for kind in KINDS:
            try:
                yield from _check_kind(store, project.checkout, kind)
            except StorageError as error:
                yield Finding("unreadable", str(error))
        warnings: list[str] = []
        settings.read(store.files.settings, warnings.append)
        yield from (Finding("settings", warning) for warning in warnings)


def make_fix(store: Store, kind: FileKind, path: Path, mend: Callable[[bytes], bytes]) -> Fix:
    """A fix that passes one file's bytes through `mend`."""
    lock = locked_path(kind, path, store.files)
    return partial(store.writer.rewrite, path, lambda data: mend(data) if data else data, lock=lock)


def _check_kind(store: Store, checkout: Checkout | None, kind: FileKind) -> Iterator[Finding]:
    files = {}
    for path in map(Path, list_files(kind, store.files)):
        try:
            file = kind.examine(read_memory_file(kind, path, store.writer.lock_timeout), path.stem)
        except StorageError as error:
            yield Finding("unreadable", str(error))
            continue
        yield from _find_damage(store, checkout, kind, path, file)
        yield from _find_credentials(store, path, file)
        if kind.needs_final_newline and file.text.lacks_final_newline:
            message = "no final newline, so `rai` would join its next record to this one"
            fix = make_fix(store, kind, path, add_final_newline)
            line = file.text.line_number(len(file.text.data))
            yield Finding("no-final-newline", message, path, line, is_fault=False, fix=fix)
        # An id may well recur in the side file, among pending changes, and on the two sides of a conflict.
        if kind.is_one_memory or not (kind.is_extras or kind.is_pending or file.text.conflicts):
            files[path] = file
    yield from _find_shared_ids(store, kind, files)


def _find_damage(
    store: Store, checkout: Checkout | None, kind: FileKind, path: Path, file: Examined
) -> Iterator[Finding]:
    conflict = Finding("conflict", "merge conflict markers", path)
    if file.text.conflicts:
        resolve = partial(resolve_conflicts, checkout, kind, path)
        data = file.text.encode(file.text.data)
        try:
            if resolve(data) != data:
                conflict = replace(conflict, fix=make_fix(store, kind, path, resolve))
            else:
                advice = "both sides edited this text. Keep the one that is right and remove the markers"
                conflict = replace(conflict, message=f"{conflict.message}: {advice}")
        except GitError as error:
            # There is no fix, since without the merge's base an edit cannot be told from an addition.
            yield Finding(GIT_FAILED, str(error))
    for offset, message in sorted(set(file.warnings)):
        line = file.text.line_number(offset)
        yield replace(conflict, line=line) if message == CONFLICT_MESSAGE else Finding("damage", message, path, line)


def _find_credentials(store: Store, path: Path, file: Examined) -> list[Finding]:
    """One for each line with a credential, which is never quoted.

    Prose is committed too, so every line counts. So do the parsed records, where escapes hide the text.
    """
    whole = readable(file.text.data)
    if not secrets.kind_in(whole) and path.suffix != ".jsonl":
        return []
    lines = dict(enumerate(whole.split("\n"), start=1))
    by_line: dict[int, Finding] = {}
    starts = [*(file.text.line_number(offset) for offset, _ in file.items), len(lines) + 1]
    side = store.markdown.side_file() if path == store.markdown.path else None
    for (_, item), first, end in zip(file.items, starts, starts[1:], strict=False):
        memory = as_memory(item)
        if isinstance(item, PendingChange):
            memory = replace(memory, details=item.as_fields())  # The values that it drops are committed too.
        if not secrets.credentials_in(memory):
            continue
        # The side file says which were stored on purpose.
        memory = side.apply(memory) if side else memory
        name = secrets.masked_text(memory.id)
        for kind, match in secrets.credentials_in(memory):
            is_masked = secrets.digest(match) not in memory.allowed_secrets
            message = f"{name} holds a credential ({kind}) that was stored with --allow-secret, so agents are given it"
            if is_masked:
                message = f"{name} holds what looks like a credential ({kind}), which is masked for agents. {_REVOKE}"
            opening = match[0].splitlines()[0]
            for number in [number for number in range(first, end) if opening in lines[number]] or [first]:
                if is_masked or number not in by_line:
                    by_line[number] = Finding("credential", message, path, number, is_fault=is_masked)
    for number, line in lines.items():
        if number not in by_line and (found := secrets.kind_in(line)):
            by_line[number] = Finding("credential", f"looks like a credential ({found}). {_REVOKE}", path, number)
    return [by_line[number] for number in sorted(by_line)]


def _find_shared_ids(store: Store, kind: FileKind, files: dict[Path, Examined]) -> Iterator[Finding]:
    entries = [(path, offset, as_memory(item)) for path, file in files.items() for offset, item in file.items]
    # The note whose file is named after the id comes first, and so keeps it.
    entries.sort(key=lambda entry: entry[0].stem != entry[2].id)
    fixes = {path: make_fix(store, kind, path, partial(kind.format.separate_ids, name=path.stem)) for path in files}
    seen: dict[str, tuple[Path, int, Memory]] = {}
    for path, offset, memory in entries:
        if memory.id not in seen:
            seen[memory.id] = (path, offset, memory)
            continue
        first_path, first_offset, first = seen[memory.id]
        text = files[path].text
        where = f"line {text.line_number(first_offset)}" if first_path == path else first_path.name
        message = f"duplicate id {memory.id}, also at {where}"
        is_typed_twice = ids.is_derived(memory.id) and same_memory(first, memory)
        line = text.line_number(offset)
        yield Finding("duplicate-id", message, path, line, is_fault=not is_typed_twice, fix=fixes[path])
