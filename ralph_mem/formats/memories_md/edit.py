"""Changes to a memories.md, each as a splice that touches one entry's bytes."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from ralph_mem.formats.fields import Fields, extras_fields
from ralph_mem.formats.memories_md import ralph
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.entries import SEPARATOR, Entry, bears_on_meaning, is_all_of, with_title
from ralph_mem.formats.memories_md.outline import Section
from ralph_mem.formats.text import Span, Splice, join_lines, line_end, line_start, splice, terminated, with_stray_bytes
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Memory, MemoryType

# Nothing but white space, up to a heading or the end of the file.
_SPACE_BEFORE_HEADING_OR_END = rb"\s*?(?:(?<=\n)#{1,3} |\Z)"
# How much is looked at in one step, going back over blank lines.
_STEP_BYTES = 256


def add(document: Document, new: Iterable[tuple[Memory, bytes | None]]) -> bytes:
    """Add an entry for each memory. With a memory come the bytes that it had before, if it was in such a file."""
    # Ralph would add an entry whose id it cannot see to the text of the one above it, so those go on top.
    ordered = sorted(new, key=lambda each: ralph.is_id(each[0].id))
    blocks = [(memory.memory_type, _new_entry(memory, source, document.newline)) for memory, source in ordered]
    return insert(document, blocks)


def new_extras(memory: Memory, source: bytes | None, is_back_in_place: bool) -> Fields:
    """Return the extras of a new entry. They leave out a title that the file itself gives."""
    is_list_item = is_back_in_place and not (source or b"").lstrip().startswith(b"###")
    if is_list_item or _has_title_in_heading(memory, source):
        memory = replace(memory, title=None)
    return extras_fields(memory)


def entry_fields(memory: Memory) -> tuple[object, ...]:
    """What Ralph's format holds."""
    return memory.id, memory.memory_type, memory.content, memory.tags, memory.created


def _new_entry(memory: Memory, source: bytes | None, newline: bytes) -> bytes:
    """Return the bytes that the entry had before if they still say the same, or else Ralph's form."""
    is_ralphs = source is not None and re.match(f"### {ralph.ID}".encode(), source)
    if source and is_ralphs and list(map(entry_fields, _read_alone(memory, source))) == [entry_fields(memory)]:
        return terminated(source, newline)
    was_typed_with_lead_in = source is not None and bears_on_meaning(memory.title)
    if not (was_typed_with_lead_in or _has_title_in_heading(memory, source)):
        memory = replace(memory, title=None)
    memory = replace(memory, content=with_title(memory.content, memory.title))
    return join_lines(ralph.entry_lines(memory), newline)


def _has_title_in_heading(memory: Memory, source: bytes | None) -> bool:
    return bool(memory.title) and any(old.title == memory.title for old in _read_alone(memory, source))


def _read_alone(memory: Memory, source: bytes | None) -> list[Memory]:
    """Return what an entry's earlier bytes would be read as, at the top of its section."""
    if not source or not source.startswith(b"###"):
        return []
    heading = ralph.SECTIONS[ralph.section_type(memory.memory_type)]
    return [entry.memory for entry in Document(f"{heading}\n".encode() + source).entries if not entry.markers]


def remove(document: Document, entries: Iterable[Entry]) -> bytes:
    return document.spliced(removals(document, {entry.span for entry in entries}))


def revise(document: Document, changes: Mapping[Span, Memory], *, for_ralph: bool = False) -> bytes:
    """Make the entries at these spans hold these memories. One whose type changes moves to that section.

    `for_ralph` rewrites them in Ralph's exact form, and moves them to where Ralph reads them.
    """
    splices = []
    moved_spans = set()
    moved_blocks = []
    misplaced = _misplaced_for_ralph(document, changes) if for_ralph else set()
    for entry in document.entries:
        memory = changes.get(entry.span)
        if memory is None:
            continue
        block = revised_block(document, entry, memory, exact=for_ralph)
        if _changes_section(entry, memory) or entry.span in misplaced:
            moved_spans.add(entry.span)
            moved_blocks.append((memory.memory_type, block))
        else:
            splices.append(Splice(*entry.span, _set_apart(document, entry, block)))
    data = document.spliced(splices + removals(document, moved_spans))
    if not moved_blocks:
        return data
    rest = Document(data)
    return insert(Document(remove(rest, _lead_ins_left_behind(document, rest, changes))), moved_blocks)


def _lead_ins_left_behind(before: Document, after: Document, changes: Mapping[Span, Memory]) -> Iterator[Entry]:
    """The lead-ins whose lists have moved away. Their words went along as titles, and would now be memories too."""
    earlier = {entry.memory.id for entry in before.entries}
    lead_ins_moved = {(memory.title or "").rpartition(" / ")[2] for memory in changes.values()}
    for entry in after.entries:
        if entry.is_prose and entry.memory.id not in earlier:
            text = entry.memory.content
            if any(is_all_of(lead_in, text) for lead_in in lead_ins_moved):
                yield entry


