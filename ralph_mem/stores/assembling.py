"""Putting a scope's memories together from the bytes of its files, as for a version of them in git."""

from collections.abc import Iterable
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, side_fields, with_extras
from ralph_mem.model.memory import Memory
from ralph_mem.stores.kinds import FileKind


class FileVersion(NamedTuple):
    kind: FileKind
    #: The file's name without its suffix.
    name: str
    data: bytes


def memories_in(files: Iterable[FileVersion]) -> list[Memory]:
    """The memories that these files hold between them, each with all of its fields, in the order of a listing."""
    memories: list[Memory] = []
    side_lines: dict[str, Fields] = {}
    for kind, name, data in sorted(files, key=_listing_order):
        for _, memory in kind.examine(data, name).memories:
            if kind.is_annotations:
                side_lines[memory.id] = side_fields(memory)
            else:
                memories.append(memory)
    return [with_extras(memory, side_lines.get(memory.id, {})) for memory in memories]


def _listing_order(file: FileVersion) -> int:
    return file.kind.listing_order
