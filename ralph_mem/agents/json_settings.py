"""Our hooks and our server in an agent's JSON settings."""

from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ralph_mem.agents.edits import SERVER_NAME, SERVER_PART, Edit, expect_list, expect_object
from ralph_mem.agents.registry import Event, Hooks
from ralph_mem.formats import json_edits

Settings = dict[str, Any]

# Ends every hook command, because agents take some exit codes for a refusal: Gemini CLI blocks each prompt if the
# program is missing. It means the same in sh, fish and PowerShell, whereas Windows PowerShell 5 has no `||`.
_GUARD = "; exit 0"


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
    hooks: Hooks
    #: Such as `ralph-mem hook claude`. Earlier versions wrote it without the guard.
    call: str
    part = "hooks"

    @property
    def _command(self) -> str:
        return self.call + _GUARD

    def _add(self, settings: Settings) -> None:
        hooks = expect_object(settings.setdefault("hooks", {}), "hooks")
        for event in self.hooks.events.values():
            groups = expect_list(hooks.setdefault(event.name, []), f"hooks.{event.name}")
            handlers = [handler for group in groups for handler in _handlers(group)]
            for handler in filter(self._is_ours, handlers):
                handler["command"] = self._command
            # A command of the user's own that makes the call counts too.
            if self.call not in str(handlers):
                groups.append(self._group(event))

    def _remove(self, settings: Settings) -> None:
        hooks = expect_object(settings.get("hooks", {}), "hooks")
        for event in self.hooks.events:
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

    def _group(self, event: Event) -> Settings:
        handlers = [{"type": "command", "command": self._command, "timeout": self.hooks.timeout}]
        if event.matcher:
            return {"matcher": event.matcher, "hooks": handlers}
        return {"hooks": handlers}

    def _is_ours(self, handler: object) -> bool:
        return isinstance(handler, dict) and handler.get("command") in (self.call, self._command)


def _handlers(group: object) -> list[Any]:
    if isinstance(group, dict) and isinstance(handlers := group.get("hooks"), list):
        return handlers
    return []
