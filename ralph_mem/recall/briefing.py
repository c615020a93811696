"""Packing whole memories into a budget. The cap on the output's size wins over every other rule."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from ralph_mem.formats import ralph, render
from ralph_mem.model.memory import Memory
from ralph_mem.model.similarity import NearDuplicates
from ralph_mem.recall.links import Detail, Hub

BYTES_PER_TOKEN = 4
# After this many memories in a row that do not fit, the budget counts as full.
_MISFITS = 50
_HUBS_HEADING = "=== BACKGROUND CONTEXT ===\nThe most-connected memories. `ralph-mem show ID` gives one in full.\n"


class Briefing(NamedTuple):
    """What `prime` chose."""

    memories: list[Memory]
    #: The memories in the format that was asked for, within the budget.
    text: str
    #: How many were left out for lack of room.
    omitted: int = 0
    #: That count in words, where `text` could not hold it.
    notice: str | None = None


class Packer:
    """Each part gets what room the parts added before it have left."""

    def __init__(self, format: str, budget: int, *, skip_near_duplicates: bool) -> None:
        self._format = format
        self._is_markdown = format not in ("json", "quiet")
        self._cap = budget * BYTES_PER_TOKEN or float("inf")
        self._near_duplicates = NearDuplicates() if skip_near_duplicates else None
        self._focus: Memory | None = None
        self._focus_block = ""
        self._chosen: list[Memory] = []
        self._costs: list[int] = []
        self._groups: set[tuple[bool, str]] = set()
        self._used = len("[]\n") if format == "json" else 0
        self._candidates = 0
        self._is_cut = False
        self._notice: str | None = None
        self._comment = self._background = self._guide = ""

    def add_focus(self, detail: Detail) -> None:
        self._candidates += 1
        self._focus = detail.memory
        if not self._is_markdown:
            self._take(detail.memory)
            return
        block = "=== CURRENT FOCUS ===\n" + render.entry_markdown(detail.memory)
        if not self._spend(block + "\n"):
            self._is_cut = True
            return
        for link in detail.memory.links:
            line = f"{'←' if link.inbound else '→'} {_node(detail.neighbours[link.other])}"
            line += f": {render.one_line(link.why)}\n" if link.why else "\n"
            block += line if self._spend(line) else ""
        self._focus_block = block

    def add_memories(self, best_first: Iterable[Memory], *, among: Sequence[Memory], are_all: bool = True) -> None:
        """Take what fits, and say how many did not. `best_first` is `among` in order, and is read only as needed."""
        self._candidates += sum(not self._is_focus(memory) for memory in among)
        shortest = 0 if self._format == "quiet" else min((len(memory.content) for memory in among), default=0)
        misfits = 0
        for memory in filterfalse(self._is_focus, best_first):
            misfits = 0 if self._take(memory) else misfits + 1
            if misfits >= _MISFITS or (misfits and self._used + shortest > self._cap):
                break
        while self._is_cut:
            self._notice = f"truncated: {'' if are_all else 'at least '}{self._omitted} more left out"
            if self._is_markdown and self._spend(comment := f"<!-- {self._notice} -->\n"):
                self._comment, self._notice = comment, None
            # The notice displaces the last memory, but never the only one or a pin.
            if self._comment or not self._is_markdown or len(self._chosen) < 2 or self._chosen[-1].pinned:
                break
            self._chosen.pop()
            self._used -= self._costs.pop()

    def add_hubs(self, hubs: Sequence[Hub]) -> None:
        for hub in hubs if self._is_markdown else ():
            line = ("" if self._background else _HUBS_HEADING + "\n") + f"{_node(hub.memory)} (edges: {hub.edges})\n"
            if not self._spend(line + ("" if self._background else "\n")):
                break
            self._background += line

    def add_guide(self) -> None:
        from ralph_mem.files.templates import template

        if self._is_markdown and self._spend((guide := template("guide.md")) + "\n"):
            self._guide = guide

    def finish(self) -> Briefing:
        memories = [self._focus, *self._chosen] if self._focus_block and self._focus else self._chosen
        text = self._markdown() if self._is_markdown else self._plain()
        return Briefing(memories, text, self._omitted if self._is_cut else 0, self._notice)

    def _is_focus(self, memory: Memory) -> bool:
        return self._focus is not None and (memory.id, memory.scope) == (self._focus.id, self._focus.scope)

    def _take(self, memory: Memory) -> bool:
        """Add a memory unless it nearly repeats one that is in. Returns whether there was room."""
        group = (memory.pinned, render.section_heading(memory))
        headings = f"{ralph.TITLE}\n\n" * (not self._chosen) + f"{group[1]}\n\n" * (group not in self._groups)
        cost = len((self._item(memory) + (headings + "\n" if self._is_markdown else "")).encode())
        if self._used + cost > self._cap:
            self._is_cut = True
            return False
        if self._near_duplicates and self._near_duplicates.twin_or_remember(memory) and not memory.pinned:
            return True
        self._chosen.append(memory)
        self._costs.append(cost)
        self._groups.add(group)
        self._used += cost
        return True

    def _spend(self, text: str) -> bool:
        size = len(text.encode())
        fits = self._used + size <= self._cap
        self._used += size if fits else 0
        return fits

    def _item(self, memory: Memory) -> str:
        if self._format == "json":
            return render.json_text(render.memory_json(memory)) + ",\n"
        return render.entry_markdown(memory) if self._is_markdown else render.one_line(memory.id) + "\n"

    @property
    def _omitted(self) -> int:
        return self._candidates - len(self._chosen) - bool(self._focus_block)

    def _plain(self) -> str:
        text = "".join(map(self._item, self._chosen))
        return f"[{text[:-2]}]\n" if self._format == "json" else text

    def _markdown(self) -> str:
        # Each section stands where its best memory would, and the pins' sections before all others.
        first_seen: dict[tuple[bool, str], int] = {}
        ordered = sorted(
            self._chosen, key=lambda m: first_seen.setdefault((m.pinned, render.section_heading(m)), len(first_seen))
        )
        parts = (self._guide, self._focus_block, render.markdown(ordered), self._background, self._comment)
        return "\n".join(filter(None, parts))


def _node(memory: Memory) -> str:
    return f'[NODE:{render.one_line(memory.id)}:"{render.label(memory)}"]'
