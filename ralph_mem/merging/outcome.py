"""What a merge gives."""

from dataclasses import dataclass, field

from ralph_mem.formats.text import terminated


@dataclass
class Outcome:
    data: bytes = b""
    #: What was edited on both sides. `data` then has markers around each.
    conflicts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def conflict(self, name: str, ours: bytes, theirs: bytes, newline: bytes) -> bytes:
        """Record a conflict over `name`, and return the two sides between git's markers."""
        self.conflicts.append(name)
        parts = (b"<<<<<<< ours", ours, b"=======", theirs, b">>>>>>> theirs")
        return b"".join(terminated(part, newline) for part in parts)

    def kept_ours(self, name: str, keys: list[str]) -> None:
        self.notices += (f"both sides changed the {key} of {name}; this side's is kept" for key in keys)

    def kept_edit(self, name: str) -> None:
        self.notices.append(f"{name} was deleted on one side and edited on the other; the edit is kept")

    def kept_repeat(self, name: str) -> None:
        self.notices.append(f"{name} was deleted on one side and added again on the other; it is kept")
