"""What every format's three-way merge is made of: merging fields, sets, votes, text and order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise, takewhile
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from ralph_mem.formats.fields import (
    REPEAT_KEY,
    VOTE_KEYS,
    Fields,
    as_list,
    as_texts,
    later_time,
    read_votes,
    vote_fields,
)
from ralph_mem.formats.text import terminated
from ralph_mem.model.memory import Votes, casefold, latest_evaluation

Value = TypeVar("Value")
Key = TypeVar("Key", bound=Hashable)

_TEXT_KEYS = {"content", "pattern", "topic", "summary", "name", "title", "notes"}
_TAG_KEYS = {"tags", "context"}


@dataclass
class Outcome:
    data: bytes = b""
    #: What was edited on both sides. `data` then has markers around each.
    conflicts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def conflict(self, name: str, ours: bytes, theirs: bytes, newline: bytes) -> bytes:
        """Record a conflict over `name`, and return the two sides between git's markers."""
        self.conflicts.append(name)
        parts = (b"<<<<<<< ours", ours, b"=======", theirs, b">>>>>>> theirs")
        return b"".join(terminated(part, newline) for part in parts)

    def kept_ours(self, name: str, keys: list[str]) -> None:
        self.notices += (f"both sides changed the {key} of {name}; this side's is kept" for key in keys)

    def kept_edit(self, name: str) -> None:
        self.notices.append(f"{name} was deleted on one side and edited on the other; the edit is kept")

    def kept_repeat(self, name: str) -> None:
        self.notices.append(f"{name} was deleted on one side and added again on the other; it is kept")


class MergedFields(NamedTuple):
    """`ours` and `theirs` are equal unless both sides edited the same text. Each then has its own side's."""

    ours: Fields
    theirs: Fields
    #: The other keys that both sides changed, each of which has our value.
    overruled: list[str]


class _Edit(NamedTuple):
    """New lines in place of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


def pick(base: Value, ours: Value, theirs: Value) -> Value:
    """The side that changed; ours if both did."""
    return theirs if ours == base else ours


def sides_disagree(base: object, ours: object, theirs: object) -> bool:
    """Whether both sides changed a value, and in different ways. If not, `pick` loses nothing."""
    return base not in (ours, theirs) and ours != theirs


def numbered(keys: Iterable[Key]) -> list[tuple[Key, int]]:
    """Make keys distinct by counting their repeats."""
    seen: Counter[Key] = Counter()
    result = []
    for key in keys:
        result.append((key, seen[key]))
        seen[key] += 1
    return result


def merge_fields(base: Mapping[str, Any] | None, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> MergedFields:
    """Merge a memory key by key. `base` is None for a memory that both sides added."""
    base_fields = base or {}
    merged: Fields = {}
    their_disputed_texts: Fields = {}
    overruled = []
    for key in {**ours, **theirs}:
        old, our, their = base_fields.get(key), ours.get(key), theirs.get(key)
        if not sides_disagree(old, our, their):
            merged[key] = pick(old, our, their)
        elif key in _TAG_KEYS:
            merged[key] = _merge_sets(as_texts(old), as_texts(our), as_texts(their))
        elif isinstance(our, list) or isinstance(their, list):
            merged[key] = _merge_sets(as_list(old), as_list(our), as_list(their)) or None
        elif key == "updated":
            merged[key] = max(str(our or ""), str(their or ""))
        elif key == "verified" and later_time(our, their):
            merged[key] = later_time(our, their)
        elif key in _TEXT_KEYS:
            # Two texts with none to start from always clash.
            merged[key] = merge_text(str(old), str(our or ""), str(their or "")) if old else None
            if merged[key] is None:
                merged[key] = our
                their_disputed_texts[key] = their
        elif our is None:
            merged[key] = their
        else:
            merged[key] = our
            if their is not None and key not in (*VOTE_KEYS, REPEAT_KEY):
                overruled.append(key)
    merged |= _merge_votes(base, ours, theirs)
    return MergedFields(ours=merged, theirs=merged | their_disputed_texts, overruled=overruled)


def _merge_sets(base: list[Any], ours: list[Any], theirs: list[Any]) -> list[Any]:
    """What either side added, and what neither removed."""
    old, our, their = (dict(zip(numbered(map(_identity, items)), items, strict=True)) for items in (base, ours, theirs))
    picked = (pick(old.get(key), our.get(key), their.get(key)) for key in our | their)
    return [item for item in picked if item is not None]


def _identity(item: object) -> str:
    """What an item is known by. A link is the same link whatever its reason, and a tag whatever its case."""
    if isinstance(item, dict):
        return repr(sorted((key, value) for key, value in item.items() if key != "why"))
    return casefold(str(item))


def _merge_votes(base: Mapping[str, Any] | None, ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Fields:
    """A value for every vote key, with None for those to remove.

    Ballots merge as a set. The counts without a ballot, which `rai` makes, add up against the base.
    """
    old, our, their = read_votes(base or {}), read_votes(ours), read_votes(theirs)
    if our == old:
        return {key: theirs.get(key) for key in VOTE_KEYS}
    if their == old:
        return {key: ours.get(key) for key in VOTE_KEYS}

    def merge_count(old_count: int, our_count: int, their_count: int) -> int:
        if base is None:
            # Nothing shows which of the votes both sides have counted.
            return max(our_count, their_count)
        return max(0, our_count + their_count - old_count)

    ballots = _merge_sets(list(old.ballots), list(our.ballots), list(their.ballots))
    old, our, their = old.anonymous, our.anonymous, their.anonymous
    anonymous = Votes(
        positives=merge_count(old.positives, our.positives, their.positives),
        negatives=merge_count(old.negatives, our.negatives, their.negatives),
        evaluations=merge_count(old.evaluations, our.evaluations, their.evaluations),
        last_evaluated=latest_evaluation(our, their),
    )
    return dict.fromkeys(VOTE_KEYS) | vote_fields(anonymous.including(ballots))


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' changes, or None if they touch the same or neighbouring lines."""
    if not sides_disagree(base, ours, theirs):
        return pick(base, ours, theirs)
    lines = base.split("\n")
    distinct_edits = dict.fromkeys(_edits(lines, ours) + _edits(lines, theirs))
    edits = sorted(distinct_edits, key=attrgetter("start", "end"))
    for edit, following in pairwise(edits):
        if following.start <= edit.end:
            return None
    for edit in reversed(edits):
        lines[edit.start : edit.end] = edit.lines
    return "\n".join(lines)


