"""The tools, each of which calls `Workspace` and answers with a result of bounded size.

Texts are made printable, since the client decodes JSON's own escapes.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from ralph_mem.formats.render import memory_json, printable, reasons_json, to_json
from ralph_mem.git.checkouts import Checkouts, repository_of
from ralph_mem.masked_workspace import MaskedWorkspace
from ralph_mem.model.errors import NotFoundError, RalphMemError
from ralph_mem.model.memory import one_or_many
from ralph_mem.recall.links import Detail
from ralph_mem.recall.rank import Hit
from ralph_mem.store.root import find_root

# These keep an answer under 10,000 tokens, at which Claude Code warns of a tool's output.
_PREVIEW_CHARACTERS = 500
_EXCERPT_CHARACTERS = 500
_CHARACTERS_PER_SHOW = 24_000
_MOST_ITEMS = 20
_MOST_KEYS = 40
_MOST_NOTICES = 5
_NOTICE_CHARACTERS = 1000

Result = dict[str, Any]
_Type = Literal["pattern", "decision", "fix", "context", "fact", "snippet", "note", "node"]
_Scope = Literal["project", "personal", "global"]
_Replaced = Annotated[list[str] | str | None, Field(description="The ids of the memories that this one replaces")]
_When = Annotated[
    str | None, Field(description="15 to 25 words: the tasks, symptoms and synonyms of someone who has not read it")
]
_Commands = Annotated[list[str] | str | None, Field(description="Hold an agent once before it runs these commands")]
_Edits = Annotated[list[str] | str | None, Field(description="The same before it edits these files, folders or globs")]
_Pin = Annotated[bool | None, Field(description="Give it at the start of every conversation. Keep pins few")]
_Cwd = Annotated[str, Field(description="Your folder, if in a worktree")]


class Tools:
    """Each public method is a tool. Its signature and docstring are what the client sees."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def search(
        self,
        query: str,
        limit: Annotated[int, Field(ge=1, le=_MOST_ITEMS)] = 10,
        types: list[_Type] | None = None,
        tags: list[str] | None = None,
        cwd: _Cwd = "",
    ) -> Result:
        """Find the memories that best match a question. A long text comes as an excerpt; show gives it in full."""
        with self._call(cwd) as (workspace, result):
            hits = workspace.search(query, limit, types=types or (), tags=tags or ())
            result["memories"] = [_preview_hit(hit) for hit in hits]
        return result

    def prime(
        self,
        task: str = "",
        budget: Annotated[int, Field(ge=1, le=8000, description="In tokens")] = 2000,
        files: list[str] | None = None,
        cwd: _Cwd = "",
    ) -> Result:
        """Get what is worth knowing for a task and its files, then what else the memory holds, within the budget."""
        with self._call(cwd, files) as (workspace, result):
            contents = bool(workspace.config_get("contents").value)
            briefing = workspace.prime(task, budget=budget, files=files or (), contents=contents)
            result |= {"text": briefing.text, "omitted": briefing.omitted}
        return result

    def show(
        self,
        ids: Annotated[list[str], Field(min_length=1, max_length=10)],
        offset: Annotated[
            int, Field(ge=0, description="Where a long text goes on: the next_offset of an earlier call")
        ] = 0,
        cwd: _Cwd = "",
    ) -> Result:
        """Get memories in full by their ids, with their links."""
        with self._call(cwd) as (workspace, result):
            details = workspace.show(*ids)
            room = _CHARACTERS_PER_SHOW // len(details)
            result["memories"] = [_show_part(detail, offset, room) for detail in details]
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
        when: _When = None,
        before_command: _Commands = None,
        before_edit: _Edits = None,
        pin: _Pin = None,
        cwd: _Cwd = "",
    ) -> Result:
        """Record a lasting lesson, decision or fact. Not progress, one-off failures or credentials."""
        with self._call(cwd, files, before_edit) as (workspace, result):
            memory = workspace.add(
                content,
                memory_type,
                tags or (),
                title=title,
                files=files or (),
                supersedes=supersedes,
                scope=scope,
                when=when,
                before_command=before_command or (),
                before_edit=before_edit or (),
                pin=bool(pin),
            )
            result |= _preview(memory)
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
        when: _When = None,
        before_command: _Commands = None,
        before_edit: _Edits = None,
        pin: _Pin = None,
        cwd: _Cwd = "",
    ) -> Result:
        """Replace the given parts of a memory."""
        with self._call(cwd, files, before_edit) as (workspace, result):
            memory = workspace.edit(
                id,
                content=content,
                tags=tags,
                memory_type=memory_type,
                title=title,
                files=files,
                supersedes=supersedes,
                when=when,
                before_command=before_command,
                before_edit=before_edit,
                pin=pin,
            )
            result |= _preview(memory)
        return result

    def delete(self, id: str, cwd: _Cwd = "") -> Result:
        """Move a memory to the archive, from which the user can restore it."""
        with self._call(cwd) as (workspace, result):
            result |= _preview(workspace.delete(id))
        return result

    def vote(self, id: str, direction: Literal["up", "down"], why: str | None = None, cwd: _Cwd = "") -> Result:
        """Say that a memory helped (up) or misled (down), and in a few words why."""
        with self._call(cwd) as (workspace, result):
            result |= _preview(workspace.vote(id, direction, why=why))
        return result

    def verify(self, ids: Annotated[list[str], Field(min_length=1, max_length=10)], cwd: _Cwd = "") -> Result:
        """Say that memories are still true, once you have checked them against the code. It settles their doubts."""
        with self._call(cwd) as (workspace, result):
            result["memories"] = [_preview(memory) for memory in workspace.verify(*ids)]
        return result

    def link(self, source: str, target: str, why: str | None = None, cwd: _Cwd = "") -> Result:
        """Link one memory to another, by their ids."""
        with self._call(cwd) as (workspace, result):
            start, end = workspace.link(source, target, why=why)
            result |= to_json({"from": start.id, "to": end.id}, printable)
        return result

    def task_start(self, text: str, cwd: _Cwd = "") -> Result:
        """Record what the user asked for. New memories then note the task, and prime uses it."""
        with self._call(cwd) as (workspace, result):
            result["id"] = workspace.task_start(text).id
        return result

    @contextmanager
    def _call(self, cwd: str, *cited: list[str] | str | None) -> Iterator[tuple[MaskedWorkspace, Result]]:
        """The workspace for one call, and the result to fill in.

        Errors become ToolErrors and notices join the result, because neither another error's message nor stderr
        reaches the client.
        """
        notices: list[str] = []
        result: Result = {}
        root = self._root_at(cwd) if cwd else self._root_for(cited)
        workspace = MaskedWorkspace(root, on_warning=notices.append, on_notice=notices.append, for_agent=True)
        try:
            yield workspace, result
        except NotFoundError as error:
            raise ToolError(printable(f"{error}. Use search to find the id.")) from error
        except (RalphMemError, OSError) as error:
            raise ToolError(_reword(str(error))) from error
        if notices:
            result["notices"] = shorten_notices(notices)

    def _root_at(self, cwd: str) -> str:
        """The project that a command would find there. No other repository is ours to read or write."""
        folder = os.path.join(self._root, cwd)
        if os.path.isdir(folder):
            root = find_root(os.path.realpath(folder), {})
            ours = repository_of(str(self._root))
            if ours and repository_of(root) == ours:
                return root
            if not repository_of(root) and Path(folder).resolve().is_relative_to(self._root):
                return str(self._root)
        raise ToolError(
            printable(f"cwd must be a folder in {self._root} or another of its worktrees. Nothing was done.")
        )

    def _root_for(self, cited: tuple[list[str] | str | None, ...]) -> str:
        """The project in the first other worktree that a path leads to, or else our own."""
        checkouts = Checkouts(self._root)
        paths = (path for each in cited for path in one_or_many(each or ()))
        return next((root for root in map(checkouts.root_for, paths) if Path(root) != self._root), str(self._root))


