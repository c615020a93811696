"""A note's YAML front matter: read with every scalar as text, and edited one key at a time.

Telling a # that people mean as text in front matter from one that starts a YAML comment.
"""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from ralph_mem.formats.fields import Fields, lower_keys
from ralph_mem.formats.text import Splice, join_lines, readable, splice
from ralph_mem.model.limits import MAX_NESTING, MAX_YAML_ALIASED_BYTES, MAX_YAML_VALUES

_PROSE_KEYS = (b"title", b"description", b"summary")
_TAG_KEYS = (b"tags",)
# A # with a space after it, or one that is set apart from the value.
_COMMENT = rb"(?<![^ \t])#(?!\S)|(?:(?<=[ \t]{2})|(?<=\t))#"
_COMMENT_AFTER_TAGS = rb"(?<![^ \t])#(?!\S)"
_HASH_BEFORE_WORD = rb"(?<![^ \t])#\S"
_HASH_BEFORE_NUMBER = rb"(?<![^ \t])#[0-9]"
_HASHTAG_ITEM = rb"(?m)^([ \t]*+-[ \t]++)#([^\s#]\S*+)"
# A value that starts with one of these is more than plain text.
_YAML_SIGNS = tuple(bytes([sign]) for sign in b"\"'[{|>&*!")


def _quoted_value(key: bytes, inline: bytes, below: bytes) -> bytes:
    """All that follows a key's colon, written so that YAML takes no text for a comment.

    `inline` is the rest of the key's line, and `below` the further lines of its value.
    """
    if key in _TAG_KEYS and below:
        below = re.sub(_HASHTAG_ITEM, _tag_item, below)
    elif key in _TAG_KEYS:
        inline = _tag_list(inline)
    elif key in _PROSE_KEYS and not below:
        inline = _text(inline, _HASH_BEFORE_WORD)
    elif key != b"id" and not below:
        inline = _text(inline, _HASH_BEFORE_NUMBER)
    return inline + b"\n" + below


def _text(inline: bytes, textual_hash: bytes) -> bytes:
    value, comment = _value_and_comment(inline, _COMMENT)
    first_hash = re.search(_HASH_BEFORE_WORD, value)
    if first_hash is None or value.startswith(_YAML_SIGNS) or not re.match(textual_hash, first_hash[0]):
        return inline
    return b" " + _in_quotes(value) + comment


def _tag_list(inline: bytes) -> bytes:
    """`#auth #db`, `auth, #db` and `[#auth, #db]` are all two tags."""
    value, comment = _value_and_comment(inline, _COMMENT_AFTER_TAGS)
    if value.startswith(b"[") and value.endswith(b"]"):
        value = value[1:-1]
    plain, *marked = re.split(rb"(?<![^ \t,])#", value)
    hashtags = [tag.strip(b" \t,") for tag in marked]
    has_prose = any(len(tag.split()) > 1 for tag in hashtags)
    if not hashtags or has_prose or plain.startswith(_YAML_SIGNS) or re.search(rb"[\"']", plain):
        return inline
    tags = [tag.strip() for tag in [*plain.split(b","), *hashtags]]
    return b" [" + b", ".join(_in_quotes(tag) for tag in tags if tag) + b"]" + comment


def _tag_item(item: re.Match[bytes]) -> bytes:
    return item[1] + _in_quotes(item[2])


def _value_and_comment(inline: bytes, comment_start: bytes) -> tuple[bytes, bytes]:
    """The comment comes with the space that sets it apart."""
    line = inline.strip()
    comment = re.search(comment_start, line)
    if comment is None:
        return line, b""
    value = line[: comment.start()].rstrip()
    return value, line[len(value) :]


def _in_quotes(text: bytes) -> bytes:
    return b"'" + text.replace(b"'", b"''") + b"'"


_BASE_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NO_LINE_WRAP = 1 << 30

_KEY_LINE = rb"""^["']?(?P<key>[^\s#:"'-][^:"'\n]*)["']?[ \t]*:(?P<inline>[^\n]*)\n"""
_BLANK_OR_COMMENT_LINES = rb"(?:[ \t\r]*\n|#.*\n)*+"
_INDENTED_OR_ITEM_LINE = rb"(?:[ \t]+\S|-[ \r\n])[^\n]*\n?"
# A top-level key and the lines of its value: those that are indented, or list items, up to the last such.
_KEY_BLOCK = rb"(?m)" + _KEY_LINE + rb"(?P<below>(?:" + _BLANK_OR_COMMENT_LINES + _INDENTED_OR_ITEM_LINE + rb")*+)"
_VALUE_WITH_COMMENT = (
    rb"""[ \t]*+(?:"[^"]*"|'[^']*'|(?!#)\S++)?+"""  # a quoted string, or the first word
    rb"(?:[ \t]*+(?!#)\S++)*+"  # further words
    rb"(?P<comment>[ \t]*#[^\r]*)"
)
_COMMENT_LINE = rb"(?m)^[ \t]*#.*\n"
_LIST_ITEM = rb"(?m)^[ \t]*- (.*)"
_KEY_BEFORE_NO_BREAK_SPACE = r"(?m)^([\w-]+:)\xa0"


