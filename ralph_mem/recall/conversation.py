"""What a hook gives an agent: an opening briefing, then for each prompt the few memories that are new to it."""

import time
from collections.abc import Iterable
from contextlib import suppress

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
from ralph_mem.recall.ranking import Hit, best_first, weighed
from ralph_mem.recall.request import Request

# Codex spills output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
_OPENING_BUDGET = 2000
_PROMPT_BUDGET = 1000
_POOL = 25
_LONGEST_IN_FULL = 1200
_FORGET_AFTER_SECONDS = 14 * 24 * 3600


def opening(project: Project, session: str | None, *, is_resumed: bool) -> Briefing:
    """The guide, pins and hubs. Unless it is resumed, the conversation has none of what it was given."""
    hubs = []
    with project.index.open() as catalog:
        pinned = catalog.pinned(CURRENT)
        if project.settings.is_on("auto_context"):
            hubs = links.hubs(catalog)
    pins = [weighed(Hit(memory, 1.0), project.today) for memory in pinned]
    packer = Packer("markdown", _OPENING_BUDGET)
    packer.add_guide()
    packer.add_hits(best_first(pins, Staleness(project)), among=pins)
    packer.add_hubs(hubs)
    briefing = packer.finish()

    given = _Given(project.cache, session)
    given.forget_old_conversations()
    given_ids = {memory.id for memory in briefing.memories}
    marks = {_mark(memory) for memory in pinned if memory.id in given_ids}
    if is_resumed:
        marks |= given.load()
    given.save(marks)
    return briefing


def for_prompt(project: Project, session: str | None, prompt: str) -> Briefing:
    request = Request(prompt, pool=_POOL, floor=floor.PROMPT, is_hurried=True)
    hits = recall(project, request).hits
    if not hits:
        return Briefing([], "")
    from ralph_mem.recall.reconciling import reconciled

    best = _first_few(reconciled(best_first(hits, Staleness(project)), project.index), floor.PROMPT.most)
    given = _Given(project.cache, session)
    already = given.load()
    new = {hit.memory.id: hit for hit in best if _mark(hit.memory) not in already}
    packer = Packer("markdown", _PROMPT_BUDGET, longest=_LONGEST_IN_FULL)
    packer.add_hits(new.values(), among=list(new.values()))
    briefing = packer.finish()
    if not briefing.memories:
        return Briefing([], "")
    given.save(already | {_mark(new[memory.id].memory) for memory in briefing.memories})
    return briefing


def _first_few(hits: Iterable[Hit], most: int | None) -> list[Hit]:
    """One more is taken only if it disagrees with one of them."""
    few: list[Hit] = []
    for hit in hits:
        is_rival = any(hit.memory.id in other.memory.disagrees_with for other in few)
        if most is not None and len(few) >= most and not (is_rival and len(few) == most):
            break
        few.append(hit)
    return few


def _mark(memory: Memory) -> str:
    """What stands for a memory that was given. It covers the text, so that a corrected memory is given again."""
    return f"{ids.digest(memory.id, memory.content):x}"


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
