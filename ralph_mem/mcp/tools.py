"""The tools, each of which calls `Workspace` and presents what it returns.

What a tool's result holds: memories and messages that are bounded and printable.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from ralph_mem.formats import render
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import NotFoundError, RalphMemError
from ralph_mem.model.memory import Memory
from ralph_mem.recall.links import Detail
from ralph_mem.recall.rank import Hit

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
    whole = render.to_json(detail.as_json() | render.reasons_json(detail.memory), render.printable)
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
    return _bounded_printable(render.to_json(document, render.printable), room)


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


_VOTE_VALUES = {"up": 1, "down": -1}

_Type = Literal["pattern", "decision", "fix", "context", "fact", "snippet", "note", "node"]
_Scope = Literal["project", "personal", "global"]
_Replaced = Annotated[list[str] | str | None, Field(description="The ids of the memories that this one replaces")]


class Tools:
    """Each public method is a tool. Its signature and docstring are what the client sees."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def search(
        self,
        query: str,
        limit: Annotated[int, Field(ge=1, le=MOST_ITEMS)] = 10,
        types: list[_Type] | None = None,
        tags: list[str] | None = None,
    ) -> Result:
        """Find the memories that best match a question. A long text comes as an excerpt; show gives it in full."""
        with self._call() as (workspace, result):
            hits = workspace.search(query, limit, types=types or (), tags=tags or ())
            result["memories"] = [hit_document(hit) for hit in hits]
        return result

    def prime(
        self,
        task: str = "",
        budget: Annotated[int, Field(ge=1, le=8000, description="In tokens")] = 2000,
        files: list[str] | None = None,
    ) -> Result:
        """Get what is worth knowing for a task and its files, as Markdown within the budget."""
        with self._call() as (workspace, result):
            briefing = workspace.prime(task, budget=budget, files=files or ())
            result |= {"text": briefing.text, "omitted": briefing.omitted}
        return result

    def show(
        self,
        ids: Annotated[list[str], Field(min_length=1, max_length=10)],
        offset: Annotated[
            int, Field(ge=0, description="Where a long text goes on: the next_offset of an earlier call")
        ] = 0,
    ) -> Result:
        """Get memories in full by their ids, with their links."""
        with self._call() as (workspace, result):
            result["memories"] = shown_documents(workspace.show(*ids), offset)
        return result

    def add(
        self,
        content: str,
        memory_type: _Type = "pattern",
        tags: list[str] | None = None,
        title: str | None = None,
        files: Annotated[
            list[str] | None, Field(description="PATH or PATH:FIRST-LAST; a snippet copies the first")
        ] = None,
        supersedes: _Replaced = None,
        scope: _Scope = "project",
    ) -> Result:
        """Record a lasting lesson, decision or fact. Not progress, one-off failures or credentials."""
        with self._call() as (workspace, result):
            memory = workspace.add(
                content, memory_type, tags or (), title=title, files=files or (), supersedes=supersedes, scope=scope
            )
            result |= preview(memory)
        return result

    def edit(
        self,
        id: str,
        content: str | None = None,
        tags: list[str] | None = None,
        memory_type: _Type | None = None,
        title: str | None = None,
        files: Annotated[list[str] | None, Field(description="The new citations; an empty list clears them")] = None,
        supersedes: _Replaced = None,
    ) -> Result:
        """Replace the given parts of a memory."""
        with self._call() as (workspace, result):
            memory = workspace.edit(
                id, content=content, tags=tags, memory_type=memory_type, title=title, files=files, supersedes=supersedes
            )
            result |= preview(memory)
        return result

    def delete(self, id: str) -> Result:
        """Move a memory to the archive, from which the user can restore it."""
        with self._call() as (workspace, result):
            result |= preview(workspace.delete(id))
        return result

    def vote(self, id: str, direction: Literal["up", "down"], why: str | None = None) -> Result:
        """Say that a memory helped (up) or misled (down), and in a few words why."""
        with self._call() as (workspace, result):
            result |= preview(workspace.vote(id, _VOTE_VALUES[direction], why=why))
        return result

    def verify(self, ids: Annotated[list[str], Field(min_length=1, max_length=10)]) -> Result:
        """Say that memories are still true, once you have checked them against the code. It settles their doubts."""
        with self._call() as (workspace, result):
            result["memories"] = [preview(memory) for memory in workspace.verify(*ids)]
        return result

    def link(self, source: str, target: str, why: str | None = None) -> Result:
        """Link one memory to another, by their ids."""
        with self._call() as (workspace, result):
            start, end = workspace.link(source, target, why=why)
            result |= render.to_json({"from": start.id, "to": end.id}, render.printable)
        return result

    def task_start(self, text: str) -> Result:
        """Record what the user asked for. New memories then note the task, and prime uses it."""
        with self._call() as (workspace, result):
            result["id"] = workspace.task_start(text).id
        return result

    @contextmanager
    def _call(self) -> Iterator[tuple[MaskedWorkspace, Result]]:
        """The workspace for one call, and the result to fill in.

        Errors become ToolErrors and notices join the result, because neither another error's message nor stderr
        reaches the client.
        """
        notices: list[str] = []
        result: Result = {}
        try:
            yield (
                MaskedWorkspace(self._root, on_warning=notices.append, on_notice=notices.append, for_agent=True),
                result,
            )
        except NotFoundError as error:
            raise ToolError(render.printable(f"{error}. Use search to find the id.")) from error
        except (RalphMemError, OSError) as error:
            raise ToolError(for_a_client(str(error))) from error
        if notices:
            result["notices"] = shown_notices(notices)
