"""The journal's lines: one for each change that this clone made."""

import os
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import orjson

from ralph_mem.formats.fields import Fields, as_texts, blank_memory
from ralph_mem.formats.patch import EMPTY_PATCH, Patch, read_patch
from ralph_mem.formats.text import readable
from ralph_mem.model.memory import Memory, Scope


class Operation(StrEnum):
    ADD = "add"
    CHANGE = "change"
    REMOVE = "remove"
    #: The removal before this was no end: the memory lives on in another scope, or under another id.
    MOVE = "move"
    #: The user has said that what was lost of a memory until now is not wanted back.
    DISMISS = "dismiss"
    #: It is about no memory, and only tells what had been pushed by then.
    PUSH = "sighting"


class JournalLine(NamedTuple):
    """A change as a patch, with when and where it was made."""

    #: The change's own id.
    name: str
    at: str
    operation: Operation
    scope: Scope
    memory_id: str
    #: What changed. For a memory that was added or removed, all of it.
    patch: Patch = EMPTY_PATCH
    #: With a new text or a derived id, the old text and what else makes it a memory.
    was: Patch = EMPTY_PATCH
    #: The project's folder in which it was made, as `checkout_name` gives it, and the commit that was checked out.
    checkout: str = ""
    head: str = ""
    #: The commits at which remote branches stood. Git forgets those when it prunes a branch.
    pushed: tuple[str, ...] = ()
    #: After a move, the memory's id.
    new_id: str = ""
    #: A person or another program wrote it directly, and a command only read it.
    is_direct: bool = False

    @property
    def key(self) -> tuple[Scope, str]:
        return self.scope, self.memory_id

    @property
    def texts(self) -> list[str]:
        """The old text and the new one, as far as it has them."""
        return [text for text in (self.was.text, self.patch.text) if text]

    def memory(self) -> Memory:
        """The memory that was added or removed, or as much of a changed one as this line has."""
        return self.patch.applied_to(self.was.applied_to(blank_memory(self.memory_id, self.scope)))

    def encode(self) -> bytes:
        """It starts with its line feed, so that a line that was cut short does not spoil the next."""
        fields = {"change": self.name, "at": self.at, "deed": self.operation, "scope": self.scope, "id": self.memory_id}
        origin = {"checkout": self.checkout, "head": self.head, "pushed": self.pushed, "new_id": self.new_id}
        parts = fields | self.patch.as_fields() | {"was": self.was.as_fields(), "direct": self.is_direct} | origin
        return b"\n" + orjson.dumps({key: value for key, value in parts.items() if value})


def checkout_name(root: Path) -> str:
    """A folder's path without the bytes that are not UTF-8, which JSON cannot hold."""
    return readable(os.fsencode(root))


def parse_journal(data: bytes) -> Iterator[JournalLine]:
    """A line that a kill or a full disk cut short is skipped. Nobody was told that it was kept."""
    for line in readable(data).split("\n"):
        try:
            yield _parse_line(orjson.loads(line))
        except (KeyError, TypeError, ValueError, AttributeError):
            continue


def _parse_line(fields: Fields) -> JournalLine:
    return JournalLine(
        name=str(fields["change"]),
        at=str(fields["at"]),
        operation=Operation(fields["deed"]),
        scope=Scope(fields["scope"]),
        memory_id=str(fields.get("id", "")),
        patch=read_patch(fields),
        was=read_patch(fields.get("was", {})),
        checkout=str(fields.get("checkout", "")),
        head=str(fields.get("head", "")),
        pushed=tuple(as_texts(fields.get("pushed"))),
        new_id=str(fields.get("new_id", "")),
        is_direct=bool(fields.get("direct")),
    )
