"""Merging three versions of a memories.md.

`markdown_matching` finds the same block in each version, this module decides what becomes of each
block, and `markdown_joining` makes a file of the result.

Joining the merged blocks of a memories.md into a file: their order, and what stands between them.

Finding the same block in the three versions of a memories.md.

A memories.md cut into blocks with nothing left over: headings, entries and lines of prose.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ralph_mem.formats.fields import Fields
from ralph_mem.formats.memories_md.document import Document
from ralph_mem.formats.memories_md.edit import revised_block
from ralph_mem.formats.memories_md.entries import SEPARATOR, Entry
from ralph_mem.formats.memories_md.outline import Masked, Section
from ralph_mem.formats.merge import Outcome, merge_fields, merge_order, numbered, pick
from ralph_mem.formats.repairs import mark_in, with_mark
from ralph_mem.formats.text import join_lines, line_end, past_blank_lines, readable, terminated
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Memory
from ralph_mem.text.similarity import overlap
from ralph_mem.text.words import word_set


class Block(NamedTuple):
    section: Section
    #: The blank lines above it.
    lead: bytes
    source: bytes
    entry: Entry | None = None
    is_heading: bool = False
    is_oversized: bool = False


def blocks_of(document: Document, after: int = 0) -> Iterator[Block]:
    """The blocks from the offset `after` on. The blank lines that end the file belong to no block."""
    data = document.data
    entries = {entry.span.start: entry for entry in document.entries}
    oversized = {span.start: span.end for span in document.oversized}
    lead_start = after
    for number, section in enumerate(document.outline.sections):
        start = max(section.start, after)
        while start < section.end:
            entry = entries.get(start)
            # The first section is what stands above all headings.
            is_heading = number > 0 and start == section.start
            end = section.body if is_heading else oversized.get(start) or _block_end(document, start, entry)
            if data[start:end].strip():
                yield Block(section, data[lead_start:start], data[start:end], entry, is_heading, start in oversized)
                lead_start = end
            start = past_blank_lines(data, end, section.end)


def _block_end(document: Document, start: int, entry: Entry | None) -> int:
    """An entry, a code fence or a comment is one block. Anything else is a block for each line."""
    if entry:
        return entry.span.end
    mask = document.outline.mask_at(start)
    if mask and mask.kind is not Masked.MARKER:
        return mask.end
    return line_end(document.data, start)


#: The key of the section above all headings.
TOP_SECTION = ("top", 0)
# A block without an id that shares this much with the one it replaces is that one, edited.
_MIN_OVERLAP = 0.3


class PlacedBlock(NamedTuple):
    block: Block
    #: The key of its section's heading. For a heading, that is its own key.
    section_key: Hashable
    #: With the merged file's line ends.
    source: bytes
    document: Document


#: One version of the file: its blocks in order, under keys that name the same block in every version.
Version = dict[Hashable, PlacedBlock]


class Versions(NamedTuple):
    base: Version
    ours: Version
    theirs: Version
    #: Whether different memories share an id that they did not share in the base.
    has_new_id_clash: bool


def match_blocks(base: Document, ours: Document, theirs: Document, newline: bytes) -> Versions:
    """Key the blocks of each version. `newline` is the merged file's line end."""
    old_clashes = _repeated_ids(base)
    clashes = old_clashes | _repeated_ids(ours) | _repeated_ids(theirs) | _ids_added_twice(base, ours, theirs)
    old = _keyed(base, clashes, newline)
    our = _keyed(ours, clashes, newline)
    their = _keyed(theirs, clashes, newline)
    return Versions(
        base=old,
        ours=_with_base_keys(old, our, other_side=their),
        theirs=_with_base_keys(old, their, other_side=our),
        has_new_id_clash=clashes != old_clashes,
    )


def _repeated_ids(document: Document) -> set[str]:
    counts = Counter(entry.memory.id for entry in document.entries if entry.has_own_id)
    return {memory_id for memory_id, count in counts.items() if count > 1}


def _ids_added_twice(base: Document, ours: Document, theirs: Document) -> set[str]:
    """The new ids that the two sides gave to different texts."""
    our_texts, their_texts = _texts_by_id(ours), _texts_by_id(theirs)
    added_by_both = (our_texts.keys() & their_texts.keys()) - _texts_by_id(base).keys()
    return {memory_id for memory_id in added_by_both if our_texts[memory_id] != their_texts[memory_id]}


