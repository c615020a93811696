"""Putting our part into an agent's file, and taking it out again. Everything else keeps its bytes."""

import re
import tomllib
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ralph_mem.formats import json_edits

SERVER = "ralph-mem"
_BEGIN, _END = "<!-- ralph-mem:begin -->", "<!-- ralph-mem:end -->"


@dataclass(frozen=True)
class Edit(ABC):
    """Text has line feeds for line ends. Both methods raise ValueError for a file that they cannot parse."""

    #: Relative to the project's root.
    path: str

    @property
    @abstractmethod
    def part(self) -> str:
        """What this gives the agent, for `setup` to report."""

    @abstractmethod
    def added(self, text: str) -> str: ...

    @abstractmethod
    def removed(self, text: str) -> str:
        """Empty if nothing else is left."""


@dataclass(frozen=True)
class Instructions(Edit):
    block: str
    #: What a file that we create starts with.
    header: str = ""
    part = "instructions"

    def added(self, text: str) -> str:
        marked = f"{_BEGIN}\n{self.block}{_END}\n"
        if found := self._find(text):
            return text[: found.start(1)] + marked + text[found.end() :]
        text = text or self.header
        return _before_new_block(text) + marked

    def removed(self, text: str) -> str:
        if not (found := self._find(text)):
            return text
        rest = text[: found.start()] + text[found.end() :]
        return "" if rest == self.header else rest

    def _find(self, text: str) -> re.Match[str] | None:
        if text.count(_BEGIN) != text.count(_END):
            raise ValueError(f"{_BEGIN} and {_END} do not pair up")
        return re.search(rf"(?s)(?:(?<=\n)\n)?({_BEGIN}.*?{_END}\n?)", text)


@dataclass(frozen=True)
class _JsonEdit(Edit):
    @abstractmethod
    def _add(self, settings: dict[str, Any]) -> None: ...

    @abstractmethod
    def _remove(self, settings: dict[str, Any]) -> None: ...

    def added(self, text: str) -> str:
        return json_edits.patch(text if text.strip() else "{}\n", lambda old: self._changed(old, adding=True))

    def removed(self, text: str) -> str:
        patched = json_edits.patch(text, lambda old: self._changed(old, adding=False)) if text.strip() else text
        return "" if patched != text and patched.strip() == "{}" else patched

    def _changed(self, old: object, *, adding: bool) -> dict[str, Any]:
        settings: dict[str, Any] = deepcopy(_expect(old, dict, "its top level"))
        self._add(settings) if adding else self._remove(settings)
        return settings


@dataclass(frozen=True)
class JsonServer(_JsonEdit):
    entry: dict[str, Any]
    part = "MCP server"

    def _add(self, settings: dict[str, Any]) -> None:
        _expect(settings.setdefault("mcpServers", {}), dict, "mcpServers").setdefault(SERVER, self.entry)

    def _remove(self, settings: dict[str, Any]) -> None:
        servers = _expect(settings.get("mcpServers", {}), dict, "mcpServers")
        # An entry that differs is the user's own.
        if servers.get(SERVER) == self.entry:
            del servers[SERVER]
            if not servers:
                del settings["mcpServers"]


@dataclass(frozen=True)
class JsonHooks(_JsonEdit):
    events: tuple[str, ...]
    handler: dict[str, Any]
    part = "hooks"

    def _add(self, settings: dict[str, Any]) -> None:
        hooks = _expect(settings.setdefault("hooks", {}), dict, "hooks")
        for event in self.events:
            groups = _expect(hooks.setdefault(event, []), list, f"hooks.{event}")
            if not any(self.handler["command"] in str(each) for group in groups for each in _handlers(group)):
                groups.append({"hooks": [self.handler]})

    def _remove(self, settings: dict[str, Any]) -> None:
        hooks = _expect(settings.get("hooks", {}), dict, "hooks")
        for event in self.events:
            groups = _expect(hooks.get(event, []), list, f"hooks.{event}")
            for group in [group for group in groups if any(map(self._is_ours, _handlers(group)))]:
                group["hooks"] = [handler for handler in group["hooks"] if not self._is_ours(handler)]
                # Each container goes only if taking our part out is what emptied it.
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del hooks[event]
                if not hooks:
                    del settings["hooks"]

    def _is_ours(self, handler: object) -> bool:
        return isinstance(handler, dict) and handler.get("command") == self.handler["command"]


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


@dataclass(frozen=True)
class TomlServer(Edit):
    entry: dict[str, Any]
    part = "MCP server"

    def added(self, text: str) -> str:
        if SERVER in _expect(tomllib.loads(text).get("mcp_servers", {}), dict, "mcp_servers"):
            return text
        # At the very end, a table can take in none of the user's keys.
        added = _before_new_block(text) + self._table
        tomllib.loads(added)
        return added

    def removed(self, text: str) -> str:
        # With keys of the user's own in it, the table is theirs.
        if _expect(tomllib.loads(text).get("mcp_servers", {}), dict, "mcp_servers").get(SERVER) != self.entry:
            return text
        return text.replace(f"\n\n{self._table}", "\n").replace(self._table, "")

    @property
    def _table(self) -> str:
        keys = (f"{key} = {json_edits.dumps(value)}\n" for key, value in self.entry.items())
        return f"[mcp_servers.{SERVER}]\n{''.join(keys)}"


def _before_new_block(text: str) -> str:
    return text and text.removesuffix("\n") + "\n\n"


def _expect(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} is not {'a list' if kind is list else 'an object'}")
    return value