def _changes_section(entry: Entry, memory: Memory) -> bool:
    return ralph.section_type(memory.memory_type) is not entry.section.memory_type


def _misplaced_for_ralph(document: Document, spans: Container[Span]) -> set[Span]:
    """The entries that Ralph would give the wrong type, or a later quote, if they were rewritten where they are."""
    significant = re.compile(ralph.SIGNIFICANT_LINE)
    misplaced = set()
    # Going up the file: where the last search began, and whether a stray quote came before any heading from there.
    searched_from = len(document.data)
    is_above_quote = False
    for entry in reversed([entry for entry in document.entries if entry.span in spans]):
        if following := significant.search(document.data, entry.span.end, searched_from):
            is_above_quote = not ralph.is_heading(following)
        if is_above_quote or not _has_ralphs_heading(document, entry.section):
            misplaced.add(entry.span)
        searched_from = entry.span.start
    return misplaced


def revised_block(document: Document, entry: Entry, memory: Memory, *, exact: bool = False) -> bytes:
    """An entry's bytes with only the parts that differ in `memory` written anew, or with `exact` all parts."""
    # A derived id would change with the text, so it is written down at the first edit.
    parts = _changed_parts(document, entry, memory, everything=exact or not entry.has_own_id)
    if _touches_conflict(document, entry, memory, [span for span, _ in parts]):
        raise ConflictError(
            f"That part of {entry.memory.id} is in a merge conflict. Run `ralph-mem doctor --fix` first."
        )
    source = terminated(document.at(entry.span), document.newline)

    def offset_in_source(offset: int) -> int:
        if offset == entry.span.end:
            return len(source)  # It may have gained a line end.
        return offset - entry.span.start

    splices = []
    for span, lines in parts:
        newline = _newline_at(document, min(span.start, entry.span.end - 1))
        new = with_stray_bytes(join_lines(lines, newline), source)
        splices.append(Splice(offset_in_source(span.start), offset_in_source(span.end), new))
    return splice(source, splices)


def _newline_at(document: Document, offset: int) -> bytes:
    """How the line at `offset` ends. A file may have both kinds of line end."""
    end = line_end(document.data, offset)
    for newline in (b"\r\n", b"\n"):
        if document.data.endswith(newline, 0, end):
            return newline
    return document.newline


def _changed_parts(
    document: Document, entry: Entry, memory: Memory, *, everything: bool
) -> list[tuple[Span, list[str]]]:
    """The span and the new lines of the heading, the text and the tags comment, for those that must change."""
    old = entry.memory
    is_renamed = (memory.id, memory.title) != (old.id, old.title)
    is_reworded = memory.content != old.content
    # Under a padded heading, the trailing spaces of a new text would be read as padding.
    is_padded = document.at(entry.heading).rstrip(b"\r\n")[-1:].isspace()
    parts = []
    if everything or is_renamed or (is_reworded and is_padded):
        parts.append((entry.heading, [ralph.heading_line(memory.id, memory.title)]))
    is_title_quoted = bears_on_meaning(old.title) or bears_on_meaning(memory.title)
    if everything or is_reworded or (is_renamed and is_title_quoted):
        parts.append((entry.body, ralph.quote_lines(with_title(memory.content, memory.title))))
    if everything or (memory.tags, memory.created) != (old.tags, old.created):
        lines = []
        if entry.metadata.unread:
            lines.append(f"<!-- {' | '.join(entry.metadata.unread)} -->")
        lines.append(ralph.comment_line(memory))
        parts.append((entry.comment or Span(entry.span.end, entry.span.end), lines))
    return parts


def _touches_conflict(document: Document, entry: Entry, memory: Memory, changed: list[Span]) -> bool:
    """Whether an edit would overwrite conflict markers, or lines that the other side shares.

    Git leaves the lines that both sides have outside its markers, so a tags comment there is theirs too.
    """
    if any(entry.body.start < marker.start < entry.body.end for marker in entry.markers):
        return True
    is_in_conflict = document.conflict_at(entry.span.start) is not None
    is_split = bool(entry.markers) or (is_in_conflict and entry.has_own_id and entry.comment is None)
    return is_split and (_changes_section(entry, memory) or changed != [entry.body])


def _set_apart(document: Document, entry: Entry, block: bytes) -> bytes:
    """`block`, with the blank line above it that a list item needs when it becomes a heading."""
    start = entry.span.start
    if entry.lacks_heading and start > 0 and not _follows_blank_line(document.data, start):
        return document.newline + block
    return block


