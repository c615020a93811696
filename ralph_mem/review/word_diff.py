"""The words in which two texts differ, marked as `git diff --word-diff` marks them."""

from difflib import SequenceMatcher

from ralph_mem.text.similarity import common_ends

_CONTEXT_WORDS = 6
# Matching takes quadratic time, so a longer stretch of changes is given as one replacement.
_MAX_MATCHED_WORDS = 1000
_MAX_CHANGED_CHARACTERS = 400


def changed_words(old: str, new: str) -> str:
    """Such as "Retry [-three-] {+five+} times". Long stretches are cut. Empty if only white space differs."""
    old_words, new_words = old.split(), new.split()
    if old_words == new_words:
        return ""
    start, end = common_ends(old_words, new_words)
    old_middle = old_words[start : len(old_words) - end]
    new_middle = new_words[start : len(new_words) - end]

    parts = []
    if start > _CONTEXT_WORDS:
        parts.append("…")
    parts += old_words[:start][-_CONTEXT_WORDS:]
    parts += _marked(old_middle, new_middle)
    parts += old_words[len(old_words) - end :][:_CONTEXT_WORDS]
    if end > _CONTEXT_WORDS:
        parts.append("…")
    return " ".join(parts)


def _marked(old: list[str], new: list[str]) -> list[str]:
    if max(len(old), len(new)) > _MAX_MATCHED_WORDS:
        return _replacement(old, new)
    parts = []
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        words = old[old_start:old_end]
        if action != "equal":
            parts += _replacement(words, new[new_start:new_end])
        elif len(words) > 2 * _CONTEXT_WORDS:
            parts += [*words[:_CONTEXT_WORDS], "…", *words[-_CONTEXT_WORDS:]]
        else:
            parts += words
    return parts


def _replacement(old: list[str], new: list[str]) -> list[str]:
    parts = []
    if old:
        parts.append("[-" + _joined(old) + "-]")
    if new:
        parts.append("{+" + _joined(new) + "+}")
    return parts


def _joined(words: list[str]) -> str:
    text = " ".join(words)
    if len(text) > _MAX_CHANGED_CHARACTERS:
        return text[:_MAX_CHANGED_CHARACTERS] + "…"
    return text
