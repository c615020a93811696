"""A note's YAML front matter: read with every scalar as text, and edited one key at a time.

People type `tags: #auth` and `title: Fix #12`, where YAML sees a comment. Such values are quoted before they are read.
"""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.text import Splice, join_lines, readable, splice
from ralph_mem.model.limits import MAX_NESTING, MAX_YAML_ALIASED_BYTES, MAX_YAML_VALUES

_BASE_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NO_LINE_WRAP = 1 << 30

_KEY_LINE = rb"""^(?P<label>["']?(?P<key>[^\s#:"'-][^:"'\n]*)["']?[ \t]*:)(?P<inline>[^\n]*)\n"""
_BLANK_OR_COMMENT_LINES = rb"(?:[ \t\r]*\n|#.*\n)*+"
_INDENTED_OR_ITEM_LINE = rb"(?:[ \t]+\S|-[ \r\n])[^\n]*\n?"
# A top-level key and the lines of its value: those that are indented, or list items, up to the last such.
_KEY_BLOCK = re.compile(rb"(?m)%s(?P<below>(?:%s%s)*+)" % (_KEY_LINE, _BLANK_OR_COMMENT_LINES, _INDENTED_OR_ITEM_LINE))
_VALUE_WITH_COMMENT = re.compile(
    rb"""[ \t]*+(?:"[^"]*"|'[^']*'|(?!#)\S++)?+"""  # a quoted string, or the first word
    rb"(?:[ \t]*+(?!#)\S++)*+"  # further words
    rb"(?P<comment>[ \t]*#[^\r]*)"
)

_PROSE_KEYS = (b"title", b"description", b"summary")
# A # with a space after it, or one that is set apart from the value.
_COMMENT = re.compile(rb"(?<![^ \t])#(?!\S)|(?:(?<=[ \t]{2})|(?<=\t))#")
_COMMENT_AFTER_TAGS = re.compile(rb"(?<![^ \t])#(?!\S)")
_HASH_BEFORE_WORD = re.compile(rb"(?<![^ \t])#(?P<first>\S)")
_HASHTAG_ITEM = re.compile(rb"(?m)^([ \t]*+-[ \t]++)#([^\s#]\S*+)")
# A value that starts with one of these is more than plain text.
_YAML_SIGNS = tuple(bytes([sign]) for sign in b"\"'[{|>&*!")


class _Loader(_BASE_LOADER):  # type: ignore[misc]
    """Leaves `no`, `1.10` and `12:30` as they were typed, where YAML 1.1 would convert them."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        is_plain = not node.style
        if is_plain and node.value in ("", "null", "~"):
            return None
        return str(node.value)


def load(source: bytes) -> Fields:
    """Raises ValueError, with the reason, unless `source` is a YAML mapping within the limits."""
    source = re.sub(r"(?m)^([\w-]+:)\xa0", r"\1 ", readable(source)).encode()
    if b"#" in source:
        source = _KEY_BLOCK.sub(lambda block: block["label"] + _quote_hashes(block), source)
    text = source.decode()
    try:
        _check_limits(text)
        value = YAMLHandler().load(text, Loader=_Loader)
    except yaml.YAMLError as error:
        reason = getattr(error, "problem", None) or "unreadable characters"
        raise ValueError(f"not valid YAML ({reason})") from None
    if value and not isinstance(value, dict):
        raise ValueError("not a list of keys and values")
    return lower_keys(value or {})


def _check_limits(text: str) -> None:
    """Measure the value from its events, before anything is built or any alias is followed."""
    openers = sum(map(text.count, "[{-:?"))
    if len(text) < MAX_YAML_VALUES and "*" not in text and openers < MAX_NESTING:
        return  # It is short, has no alias, and has too few of the signs that can open a level.
    # How many values, bytes and levels each anchor stands for.
    anchors: dict[str | None, tuple[int, int, int]] = {}
    # The anchor of each collection that is not closed yet, and the values and bytes at its start.
    open_collections: list[tuple[str | None, int, int]] = []
    values = total_bytes = aliased_bytes = deepest = 0
    for event in yaml.parse(text, Loader=_Loader):
        count, size, depth = 1, 0, 0
        if isinstance(event, yaml.ScalarEvent):
            size = len(event.value.encode(errors="replace"))
            anchors[event.anchor] = count, size, depth
        elif isinstance(event, yaml.AliasEvent) and event.anchor in anchors:
            count, size, depth = anchors[event.anchor]
            aliased_bytes += size
        values += count
        total_bytes += size
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values, total_bytes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, bytes_before = open_collections.pop()
            anchors[anchor] = values - values_before, total_bytes - bytes_before, deepest - len(open_collections)
        deepest = max(deepest, len(open_collections) + depth)
        if deepest > MAX_NESTING:
            raise ValueError(f"nested more than {MAX_NESTING} levels deep")
        if values > MAX_YAML_VALUES:
            raise ValueError(f"over the limit of {MAX_YAML_VALUES:,} values, with aliases expanded")
        if aliased_bytes > MAX_YAML_ALIASED_BYTES:
            raise ValueError(f"over the limit of {MAX_YAML_ALIASED_BYTES:,} bytes that aliases may repeat")


def _quote_hashes(block: re.Match[bytes]) -> bytes:
    """All that follows a key's colon, written so that YAML takes no text for a comment."""
    key, inline, below = block["key"].strip().lower(), block["inline"], block["below"]
    if key == b"tags" and below:
        below = _HASHTAG_ITEM.sub(lambda item: item[1] + _quote(item[2]), below)
    elif key == b"tags":
        inline = _quote_hashtags(inline)
    elif key != b"id" and not below:
        value, comment = _split_at(_COMMENT, inline)
        found = _HASH_BEFORE_WORD.search(value)
        # In prose a # before any word is text, and elsewhere only one before a number.
        if found and not value.startswith(_YAML_SIGNS) and (key in _PROSE_KEYS or found["first"].isdigit()):
            inline = b" " + _quote(value) + comment
    return inline + b"\n" + below


