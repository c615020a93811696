"""Checks of memories.md: that Ralph finds it and reads it as we do, and that all its text is in some memory."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from ralph_mem.edit.move import relink
from ralph_mem.formats.fields import blank_memory, extras_fields
from ralph_mem.formats.kinds import MARKDOWN
from ralph_mem.formats.memories_md import edit, ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import FEWEST_WORDS_OF_STATEMENT, Entry
from ralph_mem.formats.memories_md.merge import merge_markdown
from ralph_mem.formats.memories_md.outline import Masked
from ralph_mem.formats.text import Splice, Text, readable
from ralph_mem.model import ids
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Memory, Scope
from ralph_mem.model.secrets import masked_text
from ralph_mem.project import Project
from ralph_mem.store import layout
from ralph_mem.store.store import Store
from ralph_mem.text.words import plain_words
from ralph_mem.upkeep.checks.files import make_fix
from ralph_mem.upkeep.findings import Finding

# A line that is nothing but the path to another checkout's memories.md.
_LINK_PATH = rb"(?m)^(?:/|\.\./|[A-Za-z]:[\\/])[^\n]*\bagent[\\/]memories\.md\r?$\n?"
_TAGS_COMMENT = r"(?i)<!--\s*tags?\s*:"
_QUOTED_CHARACTERS = 50
#: The kind of finding which says that Ralph does not read an entry as we do.
HIDDEN = "hidden-from-ralph"
# Ralph's settings, and what a loop leaves behind when it runs without any.
_SIGNS = ("ralph*.yml", ".ralph/events*.jsonl", ".ralph/agent/scratchpad.md")


def uses_ralph(project: Project) -> bool:
    return any(path for sign in _SIGNS for path in project.root.glob(sign))


def check_format(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    path = store.markdown.path
    document = Document(store.markdown.read())
    if document.encoding != "utf-8":
        fix = make_fix(store, MARKDOWN, path, lambda data: Text(data).data)
        yield Finding("utf-16", "saved as UTF-16, which Ralph cannot read", path, 1, is_fault=False, fix=fix)
    fix = make_fix(store, MARKDOWN, path, _remove_link_paths)
    for link in _find_link_paths(document):
        message = "the path of a symlink, left as text by a merge or a checkout"
        yield Finding("link-as-text", message, path, document.line_number(link.start()), fix=fix)
    if document.conflicts or document.oversized:
        return
    fix = partial(_rewrite_for_ralph, project)
    for offset, message, entry in _compare_with_ralph(document):
        line = document.line_number(offset)
        yield Finding(HIDDEN, message, path, line, is_fault=False, fix=fix if entry else None)


def _find_link_paths(document: Document) -> list[re.Match[bytes]]:
    return [link for link in re.finditer(_LINK_PATH, document.data) if not document.outline.mask_at(link.start())]


def _remove_link_paths(data: bytes) -> bytes:
    document = Document(data)
    mended = document.spliced(Splice(link.start(), link.end(), b"") for link in _find_link_paths(document))
    return mended if mended.strip() else ralph.BLANK_FILE


def _compare_with_ralph(document: Document) -> Iterator[tuple[int, str, Entry | None]]:
    """Where Ralph reads differently, and how. The entry is given if writing it in Ralph's form would help."""
    readings = {reading.offset: reading for reading in ralph.read_as_ralph(document.data)}
    for entry in document.entries:
        memory, start = entry.memory, entry.span.start
        reading = readings.pop(start, None)
        if reading is None:
            yield start, f"Ralph cannot see the hand-written entry {memory.id}", entry
            continue
        our_lines = [line.encode().strip() for line in memory.content.split("\n") if line.strip()]
        ralphs_lines = [line.strip() for line in reading.lines if line.strip()]
        if memory.title and ralphs_lines[: 1 + len(our_lines)] == [memory.title.encode(), *our_lines]:
            del ralphs_lines[0]
        has_same_tags = {tag.encode().lower() for tag in memory.tags} == {tag.lower() for tag in reading.tags}
        if len(ralphs_lines) > len(our_lines) and ralphs_lines[: len(our_lines)] == our_lines:
            yield start, f"Ralph adds a later quote to the text of {memory.id}", None
        elif reading.memory_type is not ralph.section_type(memory.memory_type):
            yield start, f"Ralph takes {memory.id} for a {reading.memory_type}", entry
        elif ralphs_lines != our_lines or not has_same_tags:
            yield start, f"Ralph misreads the text or tags of {memory.id}", entry
    for offset in readings:
        yield offset, "Ralph reads this as an entry, though it is inside a code fence or front matter", None


