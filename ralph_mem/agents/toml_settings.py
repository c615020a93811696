"""Our server in an agent's TOML settings."""

import tomllib
from dataclasses import dataclass
from typing import Any

import tomlkit

from ralph_mem.agents.edits import SERVER_NAME, SERVER_PART, Edit, appended, expect_object

_SERVERS = "mcp_servers"
_HEADER = f"[{_SERVERS}.{SERVER_NAME}]\n"


@dataclass(frozen=True)
class TomlServer(Edit):
    entry: dict[str, object]
    part = SERVER_PART

    def added(self, text: str) -> str:
        if SERVER_NAME in _servers(tomlkit.parse(text)):
            return text
        # tomlkit would put the table beside a dotted `mcp_servers.x`, where it takes in the keys that follow.
        result = appended(text, tomlkit.dumps({_SERVERS: {SERVER_NAME: self.entry}}))
        # Only tomllib refuses a table that extends an inline one, as Codex does.
        tomllib.loads(result)
        return result

    def removed(self, text: str) -> str:
        document = tomlkit.parse(text)
        table = _servers(document).get(SERVER_NAME)
        # With other keys, or spelled another way, the table is the user's own.
        if table is None or table != self.entry or _HEADER not in text:
            return text
        # Deleting the table itself would take the comments above the next one with it.
        for key in self.entry:
            del table[key]
        return tomlkit.dumps(document).replace(f"\n\n{_HEADER}", "\n").replace(_HEADER, "")


def _servers(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    return expect_object(document.get(_SERVERS, {}), _SERVERS)
