"""When a hook that runs in every folder, from `setup --user` or the plugin, leaves an event alone.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import json
import os

from ralph_mem.hooks.agents import AGENTS, RESUME, START, Hooks
from ralph_mem.hooks.events import Event, Payload
from ralph_mem.sources.monorepo import has_memory
from ralph_mem.text import jsonc


def stays_silent(event: Event, hooks: Hooks, payload: Payload, root: str, *, is_plugin: bool) -> bool:
    """Whether the project has no memory, or the agent also runs another hook of ours for this event."""
    # Packages are looked for when a conversation starts.
    if not has_memory(root, looks_again=event.kind in (START, RESUME)):
        return True
    call = f"ralph-mem hook {event.agent}"
    folder = root
    if hooks.start_folder_variable:
        folder = os.environ.get(hooks.start_folder_variable) or str(payload.get("cwd") or root)
    in_project = _read_handlers(os.path.join(folder, hooks.path), payload, allows_comments=True)
    # Started in the home folder, the agent takes the user's settings for the project's.
    if call in in_project.replace(f"{call} --user", ""):
        return True
    home = AGENTS[event.agent].home
    return bool(is_plugin and home and call in _read_handlers(home.locate_hooks(os.environ), payload))


def _read_handlers(path: str, payload: Payload, *, allows_comments: bool = False) -> str:
    """All that a file of hooks has for this event, as text."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            settings = json.loads(jsonc.to_plain(file.read()) if allows_comments else file.read())
        return str(settings["hooks"][payload["hook_event_name"]])
    except (OSError, ValueError, LookupError, TypeError):
        return ""
