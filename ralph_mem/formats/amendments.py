"""The JSONL files among the pending changes: amendments to memories, and the fold's receipts for what it took in."""

from dataclasses import replace
from datetime import MAXYEAR, UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from ralph_mem.formats import jsonl
from ralph_mem.formats.arrivals import check_labels, is_entry
from ralph_mem.formats.deltas import NO_DELTA, Delta, read_delta
from ralph_mem.formats.fields import VOTE_KEYS, Fields, as_text, as_texts, stand_in, unreadable_counts, without_empty
from ralph_mem.formats.text import Problem
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory

_LINE = "line"
_SINGLE_VALUES = frozenset({"content", "created", "memory_type", "subtype"})


class Action(StrEnum):
    CHANGE = "change"
    DELETE = "delete"
    #: Bring back a memory that was deleted. The delta holds all of it.
    RESTORE = "restore"
    #: The entry was deleted in place, so its line in the side file can go too.
    FORGET = "forget"


class Amendment(NamedTuple):
    memory_id: str
    #: The amendment's own id.
    name: str
    at: datetime
    action: Action = Action.CHANGE
    delta: Delta = NO_DELTA
    #: The digest of the text that it replaces or deletes.
    replaces: str | None = None
    #: With a new text, enough of the memory to keep that text if the memory is gone.
    was: Delta = NO_DELTA
    #: For a deletion, the names of the repeats that it knew of. It gives way to any other.
    despite: tuple[str, ...] = ()

    @property
    def is_repeat(self) -> bool:
        """Whether it sets the very text that it replaces, to record that a branch added that text again."""
        return self.is_rewording and self.replaces == text_digest(self.delta.text or "")

    @property
    def is_rewording(self) -> bool:
        return self.action is Action.CHANGE and self.delta.text is not None

    def as_fields(self) -> Fields:
        fields: Fields = {"id": self.memory_id, "action": self.action.value}
        fields |= self.delta.as_fields()
        fields |= {"replaces": self.replaces, "was": self.was.as_fields(), "despite": [*self.despite]}
        fields |= {"at": self.at.isoformat(timespec="microseconds"), "change": self.name}
        return without_empty(fields)


class Receipt(NamedTuple):
    """What one fold took in about one memory."""

    memory_id: str
    #: If it took in the memory's own file, the digests of the text and of all else in it.
    text: str | None = None
    rest: str | None = None
    #: The names of the amendments.
    changes: tuple[str, ...] = ()

    def as_fields(self) -> Fields:
        return without_empty({"id": self.memory_id, "text": self.text, "rest": self.rest, "changes": [*self.changes]})


def text_digest(text: str) -> str:
    return f"{ids.digest(text):012x}"


def from_line(fields: Fields) -> Amendment | Receipt:
    """Raises KeyError, TypeError or ValueError if the line is neither."""
    memory_id = as_text(fields["id"])
    if memory_id is None:
        raise ValueError("it has no id")
    if "action" not in fields:
        return _receipt(memory_id, fields)
    at = datetime.fromisoformat(fields["at"])
    if at.year == MAXYEAR:
        raise ValueError("no later change could follow its time")
    return Amendment(
        memory_id,
        str(fields["change"]),
        at.replace(tzinfo=at.tzinfo or UTC),
        Action(fields["action"]),
        read_delta(fields),
        as_text(fields.get("replaces")),
        read_delta(dict(fields.get("was") or {})),
        tuple(as_texts(fields.get("despite"))),
    )


def read_line(row: jsonl.Row, problems: list[Problem]) -> Memory | None:
    """A stand-in for the memory that a line is about, from which `line_in` gives the line."""
    try:
        line = from_line(row.fields)
        memory = stand_in(line.memory_id)
        if isinstance(line, Amendment):
            memory = checked_outcome(line)
            problems += (Problem(row.span.start, damage) for damage in _damaged_votes(line))
    except KeyError as error:
        problems.append(Problem(row.span.start, f"skipped: a change without {error}"))
        return None
    except (TypeError, ValueError) as error:
        problems.append(Problem(row.span.start, f"skipped: not a change that can be applied ({error})"))
        return None
    return replace(memory, details={_LINE: row.fields})


def checked_outcome(amendment: Amendment) -> Memory:
    """What the amendment alone tells of its memory. Raises KeyError, TypeError or ValueError if it is unfit."""
    delta = amendment.delta
    if single := _SINGLE_VALUES.intersection([*delta.add, *delta.drop]):
        raise ValueError(f"{min(single)} is not a list")
    memory = delta.applied_to(amendment.was.applied_to(stand_in(amendment.memory_id)))
    check_labels(memory)
    brings_text = amendment.is_rewording or amendment.action is Action.RESTORE
    if brings_text and is_entry(memory) and not memory.content.strip():
        raise ValueError("its text is empty")
    return memory


def line_in(memory: Memory) -> Amendment | Receipt:
    return from_line(memory.details[_LINE])


def _damaged_votes(amendment: Amendment) -> list[str]:
    """Raises ValueError if the amendment is only a damaged vote. No fold then takes it in, so it can be mended."""
    delta = amendment.delta
    # Here None is no damage: it clears a counter.
    damage = unreadable_counts(without_empty(delta.set) | delta.add)
    if damage and amendment.action is Action.CHANGE and delta.keys.issubset(VOTE_KEYS):
        raise ValueError(damage[0])
    return damage


def _receipt(memory_id: str, fields: Fields) -> Receipt:
    if not fields.keys() & {"text", "changes"}:
        raise KeyError("action")
    changes = tuple(as_texts(fields.get("changes")))
    return Receipt(memory_id, as_text(fields.get("text")), as_text(fields.get("rest")), changes)
