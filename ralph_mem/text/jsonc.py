"""JSON with comments and trailing commas, as Gemini CLI and opencode take it."""

import re

_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
#: One token after its white space. The group `extra` is a token that plain JSON lacks.
TOKEN = (
    rf"\s*+(?:(?P<extra>{_COMMENT}|,(?=(?:\s|(?>{_COMMENT}))*+[}}\]]))"
    r'|"(?:[^"\\]|\\.)*+"?|[\w.+-]++|\S)|\s++'
)


def to_plain(text: str) -> str:
    """Return plain JSON in which everything keeps its line and column."""
    return re.sub(TOKEN, lambda token: re.sub(r"\S", " ", token[0]) if token["extra"] else token[0], text)
