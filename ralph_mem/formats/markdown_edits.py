"""Changes to a memories.md, each as a splice that touches one entry's bytes."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from ralph_mem.errors import ConflictError
from ralph_mem.formats import ralph
from ralph_mem.formats.entries import SEPARATOR, Entry
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.outline import Section
from ralph_mem.formats.text import Span, Splice, join_lines, line_end, line_start, splice, terminated, with_stray_bytes
from ralph_mem.model.memory import Memory, MemoryType


def remove(document: Document, entries: Iterable[Entry]) -> bytes:
    return document.spliced(removals(document, {entry.span for entry in entries}))


def revise(document: Document, changes: Mapping[Span, Memory], *, for_ralph: bool = False) -> bytes:
    """Make the entries at these spans hold these memories. One whose type changes moves to that section.

    `for_ralph` rewrites them in Ralph's exact form, and moves them to where Ralph reads them.
    """
    splices, moved, blocks = [], set(), []
    misplaced = _misplaced_for_ralph(document, changes) if for_ralph else set()
    for entry in document.entries:
        if (memory := changes.get(entry.span)) is None:
            continue
        block = revised_block(document, entry, memory, exact=for_ralph)
        stays = ralph.section_type(memory.memory_type) is entry.section.memory_type
        if stays and entry.span not in misplaced:
            splices.append(Splice(*entry.span, _set_apart(document, entry, block)))
        else:
            moved.add(entry.span)
            blocks.append((memory.memory_type, block))
    data = document.spliced([*splices, *removals(document, moved)])
    return insert(Document(data), blocks) if blocks else data


def _misplaced_for_ralph(document: Document, spans: Container[Span]) -> set[Span]:
    """The entries that Ralph would give the wrong type, or a later quote, if they were rewritten where they are."""
    significant, misplaced = re.compile(ralph.SIGNIFICANT_LINE), set()
    # Going up the file: where the last search began, and whether a stray quote came before any heading from there.
    searched_from, is_above_quote = len(document.data), False
    for entry in reversed([entry for entry in document.entries if entry.span in spans]):
        if following := significant.search(document.data, entry.span.end, searched_from):
            is_above_quote = not (following["section"] or following["id"])
        if is_above_quote or not _is_ralphs(document, entry.section):
            misplaced.add(entry.span)
        searched_from = entry.span.start
    return misplaced


def revised_block(document: Document, entry: Entry, memory: Memory, *, exact: bool = False) -> bytes:
    """An entry's bytes with only the parts that differ in `memory` written anew."""
    old, newline = entry.memory, document.newline
    # A derived id would change with the text, so it is written down at the first edit.
    exact = exact or not entry.has_own_id
    is_requoted = exact or memory.content != old.content
    is_padded = document.data[slice(*entry.heading)].rstrip(b"\r\n")[-1:].isspace()
    parts: list[tuple[Span, list[str]]] = []
    if exact or (memory.id, memory.title) != (old.id, old.title) or (is_requoted and is_padded):
        parts.append((entry.heading, [ralph.heading_line(memory.id, memory.title)]))
    if is_requoted:
        parts.append((entry.body, ralph.quote_lines(memory.content)))
    if exact or (memory.tags, memory.created) != (old.tags, old.created):
        unread = [f"<!-- {' | '.join(entry.metadata.unread)} -->"] if entry.metadata.unread else []
        lines = [*unread, ralph.comment_line(memory)]
        parts.append((entry.comment or Span(entry.span.end, entry.span.end), lines))
    if _is_tangled(document, entry, memory, [span for span, _ in parts]):
        raise ConflictError(f"That part of {old.id} is in a merge conflict. Run `ralph-mem doctor --fix` first.")
    source = terminated(document.data[slice(*entry.span)], newline)

    def inside(offset: int) -> int:
        return len(source) if offset == entry.span.end else offset - entry.span.start

    written = ((span, with_stray_bytes(join_lines(lines, newline), source)) for span, lines in parts)
    return splice(source, (Splice(inside(start), inside(end), new) for (start, end), new in written))


def _is_tangled(document: Document, entry: Entry, memory: Memory, changed: list[Span]) -> bool:
    """Git leaves the lines that both sides have outside its markers, so a tags comment there is theirs too."""
    if any(entry.body.start < marker.start < entry.body.end for marker in entry.markers):
        return True
    is_in_conflict = document.conflict_at(entry.span.start) is not None
    is_split = bool(entry.markers) or (is_in_conflict and entry.has_own_id and entry.comment is None)
    is_moved = ralph.section_type(memory.memory_type) is not entry.section.memory_type
    return is_split and (is_moved or changed != [entry.body])


