"""Which language other than English a text is in, and that language's stop words.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

from functools import cache

from ralph_mem.text.words import STOP_WORDS, plain_words, stem

# Frequent words that English lacks, as stems. Two of them are the reason to load a language's list.
_SIGNS = {
    "danish": "og ikk det er til med af en som skal",
    "dutch": "de het een en niet voor zijn wordt dat bij naar",
    "french": "le la de du un et est pa ne dan avec sur qui que pour",
    "german": "der die da den dem ein und ist sind nicht mit von zu auf fur bei im wird nur nie",
    "indonesian": "yang dan di untuk tidak dengan ini itu dari jangan",
    "italian": "il la di che non un una della del con sono nel gli",
    "norwegian": "og ikk det er til med av en som skal",
    "polish": "nie sie na jest ze dla przez tylko oraz przy",
    "portuguese": "de da que nao para em um uma na ao pelo sem",
    "russian": "и в не на что для эт при как",
    "spanish": "el la lo de del que en un una es para con por se",
    "swedish": "och int det ar att med av en som ska",
    "turkish": "ve bir bu icin il degil olarak sonra",
    "ukrainian": "і в не на що для це як та",  # noqa: RUF001
}
_ANY_SIGN = frozenset(" ".join(_SIGNS.values()).split())
_FEWEST_SIGNS = 2


def find_language(stems: list[str]) -> str | None:
    """The language with most stop words among these stems. None for English, and where there is too little to tell."""
    signs = _ANY_SIGN.intersection(stems)
    if len(signs) < _FEWEST_SIGNS:
        return None
    best, most = None, len(STOP_WORDS.intersection(stems))
    for language, own in _SIGNS.items():
        if len(signs.intersection(own.split())) >= _FEWEST_SIGNS:
            count = len(stop_stems(language).intersection(stems))
            if count > most:
                best, most = language, count
    return best


@cache
def stop_stems(language: str) -> frozenset[str]:
    from stop_words import get_stop_words  # Loads `pathlib`.

    return frozenset(map(stem, plain_words(" ".join(get_stop_words(language)))))
