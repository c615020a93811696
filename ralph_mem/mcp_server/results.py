"""What a tool's result holds: memories and messages that are bounded and printable."""

import re
from typing import Any

from ralph_mem.formats import render
from ralph_mem.model.memory import Memory
from ralph_mem.recall.links import Detail
from ralph_mem.recall.ranking import Hit

# These keep an answer under 10,000 tokens, at which Claude Code warns of a tool's output.
_PREVIEW_CHARACTERS = 500
_EXCERPT_CHARACTERS = 500
_CHARACTERS_PER_SHOW = 24_000
MOST_ITEMS = 20
_MOST_KEYS = 40
_MOST_NOTICES = 5
_NOTICE_CHARACTERS = 1000

Result = dict[str, Any]


def shown_documents(details: list[Detail], offset: int) -> list[Result]:
    """The memories, which share the room of one answer, each with its text from `offset` on."""
    room = _CHARACTERS_PER_SHOW // len(details)
    return [_shown_document(detail, offset, room) for detail in details]


def _shown_document(detail: Detail, offset: int, room: int) -> Result:
    """The offset counts in the masked and escaped text, so that no part splits a credential and the parts join up."""
    whole = render.printable_document(detail.as_json() | render.reasons_json(detail.memory))
    rest = whole["content"][offset:]
    document = _bounded_printable(whole | {"content": rest}, room)
    if len(rest) > room:
        next_offset = offset + room
        document["next_offset"] = next_offset
        document["more"] = f"The text goes on. Call show with this id alone and offset={next_offset}."
    return document


def shown_notices(notices: list[str]) -> list[str]:
    return [for_a_client(notice)[:_NOTICE_CHARACTERS] for notice in notices[:_MOST_NOTICES]]


def for_a_client(message: str) -> str:
    """A message for the command line, without the advice that a tool cannot follow, and with flags as arguments."""
    message = re.sub(r", or (?:pass --allow-secret|- to read it from stdin|pipe the code to stdin)", "", message)
    message = message.replace("--file", "files")
    message = re.sub(r"--(supersedes|scope)\b", r"\1", message)
    return render.printable(message)


def hit_document(hit: Hit) -> Result:
    memory = hit.shown(_EXCERPT_CHARACTERS)
    document = _bounded(render.memory_json(memory, hit.score), _PREVIEW_CHARACTERS + _EXCERPT_CHARACTERS)
    if memory.excerpt:
        document["truncated"] = True
    return document


def preview(memory: Memory) -> Result:
    return _bounded(render.memory_json(memory))


def _bounded(document: Result, room: int = _PREVIEW_CHARACTERS) -> Result:
    """The document with each text cut to `room` characters, and marked as truncated if anything was cut.

    The texts are made printable too, since the client decodes JSON's own escapes.
    """
    return _bounded_printable(render.printable_document(document), room)


def _bounded_printable(document: Result, room: int) -> Result:
    bounded: Result = _cut(document, room)
    if bounded != document:
        bounded["truncated"] = True
    return bounded


def _cut(value: Any, room: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(item, room) for key, item in list(value.items())[:_MOST_KEYS]}
    if isinstance(value, list):
        return [_cut(item, room) for item in value[:MOST_ITEMS]]
    if isinstance(value, str):
        return value[:room]
    return value