def _texts_by_id(document: Document) -> dict[str, str]:
    return {entry.memory.id: entry.memory.content for entry in document.entries}


def _keyed(document: Document, clashing_ids: set[str], newline: bytes) -> Version:
    placed_blocks = _placed_blocks(document, newline)
    keys = numbered(_block_name(placed, clashing_ids) for placed in placed_blocks)
    version: Version = {}
    for key, placed in zip(keys, placed_blocks, strict=True):
        if placed.block.is_heading:
            version[placed.section_key] = placed
        else:
            version[key] = placed
    return version


def _placed_blocks(document: Document, newline: bytes) -> list[PlacedBlock]:
    blocks = list(blocks_of(document))
    section_keys = iter(numbered(_section_name(block) for block in blocks if block.is_heading))
    section_key: Hashable = TOP_SECTION
    placed_blocks = []
    for block in blocks:
        if block.is_heading:
            section_key = next(section_keys)
        source = block.source
        if document.newline != newline:
            source = source.replace(b"\r\n", b"\n").replace(b"\n", newline)
        placed_blocks.append(PlacedBlock(block, section_key, terminated(source, newline), document))
    return placed_blocks


def _section_name(heading: Block) -> Hashable:
    """A section is known by its title, or else by its type. Its level sets the file's title apart from those."""
    if heading.section.title:
        return heading.section.title
    is_second_level = heading.source.lstrip().startswith(b"##")
    return heading.section.memory_type, is_second_level


def _block_name(placed: PlacedBlock, clashing_ids: set[str]) -> Hashable:
    """An entry is known by its id, and also by its text if the id clashes. Prose is known by its section and text."""
    block = placed.block
    if block.entry is None:
        return placed.section_key, block.source.replace(b"\r\n", b"\n").rstrip()
    memory = block.entry.memory
    if memory.id in clashing_ids:
        return memory.id, memory.content
    return memory.id, None


def _with_base_keys(base: Version, side: Version, other_side: Version) -> Version:
    """`side`, where each block that has no id, and was edited, has the key that it had in the base."""
    added_runs = _unmatched_runs(side, base)
    base_keys = {}
    for anchor, removed in _unmatched_runs(base, side).items():
        added = added_runs.get(anchor, [])
        for old_key, new_key in zip(removed, added, strict=False):
            if new_key not in other_side and _is_edit_of(base[old_key], side[new_key]):
                base_keys[new_key] = old_key
    return {base_keys.get(key, key): placed for key, placed in side.items()}


def _is_edit_of(old: PlacedBlock, new: PlacedBlock) -> bool:
    is_same_kind = (old.block.entry is None) == (new.block.entry is None)
    old_words = word_set(readable(old.source))
    new_words = word_set(readable(new.source))
    return is_same_kind and overlap(old_words, new_words) >= _MIN_OVERLAP


def _unmatched_runs(version: Version, other: Version) -> dict[Hashable, list[Hashable]]:
    """The keys of the blocks without an id that `other` lacks, by the shared key that they follow."""
    runs = defaultdict(list)
    anchor = None
    for key, placed in version.items():
        entry = placed.block.entry
        has_own_id = entry is not None and entry.has_own_id
        if key in other:
            anchor = key
        elif not placed.block.is_heading and not has_own_id:
            runs[anchor].append(key)
    return runs


def join_blocks(merged: Version, versions: Versions, style: Document) -> bytes:
    """The file that holds the `merged` blocks, with the encoding, line ends and final blank lines of `style`."""
    old_neighbours = {*pairwise(versions.ours), *pairwise(versions.theirs)}
    parts = []
    previous = None
    for key in _in_order(merged, versions):
        placed = merged[key]
        lead = _lead(placed, style)
        if previous is not None and (previous, key) not in old_neighbours:
            lead = _lead_below_new_neighbour(merged[previous].block, placed.block, lead, style.newline)
        parts.append(lead + placed.source)
        previous = key
    parts.append(_final_blank_lines(style.data))
    return style.encode(b"".join(parts))


