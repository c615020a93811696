"""The settings that exist, and their values once the scopes are layered."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.limits import LOCK_TIMEOUT
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.model.secrets import masked_text

Value = bool | int | float | str | list[str]
SOURCES = "sources"


class Definition(NamedTuple):
    default: Value
    meaning: str
    #: It runs a command or uses the network, so a file that came with a clone may not set it.
    is_private: bool = False


_LIMITS = {MemoryType.FACT: 50, MemoryType.SNIPPET: 35, MemoryType.NOTE: 30}

DEFINITIONS = {
    "auto_context": Definition(True, "Add the most-linked memories to prime"),
    "share_worktrees": Definition(True, "Let search, prime and show see what other worktrees have added"),
    "pull_requests": Definition(False, "Write changes to files of their own, so that branches merge without a driver"),
    "hooks": Definition(True, "Let the hooks speak at all. RALPH_MEM_HOOKS=off silences them for one run"),
    "contents": Definition(True, "Tell an agent at the start what the memory holds"),
    "guards": Definition(True, "Hold a guarded command or edit, once in a conversation"),
    "ask_for_cures": Definition(True, "Ask the agent to record a correction, or the cure for a failing command"),
    SOURCES: Definition([], "Documents to read in place, as paths and globs. Each scope adds to the others"),
    "lock_timeout": Definition(LOCK_TIMEOUT, "Seconds to wait for a lock"),
    "semantic": Definition(False, "Rank by meaning as well as by words", is_private=True),
    "semantic_model": Definition("", "A folder with the model, in place of the download", is_private=True),
    "gc.judge": Definition("", "The command that `gc` asks which memories to drop", is_private=True),
    "gc.judge_timeout": Definition(120.0, "Seconds to wait for that command"),
    **{
        f"limits.{kind}": Definition(_LIMITS.get(kind, 0), f"Most {kind} memories in one scope; 0 for no limit")
        for kind in MemoryType
    },
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_EXPECTED = {bool: "true or false", int: "a whole number, 0 or more", float: "a number, 0 or more", str: "text"}
_MAX_DIGITS = 9
# Up to the next comma that is not inside braces.
_LISTED = r"(?:\{[^{}]*\}|[^,])+"


class Setting(NamedTuple):
    key: str
    value: Value
    #: The scope whose file sets it; None for the default.
    scope: Scope | None = None


class Settings:
    def __init__(self, lowest_first: Iterable[Setting]) -> None:
        """A higher scope's value replaces a lower one's, but adds to a list."""
        self._chosen: dict[str, Setting] = {}
        self._lists: dict[str, dict[Scope, list[str]]] = {}
        for setting in lowest_first:
            if setting.scope and isinstance(setting.value, list):
                lists = self._lists.setdefault(setting.key, {})
                lists[setting.scope] = setting.value
                setting = setting._replace(value=list(dict.fromkeys(item for each in lists.values() for item in each)))
            self._chosen[setting.key] = setting

    def by_scope(self, key: str) -> dict[Scope, list[str]]:
        """Each scope's own part of a list."""
        return self._lists.get(key, {})

    def get(self, key: str) -> Setting:
        return self._chosen.get(key) or Setting(key, definition_of(key).default)

    def all(self) -> list[Setting]:
        return [self.get(key) for key in DEFINITIONS]

    def is_on(self, key: str) -> bool:
        return bool(self.get(key).value)

    def number(self, key: str) -> float:
        return float(self.text(key))

    def text(self, key: str) -> str:
        return str(self.get(key).value)


def spelled(value: Value) -> str:
    """A value as it is typed."""
    if isinstance(value, list):
        return ", ".join(value)
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


def definition_of(key: str) -> Definition:
    if key not in DEFINITIONS:
        raise InvalidInputError(f"There is no setting {key!r}. `ralph-mem config list` shows them all.")
    return DEFINITIONS[key]


def parse_value(key: str, written: object) -> Value:
    """A value of the setting's type, from a TOML value or from what was typed."""
    kind = type(definition_of(key).default)
    if kind is list:
        return _parse_list(key, written)
    text = str(written).strip()
    if kind is str and isinstance(written, str):
        return text
    if kind is bool and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    whole, _, fraction = text.partition(".")
    if whole.isdecimal() and len(whole) <= _MAX_DIGITS:
        is_whole_number = not fraction.strip("0")
        if kind in (int, float) and is_whole_number:
            return int(whole)
        if kind is float and fraction.isdecimal():
            return float(text)
    raise InvalidInputError(f"{key} must be {_EXPECTED[kind]}, not {masked_text(text)[:40]!r}.")


def _parse_list(key: str, written: object) -> list[str]:
    """From a list, from lines, or from items with commas between them, which may be typed as in TOML."""
    if isinstance(written, str) and "\n" in written:
        written = written.split("\n")
    elif isinstance(written, str):
        text = written.strip()
        if text.startswith("[") and text.endswith("]"):
            text = text[1:-1]
        written = [item.strip().strip("\"'") for item in re.findall(_LISTED, text)]
    if not isinstance(written, list | tuple) or not all(isinstance(item, str) and "\0" not in item for item in written):
        raise InvalidInputError(f"{key} must be a list of paths, not {masked_text(str(written))[:40]!r}.")
    return list(dict.fromkeys(item.strip() for item in written if item.strip()))
