"""From text to the words that are indexed and searched. SQLite does the splitting and stemming."""

import re
import unicodedata
from itertools import groupby, pairwise

_MAX_QUERY_TERMS = 64
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being between both but by can
    could d did do does doing during each for from had has have having he her here hers him his how i if in into
    is it its just ll m may me might more most must my no nor not of on once only or other our own re s same
    shall she should so some such t than that the their them then there these they this those through to too
    until us ve very was we were what when where which while who whom whose why will with would you your
    """.split()
)


def indexable(text: str) -> str:
    """`text`, and after it the parts of its camelCase words, with CJK text as single characters and pairs."""
    return _expanded(text, single_characters=True)


def query_terms(query: str, *, or_stop_words: bool = True) -> list[str]:
    """The distinct words worth searching for. Stop words count only where there is nothing else."""
    words = list(dict.fromkeys(_WORD.findall(_expanded(query, single_characters=False).lower())))
    telling = [word for word in words if word not in STOP_WORDS]
    return (telling or (words if or_stop_words else []))[:_MAX_QUERY_TERMS]


def phrase(text: str) -> str:
    """The words of `text` as one search term, which matches them next to each other."""
    return " ".join(_WORD.findall(text))


def word_set(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_expanded(text, single_characters=False).lower()))


def _expanded(text: str, *, single_characters: bool) -> str:
    if _HUMP.search(text):
        humped = (word for word in _WORD.findall(text) if not word.islower() and _HUMP.search(word))
        text = " ".join([text, *(_HUMP.sub(r" \g<0>", word) for word in humped)])
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).casefold()
    if max(text) < "\u3040":
        return text
    parts: list[str] = []
    for word in text.split():
        for is_unspaced, characters in [(False, word)] if word.isascii() else groupby(word, _is_unspaced):
            run = "".join(characters)
            pairs = list(map("".join, pairwise(run))) if is_unspaced else []
            parts += [*pairs, *run] if pairs and single_characters else pairs or [run]
    return " ".join(parts)


def _is_unspaced(character: str) -> bool:
    """Kana, Han or Hangul. An expression for these would take longer to compile than a search takes."""
    return "\u3040" <= character <= "\ud7af" or "\U00020000" <= character <= "\U0003ffff"
