"""Packing memories into a budget. The cap on the output's size wins over every other rule."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ralph_mem.files.read import template
from ralph_mem.formats import render
from ralph_mem.formats.memories_md import ralph
from ralph_mem.index.sources import is_binding
from ralph_mem.model.memory import ALWAYS_TAG, Link, Memory
from ralph_mem.model.secrets import masked, masked_text
from ralph_mem.recall.links import Detail, Hub
from ralph_mem.recall.rank import Hit

BYTES_PER_TOKEN = 4
#: Codex spills a hook's output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
BRIEFING_BYTES = 8000
# After this many memories in a row that do not fit, the budget counts as full.
_MISFITS = 50
# In characters. An excerpt is the first of these that fits.
_EXCERPT_SIZES = (600, 250)
# A longer document is given as an excerpt whatever the budget, since its path leads to the rest.
_LONGEST_DOCUMENT = 2000
# What an entry takes besides its text, at most, unless its heading is long.
_FRAME_BYTES = 600
CONTENTS_HEADING = (
    "=== CONTENTS ===\nEach line has an id, and the title or start of a memory. Before you act, read those that may "
    "bear on your task: `ralph-mem show ID ID`.\n\n"
)
_FOCUS_HEADING = "=== CURRENT FOCUS ===\n"
_HUBS_HEADING = "=== BACKGROUND CONTEXT ===\nThe most-connected memories. `ralph-mem show ID` gives one in full.\n\n"


class Briefing(NamedTuple):
    """What `prime` chose."""

    memories: list[Memory]
    #: The memories in the format that was asked for, within the budget.
    text: str
    #: How many were left out for lack of room.
    omitted: int = 0
    #: That count in words, where `text` could not hold it; or that there was nothing to give.
    notice: str | None = None
    #: Why each memory is there, if that was asked for. It is no part of the budget.
    explanation: str = ""
    #: The further memories in `text`, which only show what the memory holds. One that has a line is an excerpt.
    contents: Sequence[Memory] = ()

    @property
    def allowed_secrets(self) -> set[str]:
        """The credentials that `text` may show, since its memories were stored with them."""
        return {digest for memory in [*self.memories, *self.contents] for digest in memory.allowed_secrets}


class Packer:
    """Each part gets what room the parts added before it have left. In Markdown a blank line follows each."""

    def __init__(self, format: str, room: int, *, longest: int | None = None) -> None:
        """`room` is in bytes, and 0 is no limit.

        A match of more than `longest` characters is given as an excerpt, as is one that would not fit.
        """
        self._format = format
        self._is_markdown = format not in ("json", "quiet")
        self._room = room or math.inf
        if format == "json":
            self._room -= len("[]\n")
        self._longest = longest
        self._focus: Memory | None = None
        self._chosen: list[Memory] = []
        self._costs: list[int] = []
        #: The contents, as entries and as lines, and how many did not fit.
        self._whole: list[Memory] = []
        self._lined: list[Memory] = []
        self._unlisted = 0
        self._groups: set[object] = set()
        self._candidates = 0
        self._is_cut = False
        self._notice: str | None = None
        # The parts of a Markdown briefing other than its memories.
        self._guide = ""
        self._focus_block = ""
        self._lines = ""
        self._background = ""
        self._comment = ""

    def add_focus(self, detail: Detail) -> None:
        self._candidates += 1
        self._focus = detail.memory
        if not self._is_markdown:
            self._is_cut = not self._take(masked(detail.memory))
            return
        block = _FOCUS_HEADING + render.entry_markdown(masked(detail.memory))
        if not self._spend(block + "\n"):
            self._is_cut = True
            return
        for link in detail.memory.links:
            line = _link_line(link, detail.neighbours[link.other])
            if self._spend(line):
                block += line
        self._focus_block = block

    def add_hits(self, best_first: Iterable[Hit], *, among: Sequence[Hit], are_all: bool = True) -> None:
        """Take what fits, and say how many did not. `best_first` is `among` in order, and is read only as needed."""
        self._candidates += len([hit for hit in among if not self._is_focus(hit.memory)])
        shortest = 0
        if self._format != "quiet":
            shortest = min([_EXCERPT_SIZES[-1], *(len(hit.memory.content) for hit in among)])
        misfits = 0
        for hit in best_first:
            if self._is_focus(hit.memory):
                continue
            if any(map(self._take, self._forms(hit))):
                misfits = 0
                continue
            self._is_cut = True
            misfits += 1
            if misfits >= _MISFITS or shortest > self._room:
                break
        if self._is_cut:
            self._report_cut(are_all=are_all)

    def ids(self) -> set[str]:
        return {memory.id for memory in self._given()}

    def room_for_contents(self) -> int:
        """Where there is no limit, they take what they would in a briefing."""
        return BRIEFING_BYTES if self._room == math.inf else int(self._room)

    def add_whole(self, memories: list[Memory]) -> bool:
        """Take all of these as the contents, or none if they do not fit."""
        room, groups = self._room, set(self._groups)
        for memory in map(masked, memories):
            if not self._spend_on(memory):
                self._room, self._groups, self._whole = room, groups, []
                return False
            self._whole.append(memory)
        return True

    def add_lines(
        self, starts: list[Memory], short_ids: Mapping[str, str], total: int, describe_rest: Callable[[int], str]
    ) -> None:
        """Take a line for as many as fit. `describe_rest` is told how many did, if that is not the `total`."""
        room = self.room_for_contents()
        if not self._is_markdown:
            self._whole = [memory for memory in map(masked, starts) if self._spend_on(memory)]
            self._unlisted = total - len(self._whole)
            return
        lines = [_contents_line(memory, short_ids[memory.id]) for memory in starts]
        self._unlisted = total
        for count in range(len(lines), -1, -1):
            text = CONTENTS_HEADING + "".join(lines[:count])
            if count < total and len(text.encode()) < room:
                text += describe_rest(count)
            if len(text.encode()) < room:
                self._lines, self._lined, self._unlisted = text, starts[:count], total - count
                self._spend(text + "\n")
                return

    def add_hubs(self, hubs: Sequence[Hub]) -> None:
        if not self._is_markdown:
            return
        for hub in hubs:
            line = f"{_node(hub.memory)} (edges: {hub.edges})\n"
            if not self._background and self._spend(_HUBS_HEADING + line + "\n"):
                self._background = _HUBS_HEADING + line
            elif self._background and self._spend(line):
                self._background += line
            else:
                return

    def add_guide(self) -> None:
        guide = template("guide.md")
        if self._is_markdown and self._spend(guide + "\n"):
            self._guide = guide

    def finish(self) -> Briefing:
        omitted = max(self._omitted() if self._is_cut else 0, self._unlisted)
        return Briefing(self._given(), self._text(), omitted, self._notice, contents=self._whole + self._lined)

    def _is_focus(self, memory: Memory) -> bool:
        return self._focus is not None and (memory.id, memory.scope) == (self._focus.id, self._focus.scope)

    def _forms(self, hit: Hit) -> Iterator[Memory]:
        """What may be given for a hit, the fullest first. Only a document or a match has a passage to stand for it."""
        if is_binding(hit.memory):
            # Half of a rule may say something else.
            yield masked(hit.memory)
            return
        length = len(hit.memory.content)
        has_excerpt = bool(hit.stems or hit.evidence or hit.memory.path) and length > _EXCERPT_SIZES[0]
        longest = self._longest
        if hit.memory.path:
            longest = min(longest or _LONGEST_DOCUMENT, _LONGEST_DOCUMENT)
        is_wanted_whole = hit.memory.pinned or hit.applies_in_full or (ALWAYS_TAG in hit.memory.tags and not hit.stems)
        is_too_long = longest is not None and length > longest and not is_wanted_whole
        if not (has_excerpt and is_too_long):
            yield masked(hit.memory)
        if hit.applies_in_full and not self._chosen:
            for share in (1, 2, 3):
                # A character may take three bytes.
                yield hit.shown(max(_EXCERPT_SIZES[0], int(self._room - _FRAME_BYTES) // share))
        if has_excerpt:
            for size in _EXCERPT_SIZES:
                if size < self._room and size <= max(longest or size, _EXCERPT_SIZES[-1]):
                    yield hit.shown(size)

    def _take(self, memory: Memory) -> bool:
        """Add a memory if there is room."""
        cost = self._spend_on(memory)
        if cost:
            self._chosen.append(memory)
            self._costs.append(cost)
        return bool(cost)

    def _spend_on(self, memory: Memory) -> int:
        """Take the room for an entry and its headings, and return how much that is: 0 if there is not enough."""
        text = self._headings_for(memory) + self._item(memory)
        if not self._spend(text):
            return 0
        self._groups.add(_group(memory))
        return len(text.encode())

    def _report_cut(self, *, are_all: bool) -> None:
        """End Markdown with the number left out. That displaces the last memory, but never the only one or a pin."""
        while True:
            count = self._omitted() if are_all else f"at least {self._omitted()}"
            notice = f"truncated: {count} more left out"
            comment = f"<!-- {notice} -->\n"
            if self._is_markdown and self._spend(comment):
                self._comment = comment
                return
            if not self._is_markdown or len(self._chosen) < 2 or self._chosen[-1].pinned:
                self._notice = notice
                return
            self._chosen.pop()
            self._room += self._costs.pop()
            self._groups = set(map(_group, self._chosen))

    def _spend(self, text: str) -> bool:
        """Take the room for `text`, if there is enough."""
        size = len(text.encode())
        if size > self._room:
            return False
        self._room -= size
        return True

    def _headings_for(self, memory: Memory) -> str:
        """The headings that are not yet there."""
        headings = ""
        if self._is_markdown and not self._groups:
            headings += f"{ralph.TITLE}\n\n"
        if self._is_markdown and _group(memory) not in self._groups:
            headings += f"{render.section_heading(memory)}\n\n"
        return headings

    def _item(self, memory: Memory) -> str:
        if self._format == "json":
            return render.json_text(render.memory_json(replace(memory, when=None))) + ",\n"
        if self._format == "quiet":
            return render.one_line(memory.id) + "\n"
        return render.entry_markdown(memory) + "\n"

    def _given(self) -> list[Memory]:
        if self._focus and self._focus_block:
            return [masked(self._focus), *self._chosen]
        return self._chosen

    def _omitted(self) -> int:
        return self._candidates - len(self._given())

    def _text(self) -> str:
        if self._is_markdown:
            memories = render.markdown(_by_group(self._chosen + self._whole))
            parts = (self._guide, self._focus_block, memories, self._comment, self._lines, self._background)
            return "\n".join(filter(None, parts))
        items = "".join(map(self._item, self._chosen + self._whole))
        if self._format == "json":
            return "[" + items.removesuffix(",\n") + "]\n"
        return items


def _group(memory: Memory) -> object:
    """Pins have sections of their own. So has each memory that disagrees with another, to keep the newer first."""
    if memory.disagrees_with:
        return memory.id
    return memory.pinned, render.section_heading(memory)


def _by_group(best_first: list[Memory]) -> list[Memory]:
    """Each section stands where its best memory would."""
    groups = defaultdict(list)
    for memory in best_first:
        groups[_group(memory)].append(memory)
    return [memory for group in groups.values() for memory in group]


def _contents_line(start: Memory, short_id: str) -> str:
    doubt = " (in doubt)" if start.doubts else ""
    origin = f" (from {render.one_line(start.origin)})" if start.origin else ""
    return f"- {render.one_line(short_id)}{origin}{doubt} {start.content}\n"


def _link_line(link: Link, other: Memory) -> str:
    arrow = "←" if link.inbound else "→"
    if link.why:
        return f"{arrow} {_node(other)}: {render.one_line(masked_text(link.why))}\n"
    return f"{arrow} {_node(other)}\n"


def _node(memory: Memory) -> str:
    return f'[NODE:{render.one_line(memory.id)}:"{render.label(memory)}"]'
