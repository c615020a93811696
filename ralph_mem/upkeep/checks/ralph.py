"""Checks that Ralph reads a memories.md as we do, and that it finds the file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ralph_mem.edit.move import relink
from ralph_mem.formats.fields import side_fields, stand_in
from ralph_mem.formats.kinds import MARKDOWN
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import Entry
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.formats.memories_md.ralph import read_as_ralph
from ralph_mem.formats.text import Splice, Text
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.project import Project
from ralph_mem.store import layout
from ralph_mem.store.store import Store
from ralph_mem.upkeep.checks.files import rewriting_fix
from ralph_mem.upkeep.findings import Finding

# A line that is nothing but the path to another checkout's memories.md.
_LINK_PATH = rb"(?m)^(?:/|\.\./|[A-Za-z]:[\\/])[^\n]*\bagent[\\/]memories\.md\r?$\n?"


class _Misreading(NamedTuple):
    """A place that Ralph reads differently."""

    offset: int
    message: str
    #: The entry there, if writing it in Ralph's form would help.
    entry: Entry | None = None


def findings(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    path = store.markdown.path
    document = Document(store.markdown.read())
    if document.encoding != "utf-8":
        message = "saved as UTF-16, which Ralph cannot read"
        yield Finding("utf-16", message, path, 1, is_fault=False, fix=rewriting_fix(store, MARKDOWN, path, _as_utf8))
    for link in _link_paths(document):
        message = "the path of a symlink, left as text by a merge or a checkout"
        fix = rewriting_fix(store, MARKDOWN, path, _without_link_paths)
        yield Finding("link-as-text", message, path, document.line_number(link.start()), fix=fix)
    if not (document.conflicts or document.oversized):
        yield from _hidden_from_ralph(project, path, document)
    yield from _at_old_path(store, project.root / layout.OLD_MEMORIES)


def _hidden_from_ralph(project: Project, path: Path, document: Document) -> Iterator[Finding]:
    rewrite = partial(_rewrite_for_ralph, project)
    for misreading in _misreadings(document):
        fix = None
        if misreading.entry:
            fix = rewrite
        line = document.line_number(misreading.offset)
        yield Finding("hidden-from-ralph", misreading.message, path, line, is_fault=False, fix=fix)


def _at_old_path(store: Store, old_path: Path) -> Iterator[Finding]:
    if not old_path.is_file():
        return
    path = store.markdown.path
    if path.exists() and old_path.samefile(path):
        return
    fix = None
    is_plain_file = old_path.resolve() == old_path
    if is_plain_file:
        fix = partial(_adopt, store, old_path)
    message = f"memories at the path that older versions of Ralph used; they belong in {layout.MEMORIES}"
    yield Finding("old-path", message, old_path, 1, fix=fix)


def _misreadings(document: Document) -> Iterator[_Misreading]:
    readings = {reading.offset: reading for reading in read_as_ralph(document.data)}
    for entry in document.entries:
        memory = entry.memory
        start = entry.span.start
        reading = readings.pop(start, None)
        if reading is None:
            yield _Misreading(start, f"Ralph cannot see the hand-written entry {memory.id}", entry)
            continue
        our_lines = [line.encode().strip() for line in memory.content.split("\n") if line.strip()]
        ralphs_lines = [line.strip() for line in reading.lines if line.strip()]
        if memory.title and ralphs_lines[: 1 + len(our_lines)] == [memory.title.encode(), *our_lines]:
            del ralphs_lines[0]
        our_tags = {tag.encode().lower() for tag in memory.tags}
        ralphs_tags = {tag.lower() for tag in reading.tags}
        if len(ralphs_lines) > len(our_lines) and ralphs_lines[: len(our_lines)] == our_lines:
            yield _Misreading(start, f"Ralph adds a later quote to the text of {memory.id}")
        elif reading.memory_type is not ralph.section_type(memory.memory_type):
            yield _Misreading(start, f"Ralph takes {memory.id} for a {reading.memory_type}", entry)
        elif ralphs_lines != our_lines or ralphs_tags != our_tags:
            yield _Misreading(start, f"Ralph misreads the text or tags of {memory.id}", entry)
    for offset in readings:
        yield _Misreading(offset, "Ralph reads this as an entry, though it is inside a code fence or front matter")


def _rewrite_for_ralph(project: Project) -> None:
    """Write each misread entry in Ralph's form. Where its id changes, its side line and the links to it follow."""
    store = project.store(Scope.PROJECT)
    markdown = store.markdown
    new_ids: dict[str, str] = {}

    def transform(data: bytes | None) -> bytes | None:
        document = Document(data or b"")
        side = markdown.side_file()
        taken = {entry.memory.id for entry in document.entries}
        revisions = {}
        new_ids.clear()
        for misreading in _misreadings(document):
            entry = misreading.entry
            if entry is None:
                continue
            revised = _in_ralphs_form(entry.memory, taken, project.today)
            revisions[entry.span] = revised
            if revised.id != entry.memory.id:
                new_ids[entry.memory.id] = revised.id
        if not revisions:
            return data
        markdown.put_extras({new: side_fields(side.annotate(stand_in(old))) for old, new in new_ids.items()})
        return edit.revise(document, revisions, for_ralph=True)

    with markdown.locked():
        store.writer.rewrite(markdown.path, transform)
        markdown.put_extras({old_id: {} for old_id in new_ids})
    for old_id, new_id in new_ids.items():
        relink(project, old_id, new_id, Scope)


def _in_ralphs_form(memory: Memory, taken: set[str], today: date) -> Memory:
    """The memory with a date, and with an id that Ralph accepts. A newly derived id is added to `taken`."""
    memory = replace(memory, created=memory.created or today)
    if ralph.is_id(memory.id):
        return memory
    lowered = memory.id.lower()
    if ralph.is_id(lowered) and lowered not in taken:
        return replace(memory, id=lowered)
    derived = ids.derived_entry_id(memory.id, seconds=ids.seconds_in(memory.id))
    new_id = ids.unused(derived, taken.__contains__)
    taken.add(new_id)
    # An invented id says something, so it stays in the heading.
    title = " ".join(part for part in (memory.id, memory.title) if part)
    return replace(memory, id=new_id, title=title)


def _as_utf8(data: bytes) -> bytes:
    return Text(data).data


def _link_paths(document: Document) -> list[re.Match[bytes]]:
    return [link for link in re.finditer(_LINK_PATH, document.data) if not document.outline.mask_at(link.start())]


def _without_link_paths(data: bytes) -> bytes:
    document = Document(data)
    mended = document.spliced(Splice(link.start(), link.end(), b"") for link in _link_paths(document))
    if not mended.strip():
        return ralph.BLANK_FILE
    return mended


def _adopt(store: Store, old_path: Path) -> None:
    """Merge the file at the old path into memories.md, and then remove it."""

    def merged_with(old: bytes, data: bytes | None) -> bytes:
        if not data:
            return old
        outcome = merge_markdown(b"", data, old)
        if outcome.conflicts:
            raise ConflictError(f"{old_path} cannot be merged. Use `ralph-mem import` on it, then remove it.")
        return outcome.data

    def move_out(old: bytes | None) -> None:
        """A transform that gives None, which removes the file."""
        if old:
            store.markdown.rewrite(partial(merged_with, old))

    store.writer.rewrite(old_path, move_out, lock=store.markdown.path)
