"""A note's YAML front matter: read with every scalar as text, and edited one key at a time."""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.text import Splice, join_lines, readable, splice
from ralph_mem.model.limits import MAX_NESTING, MAX_YAML_VALUES

_BASE_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# A top-level key and the lines of its value: those that are indented, or list items, up to the last such.
_KEY = (
    rb"""(?m)^["']?([^\s#:"'-][^:"'\n]*)["']?[ \t]*:([^\n]*)\n"""
    rb"((?:(?:[ \t\r]*\n|#.*\n)*+(?:[ \t]+\S|-[ \r\n])[^\n]*\n?)*+)"
)
_TRAILING_COMMENT = rb"""[ \t]*+(?:"[^"]*"|'[^']*'|(?!#)\S++)?+(?:[ \t]*+(?!#)\S++)*+([ \t]*#[^\r]*)"""


class _Loader(_BASE_LOADER):  # type: ignore[misc]
    """Leaves `no`, `1.10` and `12:30` as they were typed, where YAML 1.1 would convert them."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        return None if not node.style and node.value in ("", "null", "~") else str(node.value)


def load(source: bytes) -> Fields:
    """Raises ValueError, with the reason, unless `source` is a YAML mapping within the limits."""
    text = re.sub(r"(?m)^([\w-]+:)\xa0", r"\1 ", readable(source))
    try:
        _check_limits(text)
        value = YAMLHandler().load(text, Loader=_Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML ({getattr(error, 'problem', None) or 'unreadable characters'})") from None
    if value and not isinstance(value, dict):
        raise ValueError("not a list of keys and values")
    return lower_keys(value or {})


def _check_limits(text: str) -> None:
    """Measure the value from its events, before anything is built or any alias is followed."""
    if len(text) < MAX_YAML_VALUES and "*" not in text and sum(map(text.count, "[{-:?")) < MAX_NESTING:
        return
    sizes: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    count = deepest = 0
    for event in yaml.parse(text, Loader=_Loader):
        size, depth = sizes.get(event.anchor, (1, 0)) if isinstance(event, yaml.AliasEvent) else (1, 0)
        count += size
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = opened.pop()
            sizes[anchor] = count - count_before, deepest - len(opened)
        deepest = max(deepest, len(opened) + depth)
        if deepest > MAX_NESTING:
            raise ValueError(f"nested more than {MAX_NESTING} levels deep")
        if count > MAX_YAML_VALUES:
            raise ValueError(f"over the limit of {MAX_YAML_VALUES:,} values, with aliases expanded")


def dump(fields: Mapping[str, Any], newline: bytes) -> bytes:
    if not fields:
        return b""
    text = YAMLHandler().export(dict(fields), sort_keys=False, width=1 << 30)
    return join_lines(text.split("\n"), newline)


def patch(source: bytes, changes: Mapping[str, Any], newline: bytes) -> bytes:
    """Set these keys, or remove those whose value is None. Other keys, comments and order stay.

    Raises ValueError if the header is written in a way that cannot be edited key by key.
    """
    blocks = {readable(match[1]).strip().lower(): match for match in re.finditer(_KEY, source)}
    splices = []
    for key, value in changes.items():
        block = blocks.get(key)
        new = b"" if value is None else dump({readable(block[1]) if block else key: value}, newline)
        if block is None:
            splices.append(Splice(len(source), len(source), new))
            continue
        new = _with_trailing_comments(new, block, newline)
        comments = re.findall(rb"(?m)^[ \t]*#.*\n", b"" if block[2].strip()[:1] in (b"|", b">") else block[3])
        splices.append(Splice(*block.span(), new + b"".join(comments)))
    patched = splice(source, splices)
    expected = {key: value for key, value in load(source).items() if key not in changes}
    expected |= load(dump({key: value for key, value in changes.items() if value is not None}, b"\n"))
    if load(patched) != expected:
        raise ValueError("written in a style that cannot be edited one key at a time")
    return patched


def _with_trailing_comments(new: bytes, old: re.Match[bytes], newline: bytes) -> bytes:
    """A key's new lines, with the comments that followed the key and those list items that stay."""

    def split(value: bytes) -> tuple[bytes, bytes]:
        if not (match := re.match(_TRAILING_COMMENT, value)):
            return value.strip(b" \t\r'\""), b""
        return value[: match.start(1)].strip(b" \t'\""), match[1] if match[1][:1].isspace() else b"  " + match[1]

    by_item = dict(map(split, re.findall(rb"(?m)^[ \t]*- (.*)", old[3])))
    lines = new.split(newline)[:-1]
    comments = [by_item.get(split(line[2:])[0], b"") if line.startswith(b"- ") else b"" for line in lines]
    comments[:1] = [split(old[2])[1]]
    return b"".join(line + comment + newline for line, comment in zip(lines, comments, strict=False))
