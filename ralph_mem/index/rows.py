"""How a memory is kept in a row of the index, and read from one."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import orjson

from ralph_mem.formats.fields import apply_extras, extras_fields, without_empty
from ralph_mem.index.sources import PACKAGE_TIERS, Tier
from ralph_mem.model import ids
from ralph_mem.model.memory import (
    BACKGROUND,
    EXTRA_FIELDS,
    NO_VOTES,
    SIGNAL_TYPES,
    Memory,
    MemoryType,
    Scope,
    casefold,
    text_key,
)

OWN_COLUMNS = "m.scope, m.tier, m.branch, m.id, m.type, m.created, m.tags, m.title, m.rest, m.content"
#: What `read_memory` takes, from `memories` named `m`. A line in this checkout's side file
#: also applies to another worktree's memory.
COLUMNS = f"""
    {OWN_COLUMNS},
    (SELECT group_concat(fields, char(10)) FROM extras a WHERE a.id = m.id AND a.tier IN (m.tier, m.scope))
"""
IN_FILE_ORDER = """
    (SELECT s.key || printf('%09d', p.position) FROM pages p JOIN sources s ON s.id = p.source WHERE p.id = m.page),
    m.rowid
"""

TAG_SEPARATOR = "\x1f"
_SCOPES = list(Scope)
_TYPES = {kind.value: kind for kind in MemoryType}


def define_functions(connection: sqlite3.Connection) -> None:
    """SQLite folds the case of ASCII only. The second argument of each function is folded already."""
    try:
        # A kept connection has them, and to define them again would make it prepare every statement anew.
        connection.execute("SELECT holds_text('', '')").fetchall()
    except sqlite3.OperationalError:
        connection.create_function("holds_text", 2, _holds_text)
        connection.create_function("shares_tag", 2, _shares_tag)


def _holds_text(column: str, folded: str) -> bool:
    return folded in casefold(column)


def _shares_tag(column: str, folded: str) -> bool:
    return not set(folded.split(TAG_SEPARATOR)).isdisjoint(casefold(column).split(TAG_SEPARATOR))


def memory_columns(memory: Memory) -> tuple[Any, ...]:
    """The columns of `memories` from `text_key` on."""
    return (
        _text_digest(memory),
        text_key(memory.title or "") or None,
        memory.pinned,
        memory.is_run_log or memory.memory_type in SIGNAL_TYPES,
        memory.id,
        memory.memory_type.value,
        memory.created and memory.created.isoformat(),
        TAG_SEPARATOR.join(memory.tags),
        memory.title,
        _pack_rest(memory),
        memory.content,
    )


def _text_digest(memory: Memory) -> int | None:
    """What the copies of one memory in two scopes share."""
    text = text_key(memory.content)
    if not text:
        return None
    if memory.memory_type in SIGNAL_TYPES:
        # Two sessions or calibrations with one name are still two events.
        return ids.digest(text, str(memory.created), repr(memory.details))
    return ids.digest(text)


def _pack_rest(memory: Memory) -> str | None:
    """What the other columns do not hold. Most memories have nothing."""
    has_extras = any(getattr(memory, extra.name) for extra in EXTRA_FIELDS if extra.name != "title")
    if has_extras or memory.links or memory.subtype or memory.details or memory.votes != NO_VOTES:
        return pack_extras(memory)
    return None


def pack_extras(memory: Memory) -> str:
    return orjson.dumps(extras_fields(memory) | without_empty({"subtype": memory.subtype})).decode()


def read_memory(row: Sequence[Any]) -> Memory:
    """The memory in a row of `COLUMNS`. Raises `DatabaseError` if the row is damaged."""
    memory = read_whole(row)
    if memory.path and BACKGROUND in memory.details:
        return replace(memory, details={key: value for key, value in memory.details.items() if key != BACKGROUND})
    return memory


def read_whole(row: Sequence[Any]) -> Memory:
    """As `read_memory`, with the text that a document is only found by."""
    try:
        scope, tier, home, memory_id, memory_type, created, tags, title, rest, content, side_lines = row
        memory = Memory(
            memory_id,
            _TYPES[memory_type],
            content,
            tuple(filter(None, tags.split(TAG_SEPARATOR))),
            created and date.fromisoformat(created),
            scope=_SCOPES[scope],
            title=title,
        )
        if home:
            field = "branch" if tier >= Tier.FIRST_WORKTREE else "origin" if tier >= Tier.REPOSITORY else "path"
            memory = replace(memory, in_package=tier in PACKAGE_TIERS, **{field: home})
        if rest or side_lines:
            return _unpack_extras(memory, rest, side_lines)
        return memory
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError("a row of the index is damaged") from error


def _unpack_extras(memory: Memory, rest: str | None, side_lines: str | None) -> Memory:
    if rest:
        fields = orjson.loads(rest)
        memory = apply_extras(replace(memory, subtype=fields.get("subtype")), fields)
    if side_lines:
        for line in side_lines.split("\n"):
            memory = apply_extras(memory, orjson.loads(line))
    return memory


def storable(text: str) -> str:
    """`text` without the bytes of a path or an argument that are not UTF-8, which SQLite refuses."""
    return text.encode(errors="replace").decode()