def shorten_notices(notices: list[str]) -> list[str]:
    return [_reword(notice)[:_NOTICE_CHARACTERS] for notice in notices[:_MOST_NOTICES]]


def _reword(message: str) -> str:
    """Take from a command's message the advice that a tool cannot follow, and name its flags as arguments."""
    message = re.sub(r", or (?:pass --allow-secret|- to read it from stdin|pipe the code to stdin)", "", message)
    message = message.replace("--file", "files")
    return printable(re.sub(r"--(supersedes|scope)\b", r"\1", message))


def _preview(result: object, room: int = _PREVIEW_CHARACTERS) -> Result:
    return _truncate(to_json(result, printable), room)


def _preview_hit(hit: Hit) -> Result:
    memory = hit.shown(_EXCERPT_CHARACTERS)
    document = _preview(memory_json(memory, hit.score), _PREVIEW_CHARACTERS + _EXCERPT_CHARACTERS)
    if memory.excerpt:
        document["truncated"] = True
    return document


def _show_part(detail: Detail, offset: int, room: int) -> Result:
    """The offset counts in the masked and escaped text, so that no part splits a credential and the parts join up."""
    whole = to_json(detail.as_json() | reasons_json(detail.memory), printable)
    rest = whole["content"][offset:]
    document = _truncate(whole | {"content": rest}, room)
    if len(rest) > room:
        document["next_offset"] = offset + room
        document["more"] = f"The text goes on. Call show with this id alone and offset={offset + room}."
    return document


def _truncate(document: Result, room: int) -> Result:
    """Cut each text to `room` characters, and mark the document as truncated if anything was cut."""

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cut(item) for key, item in list(value.items())[:_MOST_KEYS]}
        if isinstance(value, list):
            return [cut(item) for item in value[:_MOST_ITEMS]]
        return value[:room] if isinstance(value, str) else value

    shortened: Result = cut(document)
    if shortened != document:
        shortened["truncated"] = True
    return shortened
