"""What differs when an event comes through the plugin.

A hook's way to silence uses this module, so it imports neither `pathlib` nor `dataclasses`.
"""

import json
from collections.abc import Mapping

from ralph_mem.hooks.agents import Hooks
from ralph_mem.hooks.events import Answer, Payload, format_reply

#: The MCP tool that takes events. The server does not list it, so no model sees it.
TOOL = "hook"
_INSTALL = 'To install it, the user runs `pipx install --force ".[mcp]"` in a clone of ralph-mem.'
NO_COMMAND = f"The ralph-mem plugin needs the command ralph-mem, which is not on PATH. {_INSTALL}"
NO_EXTRA = f"The ralph-mem plugin needs the extra ralph-mem[mcp]. {_INSTALL}"


def read_payload(arguments: Payload, meta: Mapping[str, object]) -> Payload:
    """The event that a command hook would have read, from a call of `TOOL`."""
    payload = dict(arguments)
    # Claude Code passes each value as text, and a missing one as "".
    if isinstance(payload.get("tool_input"), str):
        for key in ("tool_input", "tool_response", "is_interrupt"):
            text = str(payload.get(key) or "null")
            payload[key] = json.loads(text) if text.startswith(("{", "true", "false", "null")) else text
    # Codex fails a hook that asks for `agent_id` outside a subagent, but it names the thread that calls.
    if meta.get("threadId") not in (None, payload.get("session_id")):
        payload.setdefault("agent_id", meta["threadId"])
    return payload


def lacks_extra(payload: Payload) -> bool:
    """Whether a new conversation starts whose server cannot run. Copilot CLI calls that `new`."""
    if payload.get("source") not in ("startup", "new"):
        return False
    from importlib.util import find_spec  # Only a start needs it.

    return find_spec("mcp") is None


def format_notice(hooks: Hooks, payload: Payload, notice: str, context: str = "") -> str:
    """A reply for both the user and the model, since an unattended run shows only what the model says."""
    reply = json.loads(format_reply(hooks, payload, Answer(f"{notice}\n{context}".strip())))
    return json.dumps({"systemMessage": notice, **reply})
