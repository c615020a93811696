"""Joining the merged blocks of a memories.md into a file: their order, and what stands between them."""

from collections.abc import Hashable
from itertools import pairwise

from ralph_mem.formats.blocks import Block
from ralph_mem.formats.entries import SEPARATOR
from ralph_mem.formats.markdown import Document
from ralph_mem.formats.text import join_lines, line_end
from ralph_mem.merging.markdown_matching import TOP_SECTION, PlacedBlock, Version, Versions
from ralph_mem.merging.order import merge_order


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
