"""From what an agent sends to an `Event`, and from an answer to that agent's reply."""

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.guards.edits import patched_files
from ralph_mem.hooks import agents
from ralph_mem.hooks.agents import Hooks

if TYPE_CHECKING:
    from ralph_mem.model.memory import Memory

#: The JSON object that an agent sends.
Payload = dict[str, object]

# Claude Code sends this as a prompt when a background task ends.
_NOTICE = "<task-notification>"
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "filePath", "path")
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory", "cwd")
_COMMAND_KEYS = ("command", "patchText", "input")
_EDITING_TOOLS = frozenset("delete edit multiedit notebookedit replace write write_file".split())
_PATCH = "*** Begin Patch"
_LAST_LINE = 10**9


class Event(NamedTuple):
    """Something that happens in an agent's conversation, in terms that no agent owns."""

    #: start, resume, subagent, prompt, before_tool or after_tool.
    kind: str
    #: Any name that stays the same for as long as the agent keeps its context. A subagent's is not its parent's.
    conversation: str = ""
    agent: str = ""
    prompt: str = ""
    #: The files that a tool reads, and those that it writes.
    paths: Sequence[str] = ()
    edits: Sequence[str] = ()
    #: A shell command, and its output if it has run and failed.
    command: str = ""
    failure: str | None = None
    #: The output of a command whose exit status is not known.
    output: str = ""
    #: Where the tool runs, if not in the project's root.
    folder: str = ""
    #: The first and last of the lines that a tool reads.
    lines: tuple[int, int] | None = None
    #: What tells two edits of the same file apart, such as the new text.
    change: str = ""
    #: The command was cancelled or still runs, so it has neither passed nor failed.
    is_unfinished: bool = False
    #: The agent takes no answer to this start, so the briefing waits for the next prompt.
    defers_briefing: bool = False


class Answer(NamedTuple):
    """What to tell the agent. The text is often empty."""

    text: str = ""
    memories: Sequence["Memory"] = ()
    #: The tool must not run, and the text is the reason.
    is_held: bool = False
    #: The same event may bring more.
    has_more: bool = False
    #: The credentials that `text` may show, since its memories were stored with them.
    allowed_secrets: frozenset[str] = frozenset()


def decode(raw: bytes | bytearray) -> Payload:
    """Parse an event, and fill in those of Claude Code's fields that its sender names otherwise."""
    # Not orjson, which refuses a prompt that was cut in the middle of an emoji.
    payload = json.loads(raw.decode(errors="replace").removeprefix("\ufeff"))
    match payload:
        case {"conversation_id": session, "workspace_roots": [root, *_]}:  # Cursor
            return {**payload, "session_id": session, "cwd": payload.get("cwd") or root}
        case {"sessionId": _, "agent_id": subagent} if "hook_event_name" not in payload:
            # Copilot CLI gives the subagent's later events its id as their session.
            return {**payload, "hook_event_name": "SubagentStart", "session_id": subagent}
        case dict():
            return payload
    raise ValueError("the event is not a JSON object")


def parse(agent: str, hooks: Hooks, payload: Payload) -> Event | None:
    """None for an event that never has an answer."""
    if agent == "claude" and _is_from_another_agent(payload):
        return None
    kind, matcher = hooks.events.get(_text(payload, "hook_event_name"), ("", ""))
    session, subagent = _text(payload, "session_id"), _text(payload, "agent_id")
    event = Event(kind, f"{agent} {session} {subagent}" if session else "", agent)
    match kind:
        case agents.START:
            keeps_context = payload.get("source") == "resume" and not hooks.forgets_on_resume
            return event._replace(kind=agents.RESUME) if keeps_context else event
        case agents.RESUME:
            return event
        case agents.COMPRESSING:
            # Gemini CLI announces an automatic compression before every request, whether or not one follows.
            is_real = matcher in ("", payload.get("trigger"))
            return event._replace(kind=agents.START, defers_briefing=True) if is_real else None
        case agents.SUBAGENT:
            return event if subagent else event._replace(conversation="")
        case agents.PROMPT:
            return event._replace(prompt=_typed(_text(payload, "prompt")))
        case agents.BEFORE_TOOL | agents.AFTER_TOOL | agents.TOOL_FAILED:
            return _parse_tool_call(event, hooks, payload)
    return None


