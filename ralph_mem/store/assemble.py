"""Putting a scope's memories together from the bytes of its files, as for a version of them in git."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ralph_mem.formats.changes.pending import line_in
from ralph_mem.formats.fields import Fields, side_fields, with_extras
from ralph_mem.formats.kinds import FileKind
from ralph_mem.model.memory import Memory
from ralph_mem.store.pending.overlay import Item, Overlay, Waiting


class FileVersion(NamedTuple):
    kind: FileKind
    #: The file's name without its suffix.
    name: str
    data: bytes


class Fragment(NamedTuple):
    """What one file says of one memory: all of it, its line in the side file, or a pending change to it."""

    kind: FileKind
    memory: Memory


def memories_in(files: Iterable[FileVersion]) -> list[Memory]:
    """The memories that these files hold between them, each with all of its fields, in the order of a listing."""
    fragments: list[Fragment] = []
    for kind, name, data in files:
        fragments += (Fragment(kind, memory) for _, memory in kind.examine(data, name).memories)
    return assembled(fragments)


def assembled(fragments: Iterable[Fragment]) -> list[Memory]:
    memories: list[Memory] = []
    side_lines: dict[str, Fields] = {}
    pending: list[Item] = []
    for kind, memory in sorted(fragments, key=_listing_order):
        if kind.is_pending:
            pending.append(item_of(kind, memory))
        elif kind.is_extras:
            side_lines[memory.id] = side_fields(memory)
        else:
            memories.append(memory)
    whole = [with_extras(memory, side_lines.get(memory.id, {})) for memory in memories]
    return Overlay(first_by_id(whole), side_lines, Waiting(pending)).laid_over(whole)


def item_of(kind: FileKind, memory: Memory) -> Item:
    """What a pending file of this kind holds, where its reader gives `memory`."""
    if kind.is_extras:
        return line_in(memory)
    return memory


def first_by_id(memories: Sequence[Memory]) -> dict[str, Memory]:
    return {memory.id: memory for memory in reversed(memories)}


def _listing_order(fragment: Fragment) -> int:
    return fragment.kind.listing_order
