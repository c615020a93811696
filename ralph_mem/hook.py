"""`ralph-mem hook AGENT`. It runs at every tool call, so it does without click, and mostly without the workspace.

It never fails: to these agents, exit 2 means "erase the user's prompt".
"""

import json
import os
import sys

from ralph_mem.git.discover import checkout_around
from ralph_mem.hooks import events
from ralph_mem.hooks.agents import AGENTS, HOOKED, Hooks
from ralph_mem.hooks.events import ToolUse
from ralph_mem.store.cache import Cache
from ralph_mem.store.root import find_root, global_folder, keeps_memory

_MAX_EVENT_BYTES = 32 << 20


def run(name: str, root: "os.PathLike[str] | None" = None, *, is_user_wide: bool = False) -> None:
    """Answer the agent's event on stdin. Without a `root`, the event's folder decides the project."""
    try:
        if name not in HOOKED:
            raise ValueError(f"usage: ralph-mem hook {'|'.join(HOOKED)}")
        if hooks := AGENTS[name].hooks:
            os.write(sys.stdout.fileno(), _reply(name, hooks, root, is_user_wide).encode(errors="replace"))
        else:
            from ralph_mem.masked_workspace import MaskedWorkspace

            MaskedWorkspace(root).share_lock()
    except BaseException as error:
        _complain(error)


def _reply(name: str, hooks: Hooks, given_root: "os.PathLike[str] | None", is_user_wide: bool) -> str:
    raw = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(raw) > _MAX_EVENT_BYTES:
        raise ValueError(f"the event is over the size limit of {_MAX_EVENT_BYTES >> 20} MiB, so it gets no answer")
    # Not orjson, which refuses a prompt that was cut in the middle of an emoji.
    event = json.loads(raw.decode(errors="replace").removeprefix("\ufeff"))
    root = os.path.realpath(given_root or _root_of(event))
    if is_user_wide and (not keeps_memory(root) or _has_own_hook(name, hooks, event, root)):
        return ""
    moment = events.moment_of(name, hooks, event, root)
    if moment is None or (isinstance(moment, ToolUse) and not _may_need_answer(root, moment)):
        return ""
    from ralph_mem.masked_workspace import MaskedWorkspace

    briefing = MaskedWorkspace(root).answer(moment)
    if not briefing.text:
        return ""
    is_only_a_reminder = isinstance(moment, ToolUse) and not briefing.memories
    return events.reply(hooks, event, briefing.text, has_memories=not is_only_a_reminder)


def _root_of(event: events.Event) -> str:
    """The event's folder follows the agent into a worktree; the environment does not."""
    if folder := event.get("cwd"):
        return find_root(str(folder), {})
    return find_root(os.getcwd(), os.environ)


def _has_own_hook(name: str, hooks: Hooks, event: events.Event, root: str) -> bool:
    """Whether the agent also runs a hook of ours from the project's settings for this event."""
    folder = root
    if hooks.start_folder_variable:
        folder = os.environ.get(hooks.start_folder_variable) or str(event.get("cwd") or root)
    try:
        with open(os.path.join(folder, hooks.path), "rb") as file:
            wired = json.load(file)["hooks"][event["hook_event_name"]]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    # Started in the home folder, the agent takes the user's settings for the project's.
    return f"ralph-mem hook {name}" in str(wired).replace(f"ralph-mem hook {name} --user", "")


def _may_need_answer(root: str, use: ToolUse) -> bool:
    from ralph_mem.hooks import quick

    _, git_dir = checkout_around(root) or (None, None)
    return quick.may_need_answer(Cache(root, git_dir, global_folder(os.environ)), use)


def _complain(error: BaseException) -> None:
    from contextlib import suppress

    with suppress(Exception):
        from ralph_mem.formats.render import printable

        sys.stderr.write(f"ralph-mem hook: {printable(str(error))}\n")
