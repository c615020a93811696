"""Merging three versions of a memories.md.

Each version is cut into blocks, and the same block gets the same key in all three. Each block is then merged by
itself, and those that survive are put in order and joined.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ralph_mem.formats.fields import REPEAT_KEY, Fields
from ralph_mem.formats.memories_md.document import Block, Document
from ralph_mem.formats.memories_md.edit import revised_block
from ralph_mem.formats.memories_md.entries import SEPARATOR, Entry
from ralph_mem.formats.merge import Outcome, merge_fields, merge_order, numbered, pick
from ralph_mem.formats.text import join_lines, line_end, readable, terminated
from ralph_mem.model.errors import ConflictError
from ralph_mem.model.memory import Memory, MemoryType
from ralph_mem.text.similarity import similarity

# The key of the section above all headings.
_TOP = ("top", 0)
# A block without an id that shares this much with the one it replaces is that one, edited.
_MIN_OVERLAP = 0.3
_MAX_QUOTED_CHARACTERS = 40
# The repeat mark is a comment between the heading and the text, which Ralph skips.
_MARK_BELOW_HEADING = re.compile(rb"(.*\n)(?:<!-- %b: (\w+) -->\s*?\n)?" % REPEAT_KEY.encode())


class _Part(NamedTuple):
    """A block of one version, with the merged file's line ends."""

    document: Document
    #: The key of its section's heading. For a heading, that is its own key.
    section: Hashable
    memory_type: MemoryType
    lead: bytes
    source: bytes
    entry: Entry | None
    is_heading: bool

    @property
    def label(self) -> str:
        """What messages call it: an entry's id, or else the start of its text."""
        if self.entry:
            return self.entry.memory.id
        return repr(readable(self.source).strip()[:_MAX_QUOTED_CHARACTERS])

    @property
    def is_list_item(self) -> bool:
        return self.entry is not None and self.entry.lacks_heading and not self.entry.is_prose

    @property
    def is_prose_or_item(self) -> bool:
        return self.entry.lacks_heading if self.entry else not self.is_heading


#: One version of the file: its parts in order, under keys that name the same part in every version.
_Version = dict[Hashable, _Part]


def merge_markdown(base: bytes, ours: bytes, theirs: bytes) -> Outcome:
    """Merge block by block. Raises ConflictError if the result would not read back as the merged entries."""
    outcome = Outcome()
    documents = base_document, our_document, their_document = Document(base), Document(ours), Document(theirs)
    # The result has this file's encoding, line ends and final blank lines.
    style = our_document if our_document.data else their_document

    clashing_ids = _ids_added_twice(*documents).union(*map(_repeated_ids, documents))
    if clashing_ids != _repeated_ids(base_document):
        outcome.notices.append("different memories share an id; `ralph-mem doctor --fix` gives each its own")
    old, our, their = (_key_blocks(document, clashing_ids, style) for document in documents)
    our, their = _match_edits(old, our, other_side=their), _match_edits(old, their, other_side=our)

    merged = {}
    for key in our | their:
        if part := _merge_part(old.get(key), our.get(key), their.get(key), outcome, style.newline):
            merged[key] = part
    # A section that one side removed stays if the other put something in it.
    for section in {part.section for part in merged.values()} - {_TOP, *merged}:
        merged[section] = our.get(section) or their[section]

    old_neighbours = {*pairwise(our), *pairwise(their)}
    output: list[bytes] = []
    for above, key in pairwise([None, *_order_keys(old, our, their, merged)]):
        part = merged[key]
        is_new_neighbour = above is not None and (above, key) not in old_neighbours
        output += (_gap(merged[above], part, style.newline) if is_new_neighbour else part.lead, part.source)
    final_blank_lines = style.data[line_end(style.data, len(style.data.rstrip())) :]
    outcome.data = style.encode(b"".join(output) + final_blank_lines)

    # Blocks from two sides can combine into something else, as when half a fence comes from each.
    expected = Counter(part.entry.memory.content for part in merged.values() if part.entry)
    if not outcome.conflicts and expected - Counter(entry.memory.content for entry in Document(outcome.data).entries):
        raise ConflictError("the two sides cannot be merged entry by entry")
    return outcome


