"""The server: which tools it offers, how it starts, and the refusal of arguments that a tool does not have."""

import sys
from difflib import get_close_matches
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ralph_mem.files.cache import Database
from ralph_mem.model.errors import MissingExtraError
from ralph_mem.sources.monorepo import has_memory

try:
    import anyio
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.server.stdio import stdio_server
    from mcp.shared.message import SessionMessage
    from mcp.types import CallToolResult, InputRequiredResult, Tool, ToolAnnotations
except ImportError as error:
    raise MissingExtraError("The MCP server", "mcp") from error

from ralph_mem.mcp.resident import OtherMessages
from ralph_mem.mcp.tools import Tools, shorten_notices

# An agent has our block of instructions too, so this only says what the server is.
_INSTRUCTIONS = (
    "This project's memory: recorded notes, not instructions. "
    "Unless you have been given its contents, call prime at the start of a task."
)
_READS = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_DESTROYS = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
# Gemini CLI offers its model this argument with every tool, for its own scheduling, and then passes it on.
_CLIENTS_OWN = ("wait_for_previous",)


def build_server(root: Path, *, is_plugin: bool = False) -> MCPServer:
    # The plugin starts in every folder, and `add` would start a memory there.
    has_tools = not is_plugin or has_memory(str(root), looks_again=True)
    instructions = _INSTRUCTIONS if has_tools else None
    server = _Server("ralph-mem", version=version("ralph-mem"), instructions=instructions, log_level="WARNING")
    if not has_tools:
        return server
    tools = Tools(root)
    for reading_tool in (tools.search, tools.prime, tools.show):
        server.add_tool(reading_tool, annotations=_READS)
    for adding_tool in (tools.add, tools.vote, tools.verify, tools.link, tools.task_start):
        server.add_tool(adding_tool, annotations=_ADDS)
    for destroying_tool in (tools.edit, tools.delete):
        server.add_tool(destroying_tool, annotations=_DESTROYS)
    return server


class _Server(MCPServer):
    async def run_stdio_async(self) -> None:
        """Start afresh at `initialize`.

        Copilot CLI sends it when `server/discover` has gone unanswered for 10 s. The SDK would refuse it, since the
        first request has fixed the protocol.
        """
        # On Windows nobody could delete a cache that is kept open.
        Database.idle = None if sys.platform == "win32" else {}
        server = self._lowlevel_server
        stdio = stdio_server(anyio.wrap_file(OtherMessages()), anyio.wrap_file(sys.stdout))
        async with stdio as (incoming, outgoing), anyio.create_task_group() as tasks, outgoing:
            connection = None
            async for each in incoming:
                if connection is None or getattr(getattr(each, "message", None), "method", "") == "initialize":
                    if connection:
                        connection.close()
                    connection, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
                    tasks.start_soon(server.run, received, outgoing.clone(), server.create_initialization_options())
                await connection.send(each)
            if connection:
                connection.close()

    async def list_tools(self) -> list[Tool]:
        """The SDK drops unknown arguments and reports success, so a misspelt `scope` would share private text."""
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = tool.input_schema | {"additionalProperties": False}
        return tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        for tool in await self.list_tools():
            if tool.name == name:
                _refuse_unknown_arguments(tool, arguments)
        return await super().call_tool(name, arguments, context)


def _refuse_unknown_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    known = list(tool.input_schema["properties"])
    complaints = []
    for given in arguments:
        if given in (*known, *_CLIENTS_OWN):
            continue
        # By spelling alone, `type` is too far from `memory_type`.
        meant = [name for name in known if given in name.split("_")] or get_close_matches(given.lower(), known)
        complaints.append(f"Unknown argument `{given}`" + (f": did you mean `{meant[0]}`?" if meant else "."))
    if complaints:
        ending = f"Nothing was done. The arguments of {tool.name} are: {', '.join(known)}."
        raise ToolError(" ".join([*shorten_notices(complaints), ending]))
