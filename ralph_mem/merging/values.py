"""Merging one memory's fields, and merging text."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from ralph_mem.formats.fields import VOTE_KEYS, Fields, as_list, as_texts, read_votes, vote_fields
from ralph_mem.model.memory import fold
from ralph_mem.model.votes import Votes

Value = TypeVar("Value")
Key = TypeVar("Key", bound=Hashable)

_TEXT_KEYS = {"content", "pattern", "topic", "summary", "name", "title", "notes"}
_TAG_KEYS = {"tags", "context"}


class MergedFields(NamedTuple):
    """`ours` and `theirs` are equal unless both sides edited the same text. Each then has its own side's."""

    ours: Fields
    theirs: Fields
    #: The other keys that both sides changed, each of which has our value.
    overruled: list[str]

    @property
    def versions(self) -> tuple[Fields, Fields]:
        return self.ours, self.theirs


def pick(base: Value, ours: Value, theirs: Value) -> Value:
    """The side that changed; ours if both did."""
    return theirs if ours == base else ours


def numbered(keys: Iterable[Key]) -> list[tuple[Key, int]]:
    """Make keys distinct by counting their repeats."""
    seen: Counter[Key] = Counter()
    result = []
    for key in keys:
        result.append((key, seen[key]))
        seen[key] += 1
    return result


def merge_fields(base: Mapping[str, Any] | None, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> MergedFields:
    """`base` is None for a memory that both sides added."""
    merged: Fields = {}
    disputed: Fields = {}
    overruled = []
    for key in {**ours, **theirs}:
        old, our, their = (base or {}).get(key), ours.get(key), theirs.get(key)
        if old in (our, their) or our == their:
            merged[key] = pick(old, our, their)
        elif key in _TAG_KEYS:
            merged[key] = _merge_sets(as_texts(old), as_texts(our), as_texts(their))
        elif isinstance(our, list) or isinstance(their, list):
            merged[key] = _merge_sets(as_list(old), as_list(our), as_list(their)) or None
        elif key == "updated":
            merged[key] = max(str(our or ""), str(their or ""))
        elif key in _TEXT_KEYS:
            joined = merge_text(str(old or ""), str(our or ""), str(their or "")) if old else None
            merged[key], disputed[key] = (our, their) if joined is None else (joined, joined)
        else:
            merged[key] = their if our is None else our
            overruled += [key] * (key not in VOTE_KEYS and None not in (our, their))
    merged |= _merge_votes(base, ours, theirs)
    return MergedFields(merged, merged | disputed, overruled)


def _merge_sets(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any]:
    old, our, their = (dict(zip(numbered(map(_identity, each)), each, strict=True)) for each in (base, ours, theirs))
    chosen = (pick(old.get(key), our.get(key), their.get(key)) for key in our | their)
    return [item for item in chosen if item is not None]


def _identity(item: object) -> str:
    """A link is the same link whatever its reason, and a tag whatever its case."""
    if isinstance(item, dict):
        return repr(sorted((key, value) for key, value in item.items() if key != "why"))
    return fold(str(item))


def _merge_votes(base: Mapping[str, Any] | None, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Fields:
    """Ballots merge as a set. The counts without a ballot, which `rai` makes, add up against the base."""
    old, our, their = read_votes(base or {}), read_votes(ours), read_votes(theirs)
    if old in (our, their):
        return {key: (theirs if our == old else ours).get(key) for key in VOTE_KEYS}
    counts = zip(old.anonymous[:3], our.anonymous[:3], their.anonymous[:3], strict=True)
    up, down, evaluations = (max(a, b) if base is None else max(0, a + b - before) for before, a, b in counts)
    latest = max(our.last_evaluated or "", their.last_evaluated or "") or None
    ballots = _merge_sets(list(old.ballots), list(our.ballots), list(their.ballots))
    return dict.fromkeys(VOTE_KEYS) | vote_fields(Votes(up, down, evaluations, latest).including(ballots))


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes, or None if they touch the same or neighbouring lines."""
    if base in (ours, theirs) or ours == theirs:
        return pick(base, ours, theirs)
    lines = base.split("\n")
    edits = sorted(dict.fromkeys([*_edits(lines, ours), *_edits(lines, theirs)]), key=lambda edit: edit[:2])
    for (_, end, _), (next_start, _, _) in pairwise(edits):
        if next_start <= end:
            return None
    for start, end, replacement in reversed(edits):
        lines[start:end] = replacement
    return "\n".join(lines)


def _edits(base: list[str], text: str) -> list[tuple[int, int, tuple[str, ...]]]:
    lines = text.split("\n")
    opcodes = SequenceMatcher(None, base, lines).get_opcodes()
    return [(start, end, tuple(lines[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"]
