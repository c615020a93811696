"""Whether two similar memories are duplicates, or contradict each other. Many pairs do neither.

It splits words in its own way, since signs, operators and stop words can turn the advice around.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import product

from ralph_mem.model.memory import SIGNAL_TYPES, Memory, casefold
from ralph_mem.text.similarity import common_ends, full_text
from ralph_mem.text.words import STOP_WORDS

# A duplicate is dropped, so a word is here only if no advice can turn on it.
_MEANINGLESS = frozenset({"the", "an", "again", "also", "please", "really"})
# "A" is also a name, as in "plan A" and "a or b".
_ARTICLE = re.compile(
    r"(?:(?<!\S)a|(?:^|(?<=[.:!?]\s))A)\s+(?=[^\s<>=+*/-])(?!(?:not|and|or|is|to|before|after|over)\b)"
)
_PUNCTUATION = re.compile(r"""(?x)
    (?<![\s.])[.:!?]+(?=[\s"'`)*]|$)     # The end of a clause, but not of `cd ..`
    | (?<!\d),|,(?!\d)                   # A comma outside a number
    | (?<=\w)[-_](?=[^\W\d])             # What joins words
    | (?<=[^\d\s])\s+-+\s+(?=\D)         # A dash
    | (?<!\S)\*\*(?=\w)|(?<=\w)\*\*(?!\w)
    | ["'`;()\u00ab\u00bb\u2014\u2018\u201c\u201d\u0964\u3001\u3002]
""")
# Operators, and the characters of scripts that have no spaces, are words by themselves.
_WORD = re.compile(r"[<>=!]=|[<>=]|[-+]?\d+(?:[.,:/-]\d+)*|[^\s<>=\d]+")
_UNSPACED_FROM = "\u3040"

_NOT = "not"
_NEGATIONS = frozenset(
    """
    not no never non nor neither without nicht kein keine nie niemals ne pas jamais não nunca niet geen
    не нет никогда नहीं मत 不 没 别 勿
    """.split()
)
_NEGATING_PREFIXES = ("un", "dis", "non")
# Stop words that advice can turn on. Other stop words differ between two wordings of the same thing.
_DECISIVE = frozenset("after all and before both can from may must only or should some to until".split())
_GRAMMAR = STOP_WORDS - _DECISIVE - _NEGATIONS
# What may come or go with a negation, as in "must not" and "no longer".
_BESIDE_NEGATION = frozenset("not always can ever longer anymore may must should".split())
_JOINING = ("and", "or")
_OPENING_CONDITION = re.compile(r"(?i)(?:when|if)\b[^,]*,")
# A correction changes few places, and few words at each. A text that changes more is another text.
_MOST_SWAPS = 2
_LONGEST_SWAP = 2
_LONGEST_EXCHANGE = 4
# Lining up two texts takes quadratic time, so beyond this many words we do not try.
_LONGEST_DIFFERENCE = 1000


def is_duplicate(one: Memory, other: Memory) -> bool:
    """Whether they have the same words in the same order, apart from case, punctuation and meaningless words."""
    return _words(full_text(one)) == _words(full_text(other))


def disagree(one: Memory, other: Memory) -> bool:
    """Whether one memory negates a similar one, swaps a word or number, or has two things change places."""
    if _records_an_event(one) or _records_an_event(other):
        return False
    our_words, their_words = _words(full_text(one)), _words(full_text(other))
    # The order is fixed, since lining up can give another result the other way round.
    ours, theirs = sorted([_claim(our_words, their_words), _claim(their_words, our_words)])
    start, end = common_ends(ours, theirs)
    ours, theirs = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    if max(len(ours), len(theirs)) > _LONGEST_DIFFERENCE:
        return False
    if sorted(ours) == sorted(theirs) and _have_changed_places(ours, theirs):
        return True
    changes = list(_changes(ours, theirs))
    if any(_negates(old, new) for old, new in changes):
        return not _is_moved_negation(ours, theirs)
    swaps = {(tuple(old), tuple(new)) for old, new in changes if old and new}
    if _advise_the_same(one, other) and all("".join(old + new).isalpha() for old, new in swaps):
        return False
    return len(swaps) <= _MOST_SWAPS and any(_is_swap(old, new) for old, new in swaps)


def _records_an_event(memory: Memory) -> bool:
    return memory.memory_type in SIGNAL_TYPES or memory.is_run_log


def _advise_the_same(one: Memory, other: Memory) -> bool:
    """Whether both are "When …, do this" with the same advice. Another name in the condition is only another case."""
    ours, theirs = _OPENING_CONDITION.match(one.content), _OPENING_CONDITION.match(other.content)
    if ours is None or theirs is None:
        return False
    return _words(one.content[ours.end() :]) == _words(other.content[theirs.end() :])


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[str, ...]:
    """The words that carry meaning, in order, with their signs and symbols."""
    if text.isupper():
        text = text.lower()
    text = casefold(_ARTICLE.sub("", text)).replace("\u2019", "'")
    text = text.replace("can't", "can not").replace("cannot", "can not").replace("won't", "will not")
    text = _PUNCTUATION.sub(" ", text.replace("n't", " not"))
    words: list[str] = []
    for word in _WORD.findall(text):
        if max(word) >= _UNSPACED_FROM:
            words.extend(word)
        elif word not in _MEANINGLESS:
            words.append(word)
    return tuple(words)


def _claim(words: tuple[str, ...], other_words: tuple[str, ...]) -> list[str]:
    """The words without grammar, and with each negation as "not". "Unsafe" is "not safe" if the other has "safe"."""
    others = set(other_words)
    claim = []
    for word in words:
        if word in _NEGATIONS:
            claim.append(_NOT)
        elif negated := _negated_by(word, others):
            claim += [_NOT, _stem(negated)]
        elif word not in _GRAMMAR or (len(word) == 1 and word != "s"):
            claim.append(_stem(word))
    return claim


def _negated_by(word: str, others: set[str]) -> str | None:
    for prefix in _NEGATING_PREFIXES:
        rest = word.removeprefix(prefix)
        if rest != word and rest in others and rest not in STOP_WORDS:
            return rest
    return None


def _stem(word: str) -> str:
    """An English word without its ending, so that "uses" and "used" are no swap. Short words are often names."""
    if word in _BESIDE_NEGATION or word in _DECISIVE or word == "https":
        return word
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) >= len(ending) + 2:
            return word.removesuffix(ending)
    return word


def _have_changed_places(ours: list[str], theirs: list[str]) -> bool:
    """Whether the first and last few words are exchanged around a middle that is more than "and" or "or"."""
    for head, tail in product(range(1, _LONGEST_EXCHANGE + 1), repeat=2):
        middle = ours[head:-tail]
        if middle and theirs == ours[-tail:] + middle + ours[:head]:
            return middle[0] not in _JOINING
    return False


def _changes(ours: list[str], theirs: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """At each place where they differ, our words and theirs."""
    if set(ours).isdisjoint(theirs):
        yield ours, theirs
        return
    for kind, our_start, our_end, their_start, their_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        if kind != "equal":
            yield ours[our_start:our_end], theirs[their_start:their_end]


def _negates(old: list[str], new: list[str]) -> bool:
    """Whether a negation comes or goes by itself. With other words, as in ", not spaces", it only adds detail."""
    return (_NOT in old) != (_NOT in new) and _BESIDE_NEGATION.issuperset(old + new)


def _is_moved_negation(ours: list[str], theirs: list[str]) -> bool:
    """Whether only the order differs, and a negation leads, as in "never X on Fridays" and "on Fridays, never X"."""
    return sorted(ours) == sorted(theirs) and _NOT in (ours[0], theirs[0])


def _is_swap(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    return max(len(old), len(new)) <= _LONGEST_SWAP and "".join(old) != "".join(new)
