"""Putting our part into an agent's file, and taking it out again. Everything else keeps its bytes."""

import re
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import tomlkit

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
class OwnFile(Edit):
    content: str
    part = "instructions"

    def added(self, text: str) -> str:
        if text and _BEGIN not in text:
            raise ValueError("it is not one that ralph-mem wrote")
        return self.content

    def removed(self, text: str) -> str:
        return "" if _BEGIN in text else text


def marked(block: str) -> str:
    return f"{_BEGIN}\n{block}{_END}\n"


@dataclass(frozen=True)
class InstructionBlock(Edit):
    block: str
    part = "instructions"

    def added(self, text: str) -> str:
        if found := self._find(text):
            return text[: found.start(1)] + marked(self.block) + text[found.end() :]
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return text + gap + marked(self.block)

    def removed(self, text: str) -> str:
        found = self._find(text)
        return text[: found.start()] + text[found.end() :] if found else text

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
        if servers.pop(SERVER, None) is not None and not servers:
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
            if not any(map(self._is_ours, (handler for group in groups for handler in _handlers(group)))):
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
        return isinstance(handler, dict) and str(handler.get("command")).endswith(self.handler["command"])


def _handlers(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []


@dataclass(frozen=True)
class TomlServer(Edit):
    entry: dict[str, Any]
    part = "MCP server"

    def added(self, text: str) -> str:
        document = tomlkit.parse(text)
        servers = _expect(document.setdefault("mcp_servers", tomlkit.table(is_super_table=True)), dict, "mcp_servers")
        if SERVER in servers:
            return text
        servers[SERVER] = self.entry
        return tomlkit.dumps(document)

    def removed(self, text: str) -> str:
        document = tomlkit.parse(text)
        servers = _expect(document.get("mcp_servers", {}), dict, "mcp_servers")
        if SERVER not in servers:
            return text
        del servers[SERVER]
        rest = tomlkit.dumps(document).rstrip("\n")
        return rest and rest + "\n"


def _expect(value: Any, kind: type, name: str) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} is not {'a list' if kind is list else 'an object'}")
    return value
