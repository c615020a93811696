"""Putting our part into an agent's file, and taking it out again. Everything else keeps its bytes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

SERVER_NAME = "ralph-mem"
SERVER_PART = "MCP server"


@dataclass(frozen=True)
class Edit(ABC):
    """Text has line feeds for line ends. Both methods raise ValueError for a file that they cannot parse."""

    #: Relative to the project's root.
    path: str
    #: What this gives the agent, for `setup` to report.
    part: ClassVar[str]

    @abstractmethod
    def added(self, text: str) -> str: ...

    @abstractmethod
    def removed(self, text: str) -> str:
        """Empty if nothing else is left."""


def appended(text: str, block: str) -> str:
    """`text` with `block` at its end, after a blank line."""
    if not text:
        return block
    return text.removesuffix("\n") + "\n\n" + block


def expect_object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is not an object")
    return value


def expect_list(value: object, name: str) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{name} is not a list")
    return value
