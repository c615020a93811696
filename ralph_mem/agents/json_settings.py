"""Our hooks, server and permissions in an agent's JSON settings."""

import json
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ralph_mem.agents.edits import SERVER_NAME, SERVER_PART, Edit, expect_list, expect_object
from ralph_mem.agents.registry import ALLOWED_COMMANDS, ALLOWED_TOOLS, Event, Hooks, Server
from ralph_mem.formats import json_edits

Settings = dict[str, Any]

# Ends every hook command, because agents take some exit codes for a refusal: Gemini CLI blocks each prompt if the
# program is missing. It means the same in sh, fish and PowerShell, whereas Windows PowerShell 5 has no `||`.
# cmd.exe passes it on as arguments, which the command line drops.
_GUARD = "; exit 0"
_FLAT_VERSION = 1
_RULES = (
    *(f"Bash(ralph-mem {command} *)" for command in ALLOWED_COMMANDS),
    *(f"mcp__{SERVER_NAME}__{tool}" for tool in ALLOWED_TOOLS),
)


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

    try:
        return json_edits.patch(text, changed)
    except json.JSONDecodeError as error:
        raise ValueError(_cause(error)) from None


def _cause(error: json.JSONDecodeError) -> str:
    """Why the text is not JSON. What editors allow in their own settings files is named."""
    before = error.doc[: error.pos].rstrip()
    rest = error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return f"line {error.lineno} has a comment, and only plain JSON, which has none, can be edited"
    # Python points at such a comma from 3.13 on, and before that at the bracket.
    if before.endswith(","):
        rest = f",{rest}"
    if rest.startswith(",") and rest[1:].lstrip().startswith(("}", "]")):
        comma_line = error.doc.count("\n", 0, error.doc.rindex(",", 0, error.pos + 1)) + 1
        return f"line {comma_line} has a comma after the last item, which plain JSON does not allow"
    return f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"


@dataclass(frozen=True)
class JsonServer(_JsonEdit):
    server: Server
    part = SERVER_PART

    def _add(self, settings: Settings) -> None:
        servers = expect_object(settings.setdefault(self.server.key, {}), self.server.key)
        if SERVER_NAME not in servers or self._is_ours(servers[SERVER_NAME]):
            servers[SERVER_NAME] = self.server.entry

    def _remove(self, settings: Settings) -> None:
        servers = expect_object(settings.get(self.server.key, {}), self.server.key)
        if self._is_ours(servers.get(SERVER_NAME)):
            del servers[SERVER_NAME]
            if not servers:
                del settings[self.server.key]

    def _is_ours(self, entry: object) -> bool:
        """An entry that differs is the user's own."""
        return entry is not None and entry in (self.server.entry, self.server.earlier_entry)


@dataclass(frozen=True)
class JsonPermissions(_JsonEdit):
    """Claude Code's rules. Ours go at the end of the list, so any that stands before our first is the user's own."""

    part = "permissions"

    def _add(self, settings: Settings) -> None:
        permissions = expect_object(settings.setdefault("permissions", {}), "permissions")
        allowed = expect_list(permissions.setdefault("allow", []), "permissions.allow")
        allowed += [rule for rule in _RULES if rule not in allowed]

    def _remove(self, settings: Settings) -> None:
        permissions = expect_object(settings.get("permissions", {}), "permissions")
        allowed = expect_list(permissions.get("allow", []), "permissions.allow")
        if _RULES[0] not in allowed:
            return
        start = allowed.index(_RULES[0])
        allowed[start:] = [rule for rule in allowed[start:] if rule not in _RULES]
        if not allowed:
            del permissions["allow"]
        if not permissions:
            del settings["permissions"]


@dataclass(frozen=True)
class JsonHooks(_JsonEdit):
    hooks: Hooks
    agent_name: str
    is_user_wide: bool = False
    part = "hooks"

    @property
    def _call(self) -> str:
        return f"ralph-mem hook {self.agent_name}"

    @property
    def _command(self) -> str:
        if self.is_user_wide:
            return f"{self._call} --user{_GUARD}"
        return self._call + _GUARD

    def _add(self, settings: Settings) -> None:
        if self.hooks.is_flat:
            settings.setdefault("version", _FLAT_VERSION)
        hooks = expect_object(settings.setdefault("hooks", {}), "hooks")
        for event in self.hooks.events.values():
            entries = expect_list(hooks.setdefault(event.name, []), f"hooks.{event.name}")
            handlers = [handler for entry in entries for handler in _handlers(entry)]
            for handler in filter(self._is_ours, handlers):
                handler["command"] = self._command
            # A command of the user's own that makes the call counts too.
            if self._call not in str(handlers):
                entries.append(self._entry(event))

    def _remove(self, settings: Settings) -> None:
        hooks = expect_object(settings.get("hooks", {}), "hooks")
        for event in self.hooks.events:
            entries = expect_list(hooks.get(event, []), f"hooks.{event}")
            with_ours = [entry for entry in entries if any(map(self._is_ours, _handlers(entry)))]
            for entry in with_ours:
                others = [handler for handler in _handlers(entry) if not self._is_ours(handler)]
                if others:
                    entry["hooks"] = others
                else:
                    entries.remove(entry)
                if not entries:
                    del hooks[event]
                if not hooks:
                    del settings["hooks"]
                if self.hooks.is_flat and settings == {"version": _FLAT_VERSION}:
                    settings.clear()

    def _entry(self, event: Event) -> Settings:
        if self.hooks.is_flat:
            return {"type": "command", "command": self._command, "timeoutSec": self.hooks.timeout}
        handlers = [{"type": "command", "command": self._command, "timeout": self.hooks.timeout}]
        if event.matcher:
            return {"matcher": event.matcher, "hooks": handlers}
        return {"hooks": handlers}

    def _is_ours(self, handler: object) -> bool:
        if not isinstance(handler, dict):
            return False
        # Earlier versions wrote the call without the guard.
        return handler.get("command") in (self._command, self._command.removesuffix(_GUARD))


def _handlers(entry: object) -> list[Any]:
    """The handlers in one entry of an event's list, which is a group of them or, in the flat form, a single one."""
    if isinstance(entry, dict) and isinstance(handlers := entry.get("hooks"), list):
        return handlers
    return [entry]