def _quote_hashtags(inline: bytes) -> bytes:
    """`#auth #db`, `auth, #db` and `[#auth, #db]` are all two tags."""
    value, comment = _split_at(_COMMENT_AFTER_TAGS, inline)
    if value.startswith(b"[") and value.endswith(b"]"):
        value = value[1:-1]
    plain, *marked = re.split(rb"(?<![^ \t,])#", value)
    hashtags = [tag.strip(b" \t,") for tag in marked]
    has_prose = any(len(tag.split()) > 1 for tag in hashtags)
    if not hashtags or has_prose or plain.startswith(_YAML_SIGNS) or re.search(rb"[\"']", plain):
        return inline
    tags = [tag.strip() for tag in [*plain.split(b","), *hashtags]]
    return b" [" + b", ".join(_quote(tag) for tag in tags if tag) + b"]" + comment


def _split_at(comment_start: re.Pattern[bytes], inline: bytes) -> tuple[bytes, bytes]:
    """The value, and the comment with the space that sets it apart."""
    line = inline.strip()
    value = comment_start.split(line, maxsplit=1)[0].rstrip()
    return value, line[len(value) :]


def _quote(text: bytes) -> bytes:
    return b"'" + text.replace(b"'", b"''") + b"'"


def dump(fields: Mapping[str, Any], newline: bytes) -> bytes:
    if not fields:
        return b""
    text = YAMLHandler().export(dict(fields), sort_keys=False, width=_NO_LINE_WRAP)
    return join_lines(text.split("\n"), newline)


def patch(source: bytes, changes: Mapping[str, Any], newline: bytes) -> bytes:
    """Set these keys, or remove those whose value is None. Other keys, comments and order stay.

    Raises ValueError if the header is written in a way that cannot be edited key by key.
    """
    blocks = {readable(block["key"]).strip().lower(): block for block in _KEY_BLOCK.finditer(source)}
    splices = []
    for key, value in changes.items():
        if key in blocks:
            splices.append(_replacement(blocks[key], value, newline))
        elif value is not None:
            splices.append(Splice(len(source), len(source), dump({key: value}, newline)))
    patched = splice(source, splices)

    untouched = {key: value for key, value in load(source).items() if key not in changes}
    written = {key: value for key, value in changes.items() if value is not None}
    expected = untouched | load(dump(written, b"\n"))
    if load(patched) != expected:
        raise ValueError("written in a style that cannot be edited one key at a time")
    return patched


def _replacement(block: re.Match[bytes], value: object, newline: bytes) -> Splice:
    """Give a key's block a new value, or none. The key's spelling and the comment lines in it stay."""
    new = b""
    if value is not None:
        new = _keep_comments(dump({readable(block["key"]): value}, newline), block, newline)
    # In a block scalar, a line that begins with # is text.
    is_block_scalar = block["inline"].strip().startswith((b"|", b">"))
    if not is_block_scalar:
        new += b"".join(re.findall(rb"(?m)^[ \t]*#.*\n", block["below"]))
    return Splice(block.start(), block.end(), new)


def _keep_comments(new: bytes, old: re.Match[bytes], newline: bytes) -> bytes:
    """A key's new lines, with the comments that followed the key and those list items that stay."""
    inline, _, below = _quote_hashes(old).partition(b"\n")
    _, key_comment = _split_off_comment(inline)
    comments_by_item = dict(map(_split_off_comment, re.findall(rb"(?m)^[ \t]*- (.*)", below)))
    key_line, *value_lines = new.removesuffix(newline).split(newline)
    lines = [key_line + key_comment]
    for line in value_lines:
        if line.startswith(b"- "):
            item, _ = _split_off_comment(line.removeprefix(b"- "))
            line += comments_by_item.get(item, b"")
        lines.append(line)
    return newline.join(lines) + newline


def _split_off_comment(text: bytes) -> tuple[bytes, bytes]:
    """The value without its quotes, and the comment after it with the space that sets it apart."""
    match = _VALUE_WITH_COMMENT.match(text)
    if not match:
        return text.strip(b" \t\r'\""), b""
    value = text[: match.start("comment")].strip(b" \t'\"")
    comment = match["comment"]
    # After one space, `#word` could be read as a part of the new value.
    if re.match(rb"#| #\S", comment):
        comment = b"  " + comment.lstrip()
    return value, comment
