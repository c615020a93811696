"""The words in which two texts differ."""

from difflib import SequenceMatcher

from ralph_mem.text.similarity import common_ends

#: Some words after their sign: "-" if only the old text has them, "+" if only the new, and else "".
Piece = tuple[str, str]

_CONTEXT_WORDS = 6
# Matching takes quadratic time, so a longer stretch of changes is given as one replacement.
_MAX_MATCHED_WORDS = 1000
_MAX_CHANGED_CHARACTERS = 400
_MARKS = {"": "{}", "-": "[-{}-]", "+": "{{+{}+}}"}


def changed_words(old: str, new: str) -> str:
    """As `git diff --word-diff` marks them: "Retry [-three-] {+five+} times"."""
    return " ".join(_MARKS[sign].format(words) for sign, words in diff_words(old, new))


def diff_words(old: str, new: str) -> list[Piece]:
    """Long stretches are cut. Empty if only white space differs."""
    old_words, new_words = old.split(), new.split()
    if old_words == new_words:
        return []
    start, end = common_ends(old_words, new_words)
    before = ["…"] * (start > _CONTEXT_WORDS) + old_words[:start][-_CONTEXT_WORDS:]
    after = old_words[len(old_words) - end :][:_CONTEXT_WORDS] + ["…"] * (end > _CONTEXT_WORDS)
    middle = _compare(old_words[start : len(old_words) - end], new_words[start : len(new_words) - end])
    return [(sign, words) for sign, words in [("", " ".join(before)), *middle, ("", " ".join(after))] if words]


def _compare(old: list[str], new: list[str]) -> list[Piece]:
    if max(len(old), len(new)) > _MAX_MATCHED_WORDS:
        return [("-", _shorten(old)), ("+", _shorten(new))]
    pieces = []
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        words = old[old_start:old_end]
        if action != "equal":
            pieces += [("-", _shorten(words)), ("+", _shorten(new[new_start:new_end]))]
        elif len(words) > 2 * _CONTEXT_WORDS:
            pieces.append(("", " ".join([*words[:_CONTEXT_WORDS], "…", *words[-_CONTEXT_WORDS:]])))
        else:
            pieces.append(("", " ".join(words)))
    return pieces


def _shorten(words: list[str]) -> str:
    text = " ".join(words)
    if len(text) > _MAX_CHANGED_CHARACTERS:
        return text[:_MAX_CHANGED_CHARACTERS] + "…"
    return text
