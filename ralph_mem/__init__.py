"""Memory for coding agents, kept in plain Markdown and JSON files in the repository."""

from importlib import import_module
from typing import TYPE_CHECKING

from ralph_mem.model.errors import (
    AlreadyExistsError,
    ConflictError,
    InvalidInputError,
    LockTimeoutError,
    MemoryWarning,
    NotFoundError,
    RalphMemError,
    SecretError,
    StorageError,
)

if TYPE_CHECKING:
    from ralph_mem.hooks.events import Answer, Event
    from ralph_mem.memory_store import MarkdownMemoryStore
    from ralph_mem.model.memory import Memory, MemoryType, Scope
    from ralph_mem.workspace import Workspace

__all__ = [
    "AlreadyExistsError",
    "Answer",
    "ConflictError",
    "Event",
    "InvalidInputError",
    "LockTimeoutError",
    "MarkdownMemoryStore",
    "Memory",
    "MemoryType",
    "MemoryWarning",
    "NotFoundError",
    "RalphMemError",
    "Scope",
    "SecretError",
    "StorageError",
    "Workspace",
]

# Loaded on first use, since every command pays for what this file imports.
_MODULES = {
    "Answer": "hooks.events",
    "Event": "hooks.events",
    "MarkdownMemoryStore": "memory_store",
    "Memory": "model.memory",
    "MemoryType": "model.memory",
    "Scope": "model.memory",
    "Workspace": "workspace",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
