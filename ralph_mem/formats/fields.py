"""A memory as named fields: the one spelling used by side files, JSONL, front matter and exports.

Reading is lenient, since people edit these by hand. A field that does not apply is left out.
"""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from ralph_mem.model.memory import (
    EXTRA_FIELDS,
    NO_VOTES,
    Ballot,
    Link,
    Memory,
    MemoryType,
    Scope,
    Votes,
    latest_evaluation,
)

Fields = dict[str, Any]

_COUNT_KEYS = ("positives", "negatives", "evaluations")
VOTE_KEYS = (*_COUNT_KEYS, "last_evaluated", "votes")
#: What a verification writes.
VERIFICATION_KEYS = ("verified", "fingerprints", "accepted")
#: What a memory may have beyond Ralph's format.
EXTRA_KEYS = (*(extra.name for extra in EXTRA_FIELDS), "links", "details", *VOTE_KEYS)
#: The mark that a branch leaves on a memory whose text it added again. A merge counts a new mark as an edit.
REPEAT_KEY = "repeated_on"
_MAX_COUNT = 10**9


def extras(memory: Memory) -> Fields:
    """The fields that a memory has beyond Ralph's format, except its details."""
    fields: Fields = {}
    for extra in EXTRA_FIELDS:
        value = getattr(memory, extra.name)
        fields[extra.name] = list(value) if extra.is_list else value
    fields["links"] = [link_fields(link) for link in memory.links]
    return without_empty(fields) | vote_fields(memory.votes)


def blank_memory(memory_id: str, scope: Scope = Scope.PROJECT) -> Memory:
    """A memory with nothing but its id, for a patch or extras to be applied to."""
    return Memory(memory_id, MemoryType.CONTEXT, "", scope=scope)


def extras_fields(memory: Memory) -> Fields:
    """The extras, and the details, which a record or a note has among its own keys."""
    return extras(memory) | without_empty({"details": dict(memory.details)})


def link_fields(link: Link) -> Fields:
    direction = "from" if link.inbound else "to"
    return without_empty({direction: link.other, "why": link.why})


def ballot_fields(ballot: Ballot) -> Fields:
    value = ballot.value or ballot.damaged_value
    return without_empty({"id": ballot.id, "vote": value, "from": ballot.source, "why": ballot.why})


def vote_fields(votes: Votes) -> Fields:
    if not (votes.positives or votes.negatives or votes.evaluations or votes.ballots):
        return {}
    counts = {"positives": votes.positives, "negatives": votes.negatives, "evaluations": votes.evaluations}
    ballots = [ballot_fields(ballot) for ballot in votes.ballots]
    return counts | without_empty({"last_evaluated": votes.last_evaluated, "votes": ballots})


def apply_extras(memory: Memory, fields: Mapping[str, Any]) -> Memory:
    """`memory` with the extras in `fields` added to its own. Doing it twice changes nothing more."""
    if not any(key in fields for key in EXTRA_KEYS):
        return memory
    changes: Fields = {}
    for key, is_list, _ in EXTRA_FIELDS:
        if key in fields and not _is_foreign(key, fields[key]):
            own = getattr(memory, key)
            changes[key] = _union(own, as_texts(fields[key])) if is_list else own or as_text(fields[key])
    changes["verified"] = later_time(memory.verified, fields.get("verified"))
    details = fields.get("details")
    if isinstance(details, dict):
        changes["details"] = details | dict(memory.details)
    links = _union(memory.links, _read_links(fields.get("links")))
    votes = _union_of_votes(memory.votes, read_votes(fields))
    return replace(memory, links=links, votes=votes, **changes)


def details_in(fields: Mapping[str, Any], core_keys: Container[str]) -> Fields:
    """The fields of a record or a note that `Memory` has no name for. `core_keys` are those that its format reads."""
    return {
        key: value
        for key, value in fields.items()
        if (key not in core_keys and key not in EXTRA_KEYS) or _is_foreign(key, value)
    }


def _is_foreign(key: str, value: object) -> bool:
    """Whether a field only has the name of one of ours, as a note's own `accepted: yes` or `when: 2026-03-02` has."""
    if key == "when":
        return not isinstance(value, str)
    if key == "verified":
        return later_time(value, None) is None
    return key in VERIFICATION_KEYS and not isinstance(value, list)


def later_time(first: object, second: object) -> str | None:
    """The later of two times in ISO 8601. Anything that does not start with a year counts as none."""
    times = [time for time in (first, second) if isinstance(time, str) and time[:4].isdigit()]
    return max(times, default=None)


