"""Checks of the memory files themselves: damage, conflicts, shared ids and credentials."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.errors import StorageError
from ralph_mem.files import locks, reading, writing
from ralph_mem.formats import jsonl, markdown_edits
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.note import Note
from ralph_mem.formats.text import CONFLICT_MESSAGE, Problem, Splice, Text, readable, terminated
from ralph_mem.model import credentials, ids, validation
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import settings_file
from ralph_mem.stores.base import same_memory
from ralph_mem.stores.records import RecordStore
from ralph_mem.upkeep.conflicts import resolved
from ralph_mem.upkeep.findings import Finding

Fix = Callable[[], object]


class FileChecks:
    def __init__(self, project: Project, scope: Scope) -> None:
        self._project = project
        self._store = project.store(scope)

    def findings(self) -> Iterator[Finding]:
        checks: list[Callable[[], Iterator[Finding]]] = [self._markdown, self._side_file, self._notes, self._settings]
        checks += (partial(self._records, store) for store in self._store.records.values())
        for check in checks:
            try:
                yield from check()
            except StorageError as error:
                yield Finding("unreadable", str(error))

    def mending(self, path: Path, mend: Callable[[bytes], bytes], guard: Path | None = None) -> Fix:
        """A fix that rewrites one file. `guard` names the file whose lock covers it, if not its own."""

        def fix() -> None:
            owners = (store for store in self._store.records.values() if store.path == path)
            self._store.ready(next(owners, self._store.markdown))
            with locks.exclusive(guard or path, self._project.lock_timeout):
                writing.update(path, lambda data: data and mend(data))

        return fix

    def _markdown(self) -> Iterator[Finding]:
        path = self._store.markdown.path
        document = Document(reading.read_shared(path, self._project.lock_timeout) or b"")
        found = [(path, document.line_number(entry.span.start), entry.memory) for entry in document.entries]
        yield from self._damage(path, document, document.problems)
        if not document.conflicts:
            yield from _shared_ids(found, self.mending(path, _entries_apart))
        yield from _credentials(path, document)

    def _side_file(self) -> Iterator[Finding]:
        path = self._store.files.side_file
        table = jsonl.Table(reading.read(path) or b"")
        if table.rows or table.problems:
            yield from self._damage(path, table, table.problems, guard=self._store.markdown.path)
            yield from _credentials(path, table)

    def _records(self, store: RecordStore) -> Iterator[Finding]:
        path = store.path
        table = jsonl.Table(reading.read_shared(path, self._project.lock_timeout) or b"")
        found = [(path, table.line_number(row.span.start), memory) for row, memory in store.records(table)]
        yield from self._damage(path, table, table.problems)
        if not table.conflicts:
            yield from _shared_ids(found, self.mending(path, partial(_records_apart, store)))
        for _, line, memory in found:
            if kind := validation.credential_in(memory):
                yield _credential(kind, path, line)
        if table.data[-1:] not in (b"", b"\n"):
            message = "no final newline, so `rai` would join its next record to this one"
            fix = self.mending(path, _with_final_newline)
            yield Finding(
                "no-final-newline", message, path, table.line_number(len(table.data)), is_fault=False, fix=fix
            )

    def _notes(self) -> Iterator[Finding]:
        folder = self._store.files.notes
        if not folder.is_dir():
            return
        # The note whose file is named after the id comes first, and so keeps it.
        notes = sorted(self._store.notes.notes(), key=lambda pair: pair[0].stem != pair[1].memory.id)
        for path, note in notes:
            yield from self._damage(path, note, note.problems, guard=folder)
            yield from _credentials(path, note)
        for finding in _shared_ids([(path, 1, note.memory) for path, note in notes], None):
            assert finding.path
            yield replace(finding, fix=self.mending(finding.path, partial(_note_apart, finding.path), folder))

    def _settings(self) -> Iterator[Finding]:
        warnings: list[str] = []
        settings_file.read(self._store.files.settings, warnings.append)
        return (Finding("settings", warning) for warning in warnings)

    def _damage(self, path: Path, text: Text, problems: list[Problem], guard: Path | None = None) -> Iterator[Finding]:
        fix = self.mending(path, partial(resolved, self._project, path), guard)
        is_mendable = bool(text.conflicts) and resolved(self._project, path, raw := text.encode(text.data)) != raw
        for offset, message in sorted(set(problems)):
            line = text.line_number(offset)
            if message != CONFLICT_MESSAGE:
                yield Finding("damage", message, path, line)
            elif is_mendable:
                yield Finding("conflict", "merge conflict markers", path, line, fix=fix)
            else:
                advice = "both sides edited this text. Keep the one that is right and remove the markers"
                yield Finding("conflict", f"merge conflict markers: {advice}", path, line)


def _shared_ids(found: Iterable[tuple[Path, int, Memory]], fix: Fix | None) -> Iterator[Finding]:
    first_with_id: dict[str, tuple[Path, int, Memory]] = {}
    for path, line, memory in found:
        first_path, first_line, first = first_with_id.setdefault(memory.id, (path, line, memory))
        if first is not memory:
            where = f"line {first_line}" if path == first_path else first_path.name
            is_typed_twice = memory.id.startswith("mem-0") and same_memory(first, memory)
            message = f"duplicate id {memory.id}, also at {where}"
            yield Finding("duplicate-id", message, path, line, is_fault=not is_typed_twice, fix=fix)


def _credentials(path: Path, text: Text) -> Iterator[Finding]:
    """Prose is committed too, so every line counts."""
    whole = readable(text.data)
    for number, line in enumerate(whole.split("\n") if credentials.kind_in(whole) else (), start=1):
        if kind := credentials.kind_in(line):
            yield _credential(kind, path, number)


def _credential(kind: str, path: Path, line: int) -> Finding:
    message = f"looks like a credential ({kind}). Revoke it, then use `edit` or `delete --purge`"
    return Finding("credential", message, path, line)


def _entries_apart(data: bytes) -> bytes:
    """Drop exact copies, then give a new id to each entry whose id an earlier one has."""
    document = Document(data)
    firsts: dict[Memory, object] = {}
    copies = [entry for entry in document.entries if firsts.setdefault(entry.memory, entry) is not entry]
    document = Document(markdown_edits.remove(document, copies))
    taken, seen, changes = {entry.memory.id for entry in document.entries}, set(), {}
    for entry in document.entries:
        if entry.memory.id in seen and not entry.markers:
            changes[entry.span] = replace(entry.memory, id=ids.unused(entry.memory.id, taken.__contains__))
            taken.add(changes[entry.span].id)
        seen.add(entry.memory.id)
    return markdown_edits.revise(document, changes)


def _records_apart(store: RecordStore, data: bytes) -> bytes:
    table = jsonl.Table(data)
    records = store.records(table)
    taken, splices = {memory.id for _, memory in records}, []
    seen: dict[str, set[bytes]] = {}
    for row, memory in records:
        source = table.source(row)
        if source in seen.get(memory.id, ()):
            splices.append(table.removal(row))
        elif memory.id in seen:
            changes = {"id": ids.unused(memory.id, taken.__contains__), "original_id": memory.id}
            splices.append(Splice(*row.span, jsonl.patch(source, changes)))
        seen.setdefault(memory.id, set()).add(source)
    return table.spliced(splices)


def _note_apart(path: Path, data: bytes) -> bytes:
    note = Note(data, path.stem)
    return note.changed({"id": path.stem}, note.content)


def _with_final_newline(data: bytes) -> bytes:
    text = Text(data)
    return text.encode(terminated(text.data, text.newline))
