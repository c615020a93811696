"""Our parts of an agent's files: hooks, server and permissions in JSON, a server in TOML, and a block in Markdown."""

import json
import re
import tomllib
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from ralph_mem.formats.jsonl.edit import patch_object
from ralph_mem.hooks.agents import ALLOWED_COMMANDS, ALLOWED_TOOLS, BLOCK_START, Hooks, Server
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.setup.comments import edit_around_comments
from ralph_mem.setup.plan import FilePart
from ralph_mem.store.settings import has_too_deep_key

JsonObject = dict[str, Any]

_SERVER_NAME = "ralph-mem"
_FLAT_VERSION = 1
_ALLOW_RULES = (
    *(f"{shell}(ralph-mem {command} *)" for shell in ("Bash", "PowerShell") for command in ALLOWED_COMMANDS),
    *(f"mcp__{_SERVER_NAME}__{tool}" for tool in ALLOWED_TOOLS),
)
_END = "<!-- ralph-mem:end -->"


@dataclass(frozen=True)
class _JsonPart(FilePart):
    #: An emptied file stays as `{}`, because a symlink leads to it.
    keeps_file: bool = field(default=False, kw_only=True)

    @property
    def allows_comments(self) -> bool:
        return False

    @abstractmethod
    def add_to(self, settings: JsonObject) -> None: ...

    @abstractmethod
    def remove_from(self, settings: JsonObject) -> None:
        """A container goes only if taking our part out is what emptied it."""

    def add(self, text: str) -> str:
        return _patch_json(text if text.strip() else "{}\n", self.add_to, self.allows_comments)

    def remove(self, text: str) -> str:
        if not text.strip():
            return text
        rest = _patch_json(text, self.remove_from, self.allows_comments)
        return "" if rest != text and rest.strip() == "{}" and not self.keeps_file else rest


@dataclass(frozen=True)
class JsonHooks(_JsonPart):
    hooks: Hooks
    #: Such as `ralph-mem hook claude`.
    call: str
    label = "hooks"

    @property
    def allows_comments(self) -> bool:
        return self.hooks.allows_comments

    @property
    def command(self) -> str:
        # Agents take some exit codes for a refusal: Gemini CLI blocks each prompt if the program is missing.
        # `; exit 0` means the same in sh, fish and PowerShell, whereas Windows PowerShell 5 has no `||`.
        return f"{self.call}; exit 0"

    def add_to(self, settings: JsonObject) -> None:
        if self.hooks.is_flat:
            settings.setdefault("version", _FLAT_VERSION)
        hooks = _expect_object(settings.setdefault("hooks", {}), "hooks")
        for event, (_, matcher) in self.hooks.events.items():
            entries = _expect_list(hooks.setdefault(event, []), f"hooks.{event}")
            for entry in entries:
                self._widen(entry, matcher)
            handlers = [handler for entry in entries for handler in _handlers(entry)]
            for handler in filter(self._is_ours, handlers):
                handler["command"] = self.command
            # A command of the user's own that makes the call counts too.
            if self.call.removesuffix(" --user") not in str(handlers):
                entries.append(self._new_entry(matcher))

    def remove_from(self, settings: JsonObject) -> None:
        hooks = _expect_object(settings.get("hooks", {}), "hooks")
        for event in self.hooks.events:
            entries = _expect_list(hooks.get(event, []), f"hooks.{event}")
            for entry in [entry for entry in entries if any(map(self._is_ours, _handlers(entry)))]:
                if others := [handler for handler in _handlers(entry) if not self._is_ours(handler)]:
                    entry["hooks"] = others
                else:
                    entries.remove(entry)
                if not entries:
                    del hooks[event]
                if not hooks:
                    del settings["hooks"]
                if self.hooks.is_flat and settings == {"version": _FLAT_VERSION}:
                    settings.clear()

    def _widen(self, entry: Any, matcher: str) -> None:
        """Have our handler run for all the tools of `matcher`. Where the user's share its entry, it leaves that."""
        others = [handler for handler in _handlers(entry) if not self._is_ours(handler)]
        if others == _handlers(entry) or not matcher or entry.get("matcher") in (None, "", "*", ".*"):
            return
        present = str(entry["matcher"]).split("|")
        missing = [tool for tool in matcher.split("|") if tool not in present]
        if missing and others:
            entry["hooks"] = others
        elif missing:
            entry["matcher"] = "|".join(present + missing)

    def _new_entry(self, matcher: str) -> JsonObject:
        handler = {"type": "command", "command": self.command, self.hooks.timeout_key: self.hooks.timeout}
        entry: JsonObject = handler if self.hooks.is_flat else {"hooks": [handler]}
        return {"matcher": matcher, **entry} if matcher else entry

    def _is_ours(self, handler: object) -> bool:
        # Version 0.1 wrote the bare call.
        return isinstance(handler, dict) and handler.get("command") in (self.command, self.call)


