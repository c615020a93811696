"""Checks that Ralph reads a memories.md as we do, and that it finds the file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from ralph_mem.editing.moving import relink
from ralph_mem.errors import ConflictError
from ralph_mem.formats import markdown_edits, ralph
from ralph_mem.formats.entries import Entry
from ralph_mem.formats.fields import side_fields, stand_in
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import Splice, Text
from ralph_mem.merging.markdown import merge_markdown
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project.context import Project
from ralph_mem.stores import layout
from ralph_mem.stores.kinds import MARKDOWN
from ralph_mem.upkeep.check_files import FileChecks
from ralph_mem.upkeep.findings import Finding

_LINK_PATH = rb"(?m)^(?:/|\.\./|[A-Za-z]:[\\/])[^\n]*\bagent[\\/]memories\.md\r?$\n?"


def findings(project: Project) -> Iterator[Finding]:
    path = project.files[Scope.PROJECT].memories
    document = Document(project.store(Scope.PROJECT).markdown.read())
    mending = partial(FileChecks(project, Scope.PROJECT).mending, MARKDOWN, path)
    if document.encoding != "utf-8":
        message = "saved as UTF-16, which Ralph cannot read"
        yield Finding("utf-16", message, path, 1, is_fault=False, fix=mending(lambda data: Text(data).data))
    for link in _link_paths(document):
        message = "the path of a symlink, left as text by a merge or a checkout"
        yield Finding(
            "link-as-text", message, path, document.line_number(link.start()), fix=mending(_without_link_paths)
        )
    if not document.conflicts:
        rewrite = partial(_rewrite_for_ralph, project)
        for offset, message, entry in _misreadings(document):
            line = document.line_number(offset)
            yield Finding("hidden-from-ralph", message, path, line, is_fault=False, fix=rewrite if entry else None)
    old_path = project.root / layout.OLD_MEMORIES
    if old_path.is_file() and not (path.exists() and old_path.samefile(path)):
        message = f"memories at the path that older versions of Ralph used; they belong in {layout.MEMORIES}"
        is_plain_file = old_path.resolve() == old_path
        yield Finding(
            "old-path", message, old_path, 1, fix=partial(_adopt, project, old_path) if is_plain_file else None
        )


def _misreadings(document: Document) -> Iterator[tuple[int, str, Entry | None]]:
    """Where Ralph differs, with the entry if writing it in Ralph's form would help."""
    readings = {each.offset: each for each in ralph.read_as_ralph(document.data)}
    for entry in document.entries:
        memory, start = entry.memory, entry.span.start
        lines = [line.encode().strip() for line in memory.content.split("\n") if line.strip()]
        if (reading := readings.pop(start, None)) is None:
            yield start, f"Ralph cannot see the hand-written entry {memory.id}", entry
            continue
        read_lines = [line.strip() for line in reading.lines if line.strip()]
        if read_lines[: len(lines)] == lines and len(read_lines) > len(lines):
            yield start, f"Ralph adds a later quote to the text of {memory.id}", None
        elif reading.memory_type is not ralph.section_type(memory.memory_type):
            yield start, f"Ralph takes {memory.id} for a {reading.memory_type}", entry
        elif read_lines != lines or {tag.lower() for tag in reading.tags} != {t.encode().lower() for t in memory.tags}:
            yield start, f"Ralph misreads the text or tags of {memory.id}", entry
    for offset in readings:
        yield offset, "Ralph reads this as an entry, though it is inside a code fence or front matter", None


def _rewrite_for_ralph(project: Project) -> None:
    store = project.store(Scope.PROJECT)
    renamed: dict[str, str] = {}

    def transform(data: bytes | None) -> bytes | None:
        document, side = Document(data or b""), store.markdown.side_file()
        taken = {entry.memory.id for entry in document.entries}
        changes = {}
        renamed.clear()
        for _, _, entry in _misreadings(document):
            if entry:
                changes[entry.span] = new = _in_ralphs_form(entry.memory, taken, project.today)
                renamed.update({entry.memory.id: new.id} if new.id != entry.memory.id else {})
        store.markdown.put_extras({new: side_fields(side.annotate(stand_in(old))) for old, new in renamed.items()})
        return markdown_edits.revise(document, changes, for_ralph=True) if changes else data

    with store.markdown.locked():
        store.door.update(store.markdown.path, transform)
        store.markdown.put_extras({old: {} for old in renamed})
    for old_id, new_id in renamed.items():
        relink(project, old_id, new_id, Scope)


def _in_ralphs_form(memory: Memory, taken: set[str], today: date) -> Memory:
    memory = replace(memory, created=memory.created or today)
    if ralph.is_id(memory.id):
        return memory
    if ralph.is_id(memory.id.lower()) and memory.id.lower() not in taken:
        return replace(memory, id=memory.id.lower())
    new_id = ids.unused(ids.derived_entry_id(memory.id, seconds=ids.seconds_in(memory.id)), taken.__contains__)
    taken.add(new_id)
    # An invented id says something, so it stays in the heading.
    return replace(memory, id=new_id, title=" ".join(filter(None, [memory.id, memory.title])))


def _link_paths(document: Document) -> Iterator[re.Match[bytes]]:
    return (link for link in re.finditer(_LINK_PATH, document.data) if not document.outline.mask_at(link.start()))


def _without_link_paths(data: bytes) -> bytes:
    document = Document(data)
    mended = document.spliced(Splice(*link.span(), b"") for link in _link_paths(document))
    return mended if mended.strip() else ralph.BLANK_FILE


def _adopt(project: Project, old_path: Path) -> None:
    store = project.store(Scope.PROJECT)

    def merged_with(old: bytes, data: bytes | None) -> bytes:
        outcome = merge_markdown(b"", data, old) if data else None
        if outcome and outcome.conflicts:
            raise ConflictError(f"{old_path} cannot be merged. Use `ralph-mem import` on it, then remove it.")
        return outcome.data if outcome else old

    def move(old: bytes | None) -> None:
        if old:
            store.markdown.rewrite(partial(merged_with, old))

    store.door.update(old_path, move)
