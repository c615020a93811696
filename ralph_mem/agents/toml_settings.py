"""Our server in an agent's TOML settings."""

import tomllib
from dataclasses import dataclass
from typing import Any

import tomlkit

from ralph_mem.agents.edits import SERVER_NAME, SERVER_PART, Edit, appended, expect_object
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.stores.settings_file import has_too_deep_key

_SERVERS = "mcp_servers"
_HEADER = f"[{_SERVERS}.{SERVER_NAME}]\n"


@dataclass(frozen=True)
class TomlServer(Edit):
    entry: dict[str, object]
    part = SERVER_PART

    def added(self, text: str) -> str:
        if SERVER_NAME in _servers(_parsed(text)):
            return text
        # tomlkit would put the table beside a dotted `mcp_servers.x`, where it takes in the keys that follow.
        result = appended(text, tomlkit.dumps({_SERVERS: {SERVER_NAME: self.entry}}))
        # Only tomllib refuses a table that extends an inline one, as Codex does.
        tomllib.loads(result)
        return result

    def removed(self, text: str) -> str:
        # With other keys, or spelled another way, the table is the user's own.
        if _servers(_parsed(text)).get(SERVER_NAME) != self.entry or _HEADER not in text:
            return text
        # tomlkit regroups tables that are out of order, so it is given only ours and what follows.
        above, header, rest = text.partition(_HEADER)
        document = tomlkit.parse(header + rest)
        # Deleting the table itself would take the comments above the next one with it.
        for key in self.entry:
            del _servers(document)[SERVER_NAME][key]
        if above.endswith("\n\n"):
            above = above.removesuffix("\n")
        return above + tomlkit.dumps(document).removeprefix(header)


def _parsed(text: str) -> tomlkit.TOMLDocument:
    if has_too_deep_key(text):
        raise ValueError(f"it has a key of more than {MAX_NESTING} dotted parts")
    return tomlkit.parse(text)


def _servers(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    return expect_object(document.get(_SERVERS, {}), _SERVERS)
