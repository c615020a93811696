"""`ralph-mem hook AGENT`. It runs at every tool call, so it does without click, and mostly without the workspace.

The plugin's events come to `reply` through the MCP server.
It never fails: to these agents, exit 2 means "erase the user's prompt".
"""

import os
import sys
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ralph_mem.git.discover import checkout_around
from ralph_mem.hooks import events, quick
from ralph_mem.hooks.agents import AFTER_TOOL, AGENTS, BEFORE_TOOL, HOOKED, Hooks, are_hooks_off
from ralph_mem.hooks.calls import ToolCall
from ralph_mem.hooks.events import Answer, Event, Payload
from ralph_mem.store.cache import Cache
from ralph_mem.store.root import find_root, global_folder

if TYPE_CHECKING:
    from ralph_mem.masked_workspace import MaskedWorkspace

_MAX_EVENT_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 20


def run(
    name: str, root: os.PathLike[str] | None = None, *, is_user_wide: bool = False, is_plugin: bool = False
) -> None:
    """Answer the agent's event on stdin. Without a `root`, the event's folder decides the project."""
    try:
        if name not in HOOKED:
            raise ValueError(f"usage: ralph-mem hook {'|'.join(HOOKED)}")
        if hooks := AGENTS[name].hooks:
            text = reply(name, hooks, _read_event(), root, is_user_wide=is_user_wide, is_plugin=is_plugin)
            os.write(sys.stdout.fileno(), text.encode(errors="replace"))
        else:
            _open_workspace(root).share_lock()
    except BaseException as error:
        with suppress(Exception):
            from ralph_mem.formats.render import printable

            sys.stderr.write(f"ralph-mem hook: {printable(str(error))}\n")


def reply(
    name: str,
    hooks: Hooks,
    payload: Payload,
    given_root: os.PathLike[str] | None = None,
    *,
    is_user_wide: bool = False,
    is_plugin: bool = False,
) -> str:
    """The agent's JSON for one event, or nothing."""
    if are_hooks_off(os.environ):
        return ""
    # The event's folder follows the agent into a worktree; the environment does not.
    folder, environ = (str(payload["cwd"]), {}) if payload.get("cwd") else (os.getcwd(), dict(os.environ))
    root = os.path.realpath(given_root or find_root(folder, environ))
    event = events.parse(name, hooks, payload)
    if event is None:
        return ""
    if is_user_wide or is_plugin:
        from ralph_mem.hooks import user_wide  # A project's own hook does without this, and without `plugin`.

        if user_wide.stays_silent(event, hooks, payload, root, is_plugin=is_plugin):
            return ""
    if event.kind in (BEFORE_TOOL, AFTER_TOOL):
        call = ToolCall(event, root)
        _, git_dir = checkout_around(call.root) or (None, None)
        cache = Cache(call.root, git_dir, global_folder(os.environ))
        answer = quick.answer_tool_event(cache, call, partial(_answer, root))
    else:
        answer = _answer(root, event)
    if is_plugin:
        from ralph_mem.hooks import plugin

        if plugin.lacks_extra(payload):
            return plugin.format_notice(hooks, payload, plugin.NO_EXTRA, answer.text)
    return events.format_reply(hooks, payload, answer) if answer.text else ""


def _read_event() -> Payload:
    """Read stdin until it holds a whole event, since the sender may leave it open."""
    raw = bytearray()
    while chunk := os.read(sys.stdin.fileno(), _CHUNK_BYTES):
        raw += chunk
        if len(raw) > _MAX_EVENT_BYTES:
            raise ValueError(f"the event is over the size limit of {_MAX_EVENT_BYTES >> 20} MiB, so it gets no answer")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return events.decode(raw)
    return events.decode(raw)


def _answer(root: str, event: Event) -> Answer:
    return _open_workspace(root).answer(event)


def _open_workspace(root: os.PathLike[str] | str | None) -> "MaskedWorkspace":
    """Here a hook leaves its way to silence."""
    from ralph_mem.masked_workspace import MaskedWorkspace

    return MaskedWorkspace(root)