@dataclass(frozen=True)
class ScriptHooks(FilePart):
    """A whole file. With another first line, it is the user's own."""

    script: str
    label = JsonHooks.label

    def add(self, text: str) -> str:
        return self.remove(text) or self.script

    def remove(self, text: str) -> str:
        return "" if text.partition("\n")[0] == self.script.partition("\n")[0] else text


@dataclass(frozen=True)
class JsonPermissions(_JsonPart):
    """Claude Code's rules. Ours go at the end of the list, so any that stands before our first is the user's own."""

    label = "permissions"

    def add_to(self, settings: JsonObject) -> None:
        permissions = _expect_object(settings.setdefault("permissions", {}), "permissions")
        allowed = _expect_list(permissions.setdefault("allow", []), "permissions.allow")
        allowed += [rule for rule in _ALLOW_RULES if rule not in allowed]

    def remove_from(self, settings: JsonObject) -> None:
        permissions = _expect_object(settings.get("permissions", {}), "permissions")
        allowed = _expect_list(permissions.get("allow", []), "permissions.allow")
        if _ALLOW_RULES[0] not in allowed:
            return
        start = allowed.index(_ALLOW_RULES[0])
        allowed[start:] = [rule for rule in allowed[start:] if rule not in _ALLOW_RULES]
        if not allowed:
            del permissions["allow"]
        if not permissions:
            del settings["permissions"]


@dataclass(frozen=True)
class JsonServer(_JsonPart):
    server: Server
    label = "MCP server"

    @property
    def allows_comments(self) -> bool:
        return self.server.allows_comments

    def add_to(self, settings: JsonObject) -> None:
        servers = _expect_object(settings.setdefault(self.server.key, {}), self.server.key)
        if _SERVER_NAME not in servers or self._is_ours(servers[_SERVER_NAME]):
            servers[_SERVER_NAME] = self.server.entry

    def remove_from(self, settings: JsonObject) -> None:
        servers = _expect_object(settings.get(self.server.key, {}), self.server.key)
        if self._is_ours(servers.get(_SERVER_NAME)):
            del servers[_SERVER_NAME]
            if not servers:
                del settings[self.server.key]

    def _is_ours(self, entry: object) -> bool:
        """An entry that differs is the user's own."""
        return entry is not None and entry in (self.server.entry, self.server.earlier_entry)


@dataclass(frozen=True)
class TomlServer(FilePart):
    server: Server
    label = JsonServer.label

    def add(self, text: str) -> str:
        if _SERVER_NAME in _parse_toml_servers(text):
            return text
        # tomlkit would put the table beside a dotted `mcp_servers.x`, where it takes in the keys that follow.
        result = _append_block(text, tomlkit.dumps({"mcp_servers": {_SERVER_NAME: self.server.entry}}))
        # Only tomllib refuses a table that extends an inline one, as Codex does.
        tomllib.loads(result)
        return result

    def remove(self, text: str) -> str:
        above, header, rest = text.partition(f"[mcp_servers.{_SERVER_NAME}]\n")
        # With other keys, or spelled another way, the table is the user's own.
        if _parse_toml_servers(text).get(_SERVER_NAME) != self.server.entry or not header:
            return text
        # tomlkit regroups tables that are out of order, so it is given only ours and what follows.
        document: Any = tomlkit.parse(header + rest)
        # Deleting the table itself would take the comments above the next one with it.
        for key in self.server.entry:
            del document["mcp_servers"][_SERVER_NAME][key]
        if above.endswith("\n\n"):
            above = above.removesuffix("\n")
        return above + tomlkit.dumps(document).removeprefix(header)


