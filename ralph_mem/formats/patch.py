"""The difference between two versions of a memory, in a form that also applies to a third."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ralph_mem.formats.fields import (
    Fields,
    all_fields,
    as_list,
    from_fields,
    later_time,
    read_votes,
    stand_in,
    without_empty,
)
from ralph_mem.model.memory import Memory

# These only move forward, in whatever order the patchs come.
_TIMES = ("updated", "verified", "last_evaluated")
_IDENTITY = ("memory_type", "subtype", "tags", "created", "title")


class Patch(NamedTuple):
    """Each part is keyed by the names of `formats.fields`. Applying a patch twice changes nothing more."""

    #: Single values. None clears one.
    set: Fields
    #: Items of lists, such as tags, links and votes.
    add: Fields
    drop: Fields

    @property
    def keys(self) -> frozenset[str]:
        return frozenset({*self.set, *self.add, *self.drop})

    @property
    def text(self) -> str | None:
        """The new text, if it changes that."""
        return self.set.get("content")

    def only(self, keys: Collection[str]) -> "Patch":
        return Patch(*({key: value for key, value in part.items() if key in keys} for part in self))

    def without(self, keys: Collection[str]) -> "Patch":
        return self.only(self.keys.difference(keys))

    def then(self, later: "Patch") -> "Patch":
        """One patch that does what this one and then `later` do."""
        add, drop = dict(self.add), dict(self.drop)
        for key, items in later.drop.items():
            add[key] = [item for item in add.get(key, ()) if item not in items]
            drop[key] = _joined(drop.get(key, []), items)
        for key, items in later.add.items():
            add[key] = _joined(add.get(key, []), items)
        return Patch(self.set | later.set, without_empty(add), drop)

    def is_true_of(self, memory: Memory) -> bool:
        """Whether the memory is already as this would leave it."""
        fields = _flat(memory)
        for key, value in self.set.items():
            if value and key in _TIMES:
                value = later_time(fields.get(key), value)
            if fields.get(key) != value:
                return False
        for key in {*self.add, *self.drop}:
            present, added = as_list(fields.get(key)), as_list(self.add.get(key))
            if any(item not in present for item in added):
                return False
            if any(item in present and item not in added for item in as_list(self.drop.get(key))):
                return False
        return True

    def applied_to(self, memory: Memory) -> Memory:
        """Raises KeyError, TypeError or ValueError if a value is unfit for its field."""
        if not self.keys:
            return memory
        fields = _flat(memory)
        for key, value in self.set.items():
            if value and key in _TIMES:
                value = later_time(fields.get(key), value)
            fields[key] = value
        for key in {*self.add, *self.drop}:
            dropped = as_list(self.drop.get(key))
            kept = [item for item in as_list(fields.get(key)) if item not in dropped]
            fields[key] = _joined(kept, as_list(self.add.get(key)))
        return _from_flat(memory, fields)

    def as_fields(self) -> Fields:
        return without_empty(self._asdict())


EMPTY_PATCH = Patch({}, {}, {})


def make_patch(old: Memory, new: Memory) -> Patch:
    before, after = _flat(old), _flat(new)
    patch = Patch({}, {}, {})
    for key in after | before:
        was, now = before.get(key), after.get(key)
        if was == now:
            continue
        if isinstance(was, list) or isinstance(now, list):
            _note_items(patch, key, as_list(was), as_list(now))
        else:
            patch.set[key] = now
    return patch


def whole(memory: Memory) -> Patch:
    """All of a memory, to be applied to a stand-in."""
    return make_patch(stand_in(memory.id), memory)


def identity_of(memory: Memory, *, with_text: bool = False) -> Patch:
    """What makes a text into this memory."""
    if with_text:
        return whole(memory).only(("content", *_IDENTITY))
    return whole(memory).only(_IDENTITY)


def read_patch(fields: Mapping[str, Any]) -> Patch:
    """The inverse of `as_fields`. Raises TypeError or ValueError if a part is no object."""
    return Patch(*(dict(fields.get(part) or {}) for part in Patch._fields))


def _joined(items: list[Any], more: list[Any]) -> list[Any]:
    return items + [item for item in more if item not in items]


def _note_items(patch: Patch, key: str, was: list[Any], now: list[Any]) -> None:
    added = [item for item in now if item not in was]
    dropped = [item for item in was if item not in now]
    is_reordered = [item for item in was if item in now] + added != now
    if is_reordered:
        added, dropped = now, was
    if added:
        patch.add[key] = added
    if dropped:
        patch.drop[key] = dropped


def _flat(memory: Memory) -> Fields:
    """The fields that can change. The counters hold only the votes without a ballot, so that a ballot counts once."""
    fields = all_fields(memory)
    del fields["id"], fields["scope"]
    anonymous = memory.votes.anonymous
    fields["positives"] = anonymous.positives or None
    fields["negatives"] = anonymous.negatives or None
    fields["evaluations"] = anonymous.evaluations or None
    return without_empty(fields)


def _from_flat(memory: Memory, fields: Fields) -> Memory:
    read = from_fields(fields | {"id": memory.id, "scope": memory.scope})
    votes = read_votes(fields)
    counted = votes._replace(ballots=()).including(votes.ballots)
    if not counted.evaluations:
        counted = counted._replace(last_evaluated=None)
    return replace(read, votes=counted, branch=memory.branch).with_tags(read.tags)
