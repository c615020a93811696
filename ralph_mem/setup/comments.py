"""Editing JSON that has comments: they are lifted out, and put back after the tokens that they followed."""

import json
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import NamedTuple

from ralph_mem.text import jsonc


class _Token(NamedTuple):
    #: With the white space before it.
    text: str
    depth: int
    #: The comments and the trailing comma that follow it.
    extras: list[str]


def edit_around_comments(text: str, edit: Callable[[str], str]) -> str:
    """Apply an edit of plain JSON. No comment is lost, even where the value beside it is removed."""
    # This way an error names its line in the file.
    json.loads(jsonc.to_plain(text))
    old = _tokenize(text)
    plain = "".join(token.text for token in old)
    edited = edit(plain)
    if plain in (text, edited):
        return edited if plain == text else text

    new = _tokenize(edited)
    before, after = ([(token.depth, token.text.strip()) for token in tokens] for tokens in (old, new))
    blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    kept = {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}
    place, old_places = 0, set(kept.values())
    for number, token in enumerate(old):
        place = kept.get(number, place)
        # A new comma goes before the comment at the end of its line.
        has_new_comma = new[place + 1 :][:1] and after[place + 1][1] == "," and place + 1 not in old_places
        # A trailing comma goes with its value.
        new[place + bool(has_new_comma)].extras.extend(
            extra for extra in token.extras if number in kept or extra.strip() != ","
        )

    result = ""
    for token, following in zip(new, [*(token.text for token in new[1:]), "\n"], strict=True):
        result += token.text
        may_take_comma = token.text[-1:] not in ",[{" and following.strip() in ("}", "]")
        written = [extra for extra in token.extras if may_take_comma or extra.strip() != ","]
        for extra, next_text in zip(written, [*written[1:], following], strict=False):
            needs_line_end = extra.lstrip().startswith("//") and not next_text.startswith(("\r", "\n"))
            result += extra + "\n" * needs_line_end
    return result


def _tokenize(text: str) -> list[_Token]:
    """The first token is empty, and holds the comments at the top."""
    tokens, depth = [_Token("", 0, [])], 0
    for match in re.finditer(jsonc.TOKEN, text):
        if match["extra"]:
            tokens[-1].extras.append(match[0])
        else:
            depth += (match[0].strip() in ("{", "[")) - (match[0].strip() in ("}", "]"))
            tokens.append(_Token(match[0], depth, []))
    return tokens
