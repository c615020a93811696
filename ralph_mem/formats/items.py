"""What a memory file can hold: memories, their extras, pending changes and a fold's receipts.

Every parser returns these. The `id` of each is that of the memory which it is about.
"""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from ralph_mem.formats.fields import Fields, all_fields, apply_extras, blank_memory, without_empty
from ralph_mem.formats.patch import EMPTY_PATCH, Patch
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory


class Extras(NamedTuple):
    """A line of the side file: the fields that are kept beside a memory."""

    id: str
    fields: Fields


class Action(StrEnum):
    CHANGE = "change"
    DELETE = "delete"
    #: Bring back a memory that was deleted. The patch holds all of it.
    RESTORE = "restore"
    #: The entry was deleted in place, so its extras can go too.
    FORGET = "forget"


class PendingChange(NamedTuple):
    """A change to a memory that waits for a fold."""

    id: str
    #: The change's own id.
    name: str
    at: datetime
    action: Action = Action.CHANGE
    patch: Patch = EMPTY_PATCH
    #: The digest of the text that it replaces or deletes.
    replaces: str | None = None
    #: With a new text, the rest of the memory, to keep it whole if it has been deleted.
    was: Patch = EMPTY_PATCH
    #: For a deletion, the names of the repeats that it knew of. It gives way to any other.
    despite: tuple[str, ...] = ()

    @property
    def is_rewording(self) -> bool:
        return self.action is Action.CHANGE and self.patch.text is not None

    @property
    def is_repeat(self) -> bool:
        """Whether it sets the very text that it replaces, to record that a branch added that text again."""
        return self.is_rewording and self.replaces == text_digest(self.patch.text or "")

    def as_fields(self) -> Fields:
        fields: Fields = {"id": self.id, "action": self.action.value}
        fields |= self.patch.as_fields()
        fields |= {"replaces": self.replaces, "was": self.was.as_fields(), "despite": [*self.despite]}
        fields |= {"at": self.at.isoformat(timespec="microseconds"), "change": self.name}
        return without_empty(fields)


class Receipt(NamedTuple):
    """What one fold took in about one memory."""

    id: str
    #: If it took in the memory's own file, the digests of the text and of all else in it.
    text: str | None = None
    rest: str | None = None
    #: The names of the pending changes.
    changes: tuple[str, ...] = ()
    #: The tags in the memory's own file. If that comes again without one, someone has taken it off.
    tags: tuple[str, ...] = ()

    def as_fields(self) -> Fields:
        lists = {"changes": [*self.changes], "tags": [*self.tags]}
        return without_empty({"id": self.id, "text": self.text, "rest": self.rest, **lists})


class NewMemory(NamedTuple):
    """A memory that waits for a fold, in a file of its own."""

    id: str
    memory: Memory

    def as_fields(self) -> Fields:
        return all_fields(self.memory)


PendingItem = NewMemory | PendingChange | Receipt
Item = Memory | Extras | PendingItem


def as_memory(item: Item) -> Memory:
    """As much of its memory as this item alone tells. Raises KeyError, TypeError or ValueError for an unfit patch."""
    match item:
        case Memory():
            return item
        case NewMemory():
            return item.memory
        case Extras():
            return apply_extras(blank_memory(item.id), item.fields)
        case PendingChange():
            return item.patch.applied_to(item.was.applied_to(blank_memory(item.id)))
        case Receipt():
            return blank_memory(item.id)


def text_digest(text: str) -> str:
    return f"{ids.digest(text):012x}"
