"""Keeping credentials from agents, except those that were stored with --allow-secret."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from ralph_mem.model import credentials, ids
from ralph_mem.model.memory import Memory

# Enough digests to tell one credential from another, and too few to confirm a guess at one.
_DIGESTS = 1 << 16
# A row of stars, or the few that stand for a short password in a URL.
_STARS = r"\*{3,}|:\*+@"


def masked(memory: Memory) -> Memory:
    """`memory` with stars in place of its credentials, or the same object if it has none to mask.

    Each text keeps its length and its white space, so an offset into it stays true.
    """
    if not any(map(credentials.kind_in, texts_of(memory))):
        return memory
    result = _with_texts(memory, partial(masked_text, allowed=memory.allowed_secrets))
    if result == memory:
        return memory
    return result


def masked_text(text: str, allowed: Collection[str] = ()) -> str:
    """`text` with stars in place of each credential whose digest is not `allowed`."""
    spans = [match.span("secret") for _, match in credentials.found_in(text) if digest(match) not in allowed]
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


def has_stars_for_credential(text: str, stored: Memory) -> bool:
    """Whether `text` seems to be copied from the masked form of `stored`. A copy may have miscounted the stars."""
    if masked(stored) is stored:
        return False
    own_stars = re.findall(_STARS, "\n".join(texts_of(stored)))
    return any(stars not in own_stars for stars in re.findall(_STARS, text))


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


def _with_texts(memory: Memory, change: Callable[[str], str]) -> Memory:
    """A copy with `change` made to each of `texts_of(memory)`."""

    def changed(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, dict):
            return {changed(key): changed(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(changed, value))
        return value

    ballots = tuple(each._replace(source=changed(each.source), why=changed(each.why)) for each in memory.votes.ballots)
    return replace(
        memory,
        content=change(memory.content),
        tags=tuple(map(change, memory.tags)),
        files=tuple(map(change, memory.files)),
        title=changed(memory.title),
        url=changed(memory.url),
        subtype=changed(memory.subtype),
        task=changed(memory.task),
        links=tuple(link._replace(other=change(link.other), why=changed(link.why)) for link in memory.links),
        votes=memory.votes._replace(ballots=ballots),
        details=changed(dict(memory.details)),
    )
