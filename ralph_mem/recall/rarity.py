"""How rare a stem is in ordinary language. A small store cannot tell by itself that "linker" says more than "ahead"."""

import os
from functools import cache

_RARE = 1.0
_SHORT_NUMBER = 0.15
_LONG_NUMBER = 0.5
_SINGLE_LETTER = 0.15
# A word of a script without spaces comes as several overlapping pieces, by their length.
_PIECES = {2: 0.5, 3: 0.25}
# There is no list for other scripts. In every language, short words are the common ones.
_LETTERS_OF_A_RARE_WORD = 6


def rarity(stem: str) -> float:
    """From 0, for a word of small talk, to 1."""
    listing = _common_stems()
    position = listing.find(f" {stem} ")
    if position >= 0:
        line_start = listing.rfind("\n", 0, position) + 1
        return float(listing[line_start : listing.index(" ", line_start)])
    if not stem.isascii():
        return _foreign_rarity(stem)
    if stem.replace(".", "", 1).isdigit():
        if len(stem) > 2:
            return _LONG_NUMBER
        return _SHORT_NUMBER
    if len(stem) == 1:
        return _SINGLE_LETTER
    return _RARE


def _foreign_rarity(stem: str) -> float:
    from ralph_mem.model.scripts import piece_length

    if length := piece_length(stem[0]):
        return _PIECES[length]
    return min(_RARE, (len(stem) / _LETTERS_OF_A_RARE_WORD) ** 1.5)


@cache
def _common_stems() -> str:
    """Lines of a rarity and its stems, with a space on both sides of each. Searching this beats building a dict."""
    with open(os.path.join(os.path.dirname(__file__), "common_stems.txt"), encoding="utf-8") as file:
        _credit, _, listing = file.read().partition("\n\n")
    return listing.replace("\n", " \n")
