"""The journal's lines: one for each change that was acknowledged.

They are written with the standard library's `json`, since every write makes one and most need no orjson.
"""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, as_texts, stand_in
from ralph_mem.formats.patch import EMPTY_PATCH, Patch, read_patch
from ralph_mem.model.memory import Memory, Scope


class Deed(StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"
    #: The removal before this was no end: the memory lives on in another scope, or under another id.
    MOVE = "move"
    #: The user has said that what was lost of a memory until now is not wanted back.
    DISMISS = "dismiss"
    #: It is about no memory, and only tells what had been pushed by then.
    SIGHTING = "sighting"


class Record(NamedTuple):
    #: The change's own id.
    name: str
    at: str
    deed: Deed
    scope: Scope
    memory_id: str
    #: What changed. For a memory that was added or removed, all of it.
    patch: Patch = EMPTY_PATCH
    #: With a new text or a derived id, the old text and what else makes it a memory.
    was: Patch = EMPTY_PATCH
    #: The project's folder in which it was made, and the commit that was checked out there.
    checkout: str = ""
    head: str = ""
    #: The commits at which remote branches stood. Git forgets those when it prunes a branch.
    pushed: tuple[str, ...] = ()
    #: After a move, the memory's id.
    new_id: str = ""

    @property
    def key(self) -> tuple[Scope, str]:
        return self.scope, self.memory_id

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.was.text, self.patch.text) if text]

    def memory(self) -> Memory:
        """The memory after the change, as far as this record has it."""
        blank = stand_in(self.memory_id, self.scope)
        return self.patch.applied_to(self.was.applied_to(blank))

    def line(self) -> bytes:
        """It starts with its line feed, so that a line that was cut short does not spoil the next."""
        fields = {"change": self.name, "at": self.at, "deed": self.deed, "scope": self.scope, "id": self.memory_id}
        origin = {"checkout": self.checkout, "head": self.head, "pushed": list(self.pushed), "new_id": self.new_id}
        parts = fields | self.patch.as_fields() | {"was": self.was.as_fields()} | origin
        written = {key: value for key, value in parts.items() if value}
        return b"\n" + json.dumps(written, ensure_ascii=False).encode(errors="surrogateescape")


def records_in(data: bytes) -> Iterator[Record]:
    """A line that a kill or a full disk cut short is skipped. Nobody was told that it was kept."""
    for line in data.split(b"\n"):
        try:
            yield _record(json.loads(line.decode(errors="surrogateescape")))
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            continue


def _record(fields: Fields) -> Record:
    return Record(
        str(fields["change"]),
        str(fields["at"]),
        Deed(fields["deed"]),
        Scope(fields["scope"]),
        str(fields.get("id", "")),
        read_patch(fields),
        read_patch(fields.get("was", {})),
        str(fields.get("checkout", "")),
        str(fields.get("head", "")),
        tuple(as_texts(fields.get("pushed"))),
        str(fields.get("new_id", "")),
    )
