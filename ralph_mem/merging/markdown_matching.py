"""Finding the same block in the three versions of a memories.md."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ralph_mem.formats.blocks import Block, blocks_of
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import readable, terminated
from ralph_mem.merging.values import numbered
from ralph_mem.model.similarity import overlap
from ralph_mem.model.words import word_set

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