def _repeated_ids(document: Document) -> set[str]:
    counts = Counter(entry.memory.id for entry in document.entries if entry.has_own_id)
    return {memory_id for memory_id, count in counts.items() if count > 1}


def _ids_added_twice(*versions: Document) -> set[str]:
    """The new ids that the two sides gave to different texts."""
    old, our, their = ({entry.memory.id: entry.memory.content for entry in each.entries} for each in versions)
    return {memory_id for memory_id in (our.keys() & their.keys()) - old.keys() if our[memory_id] != their[memory_id]}


def _key_blocks(document: Document, clashing_ids: set[str], style: Document) -> _Version:
    """An entry is known by its id, and also by its text if the id clashes. Prose is known by its section and text."""
    blocks = list(document.blocks())
    section_keys = iter(numbered(_section_name(block) for block in blocks if block.is_heading))
    section: Hashable = _TOP
    names: list[Hashable] = []
    parts = []
    for block in blocks:
        if block.is_heading:
            section = next(section_keys)
        source = block.source.replace(b"\r\n", b"\n")
        if block.entry is None:
            names.append((section, source.rstrip()))
        else:
            memory = block.entry.memory
            names.append((memory.id, memory.content if memory.id in clashing_ids else None))
        source = block.source if document.newline == style.newline else source.replace(b"\n", style.newline)
        source = terminated(source, style.newline)
        lead = block.lead if document is style else style.newline * block.lead.count(b"\n")
        parts.append(_Part(document, section, block.section.memory_type, lead, source, block.entry, block.is_heading))
    return {part.section if part.is_heading else key: part for key, part in zip(numbered(names), parts, strict=True)}


def _section_name(heading: Block) -> Hashable:
    """A section is known by its title, or else by its type. Its level sets the file's title apart from those."""
    is_second_level = heading.source.lstrip().startswith(b"##")
    return heading.section.title or (heading.section.memory_type, is_second_level)


def _match_edits(base: _Version, side: _Version, other_side: _Version) -> _Version:
    """`side`, where each block that has no id, and was edited, has the key that it had in the base."""
    added_runs = _unmatched_runs(side, base)
    base_keys = {}
    for anchor, removed in _unmatched_runs(base, side).items():
        for old_key, new_key in zip(removed, added_runs.get(anchor, []), strict=False):
            old, new = base[old_key], side[new_key]
            if new_key in other_side or (old.entry is None) != (new.entry is None):
                continue
            if similarity(readable(old.source), readable(new.source)) >= _MIN_OVERLAP:
                base_keys[new_key] = old_key
    return {base_keys.get(key, key): part for key, part in side.items()}


def _unmatched_runs(version: _Version, other: _Version) -> dict[Hashable, list[Hashable]]:
    """The keys of the blocks without an id that `other` lacks, by the shared key that they follow."""
    runs = defaultdict(list)
    anchor = None
    for key, part in version.items():
        if key in other:
            anchor = key
        elif not part.is_heading and not (part.entry and part.entry.has_own_id):
            runs[anchor].append(key)
    return runs


def _merge_part(
    base: _Part | None, ours: _Part | None, theirs: _Part | None, outcome: Outcome, newline: bytes
) -> _Part | None:
    """What becomes of one block. None drops it."""
    if ours is None or theirs is None:
        only = ours or theirs
        return only if only and (base is None or _outlives_deletion(base, only, outcome)) else None

    section = ours.section
    if base:
        section = pick(base.section, ours.section, theirs.section)
        if len({base.memory_type, ours.memory_type, theirs.memory_type}) == 3:
            outcome.kept_ours(ours.label, ["type"])

    if ours.source == theirs.source or (base and theirs.source == base.source):
        part = ours
    elif base and ours.source == base.source:
        part = theirs
    elif ours.entry and theirs.entry:
        part = _merge_entries(base, ours, theirs, outcome, newline)
    elif base is None or ours.is_heading:
        part = ours
    else:
        part = ours._replace(source=outcome.conflict(ours.label, ours.source, theirs.source, newline))
    return part._replace(section=section)