class _Loader(_BASE_LOADER):  # type: ignore[misc]
    """Leaves `no`, `1.10` and `12:30` as they were typed, where YAML 1.1 would convert them."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        is_plain = not node.style
        if is_plain and node.value in ("", "null", "~"):
            return None
        return str(node.value)


def load(source: bytes) -> Fields:
    """Raises ValueError, with the reason, unless `source` is a YAML mapping within the limits."""
    text = re.sub(_KEY_BEFORE_NO_BREAK_SPACE, r"\1 ", readable(source))
    text = _with_hashes_quoted(text.encode()).decode()
    try:
        _check_limits(text)
        _check_aliased_bytes(text)
        value = YAMLHandler().load(text, Loader=_Loader)
    except yaml.YAMLError as error:
        reason = getattr(error, "problem", None) or "unreadable characters"
        raise ValueError(f"not valid YAML ({reason})") from None
    if value and not isinstance(value, dict):
        raise ValueError("not a list of keys and values")
    return lower_keys(value or {})


def _with_hashes_quoted(source: bytes) -> bytes:
    """The YAML with quotes around each value in which a # is text, and no comment."""
    if b"#" not in source:
        return source

    def quoted(block: re.Match[bytes]) -> bytes:
        key = block["key"].strip().lower()
        up_to_colon = source[block.start() : block.start("inline")]
        return up_to_colon + _quoted_value(key, block["inline"], block["below"])

    return re.sub(_KEY_BLOCK, quoted, source)


def _is_plainly_within_limits(text: str) -> bool:
    """Whether the text is short, has no alias, and has too few of the signs that can open a level."""
    openers = sum(map(text.count, "[{-:?"))
    return len(text) < MAX_YAML_VALUES and "*" not in text and openers < MAX_NESTING


def _check_limits(text: str) -> None:
    """Measure the value from its events, before anything is built or any alias is followed."""
    if _is_plainly_within_limits(text):
        return
    size_and_depth_by_anchor: dict[str | None, tuple[int, int]] = {}
    # The anchor of each collection that is not closed yet, and the count at its start.
    open_collections: list[tuple[str | None, int]] = []
    count = deepest = 0
    for event in yaml.parse(text, Loader=_Loader):
        size, depth = 1, 0
        if isinstance(event, yaml.AliasEvent) and event.anchor in size_and_depth_by_anchor:
            size, depth = size_and_depth_by_anchor[event.anchor]
        count += size
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, count_before = open_collections.pop()
            size_and_depth_by_anchor[anchor] = count - count_before, deepest - len(open_collections)
        deepest = max(deepest, len(open_collections) + depth)
        if deepest > MAX_NESTING:
            raise ValueError(f"nested more than {MAX_NESTING} levels deep")
        if count > MAX_YAML_VALUES:
            raise ValueError(f"over the limit of {MAX_YAML_VALUES:,} values, with aliases expanded")


def _check_aliased_bytes(text: str) -> None:
    """Few values can still be much text, where each is an alias of a long one."""
    if "*" not in text or "&" not in text:
        return
    bytes_by_anchor: dict[str | None, int] = {}
    # The anchor of each collection that is not closed yet, and the total at its start.
    open_collections: list[tuple[str | None, int]] = []
    written = aliased = 0
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.ScalarEvent):
            bytes_by_anchor[event.anchor] = len(event.value.encode(errors="replace"))
            written += bytes_by_anchor[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            aliased += bytes_by_anchor.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, written + aliased))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, total_before = open_collections.pop()
            bytes_by_anchor[anchor] = written + aliased - total_before
        if aliased > MAX_YAML_ALIASED_BYTES:
            raise ValueError(f"over the limit of {MAX_YAML_ALIASED_BYTES:,} bytes that aliases may repeat")


def dump(fields: Mapping[str, Any], newline: bytes) -> bytes:
    if not fields:
        return b""
    text = YAMLHandler().export(dict(fields), sort_keys=False, width=_NO_LINE_WRAP)
    return join_lines(text.split("\n"), newline)


def patch(source: bytes, changes: Mapping[str, Any], newline: bytes) -> bytes:
    """Set these keys, or remove those whose value is None. Other keys, comments and order stay.

    Raises ValueError if the header is written in a way that cannot be edited key by key.
    """
    blocks = {readable(block["key"]).strip().lower(): block for block in re.finditer(_KEY_BLOCK, source)}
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
        new = _with_trailing_comments(dump({readable(block["key"]): value}, newline), block, newline)
    # In a block scalar, a line that begins with # is text.
    is_block_scalar = block["inline"].strip().startswith((b"|", b">"))
    if not is_block_scalar:
        new += b"".join(re.findall(_COMMENT_LINE, block["below"]))
    return Splice(block.start(), block.end(), new)


def _with_trailing_comments(new: bytes, old: re.Match[bytes], newline: bytes) -> bytes:
    """A key's new lines, with the comments that followed the key and those list items that stay."""
    value = _quoted_value(old["key"].strip().lower(), old["inline"], old["below"])
    inline, _, below = value.partition(b"\n")
    _, key_comment = _split_off_comment(inline)
    comments_by_item = dict(map(_split_off_comment, re.findall(_LIST_ITEM, below)))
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
    match = re.match(_VALUE_WITH_COMMENT, text)
    if not match:
        return text.strip(b" \t\r'\""), b""
    value = text[: match.start("comment")].strip(b" \t'\"")
    comment = match["comment"]
    # After one space, `#word` could be read as a part of the new value.
    if re.match(rb"#| #\S", comment):
        comment = b"  " + comment.lstrip()
    return value, comment
