"""Telling a # that people mean as text in front matter from one that starts a YAML comment."""

import re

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


def quoted(key: bytes, inline: bytes, below: bytes) -> bytes:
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
