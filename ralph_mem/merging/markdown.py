"""Merging three versions of a memories.md.

`markdown_matching` finds the same block in each version, this module decides what becomes of each
block, and `markdown_joining` makes a file of the result.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from ralph_mem.errors import ConflictError
from ralph_mem.formats.entries import Entry
from ralph_mem.formats.fields import Fields
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.markdown_edits import revised_block
from ralph_mem.formats.repeat_marks import mark_in, with_mark
from ralph_mem.formats.text import readable, terminated
from ralph_mem.merging.markdown_joining import join_blocks
from ralph_mem.merging.markdown_matching import TOP_SECTION, PlacedBlock, Version, Versions, match_blocks
from ralph_mem.merging.outcome import Outcome
from ralph_mem.merging.values import merge_fields, pick
from ralph_mem.model.memory import Memory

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
