"""Putting stars in place of credentials, except those that were stored with --allow-secret."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from ralph_mem.model import credentials, ids
from ralph_mem.model.memory import Memory

_Value = TypeVar("_Value")
# Enough digests to tell one credential from another, and too few to confirm a guess at one.
_DIGESTS = 1 << 16
# A row of stars, or the few that stand for a short password in a URL.
_STARS = r"\*{3,}|:\*+@"


def masked(value: _Value, allowed: Collection[str] = ()) -> _Value:
    """A copy of a text, a memory or any records and lists of them, with stars in place of each credential.

    A record's `allowed_secrets` covers the texts inside it. Each text keeps its length and its white space, so an
    offset into it stays true. A text or a memory that has nothing to mask is returned itself.
    """
    allowed = getattr(value, "allowed_secrets", allowed)
    copy: Any = value
    if isinstance(value, str):
        copy = masked_text(value, allowed)
    elif isinstance(value, Memory) and not _has_any_to_mask(value):
        pass
    elif is_dataclass(value) and not isinstance(value, type):
        copy = replace(value, **{each.name: masked(getattr(value, each.name), allowed) for each in fields(value)})
    elif isinstance(value, dict):
        copy = value.copy()
        copy.clear()
        copy.update({masked(key, allowed): masked(item, allowed) for key, item in value.items()})
    elif isinstance(value, list | tuple):
        # A named tuple is made from its items by `_make`.
        copy = getattr(value, "_make", type(value))([masked(item, allowed) for item in value])
    result: _Value = copy
    return result


def _has_any_to_mask(memory: Memory) -> bool:
    text = "\0 ".join([memory.id, *memory.doubts, *texts_of(memory)])
    return masked_text(text, memory.allowed_secrets) is not text


def masked_text(text: str, allowed: Collection[str] = ()) -> str:
    """`text` with stars in place of each credential whose digest is not `allowed`."""
    spans = [match.span("secret") for _, match in credentials.found_in(text) if digest(match) not in allowed]
    if not spans:
        return text
    parts = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            parts.append(text[done:start])
            parts.append(re.sub(r"\S", "*", text[max(start, done) : end]))
            done = end
    return "".join(parts) + text[done:]


def allowing_all(memory: Memory) -> Memory:
    """`memory` with each credential that it now holds allowed, and no other."""
    return replace(memory, allowed_secrets=_digests_in(memory))


def without_unused_digests(memory: Memory) -> Memory:
    """`memory` with no trace of the allowed credentials that it no longer holds."""
    if not memory.allowed_secrets:
        return memory
    held = _digests_in(memory)
    return replace(memory, allowed_secrets=tuple(each for each in memory.allowed_secrets if each in held))


def has_stars_for_credential(before: Memory, after: Memory) -> bool:
    """Whether `after` seems to be written from the masked form of `before`. A copy may have miscounted the stars."""
    was_held, is_held = (Counter(digest(match) for _, match in credentials_in(memory)) for memory in (before, after))
    if set(was_held - is_held) <= set(before.allowed_secrets):
        return False
    old_stars, new_stars = (re.findall(_STARS, "\n".join(texts_of(memory))) for memory in (before, after))
    return bool(Counter(new_stars) - Counter(old_stars))


def credentials_in(memory: Memory) -> list[tuple[str, re.Match[str]]]:
    """The kind and the match of each credential in any text of a memory, allowed or not."""
    found: list[tuple[str, re.Match[str]]] = []
    for text in texts_of(memory):
        found += credentials.found_in(text)
    return found


def _digests_in(memory: Memory) -> tuple[str, ...]:
    return tuple(sorted({digest(match) for _, match in credentials_in(memory)}))


def digest(credential: re.Match[str]) -> str:
    """What `Memory.allowed_secrets` holds for a credential. White space is left out, since editors change it."""
    secret = "".join(credential["secret"].split())
    return f"{ids.digest(secret) % _DIGESTS:04x}"


def texts_of(memory: Memory) -> list[str]:
    """Every text in a memory that a person may have written."""
    labels = (memory.title, memory.url, memory.subtype, memory.task)
    texts = [memory.content, *memory.tags, *memory.files, *filter(None, labels)]
    for link in memory.links:
        texts += _texts_in([link.other, link.why])
    for ballot in memory.votes.ballots:
        texts += _texts_in([ballot.source, ballot.why])
    if memory.details:
        texts += _texts_in(dict(memory.details))
    return texts


def _texts_in(value: object) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        value = [*value, *value.values()]
    texts = []
    if isinstance(value, list):
        for item in value:
            texts += _texts_in(item)
    return texts