def _edits(base: list[str], text: str) -> list[_Edit]:
    lines = text.split("\n")
    opcodes = SequenceMatcher(None, base, lines).get_opcodes()
    return [_Edit(start, end, tuple(lines[first:last])) for tag, start, end, first, last in opcodes if tag != "equal"]


def merge_order(
    base: Sequence[Key],
    ours: Sequence[Key],
    theirs: Sequence[Key],
    survivors: Collection[Key],
    leading: Container[Key] = (),
) -> list[Key]:
    """The `survivors` in order. Each side's new keys follow the key that they follow on that side.

    Where both sides added keys at one place, ours come first. But `leading` keys at the start of
    either side's additions go before the rest of both.
    """
    shared = set(ours) & set(theirs) & set(survivors)
    # The keys that both sides have stay in our order, unless only they have reordered them.
    old = shared.intersection(base)
    base_order, our_order, their_order = ([key for key in side if key in old] for side in (base, ours, theirs))
    leader = theirs if our_order == base_order != their_order else ours

    our_runs, their_runs = _runs(ours, shared, survivors), _runs(theirs, shared, survivors)
    merged = []
    for anchor in [None, *(key for key in leader if key in shared)]:
        if anchor is not None:
            merged.append(anchor)
        our_run, their_run = our_runs[anchor], their_runs[anchor]
        our_head, their_head = (list(takewhile(leading.__contains__, run)) for run in (our_run, their_run))
        merged += our_head + their_head + our_run[len(our_head) :] + their_run[len(their_head) :]
    return merged


def _runs(side: Sequence[Key], shared: set[Key], survivors: Collection[Key]) -> defaultdict[Key | None, list[Key]]:
    """The survivors that only this side has, by the shared key that they follow. None stands for the start."""
    runs: defaultdict[Key | None, list[Key]] = defaultdict(list)
    anchor = None
    for key in side:
        if key in shared:
            anchor = key
        elif key in survivors:
            runs[anchor].append(key)
    return runs
