"""Checks of the memory files themselves: damage, conflicts, shared ids and credentials."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.formats import repairs
from ralph_mem.formats.text import CONFLICT_MESSAGE, Problem, Text, readable
from ralph_mem.model import credentials, validation
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import settings_file
from ralph_mem.stores.base import same_memory
from ralph_mem.stores.kinds import KINDS, Examined, FileKind
from ralph_mem.upkeep.conflicts import resolved
from ralph_mem.upkeep.findings import Finding

Fix = Callable[[], object]


class FileChecks:
    def __init__(self, project: Project, scope: Scope) -> None:
        self._project = project
        self._store = project.store(scope)

    def findings(self) -> Iterator[Finding]:
        for kind in KINDS:
            try:
                yield from self._of_kind(kind)
            except StorageError as error:
                yield Finding("unreadable", str(error))
        warnings: list[str] = []
        settings_file.read(self._store.files.settings, warnings.append)
        for warning in warnings:
            yield Finding("settings", warning)

    def mending(self, kind: FileKind, path: Path, mend: Callable[[bytes], bytes]) -> Fix:
        """A fix that rewrites one file."""

        def transform(data: bytes | None) -> bytes | None:
            return data and mend(data)

        def fix() -> None:
            with self._store.door.locked(kind.locked_path(path, self._store.files)):
                self._store.door.update(path, transform)

        return fix

    def _of_kind(self, kind: FileKind) -> Iterator[Finding]:
        located = []
        fixes = {}
        for path in map(Path, kind.paths(self._store.files)):
            try:
                file = kind.examine(kind.read(path, self._store.door.lock_timeout), path.stem)
            except StorageError as error:
                yield Finding("unreadable", str(error))
                continue
            yield from self._damage(kind, path, file.text, file.problems)
            yield from _credentials(path, file)
            if kind.needs_final_newline and file.text.data[-1:] not in (b"", b"\n"):
                message = "no final newline, so `rai` would join its next record to this one"
                fix = self.mending(kind, path, repairs.with_final_newline)
                line = file.text.line_number(len(file.text.data))
                yield Finding("no-final-newline", message, path, line, is_fault=False, fix=fix)
            if kind.is_one_memory or not (file.text.conflicts or kind.is_annotations):
                located += [(path, file.text.line_number(offset), memory) for offset, memory in file.memories]
                fixes[path] = self.mending(kind, path, partial(kind.with_distinct_ids, name=path.stem))
        # The note whose file is named after the id comes first, and so keeps it.
        located.sort(key=lambda each: each[0].stem != each[2].id)
        yield from _shared_ids(located, fixes)

    def _damage(self, kind: FileKind, path: Path, text: Text, problems: list[Problem]) -> Iterator[Finding]:
        resolve = partial(resolved, self._project, kind, path)
        fix = self.mending(kind, path, resolve)
        raw = text.encode(text.data)
        is_mendable = bool(text.conflicts) and resolve(raw) != raw
        for offset, message in sorted(set(problems)):
            line = text.line_number(offset)
            if message != CONFLICT_MESSAGE:
                yield Finding("damage", message, path, line)
            elif is_mendable:
                yield Finding("conflict", "merge conflict markers", path, line, fix=fix)
            else:
                advice = "both sides edited this text. Keep the one that is right and remove the markers"
                yield Finding("conflict", f"merge conflict markers: {advice}", path, line)


def _shared_ids(found: Iterable[tuple[Path, int, Memory]], fixes: dict[Path, Fix]) -> Iterator[Finding]:
    first_with_id: dict[str, tuple[Path, int, Memory]] = {}
    for path, line, memory in found:
        first_path, first_line, first = first_with_id.setdefault(memory.id, (path, line, memory))
        if first is not memory:
            where = f"line {first_line}" if path == first_path else first_path.name
            is_typed_twice = memory.id.startswith("mem-0") and same_memory(first, memory)
            message = f"duplicate id {memory.id}, also at {where}"
            yield Finding("duplicate-id", message, path, line, is_fault=not is_typed_twice, fix=fixes[path])


def _credentials(path: Path, file: Examined) -> Iterator[Finding]:
    """Prose is committed too, so every line counts. So do the parsed memories, where escapes hide the text."""
    whole = readable(file.text.data)
    if credentials.kind_in(whole):
        for number, line in enumerate(whole.split("\n"), start=1):
            if kind := credentials.kind_in(line):
                yield _credential(kind, path, number)
    if path.suffix == ".jsonl":
        for offset, memory in file.memories:
            if kind := validation.credential_in(memory):
                yield _credential(kind, path, file.text.line_number(offset))


def _credential(kind: str, path: Path, line: int) -> Finding:
    message = f"looks like a credential ({kind}). Revoke it, then use `edit` or `delete --purge`"
    return Finding("credential", message, path, line)
