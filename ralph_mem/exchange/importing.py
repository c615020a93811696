"""Recognising a source, and taking in what is new in it."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ralph_mem.editing.adding import merge_repeat_into
from ralph_mem.errors import InvalidInputError, NotFoundError, StorageError
from ralph_mem.exchange import export
from ralph_mem.exchange.readers import markdown, ra_aid, ra_h
from ralph_mem.exchange.readers.contents import Contents, opened
from ralph_mem.files import reading
from ralph_mem.files.paths import as_storage_error
from ralph_mem.formats.text import Text
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids, validation
from ralph_mem.model.memory import NOTE_TYPES, Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores.base import Stored, repeat_key

_SQLITE_MAGIC = b"SQLite format 3\0"
_NOTES_PER_REPORT = 500


class Report(NamedTuple):
    #: What the source was taken for.
    kind: str
    added: list[Memory]
    #: How many memories were here already.
    present: int
    tasks: int
    #: On the added memories, and new on those that were here.
    links: int
    skipped: list[str]


def import_file(project: Project, path: Path, scope: Scope | None, *, dry_run: bool, allow_secret: bool) -> Report:
    contents = _read(project, Path(os.path.realpath(path)))
    acceptable = []
    for memory in contents.memories:
        try:
            acceptable.append(validation.check(replace(memory, scope=scope or memory.scope), allow_secret=allow_secret))
        except InvalidInputError as error:
            contents.skipped.append(f"{memory.id}: {error}")
    for reason in contents.skipped:
        project.warn(f"{path}: skipped {reason}")
    existing = project.ask(lambda catalog: catalog.memories(EVERYTHING), local=True)
    new, repeats, differing = _sorted_out(acceptable, existing, contents.has_derived_ids)
    for twin in differing:
        project.notify(f"{twin.id} reads differently here and in {path}. It stays as it is here.")
    tasks = {task.id for task in contents.tasks} - {task.id for task in project.tasks.all}
    if not dry_run:
        if tasks:
            project.tasks.revise(new=contents.tasks)
        new = _write(project, new, repeats)
    links = sum(len(memory.links) for memory in new)
    links += sum(len(set(source.links) - set(twin.links)) for twin, source in repeats.items())
    return Report(contents.kind, new, len(acceptable) - len(new), len(tasks), links, contents.skipped)


def _read(project: Project, path: Path) -> Contents:
    if not path.is_file():
        raise NotFoundError(f"{path} is not a file. Name a pk.db, an RA-H database, a Markdown file or an export.")
    with as_storage_error("read", path), path.open("rb") as file:
        is_database = file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    if is_database:
        with opened(path) as database:
            if database.tables & ra_aid.TABLES:
                return ra_aid.read(database)
            if database.tables >= ra_h.TABLES:
                return ra_h.read(database)
        raise StorageError(f"{path} is an SQLite database, but neither RA.Aid's nor RA-H's.")
    raw = reading.read(path) or b""
    data = Text(raw).data
    is_markdown = path.suffix.lower() in (".md", ".markdown")
    if not is_markdown and data.lstrip()[:1] in (b"{", b"["):
        return export.read(path, data)
    if not is_markdown and (b"\0" in data or path.suffix.lower() in (".json", ".db", ".sqlite")):
        raise StorageError(f"{path} is neither a database, an export nor Markdown, so it cannot be imported.")
    return markdown.read(path, raw, project.warn)


def _sorted_out(
    incoming: list[Memory], existing: list[Memory], has_derived_ids: bool
) -> tuple[list[Memory], dict[Memory, Memory], list[Memory]]:
    """The new memories; those here that gain links, with their twins in the source; and those whose text differs."""
    by_id = {(memory.scope, memory.id): memory for memory in existing}
    by_text = {(memory.scope, repeat_key(memory)): memory for memory in existing}
    taken = {scope: {memory.id for memory in existing if memory.scope is scope} for scope in Scope}
    renamed: dict[str, str] = {}
    placed: list[tuple[Memory, Memory | None]] = []
    for memory in incoming:
        twin = by_id.get((memory.scope, memory.id))
        if twin is None or not (has_derived_ids or repeat_key(twin) == repeat_key(memory)):
            twin = by_text.get((memory.scope, repeat_key(memory)))
        final_id = twin.id if twin else ids.unused(memory.id, taken[memory.scope].__contains__)
        taken[memory.scope].add(final_id)
        renamed.setdefault(memory.id, final_id)
        placed.append((replace(memory, id=final_id), twin))

    def relinked(memory: Memory) -> Memory:
        links = tuple(link._replace(other=renamed.get(link.other, link.other)) for link in memory.links)
        return replace(memory, links=links, supersedes=tuple(renamed.get(name, name) for name in memory.supersedes))

    new = [relinked(memory) for memory, twin in placed if twin is None]
    # What was edited here since the last import stays as edited; only links are still to be learned.
    learned = {twin: replace(twin, links=relinked(memory).links) for memory, twin in placed if twin}
    differing = [twin for memory, twin in placed if twin and repeat_key(twin) != repeat_key(memory)]
    return new, {twin: source for twin, source in learned.items() if merge_repeat_into(twin, source) != twin}, differing


def _write(project: Project, new: list[Memory], repeats: dict[Memory, Memory]) -> list[Memory]:
    by_scope = defaultdict(list)
    for memory in new:
        by_scope[memory.scope].append(Stored(memory))
    notes = sum(memory.memory_type in NOTE_TYPES for memory in new)

    def report(written: int) -> None:
        if written % _NOTES_PER_REPORT == 0:
            project.notify(f"Importing: {written:,} of {notes:,} notes")

    added = []
    for scope, group in by_scope.items():
        store = project.store(scope)
        store.notes.on_written = report
        added += [memory for memory, is_new in store.add(group) if is_new]
    sources = {(twin.scope, twin.id): source for twin, source in repeats.items()}
    for scope in {twin.scope for twin in repeats}:
        twins = [twin for twin in repeats if twin.scope is scope]
        project.store(scope).update(twins, lambda twin: merge_repeat_into(twin, sources[twin.scope, twin.id]))
    return added
