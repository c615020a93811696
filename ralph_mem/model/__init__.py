"""What a memory is, and the rules about it that need no file, clock or environment."""

# Importing this from `typing` would cost every hook 5 ms.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ralph_mem.model.memory import Link, Memory, MemoryType, Scope
    from ralph_mem.model.votes import Ballot, Votes

__all__ = ["Ballot", "Link", "Memory", "MemoryType", "Scope", "Votes"]

if not TYPE_CHECKING:
    # Loaded on first use, since every module of this package pays for what this file imports.
    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name in ("Ballot", "Votes"):
            return getattr(import_module(f"{__name__}.votes"), name)
        if name in __all__:
            return getattr(import_module(f"{__name__}.memory"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
