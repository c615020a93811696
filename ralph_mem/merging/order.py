"""Putting the survivors of a merge in order."""

from collections import defaultdict
from collections.abc import Collection, Container, Sequence
from itertools import takewhile

from ralph_mem.merging.values import Key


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
    our_runs = _runs(ours, shared, survivors)
    their_runs = _runs(theirs, shared, survivors)
    merged = _join_runs(our_runs[None], their_runs[None], leading)
    for anchor in _shared_order(base, ours, theirs, shared):
        merged.append(anchor)
        merged += _join_runs(our_runs[anchor], their_runs[anchor], leading)
    return merged


def _shared_order(base: Sequence[Key], ours: Sequence[Key], theirs: Sequence[Key], shared: set[Key]) -> list[Key]:
    """The keys that both sides have: in our order, unless only they have reordered them."""
    old = shared.intersection(base)
    base_order = _only(old, base)
    if _only(old, ours) == base_order and _only(old, theirs) != base_order:
        return _only(shared, theirs)
    return _only(shared, ours)


def _only(wanted: set[Key], keys: Sequence[Key]) -> list[Key]:
    return [key for key in keys if key in wanted]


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


def _join_runs(ours: list[Key], theirs: list[Key], leading: Container[Key]) -> list[Key]:
    def is_leading(key: Key) -> bool:
        return key in leading

    our_head = list(takewhile(is_leading, ours))
    their_head = list(takewhile(is_leading, theirs))
    return our_head + their_head + ours[len(our_head) :] + theirs[len(their_head) :]
