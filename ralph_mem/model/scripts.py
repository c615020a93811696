"""Making text that is not ASCII ready to be split into words at its spaces and its ASCII punctuation."""

import unicodedata
from functools import cache
from itertools import groupby

from ralph_mem.model.memory import normalized

# These scripts put no space between words, so their text is cut into overlapping pieces of this many characters.
_SYLLABIC_PIECE = 2
_ALPHABETIC_PIECE = 3
_SYLLABIC = (("\u3040", "\ud7af"), ("\U00020000", "\U0003ffff"))  # Kana, Han, Hangul
_ALPHABETIC = (("\u0e00", "\u0eff"), ("\u1000", "\u109f"), ("\u1780", "\u17ff"))  # Thai, Lao, Myanmar, Khmer
# Accents, and the vowel points that Hebrew and Arabic mostly leave out. Other marks are part of the spelling.
_OPTIONAL_MARKS = (("\u0300", "\u036f"), ("\u0591", "\u05c7"), ("\u064b", "\u065f"), ("\ufe00", "\ufe0f"))
# Letters whose stroke is no mark of its own, and the one whose mark makes another letter.
_PLAIN_LETTERS = dict(zip("øØłŁđĐıħĦйЙ", "oOlLdDihHйЙ", strict=True))


def spaced(text: str) -> str:
    """`text` without accents, with a space for each sign, and with the scripts that lack spaces cut into pieces."""
    text = normalized("NFKC", text)
    characters = [character for character in set(text) if not character.isascii()]
    text = text.translate({ord(character): _plain(character) for character in characters})
    if not any(map(piece_length, characters)):
        return text
    pieces = []
    for chunk in text.split():
        if chunk.isascii():
            pieces.append(chunk)
            continue
        for length, run in groupby(chunk, piece_length):
            pieces += _pieces("".join(run), length)
    return " ".join(pieces)


def single_characters(spaced_text: str) -> list[str]:
    """The distinct characters that can be a word by themselves."""
    return sorted(character for character in set(spaced_text) if piece_length(character) == _SYLLABIC_PIECE)


@cache
def piece_length(character: str) -> int:
    """0 for a character of a script that has spaces."""
    if _is_in(character, _SYLLABIC):
        return _SYLLABIC_PIECE
    if _is_in(character, _ALPHABETIC):
        return _ALPHABETIC_PIECE
    return 0


def _pieces(run: str, length: int) -> list[str]:
    if not length or len(run) <= length:
        return [run]
    return [run[start : start + length] for start in range(len(run) - length + 1)]


@cache
def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" and character != "\u200b":
        # A joiner or a soft hyphen stands inside a word.
        return ""
    if category[0] not in "LMN":
        return " "
    if character in _PLAIN_LETTERS:
        return _PLAIN_LETTERS[character]
    parts = unicodedata.normalize("NFD", character)
    kept = "".join(part for part in parts if not _is_in(part, _OPTIONAL_MARKS))
    return unicodedata.normalize("NFC", kept)


def _is_in(character: str, ranges: tuple[tuple[str, str], ...]) -> bool:
    return any(first <= character <= last for first, last in ranges)
