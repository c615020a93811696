"""From text to the words that are indexed, searched and compared. They are in lower case, and not yet stemmed.

Making text that is not ASCII ready to be split into words at its spaces and its ASCII punctuation.
"""

import re
import unicodedata
from functools import cache
from itertools import groupby

from ralph_mem.model.memory import normalized

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by can
    could d did do does doing during each for from had has have having he her here hers him his how i if in into
    is it its just ll m may me might more most must my no nor not of on once only or other our own re s same
    shall she should so some such t than that the their them then there these they this those through to too
    until us ve very was we were what when where which while who whom whose why will with would you your
    """.split()
)

# Any character but ASCII's spaces and punctuation. Other punctuation is gone by the time this is used.
_LETTER = r"[^\x00-/:-@\[-`{-\x7f]"
# A version or an address such as 10.0.2.1, or else a word, with the signs of a name such as C++ or C#.
_WORD = re.compile(rf"[vV]?[0-9]++(?:\.[0-9]++)++|{_LETTER}++(?:(?:\+\+|#)(?![\w#]))?")
_OPTION = r"(?<![\w-])--?[A-Za-z][A-Za-z0-9-]*+"
_DOT_NAME = r"(?<![\w.)\]])\.[A-Za-z]++"
_JOINED_WORDS = r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?:[_-][A-Za-z0-9]++)++"
# The capital that starts a new part of a camelCase word.
_HUMP = r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))"
_DIGITS = "0123456789"
_MOST_NUMBER_PARTS = 4


def words(text: str, *, for_index: bool = False) -> list[str]:
    """The words in their order, followed by the other forms that its identifiers may be looked for under.

    `parseHTTP` adds `parse` and `http`, `max_size` adds `maxsize`, and `--no-verify` adds itself. `for_index` adds
    the vaguer forms, which should find a text but not be sought for it: `oauth` for `OAuth2`, `3.11` for `3.11.7`,
    and the single characters of Chinese, Japanese and Korean.
    """
    characters: list[str] = []
    if not text.isascii():
        text = spaced(text)
        if for_index:
            characters = single_characters(text)
    found = _WORD.findall(text)
    forms = _punctuated_forms(text)
    for word in found:
        if word.isalpha() and word.islower():
            continue
        forms += _parts(word)
        if for_index:
            forms += _vaguer_forms(word)
    return " ".join(found + forms + characters).casefold().split()


def plain_words(text: str) -> list[str]:
    """The words in their order, without other forms."""
    if not text.isascii():
        text = spaced(text)
    return _WORD.findall(text.casefold())


def word_set(text: str) -> frozenset[str]:
    return frozenset(plain_words(text))


def _punctuated_forms(text: str) -> list[str]:
    forms = []
    if "-" in text:
        forms += re.findall(_OPTION, text)
    if " ." in text or "`." in text or "/." in text or text.startswith("."):
        forms += re.findall(_DOT_NAME, text)
    if "-" in text or "_" in text:
        forms += (name.replace("-", "").replace("_", "") for name in re.findall(_JOINED_WORDS, text))
    return forms


def _parts(word: str) -> list[str]:
    """Those of a camelCase word, or a version's number without its v."""
    if "." in word and not word[0].isdigit():
        return [word[1:]]
    if word[1:].islower() or word.isupper() or word[0].isdigit():
        return []
    parts = re.sub(_HUMP, r" \g<0>", word).split()
    if len(parts) == 1:
        return []
    return parts


def _vaguer_forms(word: str) -> list[str]:
    if "." in word:
        numbers = word.lstrip("vV").split(".")[:_MOST_NUMBER_PARTS]
        return [".".join(numbers[:count]) for count in range(1, len(numbers))]
    name = word.rstrip(_DIGITS + "+#")
    if name != word and len(name) > 1 and name.isalpha():
        return [name]
    return []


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
