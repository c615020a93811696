"""How a memory is kept in the index's tables."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from ralph_mem.index import tiers
from ralph_mem.model import ids
from ralph_mem.model.memory import BACKGROUND, NO_VOTES, SIGNAL_TYPES, Memory, MemoryType, Scope, casefold, concept

OWN_COLUMNS = "m.scope, m.tier, m.branch, m.id, m.type, m.created, m.tags, m.title, m.rest, m.content"
#: What `read_memory` takes, from `memories` named `m`. A line in this checkout's side file
#: also applies to another worktree's memory.
COLUMNS = f"""
    {OWN_COLUMNS},
    (SELECT group_concat(fields, char(10)) FROM annotations a WHERE a.id = m.id AND a.tier IN (m.tier, m.scope))
"""
IN_FILE_ORDER = """
    (SELECT s.key || printf('%09d', p.position) FROM pages p JOIN sources s ON s.id = p.source WHERE p.id = m.page),
    m.rowid
"""

TAG_SEPARATOR = "\x1f"
_SCOPES = list(Scope)
_TYPES = {kind.value: kind for kind in MemoryType}
# Most texts have none of these, and then need no expression.
_REFERENCE_HINTS = ("mem-", "[[", "PAT-", "CAL-", "SES-", "BASE-")
#: An id, or a [[title]] or [[title|label]].
REFERENCE = (
    r"\b(mem-[0-9]+-[0-9A-Za-z]+(?:-\w+)*|(?:PAT|CAL|SES|BASE)(?:-\w+)+)"
    r"|\[\[([^\[\]\n|]+)(?:\|[^\[\]\n]*)?\]\]"
)


def define_functions(connection: sqlite3.Connection) -> None:
    """SQLite folds the case of ASCII only. The second argument of each function is folded already."""
    connection.create_function("holds_text", 2, _holds_text)
    connection.create_function("shares_tag", 2, _shares_tag)


def _holds_text(column: str, folded: str) -> bool:
    return folded in casefold(column)


def _shares_tag(column: str, folded: str) -> bool:
    return not set(folded.split(TAG_SEPARATOR)).isdisjoint(casefold(column).split(TAG_SEPARATOR))


def memory_columns(memory: Memory) -> tuple[Any, ...]:
    """The columns of `memories` from `concept` on."""
    return (
        _concept_digest(memory),
        concept(memory.title or "") or None,
        memory.pinned,
        memory.id,
        memory.memory_type.value,
        memory.created and memory.created.isoformat(),
        TAG_SEPARATOR.join(memory.tags),
        memory.title,
        _rest(memory),
        memory.content,
    )


def _concept_digest(memory: Memory) -> int | None:
    """What the copies of one memory in two scopes share."""
    text = concept(memory.content)
    if not text:
        return None
    if memory.memory_type in SIGNAL_TYPES:
        # Two sessions or calibrations with one name are still two events.
        return ids.digest(text, str(memory.created), repr(memory.details))
    return ids.digest(text)


def _rest(memory: Memory) -> str | None:
    """What the other columns do not hold. Most memories have nothing, and are read without orjson."""
    others = (memory.links, memory.files, memory.task, memory.url, memory.updated, memory.supersedes)
    rarer = (memory.overrides, memory.allowed_secrets, memory.subtype, memory.details)
    checks = (memory.verified, memory.fingerprints, memory.accepted)
    if any(others) or any(rarer) or any(checks) or memory.votes != NO_VOTES:
        return packed(memory)
    return None


def packed(memory: Memory) -> str:
    import orjson

    from ralph_mem.formats.fields import side_fields, without_empty

    return orjson.dumps(side_fields(memory) | without_empty({"subtype": memory.subtype})).decode()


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
            memory = replace(memory, **{tiers.field_of_home(tier): home})
        if rest or side_lines:
            return _unpacked_into(memory, rest, side_lines)
        return memory
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError("a row of the index is damaged") from error


def _unpacked_into(memory: Memory, rest: str | None, side_lines: str | None) -> Memory:
    import orjson

    from ralph_mem.formats.fields import with_extras

    if rest:
        fields = orjson.loads(rest)
        memory = with_extras(replace(memory, subtype=fields.get("subtype")), fields)
    if side_lines:
        for line in side_lines.split("\n"):
            memory = with_extras(memory, orjson.loads(line))
    return memory


def edges_of(memory: Memory) -> Iterator[tuple[str, str, str | None]]:
    """The kind, target and reason of each way in which a memory points at another."""
    for link in memory.links:
        if link.inbound:
            yield "from", link.other, link.why
        else:
            yield "to", link.other, link.why
    for target in memory.supersedes:
        yield "supersedes", target, None
    for target in memory.overrides:
        yield "overrides", target, None
    if not any(hint in memory.content for hint in _REFERENCE_HINTS):
        return
    for memory_id, title in dict.fromkeys(re.findall(REFERENCE, memory.content)):
        if memory_id:
            yield "mention", memory_id, None
        else:
            yield "title", concept(title), None
