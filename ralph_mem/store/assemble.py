"""Putting a scope's memories together from what its files hold, as for a version of them in git."""

from collections.abc import Iterable
from typing import NamedTuple

from ralph_mem.formats.items import Item
from ralph_mem.formats.kinds import FileKind
from ralph_mem.model.memory import Memory
from ralph_mem.store.pending.overlay import Overlay


class FileVersion(NamedTuple):
    kind: FileKind
    #: The file's name without its suffix.
    name: str
    data: bytes


def memories_in(files: Iterable[FileVersion]) -> list[Memory]:
    """The memories that these files hold between them, each with all of its fields, in the order of a listing."""
    items: list[Item] = []
    for kind, name, data in sorted(files, key=lambda file: file.kind.listing_order):
        items += (item for _, item in kind.examine(data, name).items)
    return assemble(items)


def assemble(items: Iterable[Item]) -> list[Memory]:
    """The memories among these items, in order, with their extras and their pending changes. New ones come last."""
    return Overlay(items).memories
