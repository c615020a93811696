"""Our hooks, server and permissions in an agent's JSON settings.

Our server in an agent's TOML settings.

Our block in a Markdown file of instructions, and which file gets it.
"""

import json
import os
import re
import tomllib
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from ralph_mem.formats.jsonl import table
from ralph_mem.git import queries
from ralph_mem.git.repo import Checkout
from ralph_mem.hooks.agents import AGENTS, ALLOWED_COMMANDS, ALLOWED_TOOLS, Event, Hooks, Instructions, Server
from ralph_mem.model.errors import GitError, StorageError
from ralph_mem.model.limits import MAX_NESTING
from ralph_mem.setup.plan import SERVER_NAME, SERVER_PART, Edit, appended, expect_list, expect_object, read_inside
from ralph_mem.store.settings import has_too_deep_key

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
        return table.patch_object(text, changed)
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


_BEGIN = "<!-- ralph-mem:begin -->"
_END = "<!-- ralph-mem:end -->"
_BLANK_LINE_ABOVE = r"(?:(?<=\n)\n)?"
_CODE = r"(?s)```.*?```|`[^`\n]*`"


@dataclass(frozen=True)
class InstructionBlock(Edit):
    block: str
    #: What a file that we create starts with.
    header: str = ""
    part = "instructions"

    def added(self, text: str) -> str:
        marked = f"{_BEGIN}\n{self.block}{_END}\n"
        if found := _find_block(text):
            return text[: found.start("block")] + marked + text[found.end() :]
        return appended(text or self.header, marked)

    def removed(self, text: str) -> str:
        found = _find_block(text)
        if not found:
            return text
        rest = text[: found.start()] + text[found.end() :]
        if rest == self.header:
            return ""
        return rest


@dataclass(frozen=True)
class MovedBlock(InstructionBlock):
    """A block that now belongs in another file, so that installing takes it out too."""

    def added(self, text: str) -> str:
        return self.removed(text)


def file_for_block(root: Path, instructions: Instructions) -> str:
    """The file through which the agent gets our block once, and loses nothing that it read before."""
    try:
        data = read_inside(root, instructions.path)
    except StorageError:
        return instructions.path
    if (root / instructions.path).is_symlink():
        return instructions.path
    text = (data or b"").decode("utf-8-sig", "replace")
    included = instructions.may_include
    if included and _includes(text, included) and not _is_same_file(root, included, instructions.path):
        return included
    fallback = instructions.fallback
    if not fallback or _is_same_file(root, fallback, instructions.path):
        return instructions.path
    if instructions.also_at and (root / instructions.also_at).exists():
        return instructions.path
    if data is not None and not _is_dispensable(instructions.path, text):
        return instructions.path
    if (root / fallback).exists() or (instructions.falls_back_below and _is_in_a_subfolder(root, fallback)):
        return fallback
    return instructions.path


def _is_in_a_subfolder(root: Path, name: str) -> bool:
    checkout = Checkout.around(root)
    try:
        return checkout is not None and bool(queries.unignored_files(checkout, f":(glob)*/**/{name}"))
    except GitError:
        return False


def _includes(text: str, path: str) -> bool:
    prose = re.sub(_CODE, "", text)
    return re.search(rf"(?<!\S)@(\./)?{re.escape(path)}(?!\S)", prose) is not None


def _is_same_file(root: Path, first: str, second: str) -> bool:
    return os.path.realpath(root / first) == os.path.realpath(root / second)


def _is_dispensable(path: str, text: str) -> bool:
    """Whether the file holds nothing but our block, and only one agent looks for it. Earlier versions made those."""
    readers = [agent for agent in AGENTS.values() if agent.instructions.path == path]
    is_only_block = text.count(_END) == 1 and text.startswith(_BEGIN) and text.endswith((f"{_END}\n", f"{_END}\r\n"))
    return len(readers) == 1 and is_only_block


def _find_block(text: str) -> re.Match[str] | None:
    if text.count(_BEGIN) != text.count(_END):
        raise ValueError(f"{_BEGIN} and {_END} do not pair up")
    return re.search(rf"(?s){_BLANK_LINE_ABOVE}(?P<block>{_BEGIN}.*?{_END}\n?)", text)