def _set_apart(document: Document, entry: Entry, block: bytes) -> bytes:
    """A list item that becomes a heading needs a blank line above it."""
    start = entry.span.start
    is_crowded = entry.is_list_item and start > 0 and _before_blank_lines(document.data, start) == start
    return document.newline + block if is_crowded else block


def removals(document: Document, spans: set[Span]) -> list[Splice]:
    """Where the lines on the two sides of a cut would read as one, a separator is left between them."""
    gone = [entry for entry in document.entries if entry.span in spans] if spans else []
    cuts = [_cut(document, entry, b"") for entry in gone]
    is_clean = [not document.outline.has_open_comment and _ends_at_heading(document, entry) for entry in gone]
    if all(is_clean):
        return cuts
    others = [entry.memory for entry in document.entries if entry.span not in spans]
    if [entry.memory for entry in Document(document.spliced(cuts)).entries] == others:
        return cuts
    separator = join_lines([SEPARATOR], document.newline)
    return [_cut(document, entry, b"" if clean else separator) for entry, clean in zip(gone, is_clean, strict=True)]


def _ends_at_heading(document: Document, entry: Entry) -> bool:
    return re.compile(rb"\s*?(?:(?<=\n)#{1,3} |\Z)").match(document.data, entry.span.end) is not None


def _cut(document: Document, entry: Entry, separator: bytes) -> Splice:
    data, (start, end) = document.data, entry.span
    kept = b"".join(data[slice(*marker)] for marker in entry.markers) + separator
    ends_block = not data[end : line_end(data, end)].strip() or _ends_at_heading(document, entry)
    if not kept and ends_block and _before_blank_lines(data, start) < start:
        start = line_start(data, start - 1)
    return Splice(start, end, kept)


def insert(document: Document, blocks: Iterable[tuple[MemoryType, bytes]]) -> bytes:
    """Put entries first in the sections for their types."""
    data, newline = document.data, document.newline
    by_type: defaultdict[MemoryType, list[bytes]] = defaultdict(list)
    for memory_type, block in blocks:
        by_type[ralph.section_type(memory_type)].append(newline + block)
    splices, new_sections = [], []
    for memory_type, group in by_type.items():
        if (offset := _first_place(document, memory_type)) is None:
            heading = join_lines(["", ralph.SECTIONS[memory_type]], newline)
            new_sections.append(Splice(len(data), len(data), heading + b"".join(group)))
        else:
            splices.append(Splice(offset, offset, b"".join(group)))
    splices += new_sections
    if data[-1:] not in (b"", b"\n") and any(change.start == len(data) for change in splices):
        splices.insert(0, Splice(len(data), len(data), newline))
    return document.spliced(splices)


def _first_place(document: Document, memory_type: MemoryType) -> int | None:
    """The top of a section, but below all that Ralph would otherwise add to the new entry's text."""
    data, significant = document.data, re.compile(ralph.SIGNIFICANT_LINE)
    for section in document.outline.sections:
        if section.memory_type is not memory_type or not _is_ralphs(document, section):
            continue
        if document.conflict_at(section.start):
            # Only one side has this heading.
            continue
        offset: int | None = section.end
        for line in significant.finditer(data, section.body, section.end):
            is_masked = document.outline.mask_at(line.start()) is not None
            if line["section"] or (line["id"] and not is_masked):
                offset = None if line["section"] else line.start()
                break
        if offset is None or (offset := _outside_conflicts(document, section, offset)) is None:
            continue
        following = significant.search(data, offset)
        if following is None or following["section"] or following["id"]:
            return _before_blank_lines(data, offset)
    return None


def _outside_conflicts(document: Document, section: Section, offset: int) -> int | None:
    if (conflict := document.conflict_at(offset)) is None:
        return offset
    opens_with_entry = document.data[slice(*conflict.ours)].lstrip().startswith(b"### ")
    return conflict.whole.start if opens_with_entry and conflict.whole.start >= section.body else None


def _is_ralphs(document: Document, section: Section) -> bool:
    return document.data.startswith(ralph.SECTIONS[section.memory_type].encode(), section.start)


def _before_blank_lines(data: bytes, offset: int) -> int:
    while offset > 0 and not data[(previous := line_start(data, offset - 1)) : offset].strip():
        offset = previous
    return offset
