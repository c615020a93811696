"""What must always hold in a RaiSE project: its MUST guardrails, and the boundaries of its agent."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.formats import header
from ralph_mem.formats.documents import lenient_front_matter
from ralph_mem.formats.fields import Fields, as_list, as_text
from ralph_mem.formats.sections import table_rows
from ralph_mem.formats.text import Text
from ralph_mem.model import ids
from ralph_mem.model.memory import PIN_TAG, Memory, MemoryType

# An item is a bare verb phrase, so without these words a ban reads as an order.
_BOUNDARY_WORDS = {"will": "Will", "wont": "Will not"}
# A comment or a fenced example. One that is never closed runs to the end.
_NOT_IN_FORCE = r"(?ms)^<!--.*?(?:-->|\Z)|^(```|~~~).*?(?:^\1|\Z)"


class Guardrail(NamedTuple):
    name: str
    level: str = ""
    rule: str = ""
    verification: str = ""

    @classmethod
    def from_row(cls, cells: list[str]) -> "Guardrail":
        name, *others = [cell for cell in cells if cell] or [""]
        return cls(name.strip("*` "), *others[:3])

    @property
    def text(self) -> str:
        if not self.rule:
            return self.level
        if not self.verification:
            return f"[{self.level}] {self.rule}"
        return f"[{self.level}] {self.rule} — Verify: {self.verification}"


class Boundary(NamedTuple):
    kind: str
    text: str


def boundaries_in(identity: Fields) -> Iterator[Boundary]:
    boundaries = identity.get("boundaries")
    if not isinstance(boundaries, dict):
        return
    for kind, words in _BOUNDARY_WORDS.items():
        for item in as_list(boundaries.get(kind)):
            if text := _as_typed(item):
                yield Boundary(kind, f"{words} {text}")


def binding_memories_in(data: bytes, file_id: str, path: PurePosixPath) -> list[Memory]:
    """A pinned memory for each thing that must always hold. Raises ValueError for YAML that cannot be read."""
    if path.suffix == ".yaml":
        titled = _boundaries(data)
    else:
        titled = _guardrails(data)
    seen: Counter[str] = Counter()
    memories = []
    for title, text in titled:
        seen[title] += 1
        memory_id = f"doc-{ids.digest(file_id, title, str(seen[title])):012x}"
        memories.append(Memory(memory_id, MemoryType.NOTE, text, (PIN_TAG,), title=title, details={"always_on": True}))
    return memories


def _guardrails(data: bytes) -> Iterator[tuple[str, str]]:
    _, body = lenient_front_matter(data)
    for cells in table_rows(re.sub(_NOT_IN_FORCE, "", body)):
        guardrail = Guardrail.from_row(cells)
        level = " ".join(guardrail.level.strip("*_` ").upper().split())
        if guardrail.rule and level in ("MUST", "MUST NOT"):
            yield f"Guardrail {guardrail.name}", guardrail._replace(level=level).text


def _boundaries(data: bytes) -> Iterator[tuple[str, str]]:
    lines = [f"- {boundary.text}" for boundary in boundaries_in(header.load(Text(data).data))]
    if lines:
        yield "The agent's boundaries", "\n".join(lines)


def _as_typed(item: object) -> str | None:
    """YAML takes an unquoted item with a colon in it for a mapping."""
    if isinstance(item, dict):
        return "; ".join(f"{key}: {value}" for key, value in item.items())
    return as_text(item)
