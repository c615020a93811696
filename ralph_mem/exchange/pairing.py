"""Telling which new piece of a changed source stands for which old one."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from operator import itemgetter

from ralph_mem.model.memory import Memory, fold
from ralph_mem.stores.imports import Receipt

_LEAST_LIKENESS = 0.6
# A word that more new pieces have than this tells none of them apart, and comparing them all would be slow.
_MOST_PIECES_PER_WORD = 50


def pair_up(olds: Mapping[Receipt, Memory | None], places: Mapping[Memory, str]) -> dict[Receipt, Memory]:
    """Pair the most alike first, and then an old and a new piece that are the only ones left at their place.

    `olds` has None for a memory that was deleted. `places` has the new pieces.
    """
    pairs: dict[Receipt, Memory] = {}
    paired = set()
    for _, receipt, piece in sorted(_alike(olds, places), key=itemgetter(0), reverse=True):
        if receipt not in pairs and piece not in paired:
            pairs[receipt] = piece
            paired.add(piece)
    left = defaultdict(list)
    for piece, place in places.items():
        if piece not in paired:
            left[place].append(piece)
    unpaired = [receipt for receipt in olds if receipt not in pairs]
    crowding = Counter(receipt.place for receipt in unpaired)
    for receipt in unpaired:
        if crowding[receipt.place] == 1 and len(left[receipt.place]) == 1:
            pairs[receipt] = left[receipt.place][0]
    return pairs


def holds(piece: Memory, fragment: Memory) -> bool:
    """Whether all the words of `fragment` stand in `piece`, in one run."""
    return f" {' '.join(words_in(fragment))} " in f" {' '.join(words_in(piece))} "


def _alike(olds: Mapping[Receipt, Memory | None], places: Mapping[Memory, str]) -> list[tuple[float, Receipt, Memory]]:
    """Each pair of an old and a new piece that share most of their words, with that share."""
    words = {piece: set(words_in(piece)) for piece in places}
    pieces_with = defaultdict(list)
    for piece in places:
        for word in words[piece]:
            pieces_with[word].append(piece)
    alike = []
    for receipt, old in olds.items():
        if old is None:
            continue
        old_words = set(words_in(old))
        candidates: list[Memory] = []
        for word in sorted(old_words):
            if len(pieces_with[word]) <= _MOST_PIECES_PER_WORD:
                candidates += pieces_with[word]
        for piece in dict.fromkeys(candidates):
            likeness = len(old_words & words[piece]) / max(len(old_words), len(words[piece]))
            if likeness >= _LEAST_LIKENESS:
                alike.append((likeness, receipt, piece))
    return alike


def words_in(memory: Memory) -> list[str]:
    return re.findall(r"\w+", fold(memory.content))