def _outlives_deletion(base: _Part, kept: _Part, outcome: Outcome) -> bool:
    """One side deleted a block, which stands unless the other edited it or added its text again."""
    if base.entry and kept.entry:
        # Writing an entry in Ralph's form dates it, which is not an edit worth undoing a deletion for.
        old, new = (replace(entry.memory, created=None, title=None) for entry in (base.entry, kept.entry))
        is_edited = old != new
    else:
        is_edited = base.source.strip() != kept.source.strip()
    if is_edited:
        outcome.kept_edit(kept.label)
    elif _read_repeat_mark(kept.source) not in (None, _read_repeat_mark(base.source)):
        outcome.kept_repeat(kept.label)
    else:
        return False
    return True


def _merge_entries(base: _Part | None, ours: _Part, theirs: _Part, outcome: Outcome, newline: bytes) -> _Part:
    """Merge an entry that both sides edited, field by field."""
    assert ours.entry
    assert theirs.entry
    base_fields = base_mark = None
    if base and base.entry:
        base_fields, base_mark = _fields(base.entry.memory), _read_repeat_mark(base.source)
    merged = merge_fields(base_fields, _fields(ours.entry.memory), _fields(theirs.entry.memory))
    mark = pick(base_mark, _read_repeat_mark(ours.source), _read_repeat_mark(theirs.source))

    # The merged fields are written into our block, unless only theirs has its id written down.
    template, entry = ours, ours.entry
    if theirs.entry.has_own_id and not ours.entry.has_own_id:
        template, entry = theirs, theirs.entry
    outcome.kept_ours(entry.memory.id, merged.overruled)

    def write(memory: Memory) -> bytes:
        source = terminated(revised_block(template.document, entry, memory), newline)
        return set_repeat_mark(source, mark, newline) if mark else source

    our_way, their_way = _set_fields(entry.memory, merged.ours), _set_fields(entry.memory, merged.theirs)
    source = write(our_way)
    if our_way != their_way:
        source = outcome.conflict(entry.memory.id, source, write(their_way), newline)
    return template._replace(entry=entry._replace(memory=our_way), source=source)


def _fields(memory: Memory) -> Fields:
    return {"content": memory.content, "tags": list(memory.tags), "created": memory.created, "title": memory.title}


def _set_fields(memory: Memory, fields: Fields) -> Memory:
    tags = tuple(fields["tags"] or ())
    return replace(memory, content=fields["content"], tags=tags, created=fields["created"], title=fields["title"])


def _order_keys(base: _Version, ours: _Version, theirs: _Version, merged: _Version) -> list[Hashable]:
    """The merged keys: first the sections are put in order, then the blocks within each."""
    old, our, their, survivors = map(_group_by_section, (base, ours, theirs, merged))
    # Prose and list items go above a new entry, or Ralph could read them into its text.
    leading = {key for key, part in merged.items() if part.is_prose_or_item}
    order = []
    for section in [_TOP, *merge_order([*old], [*our], [*their], merged.keys() - {_TOP})]:
        if section != _TOP:
            order.append(section)
        order += merge_order(old[section], our[section], their[section], set(survivors[section]), leading)
    return order


def _group_by_section(version: _Version) -> defaultdict[Hashable, list[Hashable]]:
    """For every section, even an empty one, the keys of the blocks below its heading."""
    sections: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for key, part in version.items():
        sections[part.section] += [] if part.is_heading else [key]
    return sections


def _gap(above: _Part, part: _Part, newline: bytes) -> bytes:
    """What it takes to keep a part apart from an entry that it followed on neither side."""
    if above.entry is None:
        return part.lead
    continues_list = above.is_list_item and part.is_list_item
    lead = part.lead or (b"" if continues_list else newline)
    could_lead_in = above.entry.is_prose and part.is_list_item
    if could_lead_in or (above.entry.is_open_ended and part.is_prose_or_item):
        return join_lines([SEPARATOR], newline) + lead
    return lead


def _read_repeat_mark(entry: bytes) -> str | None:
    found = _MARK_BELOW_HEADING.match(entry)
    return found[2].decode() if found and found[2] else None


def set_repeat_mark(entry: bytes, mark: str, newline: bytes) -> bytes:
    """The bytes of an entry that has a heading, with this mark in place of any other."""
    found = _MARK_BELOW_HEADING.match(entry)
    assert found
    return found[1] + f"<!-- {REPEAT_KEY}: {mark} -->".encode() + newline + entry[found.end() :]
