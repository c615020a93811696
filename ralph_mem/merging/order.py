"""Putting the survivors of a merge in order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

from ralph_mem.merging.values import Key


def merge_order(
    base: Sequence[Key],
    ours: Sequence[Key],
    theirs: Sequence[Key],
    survivors: Collection[Key],
    goes_first: Callable[[Key], bool] = lambda _: False,
) -> list[Key]:
    """Each side's new keys follow the key that they follow on that side: ours first, then theirs."""
    shared = set(ours) & set(theirs) & set(survivors)
    old = shared.intersection(base)
    is_ours_reordered = [key for key in ours if key in old] != [key for key in base if key in old]
    is_theirs_reordered = [key for key in theirs if key in old] != [key for key in base if key in old]
    backbone = [key for key in (theirs if is_theirs_reordered and not is_ours_reordered else ours) if key in shared]
    our_runs, their_runs = (_runs(side, shared, survivors) for side in (ours, theirs))
    merged: list[Key] = []
    for anchor in (None, *backbone):
        our_run, their_run = our_runs[anchor], their_runs[anchor]
        our_head, their_head = list(takewhile(goes_first, our_run)), list(takewhile(goes_first, their_run))
        merged += [] if anchor is None else [anchor]
        merged += [*our_head, *their_head, *our_run[len(our_head) :], *their_run[len(their_head) :]]
    return merged


def _runs(side: Sequence[Key], shared: set[Key], survivors: Collection[Key]) -> defaultdict[Key | None, list[Key]]:
    runs: defaultdict[Key | None, list[Key]] = defaultdict(list)
    anchor = None
    for key in side:
        if key in shared:
            anchor = key
        elif key in survivors:
            runs[anchor].append(key)
    return runs
