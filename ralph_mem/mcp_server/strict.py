"""A server that refuses arguments that a tool does not have.

The SDK drops them and reports success, so a misspelt `scope` would write private text to the shared file.
"""

from difflib import get_close_matches
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, Tool

from ralph_mem.mcp_server.results import shown_notices

# Gemini CLI offers its model this argument with every tool, for its own scheduling, and then passes it on.
_CLIENTS_OWN = ("wait_for_previous",)


class StrictServer(MCPServer):
    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = tool.input_schema | {"additionalProperties": False}
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        for tool in await self.list_tools():
            if tool.name == name:
                _refuse_unknown(tool, arguments)
        return await super().call_tool(name, arguments, context)


def _refuse_unknown(tool: Tool, arguments: dict[str, Any]) -> None:
    known = list(tool.input_schema["properties"])
    complaints = [_complaint(name, known) for name in arguments if name not in (*known, *_CLIENTS_OWN)]
    if complaints:
        ending = f"Nothing was done. The arguments of {tool.name} are: {', '.join(known)}."
        raise ToolError(" ".join([*shown_notices(complaints), ending]))


def _complaint(unknown: str, known: list[str]) -> str:
    # By spelling alone, `type` is too far from `memory_type`.
    meant = [name for name in known if unknown in name.split("_")] or get_close_matches(unknown.lower(), known)
    if meant:
        return f"Unknown argument `{unknown}`: did you mean `{meant[0]}`?"
    return f"Unknown argument `{unknown}`."
