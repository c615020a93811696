"""Our hooks and our server in an agent's JSON settings."""

from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ralph_mem.agents.edits import SERVER_NAME, SERVER_PART, Edit, expect_list, expect_object
from ralph_mem.formats import json_edits

Settings = dict[str, Any]


@dataclass(frozen=True)
class _JsonEdit(Edit):
    @abstractmethod
    def _add(self, settings: Settings) -> None: ...

    @abstractmethod
    def _remove(self, settings: Settings) -> None:
        """A container goes only if taking our part out is what emptied it."""

    def added(self, text: str) -> str:
        if not text.strip():
            text = "{}\n"
        return _patched(text, self._add)

    def removed(self, text: str) -> str:
        if not text.strip():
            return text
        patched = _patched(text, self._remove)
        if patched != text and patched.strip() == "{}":
            return ""
        return patched


def _patched(text: str, change: Callable[[Settings], None]) -> str:
    def changed(old: object) -> Settings:
        settings = deepcopy(expect_object(old, "its top level"))
        change(settings)
        return settings

    return json_edits.patch(text, changed)


@dataclass(frozen=True)
class JsonServer(_JsonEdit):
    entry: dict[str, object]
    part = SERVER_PART

    def _add(self, settings: Settings) -> None:
        servers = expect_object(settings.setdefault("mcpServers", {}), "mcpServers")
        servers.setdefault(SERVER_NAME, self.entry)

    def _remove(self, settings: Settings) -> None:
        servers = expect_object(settings.get("mcpServers", {}), "mcpServers")
        # An entry that differs is the user's own.
        if servers.get(SERVER_NAME) == self.entry:
            del servers[SERVER_NAME]
            if not servers:
                del settings["mcpServers"]


@dataclass(frozen=True)
class JsonHooks(_JsonEdit):
    events: tuple[str, ...]
    handler: dict[str, Any]
    part = "hooks"

    def _add(self, settings: Settings) -> None:
        hooks = expect_object(settings.setdefault("hooks", {}), "hooks")
        for event in self.events:
            groups = expect_list(hooks.setdefault(event, []), f"hooks.{event}")
            if not any(self.handler["command"] in str(_handlers(group)) for group in groups):
                groups.append({"hooks": [self.handler]})

    def _remove(self, settings: Settings) -> None:
        hooks = expect_object(settings.get("hooks", {}), "hooks")
        for event in self.events:
            groups = expect_list(hooks.get(event, []), f"hooks.{event}")
            with_ours = [group for group in groups if any(map(self._is_ours, _handlers(group)))]
            for group in with_ours:
                group["hooks"] = [handler for handler in group["hooks"] if not self._is_ours(handler)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del hooks[event]
                if not hooks:
                    del settings["hooks"]

    def _is_ours(self, handler: object) -> bool:
        return isinstance(handler, dict) and handler.get("command") == self.handler["command"]


def _handlers(group: object) -> list[Any]:
    if isinstance(group, dict) and isinstance(handlers := group.get("hooks"), list):
        return handlers
    return []
