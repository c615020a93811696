"""A memory as named fields: the one spelling used by side files, JSONL, front matter and exports.

Reading is lenient, since people edit these by hand. A field that does not apply is left out.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from ralph_mem.model.memory import Link, Memory, MemoryType, Scope
from ralph_mem.model.votes import NO_VOTES, Ballot, Votes

Fields = dict[str, Any]

VOTE_KEYS = ("positives", "negatives", "evaluations", "last_evaluated", "votes")
_TEXT_KEYS = ("title", "url", "task", "updated")
_LIST_KEYS = ("files", "supersedes", "overrides")
#: What a memory may have beyond Ralph's format.
EXTRA_KEYS = (*_TEXT_KEYS, *_LIST_KEYS, "links", "details", *VOTE_KEYS)
_MAX_COUNT = 10**9


def extras(memory: Memory) -> Fields:
    fields: Fields = {key: getattr(memory, key) for key in _TEXT_KEYS}
    fields |= {key: list(getattr(memory, key)) for key in _LIST_KEYS}
    fields["links"] = [link_fields(link) for link in memory.links]
    return without_empty(fields) | vote_fields(memory.votes)


def stand_in(memory_id: str) -> Memory:
    """A stand-in for the memory that a side file's line is about."""
    return Memory(memory_id, MemoryType.CONTEXT, "")


def side_fields(memory: Memory) -> Fields:
    """The extras, and the details, which a record or a note has among its own keys."""
    return extras(memory) | without_empty({"details": dict(memory.details)})


def link_fields(link: Link) -> Fields:
    return without_empty({"from" if link.inbound else "to": link.other, "why": link.why})


def vote_fields(votes: Votes) -> Fields:
    if votes[:3] == NO_VOTES[:3] and not votes.ballots:
        return {}
    ballots = [without_empty({"id": each.id, "vote": each.value, "from": each.source}) for each in votes.ballots]
    return without_empty(dict(zip(VOTE_KEYS, (*votes[:4], ballots), strict=True)))


def with_extras(memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """`memory` with the extras in `fields` added to its own. Doing it twice changes nothing more."""
    if not any(key in fields for key in EXTRA_KEYS):
        return memory
    changes: Fields = {key: getattr(memory, key) or as_text(fields.get(key)) for key in _TEXT_KEYS}
    changes |= {key: _joined(getattr(memory, key), tuple(as_texts(fields.get(key)))) for key in _LIST_KEYS}
    if isinstance(details := fields.get("details"), dict):
        changes["details"] = details | dict(memory.details)
    links = _joined(memory.links, _links(fields.get("links")))
    return replace(memory, links=links, votes=_both(memory.votes, read_votes(fields)), **changes)


def read_votes(fields: Mapping[str, Any]) -> Votes:
    ballots = tuple(
        Ballot(str(item["id"]), -1 if str(item.get("vote")).startswith("-") else 1, as_text(item.get("from")))
        for item in as_list(fields.get("votes"))
        if isinstance(item, dict) and item.get("id")
    )
    up, down, evaluations = (_count(fields.get(key)) for key in VOTE_KEYS[:3])
    return Votes(up, down, evaluations, as_text(fields.get("last_evaluated")), ballots)


def unreadable_counts(fields: Mapping[str, Any]) -> list[str]:
    """A warning for each vote counter that `read_votes` has to take for 0."""
    unread = (key for key in VOTE_KEYS[:3] if fields.get(key) is not None and as_number(fields[key]) is None)
    return [f"{key} is not a number, so it counts as 0" for key in unread]


def core_fields(memory: Memory) -> Fields:
    """Ralph's keys, and the scope."""
    return {
        "id": memory.id,
        "memory_type": memory.memory_type.value,
        "content": memory.content,
        "tags": list(memory.tags),
        "created": memory.created.isoformat() if memory.created else None,
        "scope": memory.scope.value,
    }


def all_fields(memory: Memory) -> Fields:
    return core_fields(memory) | without_empty({"subtype": memory.subtype}) | side_fields(memory)


def from_fields(fields: Mapping[str, Any]) -> Memory:
    """The inverse of `all_fields`. Raises KeyError, TypeError or ValueError if a core field is unfit."""
    created = fields.get("created")
    if not isinstance(fields["content"], str) or not as_text(fields["id"]):
        raise ValueError("its id or content is not text")
    memory = Memory(
        str(fields["id"]),
        MemoryType(fields["memory_type"]),
        fields["content"],
        tuple(as_texts(fields.get("tags"))),
        date.fromisoformat(created) if created else None,
        scope=Scope(fields.get("scope") or Scope.PROJECT),
        subtype=as_text(fields.get("subtype")),
    )
    return with_extras(memory, fields)


def without_empty(fields: Mapping[str, Any]) -> Fields:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> Fields:
    """The fields that differ, with None for those that are gone."""
    return {key: new.get(key) for key in {**new, **old} if old.get(key) != new.get(key)}


def lower_keys(fields: Mapping[Any, Any]) -> Fields:
    return {str(key).strip().lower(): value for key, value in fields.items()}


def as_text(value: object) -> str | None:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value).strip() or None
    return None


def as_texts(value: object) -> list[str]:
    """A list of strings, from a list or from one comma-separated string."""
    return list(filter(None, map(as_text, value.split(",") if isinstance(value, str) else as_list(value))))


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_number(value: object) -> float | None:
    try:
        result = float((as_text(value) or "").replace(",", "."))
    except ValueError:
        return None
    return result if abs(result) < float("inf") else None


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "1")


def _count(value: object) -> int:
    return min(_MAX_COUNT, max(0, int(as_number(value) or 0)))


def _links(value: object) -> tuple[Link, ...]:
    links = []
    for item in as_texts(value) if isinstance(value, str) else as_list(value):
        link = item if isinstance(item, dict) else {"to": item}
        if other := as_text(link.get("to")) or as_text(link.get("from")):
            links.append(Link(other, as_text(link.get("why")), inbound=not as_text(link.get("to"))))
    return tuple(links)


def _joined(own: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
    known = set(own)
    return own + tuple(item for item in others if item not in known)


def _both(own: Votes, other: Votes) -> Votes:
    if NO_VOTES in (own, other):
        return other if own == NO_VOTES else own
    up, down, evaluations = map(max, own.anonymous[:3], other.anonymous[:3])
    latest = max(own.last_evaluated or "", other.last_evaluated or "") or None
    return Votes(up, down, evaluations, latest).including(own.ballots + other.ballots)
