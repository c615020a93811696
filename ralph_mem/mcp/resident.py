"""The hidden tool that answers the plugin's hooks.

Its calls are answered as they are read, and never reach the SDK. That would take as long as the hook itself, and
refuses a prompt that was cut in the middle of an emoji.
"""

import io
import json
import sys
from contextlib import suppress
from typing import Any

from ralph_mem import hook
from ralph_mem.hooks import plugin
from ralph_mem.hooks.agents import hooks_of


class OtherMessages(io.StringIO):
    """Stdin, without the calls of the hidden tool."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        while line := sys.stdin.buffer.readline().decode(errors="replace"):
            call = _parse_call(line)
            if call is None:
                return line
            # Only the protocol of 2026 asks for `resultType`. The others ignore it.
            result = {"content": [{"type": "text", "text": _answer(call["params"])}], "resultType": "complete"}
            response = json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}, ensure_ascii=False)
            # The buffer has a lock, so this cannot mix with what the SDK writes.
            sys.stdout.buffer.write(f"{response}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
        return ""


def _parse_call(line: str) -> Any:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        message = json.loads(line)
        if message["method"] == "tools/call" and message["params"]["name"] == plugin.TOOL and "id" in message:
            return message
    return None


def _answer(parameters: dict[str, Any]) -> str:
    """What a command hook would print. A failure is silence, since the agent would show it at every tool call."""
    with suppress(Exception):
        name = parameters["arguments"]["agent"]
        if hooks := hooks_of(name):
            payload = plugin.read_payload(parameters["arguments"], parameters.get("_meta") or {})
            return hook.reply(name, hooks, payload, is_plugin=True)
    return ""
