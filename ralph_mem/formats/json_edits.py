"""Editing JSON text so that only the values that change are written anew.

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
    #: None in an array.
    key: str | None
    lead: str
    label: str
    source: str
    value: Any
    trail: str


def dumps(value: object) -> str:
    """One line in RaiSE's spelling, which also escapes the separators that `rai` takes for line ends."""
    return json.dumps(value)


def patch(source: str, change: Callable[[Any], Any]) -> str:
    """Rewrite `source` to hold `change(value)`. Raises ValueError if it is not JSON."""
    old = json.loads(source)
    start, end = _skip(source, 0), len(source.rstrip(" \t\r\n"))
    first_indent = re.search(r"\r?\n[ \t]+", source)
    step = first_indent[0].lstrip("\r\n") if first_indent else "  "
    margin = next((end for end in ("\r\n", "\n") if end in source), "")
    return source[:start] + _patched(source[start:end], old, change(old), margin, step) + source[end:]


def _patched(source: str, old: Any, new: Any, margin: str, step: str) -> str:
    """`margin` is the white space before this value's member; without a line break, it stays on one line."""
    if old is new or (old == new and type(old) is type(new)):
        return source
    if not (old and new and type(old) is type(new) and isinstance(old, dict | list)):
        return _written(new, margin, step)
    members = list(_members(source))
    lead = members[-1].lead if len(members) > 1 or "\n" in members[-1].lead else " "
    if isinstance(new, dict):
        kept = [
            member._replace(source=_patched(member.source, member.value, new[member.key], member.lead, step))
            for member in members
            if member.key in new
        ]
        added = [f"{dumps(key)}: {_written(value, lead, step)}" for key, value in new.items() if key not in old]
    else:
        kept = []
        for member in members:
            if new[len(kept) : len(kept) + 1] == [member.value]:
                kept.append(member)
        added = [_written(value, lead, step) for value in new[len(kept) :]]
    parts = [member.lead + member.label + member.source for member in kept] + [lead + text for text in added]
    return source[0] + members[0].lead + ",".join(parts).lstrip() + members[-1].trail + source[-1]


def _written(value: Any, margin: str, step: str) -> str:
    return json.dumps(value, indent=step).replace("\n", margin) if "\n" in margin else dumps(value)


def _members(source: str) -> Iterator[_Member]:
    position = 1
    while position < len(source):
        start = value_start = _skip(source, position)
        key = None
        if source[0] == "{":
            key, after_key = _DECODER.raw_decode(source, start)
            value_start = _skip(source, _skip(source, after_key) + 1)
        value, end = _DECODER.raw_decode(source, value_start)
        after = _skip(source, end)
        lead, label = source[position:start], source[start:value_start]
        yield _Member(key, lead, label, source[value_start:end], value, source[end:after])
        position = after + 1


def objects_in(line: str) -> Iterator[tuple[int, int, Any]]:
    """Each value on a line, with where it starts and ends. Raises ValueError at the first damage."""
    position = _skip(line, 0)
    while position < len(line):
        value, end = _DECODER.raw_decode(line, position)
        yield position, end, value
        position = _skip(line, end)


def _skip(source: str, position: int) -> int:
    match = _SPACE.match(source, position)
    return match.end() if match else position
