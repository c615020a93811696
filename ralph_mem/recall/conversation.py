"""What a hook gives an agent: an opening briefing, then for each prompt the few memories that are new to it."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ralph_mem.errors import StorageError
from ralph_mem.files import reading
from ralph_mem.index.filters import CURRENT
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.project.cache import Cache
from ralph_mem.project.context import Project
from ralph_mem.project.staleness import Staleness
from ralph_mem.recall import floor, links
from ralph_mem.recall.briefing import Briefing, Packer
from ralph_mem.recall.pipeline import recall
from ralph_mem.recall.ranking import best_first, weighed
from ralph_mem.recall.request import Request

# Codex spills output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
_OPENING_BUDGET = 2000
_PROMPT_BUDGET = 1000
_PER_PROMPT = 5
_POOL = 25
_MAX_PROMPT_CHARACTERS = 20_000
_LONGEST_IN_FULL = 2500
_PREVIEW = 400
_FORGET_AFTER_SECONDS = 14 * 24 * 3600


def opening(project: Project, session: str | None, *, is_resumed: bool) -> Briefing:
    """The guide, pins and hubs. Unless it is resumed, the conversation has none of what it was given."""
    hubs = []
    with project.index.open() as catalog:
        pinned = catalog.pinned(CURRENT)
        if project.settings.is_on("auto_context"):
            hubs = links.hubs(catalog)
    pins = best_first((weighed(1.0, memory, project.today) for memory in pinned), Staleness(project))
    packer = Packer("markdown", _OPENING_BUDGET, skip_near_duplicates=False)
    packer.add_guide()
    packer.add_memories((hit.memory for hit in pins), among=pinned)
    packer.add_hubs(hubs)
    briefing = packer.finish()

    given = _Given(project.cache, session)
    given.forget_old_conversations()
    marks = set(map(_mark, briefing.memories))
    if is_resumed:
        marks |= given.load()
    given.save(marks)
    return briefing


def for_prompt(project: Project, session: str | None, prompt: str) -> Briefing:
    # The model takes too long to load for something that runs on every prompt.
    request = Request(prompt[:_MAX_PROMPT_CHARACTERS], pool=_POOL, floor=floor.for_prompt, semantic=False)
    best = islice(best_first(recall(project, request), Staleness(project)), _PER_PROMPT)
    given = _Given(project.cache, session)
    already = given.load()
    new = {hit.memory.id: hit.memory for hit in best if _mark(hit.memory) not in already}
    shown = list(map(_shortened, new.values()))
    packer = Packer("markdown", _PROMPT_BUDGET, skip_near_duplicates=True)
    packer.add_memories(shown, among=shown)
    briefing = packer.finish()
    if not briefing.memories:
        return Briefing([], "")
    given.save(already | {_mark(new[memory.id]) for memory in briefing.memories})
    return briefing


def _mark(memory: Memory) -> str:
    """What stands for a memory that was given. It covers the text, so that a corrected memory is given again."""
    return f"{ids.digest(memory.id, memory.content):x}"


def _shortened(memory: Memory) -> Memory:
    if len(memory.content.encode()) <= _LONGEST_IN_FULL:
        return memory
    return replace(memory, content=f"{memory.content[:_PREVIEW]}…\n(`ralph-mem show {memory.id}` gives the rest.)")


class _Given:
    """Marks for the memories that one conversation has had. Losing them costs only a repeat."""

    def __init__(self, cache: Cache, session: str | None) -> None:
        self._path = None
        if session:
            self._path = cache.file(f"given-{ids.digest(session):012x}")

    def load(self) -> set[str]:
        if self._path is None:
            return set()
        try:
            return set((reading.read(self._path) or b"").decode(errors="replace").splitlines())
        except StorageError:
            return set()

    def save(self, marks: set[str]) -> None:
        from ralph_mem.files import writing

        if self._path is not None:
            with suppress(StorageError):
                writing.overwrite(self._path, "\n".join(marks).encode() or None)

    def forget_old_conversations(self) -> None:
        if self._path is None:
            return
        with suppress(OSError):
            for path in self._path.parent.glob("*-given-*"):
                if time.time() - path.stat().st_mtime > _FORGET_AFTER_SECONDS:
                    path.unlink()