def _in_order(merged: Version, versions: Versions) -> list[Hashable]:
    """The merged keys: first the sections are put in order, then the blocks within each."""
    base = _keys_by_section(versions.base)
    ours = _keys_by_section(versions.ours)
    theirs = _keys_by_section(versions.theirs)
    survivors = _keys_by_section(merged)
    # Prose and list items go above a new entry, or Ralph could read them into its text.
    leading = {key for key, placed in merged.items() if _is_prose_or_item(placed.block)}

    def order_within(section: Hashable) -> list[Hashable]:
        surviving = set(survivors.get(section, []))
        return merge_order(base.get(section, []), ours.get(section, []), theirs.get(section, []), surviving, leading)

    order = order_within(TOP_SECTION)
    for heading in merge_order(_headings(base), _headings(ours), _headings(theirs), merged):
        order.append(heading)
        order += order_within(heading)
    return order


def _keys_by_section(version: Version) -> dict[Hashable, list[Hashable]]:
    """For every section, even an empty one, the keys of the blocks below its heading."""
    sections: dict[Hashable, list[Hashable]] = {}
    for key, placed in version.items():
        keys = sections.setdefault(placed.section_key, [])
        if not placed.block.is_heading:
            keys.append(key)
    return sections


def _headings(sections: dict[Hashable, list[Hashable]]) -> list[Hashable]:
    return [key for key in sections if key != TOP_SECTION]


def _lead(placed: PlacedBlock, style: Document) -> bytes:
    """The blank lines that stood above a block, with the merged file's line ends."""
    if placed.document is style:
        return placed.block.lead
    return style.newline * placed.block.lead.count(b"\n")


def _lead_below_new_neighbour(above: Block, block: Block, lead: bytes, newline: bytes) -> bytes:
    """`lead`, and what more it takes to keep `block` apart from an entry that it followed on neither side."""
    if above.entry is None:
        return lead
    continues_list = _is_list_item(above) and _is_list_item(block)
    if not lead and not continues_list:
        lead = newline
    could_lead_in = above.entry.is_prose and _is_list_item(block)
    if could_lead_in or (above.entry.is_open_ended and _is_prose_or_item(block)):
        return join_lines([SEPARATOR], newline) + lead
    return lead


def _is_list_item(block: Block) -> bool:
    return block.entry is not None and block.entry.lacks_heading and not block.entry.is_prose


def _is_prose_or_item(block: Block) -> bool:
    if block.entry:
        return block.entry.lacks_heading
    return not block.is_heading


def _final_blank_lines(data: bytes) -> bytes:
    end_of_text = len(data.rstrip())
    return data[line_end(data, end_of_text) :]


_MAX_QUOTED_CHARACTERS = 40