@dataclass(frozen=True)
class InstructionBlock(FilePart):
    #: None for a block that now belongs in another file, so that installing takes it out too.
    block: str | None
    #: What a file that we create starts with.
    header: str = ""
    label = "instructions"

    def add(self, text: str) -> str:
        if self.block is None:
            return self.remove(text)
        marked = f"{BLOCK_START}\n{self.block}{_END}\n"
        if found := _find_block(text):
            return text[: found.start("block")] + marked + text[found.end() :]
        return _append_block(text or self.header, marked)

    def remove(self, text: str) -> str:
        found = _find_block(text)
        if not found:
            return text
        rest = text[: found.start()] + text[found.end() :]
        return "" if rest == self.header else rest


@dataclass(frozen=True)
class Skill(InstructionBlock):
    label = "skill"


def is_only_our_block(text: str) -> bool:
    return text.count(_END) == 1 and text.startswith(BLOCK_START) and text.endswith((f"{_END}\n", f"{_END}\r\n"))


def _find_block(text: str) -> re.Match[str] | None:
    """The match takes in a blank line above the block."""
    if text.count(BLOCK_START) != text.count(_END):
        raise ValueError(f"{BLOCK_START} and {_END} do not pair up")
    return re.search(rf"(?s)(?:(?<=\n)\n)?(?P<block>{BLOCK_START}.*?{_END}\n?)", text)


def _append_block(text: str, block: str) -> str:
    return text.removesuffix("\n") + "\n\n" + block if text else block


def _handlers(entry: object) -> list[Any]:
    """The handlers in one entry of an event's list, which is a group of them or, in the flat form, a single one."""
    if isinstance(entry, dict) and isinstance(handlers := entry.get("hooks"), list):
        return handlers
    return [entry]


def _patch_json(text: str, change: Callable[[JsonObject], None], allows_comments: bool) -> str:
    """Apply `change` to the parsed settings, and rewrite only the values that it changed."""

    def change_copy(old: object) -> JsonObject:
        settings = deepcopy(_expect_object(old, "its top level"))
        change(settings)
        return settings

    try:
        if allows_comments:
            return edit_around_comments(text, lambda plain: patch_object(plain, change_copy))
        return patch_object(text, change_copy)
    except json.JSONDecodeError as error:
        # The first two are what editors allow in their own settings files.
        if text.startswith(("//", "/*", "#"), error.pos):
            cause = f"line {error.lineno} has a comment, which plain JSON does not allow"
        elif comma := _find_trailing_comma(text, error.pos):
            line = text.count("\n", 0, comma.start()) + 1
            cause = f"line {line} has a comma after the last item, which plain JSON does not allow"
        else:
            cause = f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
        raise ValueError(cause) from None


def _find_trailing_comma(text: str, position: int) -> re.Match[str] | None:
    """Python points at such a comma from 3.13 on, and before that at the bracket."""
    return next((comma for comma in re.finditer(r",\s*[}\]]", text) if comma.start() <= position < comma.end()), None)


def _parse_toml_servers(text: str) -> JsonObject:
    if has_too_deep_key(text):
        raise ValueError(f"it has a key of more than {MAX_NESTING} dotted parts")
    return _expect_object(tomlkit.parse(text).get("mcp_servers", {}), "mcp_servers")


def _expect_object(value: object, name: str) -> JsonObject:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is not an object")
    return value


def _expect_list(value: object, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name} is not a list")
    return value
