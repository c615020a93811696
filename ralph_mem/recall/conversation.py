"""What a hook gives an agent: an opening briefing, then for each prompt the few memories that are new to it."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ralph_mem.errors import StorageError
from ralph_mem.files import reading
from ralph_mem.index.catalog import Filter
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory
from ralph_mem.model.similarity import shared_terms
from ralph_mem.model.words import query_terms
from ralph_mem.project.context import Project
from ralph_mem.recall import links, prime
from ralph_mem.recall.briefing import Briefing, Packer
from ralph_mem.recall.ranking import best_first, weighed

# Codex spills output past about 2,500 tokens to a file, and Claude Code past 10,000 characters.
_OPENING_BUDGET = 2000
_PROMPT_BUDGET = 1000
_PER_PROMPT = 5
_POOL = 25
_MAX_PROMPT_CHARACTERS = 20_000
# Some memory shares one word with nearly any long prompt, so past this many words it takes two.
_SHORT_PROMPT = 4
_LONGEST_IN_FULL = 2500
_PREVIEW = 400
_FORGET_AFTER_SECONDS = 14 * 24 * 3600
_CURRENT = Filter(superseded=False)


def opening(project: Project, session: str | None, *, is_resumed: bool) -> Briefing:
    """The guide, pins and hubs. Unless it is resumed, the conversation has none of what it was given."""
    wants_hubs = project.settings.is_on("auto_context")
    pinned, hubs = project.ask(lambda catalog: (catalog.pinned(_CURRENT), links.hubs(catalog) if wants_hubs else []))
    packer = Packer("markdown", _OPENING_BUDGET, skip_near_duplicates=False)
    packer.add_guide()
    hits = best_first((weighed(1.0, memory, project.today) for memory in pinned), project.citations.checked)
    packer.add_memories((hit.memory for hit in hits), among=pinned)
    packer.add_hubs(hubs)
    given = _Given(project, session)
    given.forget_old_conversations()
    briefing = packer.finish()
    given.save((given.load() if is_resumed else set()) | set(map(_mark, briefing.memories)))
    return briefing


def for_prompt(project: Project, session: str | None, prompt: str) -> Briefing:
    prompt = prompt[:_MAX_PROMPT_CHARACTERS]
    terms = query_terms(prompt, or_stop_words=False)
    # The model takes too long to load for something that runs on every prompt.
    scored = prime.related(project, prime.Request(prompt, wanted=_CURRENT, semantic=False), _POOL) if terms else []
    hits = (weighed(relevance, memory, project.today) for relevance, memory in scored)
    ranked = (hit.memory for hit in best_first(hits, project.citations.checked))
    on_topic = (memory for memory in ranked if len(terms) <= _SHORT_PROMPT or shared_terms(terms, memory) > 1)
    given = _Given(project, session)
    already = given.load()
    new = {memory.id: memory for memory in islice(on_topic, _PER_PROMPT) if _mark(memory) not in already}
    packer = Packer("markdown", _PROMPT_BUDGET, skip_near_duplicates=True)
    shown = list(map(_shortened, new.values()))
    packer.add_memories(shown, among=shown)
    briefing = packer.finish()
    if not briefing.memories:
        return Briefing([], "")
    given.save(already | {_mark(new[memory.id]) for memory in briefing.memories})
    return briefing


def _mark(memory: Memory) -> str:
    """It covers the text, so that a memory corrected since it was given is given again."""
    return f"{ids.digest(memory.id, memory.content):x}"


def _shortened(memory: Memory) -> Memory:
    if len(memory.content.encode()) <= _LONGEST_IN_FULL:
        return memory
    return replace(memory, content=f"{memory.content[:_PREVIEW]}…\n(`ralph-mem show {memory.id}` gives the rest.)")


class _Given:
    """Marks for the memories that one conversation has had. Losing them costs only a repeat."""

    def __init__(self, project: Project, session: str | None) -> None:
        self._path = project.cache_file(f"given-{ids.digest(session):012x}") if session else None

    def load(self) -> set[str]:
        with suppress(StorageError):
            return set(((self._path and reading.read(self._path)) or b"").decode(errors="replace").splitlines())
        return set()

    def save(self, marks: set[str]) -> None:
        from ralph_mem.files import writing

        with suppress(StorageError):
            if self._path:
                writing.overwrite(self._path, "\n".join(marks).encode() or None)

    def forget_old_conversations(self) -> None:
        with suppress(OSError):
            for path in self._path.parent.glob("*-given-*") if self._path else ():
                if time.time() - path.stat().st_mtime > _FORGET_AFTER_SECONDS:
                    path.unlink()
