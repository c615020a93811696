"""The mark that a branch leaves on a memory whose text it added again. A merge counts a new mark as an edit.

In an entry it is a comment between the heading and the text, which Ralph skips. A record or a note has it as a key.
"""

import re

KEY = "repeated_on"
_MARK_BELOW_HEADING = rb"(.*\n)(?:<!-- %b: (\w+) -->\s*?\n)?" % KEY.encode()


def mark_in(entry: bytes) -> str | None:
    found = re.match(_MARK_BELOW_HEADING, entry)
    if found is None or found[2] is None:
        return None
    return found[2].decode()


def with_mark(entry: bytes, mark: str, newline: bytes) -> bytes:
    """The bytes of an entry that has a heading, with this mark in place of any other."""
    found = re.match(_MARK_BELOW_HEADING, entry)
    assert found
    return found[1] + f"<!-- {KEY}: {mark} -->".encode() + newline + entry[found.end() :]
