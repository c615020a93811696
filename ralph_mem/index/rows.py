"""The index's tables, and how a memory is kept in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from ralph_mem.model import ids
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, concept
from ralph_mem.model.votes import NO_VOTES
from ralph_mem.model.words import indexable

#: Raise it whenever a table, a parser or the splitting of words changes.
VERSION = 1

SCHEMA = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, key TEXT UNIQUE, stamp TEXT, warnings TEXT);
CREATE TABLE pages (id INTEGER PRIMARY KEY, source INTEGER, key TEXT, position INTEGER, is_sound INTEGER);
CREATE INDEX pages_by_source ON pages (source);
CREATE TABLE memories (
    page INTEGER, tier INTEGER, scope INTEGER, branch TEXT, concept INTEGER, title_key TEXT, is_pinned INTEGER,
    id TEXT, type TEXT, created TEXT, tags TEXT, title TEXT, rest TEXT, content TEXT
);
CREATE INDEX memories_by_page ON memories (page);
CREATE INDEX memories_by_id ON memories (id, tier, scope);
CREATE INDEX memories_by_concept ON memories (concept, tier, scope);
CREATE INDEX memories_by_title ON memories (title_key) WHERE title_key IS NOT NULL;
CREATE INDEX pinned_memories ON memories (is_pinned) WHERE is_pinned;
CREATE TABLE annotations (page INTEGER, tier INTEGER, id TEXT, fields TEXT);
CREATE INDEX annotations_by_page ON annotations (page);
CREATE INDEX annotations_by_id ON annotations (id);
CREATE TABLE edges (page INTEGER, tier INTEGER, owner TEXT, kind TEXT, target TEXT, why TEXT);
CREATE INDEX edges_by_page ON edges (page);
CREATE INDEX edges_by_target ON edges (target, kind);
CREATE VIRTUAL TABLE words USING fts5 (
    title, tags, body, tokenize='porter unicode61 remove_diacritics 2'
)
"""

#: What `read_memory` takes, from `memories` named `m`. A line in this checkout's side file
#: also applies to another worktree's memory.
COLUMNS = """
    m.scope, m.branch, m.id, m.type, m.created, m.tags, m.title, m.rest, m.content,
    (SELECT group_concat(fields, char(10)) FROM annotations a WHERE a.id = m.id AND a.tier IN (m.tier, m.scope))
"""

TAG_SEPARATOR = "\x1f"
_SCOPES = list(Scope)
_TYPES = {kind.value: kind for kind in MemoryType}
_REFERENCE = (
    r"\b(mem-[0-9]+-[0-9A-Za-z]+(?:-\w+)*|(?:PAT|CAL|SES|BASE)(?:-\w+)+)"
    r"|\[\[([^\[\]\n|]+)(?:\|[^\[\]\n]*)?\]\]"
)
_LONGEST_HEADLINE = 200
_SEARCHED_DETAILS = ("outcomes", "notes", "learned_from")


def memory_columns(memory: Memory) -> tuple[Any, ...]:
    """The columns of `memories` from `concept` on."""
    # Two sessions or calibrations with one name are still two events.
    event = (str(memory.created), repr(memory.details)) if memory.memory_type in SIGNAL_TYPES else ()
    return (
        ids.digest(text, *event) if (text := concept(memory.content)) else None,
        concept(memory.title) if memory.title else None,
        memory.pinned,
        memory.id,
        memory.memory_type.value,
        memory.created.isoformat() if memory.created else None,
        TAG_SEPARATOR.join(memory.tags),
        memory.title,
        _rest(memory),
        memory.content,
    )


def _rest(memory: Memory) -> str | None:
    """What the other columns do not hold. Most memories have nothing, and are read without orjson."""
    others = (memory.links, memory.files, memory.task, memory.url, memory.updated, memory.supersedes)
    if not (any(others) or memory.overrides or memory.subtype or memory.details or memory.votes != NO_VOTES):
        return None
    return packed(memory)


def packed(memory: Memory) -> str:
    import orjson

    from ralph_mem.formats.fields import side_fields, without_empty

    return orjson.dumps(side_fields(memory) | without_empty({"subtype": memory.subtype})).decode()


def read_memory(row: Sequence[Any]) -> Memory:
    scope, branch, memory_id, kind, created, tags, title, rest, content, side_lines = row
    memory = Memory(
        memory_id,
        _TYPES[kind],
        content,
        tuple(tags.split(TAG_SEPARATOR)) if tags else (),
        date.fromisoformat(created) if created else None,
        scope=_SCOPES[scope],
        title=title,
        branch=branch,
    )
    return _with_extras(memory, rest, side_lines) if rest or side_lines else memory


def _with_extras(memory: Memory, rest: str | None, side_lines: str | None) -> Memory:
    import orjson

    from ralph_mem.formats.fields import with_extras

    if rest:
        fields = orjson.loads(rest)
        memory = with_extras(replace(memory, subtype=fields.get("subtype")), fields)
    for line in side_lines.split("\n") if side_lines else ():
        memory = with_extras(memory, orjson.loads(line))
    return memory


def searched_words(memory: Memory) -> tuple[str, str, str]:
    """The columns of `words`. A short first line with more below it serves as a title."""
    first_line, _, more = memory.content.partition("\n")
    title = memory.title or (first_line if more and len(first_line) < _LONGEST_HEADLINE else "")
    details = (str(memory.details[key]) for key in _SEARCHED_DETAILS if key in memory.details)
    return (
        indexable(title),
        indexable(" ".join([*memory.tags, *memory.files])),
        indexable(" ".join([memory.content, *details])),
    )


def edges_of(memory: Memory) -> Iterator[tuple[str, str, str | None]]:
    """The kind, target and reason of each way in which a memory points at another."""
    yield from (("from" if link.inbound else "to", link.other, link.why) for link in memory.links)
    yield from (("supersedes", target, None) for target in memory.supersedes)
    yield from (("overrides", target, None) for target in memory.overrides)
    if any(hint in memory.content for hint in ("mem-", "[[", "PAT-", "CAL-", "SES-", "BASE-")):
        for memory_id, title in dict.fromkeys(re.findall(_REFERENCE, memory.content)):
            yield ("mention", memory_id, None) if memory_id else ("title", concept(title), None)