def read_votes(fields: Mapping[str, Any]) -> Votes:
    return Votes(
        positives=_as_count(fields.get("positives")) or 0,
        negatives=_as_count(fields.get("negatives")) or 0,
        evaluations=_as_count(fields.get("evaluations")) or 0,
        last_evaluated=as_text(fields.get("last_evaluated")),
        ballots=_read_ballots(fields.get("votes")),
    )


def unreadable_counts(fields: Mapping[str, Any]) -> list[str]:
    """A warning for each counter that `read_votes` has to take for 0, and each ballot that it cannot count."""
    warnings = []
    for key in _COUNT_KEYS:
        if key in fields and _as_count(fields[key]) is None:
            warnings.append(f"{key} is not a number of votes, so it counts as 0")
    written = fields.get("votes")
    ballots = _read_ballots(written)
    if any(not ballot.value for ballot in ballots):
        warnings.append("a vote is neither 1 nor -1")
    if isinstance(written, list) and len(written) > len(ballots):
        warnings.append("a vote has no id")
    return warnings


def created_text(memory: Memory) -> str | None:
    """The day of a memory's making, as YYYY-MM-DD."""
    return memory.created.isoformat() if memory.created else None


def core_fields(memory: Memory) -> Fields:
    """Ralph's keys, and the scope."""
    return {
        "id": memory.id,
        "memory_type": memory.memory_type.value,
        "content": memory.content,
        "tags": list(memory.tags),
        "created": created_text(memory),
        "scope": memory.scope.value,
    }


def all_fields(memory: Memory) -> Fields:
    return core_fields(memory) | without_empty({"subtype": memory.subtype}) | extras_fields(memory)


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
    return apply_extras(memory, fields)


def without_empty(fields: Mapping[str, Any]) -> Fields:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def changes_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> Fields:
    """The fields that differ, with None for those that are gone."""
    return {key: new.get(key) for key in {**new, **old} if old.get(key) != new.get(key)}


def lower_keys(fields: Mapping[Any, Any]) -> Fields:
    return {str(key).strip().lower(): value for key, value in fields.items()}


def as_text(value: object) -> str | None:
    """A string or a number as trimmed text. None if it is blank, or anything else."""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value).strip() or None
    return None


def as_texts(value: object) -> list[str]:
    """A list of strings, from a list or from one comma-separated string."""
    if isinstance(value, str):
        value = value.split(",")
    return [text for text in map(as_text, as_list(value)) if text]


def as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def as_number(value: object) -> float | None:
    """A finite number, which may be written as text and with a decimal comma."""
    try:
        number = float((as_text(value) or "").replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "1")


def _as_count(value: object) -> int | None:
    """None unless it is a whole number, 0 or more."""
    number = as_number(value)
    if number is None or number < 0 or not number.is_integer():
        return None
    return min(_MAX_COUNT, int(number))


def _read_ballots(value: object) -> tuple[Ballot, ...]:
    ballots = []
    for item in as_list(value):
        if not (isinstance(item, dict) and item.get("id")):
            continue
        written = item.get("vote")
        word = str(written).strip().lower()
        vote = 1 if word.startswith("up") else -1 if word.startswith("down") else as_number(written)
        ballot = Ballot(str(item["id"]), 0, as_text(item.get("from")), as_text(item.get("why")))
        if vote in (1, -1):
            ballot = ballot._replace(value=int(vote))
        elif isinstance(written, str | int | float):
            ballot = ballot._replace(damaged_value=written)
        ballots.append(ballot)
    return tuple(ballots)


def _read_links(value: object) -> list[Link]:
    """Each link is an object with `to` or `from`, or only the id that it points to."""
    if isinstance(value, str):
        value = as_texts(value)
    links = []
    for item in as_list(value):
        if not isinstance(item, dict):
            item = {"to": item}
        why = as_text(item.get("why"))
        if target := as_text(item.get("to")):
            links.append(Link(target, why))
        elif origin := as_text(item.get("from")):
            links.append(Link(origin, why, inbound=True))
    return links


def _union(own: tuple[Any, ...], others: Iterable[Any]) -> tuple[Any, ...]:
    known = set(own)
    return own + tuple(item for item in others if item not in known)


def _union_of_votes(own: Votes, other: Votes) -> Votes:
    """Every ballot once. Votes without a ballot may be the same ones, so the higher count stands."""
    if own == NO_VOTES:
        return other
    if other == NO_VOTES:
        return own
    first, second = own.anonymous, other.anonymous
    anonymous = Votes(
        positives=max(first.positives, second.positives),
        negatives=max(first.negatives, second.negatives),
        evaluations=max(first.evaluations, second.evaluations),
        last_evaluated=latest_evaluation(own, other),
    )
    return anonymous.including(own.ballots + other.ballots)