def removals(document: Document, spans: set[Span]) -> list[Splice]:
    """The splices that remove the entries at these spans.

    Where the lines on the two sides of a cut would read as one, a separator is left between them.
    """
    if not spans:
        return []
    gone = [entry for entry in document.entries if entry.span in spans]
    plain_cuts = [_cut(document, entry) for entry in gone]
    if all(_is_safe_to_cut(document, entry) for entry in gone):
        return plain_cuts
    expected = [entry.memory for entry in document.entries if entry.span not in spans]
    remaining = [entry.memory for entry in Document(document.spliced(plain_cuts)).entries]
    if remaining == expected:
        return plain_cuts
    separator = join_lines([SEPARATOR], document.newline)
    return [_cut(document, entry, b"" if _is_safe_to_cut(document, entry) else separator) for entry in gone]


def _is_safe_to_cut(document: Document, entry: Entry) -> bool:
    """Whether it is plain, without reading the file again, that removing an entry changes no other."""
    return not document.outline.has_open_comment and _ends_at_heading(document, entry)


def _ends_at_heading(document: Document, entry: Entry) -> bool:
    return re.compile(_SPACE_BEFORE_HEADING_OR_END).match(document.data, entry.span.end) is not None


def _cut(document: Document, entry: Entry, separator: bytes = b"") -> Splice:
    """Remove an entry, and one blank line above it if that is then spare. Conflict markers in it stay."""
    data = document.data
    start, end = entry.span
    kept = b"".join(map(document.at, entry.markers)) + separator
    next_line = data[end : line_end(data, end)]
    ends_block = not next_line.strip() or _ends_at_heading(document, entry)
    if not kept and ends_block and _follows_blank_line(data, start):
        start = line_start(data, start - 1)
    return Splice(start, end, kept)


def insert(document: Document, blocks: Iterable[tuple[MemoryType, bytes]]) -> bytes:
    """Put entries first in the sections for their types."""
    end, newline = len(document.data), document.newline
    by_type: defaultdict[MemoryType, list[bytes]] = defaultdict(list)
    for memory_type, block in blocks:
        by_type[ralph.section_type(memory_type)].append(newline + block)
    splices = []
    new_sections = []
    for memory_type, group in by_type.items():
        offset = _insertion_point(document, memory_type)
        if offset is None:
            heading = join_lines(["", ralph.SECTIONS[memory_type]], newline)
            new_sections.append(Splice(end, end, heading + b"".join(group)))
        else:
            splices.append(Splice(offset, offset, b"".join(group)))
    splices += new_sections
    if document.lacks_final_newline and any(change.start == end for change in splices):
        splices.insert(0, Splice(end, end, newline))
    return document.spliced(splices)


def _insertion_point(document: Document, memory_type: MemoryType) -> int | None:
    """The top of a section, but below all that Ralph would otherwise add to the new entry's text."""
    for section in document.outline.sections:
        if section.memory_type is not memory_type or not _has_ralphs_heading(document, section):
            continue
        if document.conflict_at(section.start):
            # Only one side has this heading.
            continue
        offset = _start_of_entries(document, section)
        if offset is not None:
            offset = _outside_conflicts(document, section, offset)
        if offset is None:
            continue
        following = re.compile(ralph.SIGNIFICANT_LINE).search(document.data, offset)
        if following is None or ralph.is_heading(following):
            return _before_blank_lines(document.data, offset)
    return None


def _start_of_entries(document: Document, section: Section) -> int | None:
    """Where a section's first entry of Ralph's begins, or else its end.

    None if Ralph sees another section begin before that, as it does at a heading in a code fence.
    """
    for line in re.compile(ralph.SIGNIFICANT_LINE).finditer(document.data, section.body, section.end):
        if line["section"]:
            return None
        if line["id"] and document.outline.mask_at(line.start()) is None:
            return line.start()
    return section.end


def _outside_conflicts(document: Document, section: Section, offset: int) -> int | None:
    """`offset`, or the start of the conflict around it. None if no entry can go above that conflict."""
    conflict = document.conflict_at(offset)
    if conflict is None:
        return offset
    opens_with_entry = document.at(conflict.ours).lstrip().startswith(b"### ")
    if opens_with_entry and conflict.whole.start >= section.body:
        return conflict.whole.start
    return None


def _has_ralphs_heading(document: Document, section: Section) -> bool:
    return document.data.startswith(ralph.SECTIONS[section.memory_type].encode(), section.start)


def _follows_blank_line(data: bytes, offset: int) -> bool:
    return _before_blank_lines(data, offset) < offset


def _before_blank_lines(data: bytes, offset: int) -> int:
    """The start of the blank lines above `offset`, or `offset` if there are none."""
    end_of_text = offset
    while end_of_text > 0:
        start = max(0, end_of_text - _STEP_BYTES)
        end_of_text = start + len(data[start:end_of_text].rstrip())
        if end_of_text > start:
            return min(offset, line_end(data, end_of_text))
    return 0