def merge_markdown(base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge block by block. Raises ConflictError if the result would not read back as the merged entries."""
    our_document, their_document = Document(ours), Document(theirs)
    # The result has this file's encoding and line ends.
    style = our_document if our_document.data else their_document
    versions = match_blocks(Document(base), our_document, their_document, style.newline)

    outcome = Outcome()
    if versions.has_new_id_clash:
        outcome.notices.append("different memories share an id; `ralph-mem doctor --fix` gives each its own")
    merged = _BlockMerger(versions, outcome, style.newline).merge_all()
    outcome.data = join_blocks(merged, versions, style)
    if not outcome.conflicts:
        _check_reads_back(outcome.data, merged)
    return outcome


class _BlockMerger:
    """Merges the versions of each block, and reports to `outcome`."""

    def __init__(self, versions: Versions, outcome: Outcome, newline: bytes) -> None:
        self._versions = versions
        self._outcome = outcome
        self._newline = newline

    def merge_all(self) -> Version:
        """The blocks that survive, not yet in order."""
        ours, theirs = self._versions.ours, self._versions.theirs
        merged = {}
        for key in ours | theirs:
            if placed := self._merge(key):
                merged[key] = placed
        # A section that one side removed stays if the other put something in it.
        for section_key in {placed.section_key for placed in merged.values()}:
            if section_key not in merged and section_key != TOP_SECTION:
                merged[section_key] = ours.get(section_key) or theirs[section_key]
        return merged

    def _merge(self, key: Hashable) -> PlacedBlock | None:
        base = self._versions.base.get(key)
        ours = self._versions.ours.get(key)
        theirs = self._versions.theirs.get(key)
        if ours and theirs:
            section_key = self._merge_section(base, ours, theirs)
            return self._merge_source(base, ours, theirs)._replace(section_key=section_key)
        only = ours or theirs
        assert only
        if base is None:
            return only
        # One side deleted the block, which stands unless the other edited it or added its text again.
        if _is_edited(base, only):
            self._outcome.kept_edit(_label(only))
            return only
        if mark_in(only.source) not in (None, mark_in(base.source)):
            self._outcome.kept_repeat(_label(only))
            return only
        return None

    def _merge_section(self, base: PlacedBlock | None, ours: PlacedBlock, theirs: PlacedBlock) -> Hashable:
        """The key of the section that the block ends up in."""
        if base is None:
            return ours.section_key
        types = {placed.block.section.memory_type for placed in (base, ours, theirs)}
        if len(types) == 3:
            self._outcome.kept_ours(_label(ours), ["type"])
        return pick(base.section_key, ours.section_key, theirs.section_key)

    def _merge_source(self, base: PlacedBlock | None, ours: PlacedBlock, theirs: PlacedBlock) -> PlacedBlock:
        if ours.source == theirs.source:
            return ours
        if base and theirs.source == base.source:
            return ours
        if base and ours.source == base.source:
            return theirs
        if ours.block.entry and theirs.block.entry:
            return self._merge_entries(base, ours, theirs)
        if base is None or ours.block.is_heading:
            return ours
        source = self._outcome.conflict(_label(ours), ours.source, theirs.source, self._newline)
        return ours._replace(source=source)

    def _merge_entries(self, base: PlacedBlock | None, ours: PlacedBlock, theirs: PlacedBlock) -> PlacedBlock:
        """Merge an entry that both sides edited, field by field."""
        our_entry, their_entry = ours.block.entry, theirs.block.entry
        assert our_entry
        assert their_entry
        base_fields = None
        base_mark = None
        if base and base.block.entry:
            base_mark = mark_in(base.source)
            base_fields = _fields(base.block.entry)
        merged = merge_fields(base_fields, _fields(our_entry), _fields(their_entry))

        # The merged fields are written into our block, unless only theirs has its id written down.
        template, entry = ours, our_entry
        if their_entry.has_own_id and not our_entry.has_own_id:
            template, entry = theirs, their_entry
        self._outcome.kept_ours(entry.memory.id, merged.overruled)

        mark = pick(base_mark, mark_in(ours.source), mark_in(theirs.source))

        def source_of(memory: Memory) -> bytes:
            source = terminated(revised_block(template.document, entry, memory), self._newline)
            if mark:
                return with_mark(source, mark, self._newline)
            return source

        our_way = _with_fields(entry.memory, merged.ours)
        their_way = _with_fields(entry.memory, merged.theirs)
        source = source_of(our_way)
        if our_way != their_way:
            source = self._outcome.conflict(entry.memory.id, source, source_of(their_way), self._newline)
        block = template.block._replace(entry=entry._replace(memory=our_way))
        return template._replace(block=block, source=source)


def _is_edited(base: PlacedBlock, side: PlacedBlock) -> bool:
    old, new = base.block.entry, side.block.entry
    if old is None or new is None:
        return base.source.strip() != side.source.strip()
    # Writing an entry in Ralph's form dates it, which is not an edit worth undoing a deletion for.
    return replace(old.memory, created=None, title=None) != replace(new.memory, created=None, title=None)


def _fields(entry: Entry) -> Fields:
    memory = entry.memory
    return {"content": memory.content, "tags": list(memory.tags), "created": memory.created, "title": memory.title}


def _with_fields(memory: Memory, fields: Fields) -> Memory:
    tags = tuple(fields["tags"] or ())
    return replace(memory, content=fields["content"], tags=tags, created=fields["created"], title=fields["title"])


def _label(placed: PlacedBlock) -> str:
    """What messages call a block: an entry's id, or else the start of its text."""
    if placed.block.entry:
        return placed.block.entry.memory.id
    return repr(readable(placed.source).strip()[:_MAX_QUOTED_CHARACTERS])


def _check_reads_back(data: bytes, merged: Version) -> None:
    """Refuse a result that lacks the text of a merged entry.

    Blocks from two sides can combine into something else, as when half a fence comes from each.
    """
    expected = Counter(placed.block.entry.memory.content for placed in merged.values() if placed.block.entry)
    found = Counter(entry.memory.content for entry in Document(data).entries)
    missing = expected - found
    if missing:
        raise ConflictError("the two sides cannot be merged entry by entry")
