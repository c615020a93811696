"""From text to the sentences, words and stems that are indexed, searched and compared.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from Stemmer import Stemmer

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
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][A-Za-z0-9-]*+")
_DOT_NAME = re.compile(r"(?<![\w.)\]])\.[A-Za-z]++")
_JOINED_WORDS = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?:[_-][A-Za-z0-9]++)++")
# The capital that starts a new part of a camelCase word.
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_DIGITS = "0123456789"
_MOST_NUMBER_PARTS = 4
_SENTENCE = r"(?:[^\n.!?。！？]++|[.!?](?![ \t]))*+(?:[.!?][ \t]+|[。！？]|\n+|$)"  # noqa: RUF001

# These scripts put no space between words, so their text is cut into overlapping pieces of this many characters.
_SYLLABIC_PIECE = 2
_ALPHABETIC_PIECE = 3
_SYLLABIC = (("\u3040", "\ud7af"), ("\U00020000", "\U0003ffff"))  # Kana, Han, Hangul
_ALPHABETIC = (("\u0e00", "\u0eff"), ("\u1000", "\u109f"), ("\u1780", "\u17ff"))  # Thai, Lao, Myanmar, Khmer
# Accents, and the vowel points that Hebrew and Arabic mostly leave out. Other marks are part of the spelling.
_OPTIONAL_MARKS = (("\u0300", "\u036f"), ("\u0591", "\u05c7"), ("\u064b", "\u065f"), ("\ufe00", "\ufe0f"))
# Letters whose stroke is no mark of its own, and the one whose mark makes another letter.
_PLAIN_LETTERS = dict(zip("øØłŁđĐıħĦйЙ", "oOlLdDihHйЙ", strict=True))

# The stemmer for each script, by the first word of its letters' Unicode names.
_LANGUAGES = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, with the white space after it. The end of a line ends a sentence too."""
    return [sentence.span() for sentence in re.finditer(_SENTENCE, text) if sentence[0]]


def words(text: str, *, for_index: bool = False) -> list[str]:
    """The words in their order and in lower case, then the other forms that its identifiers may be looked for under.

    `parseHTTP` adds `parse` and `http`, `max_size` adds `maxsize`, and `--no-verify` adds itself. `for_index` adds
    the vaguer forms, which should find a text but not be sought for it: `oauth` for `OAuth2`, `3.11` for `3.11.7`,
    and the single characters of Chinese, Japanese and Korean.
    """
    characters: list[str] = []
    if not text.isascii():
        text = _separate_words(text)
        if for_index:
            characters = sorted(each for each in set(text) if piece_length(each) == _SYLLABIC_PIECE)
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
        text = _separate_words(text)
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=1024)
def word_set(text: str) -> frozenset[str]:
    return frozenset(plain_words(text))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """The form in which the index holds a word. Two-letter words are spared, or `js` and `os` would lose their s."""
    if word.isascii():
        is_stemmed = len(word) > 2 and word.isalpha() and word not in STOP_WORDS
        language = "porter" if is_stemmed else None
    else:
        language = _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    if language is None:
        return word
    return _stemmer(language).stemWord(word) or word


def telling_stems(text: str) -> list[str]:
    """The stems of a text in their order, without stop words."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language, 0)


def _punctuated_forms(text: str) -> list[str]:
    forms = []
    if "-" in text:
        forms += _OPTION.findall(text)
    if " ." in text or "`." in text or "/." in text or text.startswith("."):
        forms += _DOT_NAME.findall(text)
    if "-" in text or "_" in text:
        forms += (name.replace("-", "").replace("_", "") for name in _JOINED_WORDS.findall(text))
    return forms


def _parts(word: str) -> list[str]:
    """Those of a camelCase word, or a version's number without its v."""
    if "." in word and not word[0].isdigit():
        return [word[1:]]
    if word[1:].islower() or word.isupper() or word[0].isdigit():
        return []
    parts = _HUMP.sub(r" \g<0>", word).split()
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


def _separate_words(text: str) -> str:
    """`text` without accents, with a space for each sign, and with the scripts that lack spaces cut into pieces."""
    from ralph_mem.model.memory import normalized  # Loads `dataclasses`, which a hook does without for ASCII.

    text = normalized("NFKC", text)
    characters = [character for character in set(text) if not character.isascii()]
    text = text.translate({ord(character): _plain_form(character) for character in characters})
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
def _plain_form(character: str) -> str:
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
