"""Characters that a reader cannot see but a model reads, told apart from those that emoji and scripts need."""

import re
import unicodedata
from collections.abc import Callable

# Unicode's default ignorable code points, and its annotation marks.
_RUN = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff"
    r"\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
_SOFT_HYPHEN = "\xad"
_JOINER = "\u200d"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
# What joins, parts or completes letters in Arabic, Hebrew, Indic, South-East Asian, Korean and Mongolian writing.
_SCRIPT_CONTROLS = "\u034f\u115f\u1160\u17b4\u17b5\u180e\u200b\u200c\u200d\u2060"
_EMOJI_SELECTORS = "\ufe0e\ufe0f"
_GLYPH_SELECTORS = "\u180b\u180c\u180d\u180f\ufe00\ufe01\ufe02"
_KEYCAP = "\u20e3"
_BLACK_FLAG = "\U0001f3f4"
_TAG_BLOCK = 0xE0000
# Any other tags after a flag show as the same flag, whatever they spell.
_FLAG_REGIONS = ("gbeng", "gbsct", "gbwls")
_CANCEL_TAG = "\U000e007f"
_RIGHT_TO_LEFT_LETTER = r"[\u05d0-\u05f2\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# How far a direction mark may stand from the right-to-left text that it serves.
_MARK_REACH = 80


def escaped(text: str, escape: Callable[[str], str]) -> str:
    """`text` with `escape` applied to each invisible character that what stands around it has no use for."""

    def shown(run: re.Match[str]) -> str:
        start, end = run.span()
        rest = start + _modifier_length(text, start)
        if end - rest == 1 and _serves_neighbours(text, start, end):
            return run[0]
        return text[start:rest] + "".join(map(escape, text[rest:end]))

    return re.sub(_RUN, shown, text)


def _modifier_length(text: str, start: int) -> int:
    """How many characters from `start` on choose the look of the one before: a selector, or a flag's tags."""
    base = text[start - 1 : start]
    if base == _BLACK_FLAG:
        for region in _FLAG_REGIONS:
            tags = "".join(chr(_TAG_BLOCK + ord(letter)) for letter in region) + _CANCEL_TAG
            if text.startswith(tags, start):
                return len(tags)
    if base and _selects(text[start], base, following=text[start + 1 : start + 2]):
        return 1
    return 0


def _selects(selector: str, base: str, following: str) -> bool:
    if selector in _EMOJI_SELECTORS:
        return _is_pictograph(base) or (base in "0123456789#*" and following == _KEYCAP)
    if selector in _GLYPH_SELECTORS:
        return _is_of_a_script(base) or _is_pictograph(base)
    # No ideograph has more variants than these select.
    return "\U000e0100" <= selector <= "\U000e011f" and unicodedata.name(base, "").startswith("CJK")


def _serves_neighbours(text: str, start: int, end: int) -> bool:
    """Whether the last character of a run has a use between the visible ones on either side of the run."""
    character = text[end - 1]
    before = text[start - 1 : start]
    after = text[end : end + 1]
    if character == _SOFT_HYPHEN:
        return before.isalpha() and after.isalpha()
    if character in _DIRECTION_MARKS:
        nearby = text[max(0, start - _MARK_REACH) : end + _MARK_REACH]
        return re.search(_RIGHT_TO_LEFT_LETTER, nearby) is not None
    if character == _JOINER and _is_pictograph(before) and _is_pictograph(after):
        return True
    return character in _SCRIPT_CONTROLS and (_is_of_a_script(before) or _is_of_a_script(after))


def _is_pictograph(character: str) -> bool:
    """By block, since Python's tables may be older than the emoji."""
    if "\u2190" <= character <= "\u2bff" or "\U0001f000" <= character <= "\U0001faff":
        return True
    return character in tuple("©®‼⁉™\u2139〰〽㊗㊙")


def _is_of_a_script(character: str) -> bool:
    """Whether it is a letter, mark or digit outside the European alphabets, which need no invisible help."""
    if character < "\u0590" or "\u1d00" <= character <= "\u2bff":
        return False
    return unicodedata.category(character).startswith(("L", "M", "N"))
