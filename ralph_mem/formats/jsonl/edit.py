"""Editing JSON text, so that only the values that change are written anew.

This is the standard library's `json`: it tells where a value ends, keeps integers of any size, and
spells new values as RaiSE does. orjson does none of the three.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[ \t\r\n]*")


class _Member(NamedTuple):
    """An item of an array, or a key and its value."""

    #: None in an array.
    key: str | None
    #: The white space before it.
    lead: str
    #: The key and the colon as they are written.
    label: str
    #: The value as it is written.
    source: str
    value: Any
    #: The white space after it.
    trail: str


def patch_object(source: str, change: Callable[[Any], Any]) -> str:
    """Rewrite `source` to hold `change(value)`. Raises ValueError if it is not JSON."""
    old = json.loads(source)
    start = _skip_space(source, 0)
    end = len(source.rstrip(" \t\r\n"))
    line_break = next((each for each in ("\r\n", "\n") if each in source), "")
    indent = re.search(r"\n([ \t]+)", source)
    patched = _patched(source[start:end], old, change(old), margin=line_break, step=indent[1] if indent else "  ")
    return source[:start] + patched + source[end:]


def _patched(source: str, old: Any, new: Any, margin: str, step: str) -> str:
    """The `source` of `old`, changed to hold `new`.

    `margin` is the white space before this value's member; without a line break, it stays on one line.
    `step` is one level of indentation.
    """
    is_same_type = type(old) is type(new)
    if old is new or (is_same_type and old == new):
        return source
    both_have_members = is_same_type and isinstance(old, dict | list) and old and new
    if not both_have_members:
        return _written(new, margin, step)

    members = list(_members(source))
    # New members are set off like the last one, unless that only follows the opening bracket.
    lead = members[-1].lead
    if len(members) == 1 and "\n" not in lead:
        lead = " "
    if isinstance(new, dict):
        kept = [
            member._replace(source=_patched(member.source, member.value, new[member.key], member.lead, step))
            for member in members
            if member.key in new
        ]
        added = [f"{json.dumps(key)}: {_written(value, lead, step)}" for key, value in new.items() if key not in old]
    else:
        kept = _kept_in_array(members, new)
        added = [_written(value, lead, step) for value in new[len(kept) :]]

    parts = [member.lead + member.label + member.source for member in kept]
    parts += [lead + text for text in added]
    opening = source[0] + members[0].lead
    closing = members[-1].trail + source[-1]
    return opening + ",".join(parts).lstrip() + closing


def _kept_in_array(members: list[_Member], new: list[Any]) -> list[_Member]:
    """The members that, in their old order, make up the start of `new`."""
    kept: list[_Member] = []
    for member in members:
        if len(kept) == len(new):
            break
        wanted = new[len(kept)]
        # The one NaN that `json` reads is not equal to itself.
        if wanted is member.value or wanted == member.value:
            kept.append(member)
    return kept


def _written(value: Any, margin: str, step: str) -> str:
    if "\n" not in margin:
        return json.dumps(value)
    return json.dumps(value, indent=step).replace("\n", margin)


def _members(source: str) -> Iterator[_Member]:
    """The members of an object or array that has some."""
    position = 1
    while position < len(source):
        start = value_start = _skip_space(source, position)
        key = None
        if source[0] == "{":
            key, key_end = _DECODER.raw_decode(source, start)
            colon = _skip_space(source, key_end)
            value_start = _skip_space(source, colon + 1)
        value, value_end = _DECODER.raw_decode(source, value_start)
        comma_or_bracket = _skip_space(source, value_end)
        lead, label, trail = source[position:start], source[start:value_start], source[value_end:comma_or_bracket]
        yield _Member(key, lead, label, source[value_start:value_end], value, trail)
        position = comma_or_bracket + 1


def objects_in(line: str) -> Iterator[tuple[int, int, Any]]:
    """Each value on a line, with where it starts and ends. Raises ValueError at the first damage."""
    position = _skip_space(line, 0)
    while position < len(line):
        value, end = _DECODER.raw_decode(line, position)
        yield position, end, value
        position = _skip_space(line, end)


def _skip_space(source: str, position: int) -> int:
    space = _SPACE.match(source, position)
    return space.end() if space else position