def format_reply(hooks: Hooks, payload: Payload, answer: Answer) -> str:
    """No reply ever says `allow`, which would skip the user's own permission."""
    reply: dict[str, object] = {hooks.context_key: answer.text}
    if answer.is_held:
        reply = {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
    if answer.is_held and hooks.refusal_keys:
        reply = dict(zip(hooks.refusal_keys, ("deny", answer.text), strict=True))
    elif not hooks.reads_top_level:
        reply = {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], **reply}}
    return json.dumps(reply, ensure_ascii=False) + "\n"


def _is_from_another_agent(payload: Payload) -> bool:
    """Cursor and Copilot CLI run Claude Code's hooks beside their own, which alone answer them.

    The environment cannot tell, since Claude Code may have been started from their shell.
    """
    return "cursor_version" in payload or ("timestamp" in payload and "transcript_path" not in payload)


def _typed(prompt: str) -> str:
    """What a person typed, without what the agent put there."""
    if prompt.lstrip().startswith(_NOTICE):
        return ""
    # Gemini CLI puts what a hook said at the start before the first prompt.
    if prompt.lstrip().startswith("<hook_context>"):
        return prompt.rpartition("</hook_context>")[2]
    return prompt


def _parse_tool_call(event: Event, hooks: Hooks, payload: Payload) -> Event | None:
    given = payload.get("tool_input")
    if isinstance(given, str) and given.lstrip().startswith(_PATCH):
        given = {"command": given}
    # Cursor reports a refusal, ours too, as a failure.
    if not isinstance(given, dict) or payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied":
        return None
    event = event._replace(folder=os.path.join(_text(payload, "cwd"), _text(given, *_FOLDER_KEYS)))
    command = _text(given, *_COMMAND_KEYS)
    if command and not command.lstrip().startswith(_PATCH):
        return _with_outcome(event._replace(command=command), hooks, payload)

    # Gemini CLI drops what is said after a read that failed.
    if event.kind == agents.TOOL_FAILED or _text(payload.get("tool_response"), "error"):
        return None
    named = [name for key in _PATH_KEYS if (name := _text(given, key))]
    if command or _text(payload, "tool_name").lower() in _EDITING_TOOLS:
        # Gemini's model words its `instruction` afresh for each try.
        change = sorted((key, str(value)) for key, value in given.items() if key != "instruction")
        return event._replace(edits=named + patched_files(command), change=str(change))
    return event._replace(paths=named, lines=_lines_read(given))


def _lines_read(given: Payload) -> tuple[int, int] | None:
    match given.get("view_range"):
        case [int(start), int(end)]:
            return start, end if end > 0 else _LAST_LINE
    numbers = {key: value for key, value in given.items() if isinstance(value, int)}
    first = numbers.get("start_line", numbers.get("offset", 1))
    last = numbers.get("end_line", first + numbers.get("limit", _LAST_LINE))
    return (first, last) if numbers else None


def _with_outcome(event: Event, hooks: Hooks, payload: Payload) -> Event:
    """The event with its command's output, without the agent's frame around that."""
    if event.kind == agents.BEFORE_TOOL:
        return event
    if event.kind == agents.TOOL_FAILED:
        error = _text(payload, "error", "error_message")
        if error.startswith("Exit code"):
            error = error.partition("\n")[2]
        return event._replace(kind=agents.AFTER_TOOL, failure=error)
    from ralph_mem.hooks.outcomes import read_outcome  # Most events come before a command, or with none.

    output, has_failed = read_outcome(payload)
    if has_failed is None:
        return event._replace(is_unfinished=True) if hooks.reports_failure else event._replace(output=output)
    return event._replace(failure=output) if has_failed else event


def _text(fields: object, *keys: str) -> str:
    """The first of these fields that is not empty."""
    if not isinstance(fields, dict):
        return ""
    return next((str(fields[key]) for key in keys if fields.get(key)), "")