def _rewrite_for_ralph(project: Project) -> None:
    """Write each misread entry in Ralph's form. Where its id changes, its extras and the links to it follow."""
    store = project.store(Scope.PROJECT)
    markdown = store.markdown
    new_ids: dict[str, str] = {}

    def transform(data: bytes | None) -> bytes | None:
        document = Document(data or b"")
        side = markdown.side_file()
        taken = {entry.memory.id for entry in document.entries}
        revisions = {}
        new_ids.clear()
        for _, _, entry in _compare_with_ralph(document):
            if entry:
                revised = revisions[entry.span] = _conform(entry.memory, taken, project.today)
                if revised.id != entry.memory.id:
                    new_ids[entry.memory.id] = revised.id
        markdown.put_extras({new: extras_fields(side.apply(blank_memory(old))) for old, new in new_ids.items()})
        return edit.revise(document, revisions, for_ralph=True) if revisions else data

    with markdown.locked():
        store.writer.rewrite(markdown.path, transform)
        markdown.put_extras({old_id: {} for old_id in new_ids})
    for old_id, new_id in new_ids.items():
        relink(project, old_id, new_id, Scope)


def _conform(memory: Memory, taken: set[str], today: date) -> Memory:
    """Give a memory a date, and an id that Ralph accepts. A newly derived id is added to `taken`."""
    memory = replace(memory, created=memory.created or today)
    if ralph.is_id(memory.id):
        return memory
    lowered = memory.id.lower()
    if ralph.is_id(lowered) and lowered not in taken:
        return replace(memory, id=lowered)
    new_id = ids.unused(ids.derived_entry_id(memory.id, seconds=ids.seconds_in(memory.id)), taken.__contains__)
    taken.add(new_id)
    # An invented id says something, so it stays in the heading.
    return replace(memory, id=new_id, title=" ".join(filter(None, [memory.id, memory.title])))


def check_old_path(project: Project) -> Iterator[Finding]:
    store = project.store(Scope.PROJECT)
    old_path = project.root / layout.OLD_MEMORIES
    if old_path.is_file() and not (store.markdown.path.exists() and old_path.samefile(store.markdown.path)):
        message = f"memories at the path that older versions of Ralph used; they belong in {layout.MEMORIES}"
        is_plain_file = old_path.resolve() == old_path
        yield Finding("old-path", message, old_path, 1, fix=partial(_adopt, store, old_path) if is_plain_file else None)


def _adopt(store: Store, old_path: Path) -> None:
    """Merge the file at the old path into memories.md, and then remove it."""

    def merge(old: bytes, data: bytes | None) -> bytes:
        if not data:
            return old
        outcome = merge_markdown(b"", data, old)
        if outcome.conflicts:
            raise ConflictError(f"{old_path} cannot be merged. Use `ralph-mem import` on it, then remove it.")
        return outcome.data

    def move_out(old: bytes | None) -> None:
        """A transform that gives None, which removes the file."""
        if old:
            store.markdown.rewrite(partial(merge, old))

    store.writer.rewrite(old_path, move_out, lock=store.markdown.path)


def check_loose_text(project: Project) -> Iterator[Finding]:
    """Each paragraph that is neither in a memory's text nor in its title, and so reaches no agent."""
    for scope in Scope:
        markdown = project.store(scope).markdown
        document = Document(markdown.read())
        titles = {entry.memory.title or "" for entry in document.entries}
        in_titles = {tuple(plain_words(part)) for title in titles for part in (title, *title.split(" / ", 1))}
        for offset, lines in _find_loose_paragraphs(document):
            text = "\n".join(lines)
            words = tuple(plain_words(text))
            if not words or words in in_titles:
                continue
            quoted = " ".join(masked_text(text).split())[:_QUOTED_CHARACTERS]
            message = f"this text is in no memory: {quoted!r}. If it should be one, make it a list item"
            if re.match(_TAGS_COMMENT, text):
                message = f"these tags belong to no memory: {quoted!r}. Put them right below its text"
            yield Finding("in-no-memory", message, markdown.path, document.line_number(offset), is_fault=False)


def _find_loose_paragraphs(document: Document) -> list[tuple[int, list[str]]]:
    """The offset and lines of each. Short headings, conflict markers and comments need no mention."""
    paragraphs: list[tuple[int, list[str]]] = []
    end = document.outline.sections[0].body
    end_of_paragraph = None
    for block in document.blocks(after=end):
        start = end + len(block.lead)
        end = start + len(block.source)
        if block.entry or block.is_oversized:
            continue
        text = readable(block.source).strip()
        if block.is_heading:
            needs_mention = len((block.section.title or "").split()) >= FEWEST_WORDS_OF_STATEMENT
        else:
            mask = document.outline.mask_at(start)
            is_comment = text.startswith("<!--") and text.endswith("-->") and not re.match(_TAGS_COMMENT, text)
            needs_mention = not (is_comment or (mask and mask.kind is Masked.MARKER))
        if needs_mention:
            if start != end_of_paragraph:
                paragraphs.append((start, []))
            paragraphs[-1][1].append(text)
            end_of_paragraph = None if block.is_heading else end
    return paragraphs
