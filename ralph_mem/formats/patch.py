"""A change to a memory in a form that can be stored, and applied to another version of that memory.

A patch works on the names of `formats.fields`, so a new field of `Memory` needs nothing here.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ralph_mem.formats.fields import (
    Fields,
    all_fields,
    as_list,
    blank_memory,
    from_fields,
    later_time,
    read_votes,
    without_empty,
)
from ralph_mem.model.memory import Memory

# These only move forward, in whatever order the patches come.
_TIMES = ("updated", "verified", "last_evaluated")
_IDENTITY = ("memory_type", "subtype", "tags", "created", "title")


class Patch(NamedTuple):
    """Applying a patch twice changes nothing more."""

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
            add[key] = _missing(add.get(key, []), items)
            drop[key] = _union(drop.get(key, []), items)
        for key, items in later.add.items():
            add[key] = _union(add.get(key, []), items)
        return Patch(self.set | later.set, without_empty(add), drop)

    def split(self) -> Iterator[tuple[str, "Patch"]]:
        """A patch for each value and each item that this one changes, with a name for that value or item."""
        for key, value in self.set.items():
            yield key, Patch({key: value}, {}, {})
        for key, items in self.drop.items():
            yield from ((f"{key} {item!r}", Patch({}, {}, {key: [item]})) for item in as_list(items))
        for key, items in self.add.items():
            yield from ((f"{key} {item!r}", Patch({}, {key: [item]}, {})) for item in as_list(items))

    def applied_to(self, memory: Memory) -> Memory:
        """Raises KeyError, TypeError or ValueError if a value is unfit for its field."""
        if not self.keys:
            return memory
        fields = _changeable_fields(memory)
        fields |= self._new_values(fields) | {"id": memory.id, "scope": memory.scope}
        anonymous = read_votes(fields)
        votes = anonymous._replace(ballots=()).including(anonymous.ballots)
        if not votes.evaluations:
            votes = votes._replace(last_evaluated=None)
        patched = from_fields(fields)
        return replace(patched, votes=votes, branch=memory.branch).with_tags(patched.tags)

    def is_applied_to(self, memory: Memory) -> bool:
        """Whether the memory is already as this would leave it, apart from the order of items."""
        fields = _changeable_fields(memory)
        for key, new in self._new_values(fields).items():
            old = fields.get(key)
            if old != new and (_missing(as_list(old), as_list(new)) or _missing(as_list(new), as_list(old))):
                return False
        return True

    def as_fields(self) -> Fields:
        return without_empty(self._asdict())

    def _new_values(self, fields: Fields) -> Fields:
        values = dict(self.set)
        for key in _TIMES:
            if values.get(key):
                values[key] = later_time(fields.get(key), values[key])
        for key in {*self.add, *self.drop}:
            kept = _missing(as_list(values.get(key, fields.get(key))), as_list(self.drop.get(key)))
            values[key] = _union(kept, as_list(self.add.get(key)))
        return values


EMPTY_PATCH = Patch({}, {}, {})


def make_patch(before: Memory, after: Memory) -> Patch:
    old_fields, new_fields = _changeable_fields(before), _changeable_fields(after)
    patch = Patch({}, {}, {})
    for key in new_fields | old_fields:
        old, new = old_fields.get(key), new_fields.get(key)
        if old == new:
            continue
        if not (isinstance(old, list) or isinstance(new, list)):
            patch.set[key] = new
            continue
        old, new = as_list(old), as_list(new)
        added, dropped = _missing(new, old), _missing(old, new)
        if _missing(old, dropped) + added != new:
            # Only replacing all items can say that they were reordered. The new ones are among those dropped, so that
            # applying the patch again gives the same order.
            added, dropped = new, old + added
        patch.add.update(without_empty({key: added}))
        patch.drop.update(without_empty({key: dropped}))
    return patch


def whole_patch(memory: Memory) -> Patch:
    """All of a memory, to be applied to a blank one."""
    return make_patch(blank_memory(memory.id), memory)


def identity_patch(memory: Memory, *, with_text: bool = False) -> Patch:
    """What makes a text into this memory."""
    return whole_patch(memory).only(("content", *_IDENTITY) if with_text else _IDENTITY)


def read_patch(fields: Mapping[str, Any]) -> Patch:
    """The inverse of `as_fields`. Raises TypeError or ValueError if a part is no object."""
    return Patch(*(dict(fields.get(part) or {}) for part in Patch._fields))


def _changeable_fields(memory: Memory) -> Fields:
    """The counters hold only the votes without a ballot, so that a ballot counts once."""
    fields = all_fields(memory)
    del fields["id"], fields["scope"]
    anonymous = memory.votes.anonymous
    fields |= {key: getattr(anonymous, key) or None for key in ("positives", "negatives", "evaluations")}
    return without_empty(fields)


def _missing(items: list[Any], others: list[Any]) -> list[Any]:
    """The `items` that `others` lack. They may be objects, so these are no sets."""
    return [item for item in items if item not in others]


def _union(items: list[Any], more: list[Any]) -> list[Any]:
    return items + _missing(more, items)
