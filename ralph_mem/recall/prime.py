"""Choosing the memories that an agent should start with."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.formats import render
from ralph_mem.index.catalog import Catalog, Filter
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.model.similarity import shared_terms
from ralph_mem.model.words import phrase, query_terms
from ralph_mem.project.context import Project
from ralph_mem.recall import links, search
from ralph_mem.recall.briefing import Briefing, Packer
from ralph_mem.recall.ranking import Hit, approval, best_first, freshness, is_run_log, weighed

# How many of the best matches compete for a budget, at the least, and the tokens that add one more.
_POOL = 100
_TOKENS_PER_CANDIDATE = 20
# A match weaker than this share of the best one is filler. The log of a run must do better.
_RELATED = 0.2
_RELATED_LOG = 0.5
_TERMS_FOR_A_LOG = 3
_MATCHED_LOG = 0.8
_UNMATCHED_LOG = 0.05
# Without a task, each further memory of one type is worth this much of the last, so that all types appear.
_SAME_TYPE = 0.9
_MAX_FILES = 30


class Request(NamedTuple):
    task: str = ""
    files: Sequence[str] = ()
    wanted: Filter = Filter()
    budget: int = 0
    format: str = "markdown"
    focus: str | None = None
    hubs: bool = True
    guide: bool = False
    semantic: bool | None = None
    local: bool = False


def prime(project: Project, request: Request) -> Briefing:
    """Under a tight budget the order is focus, pins, ranked memories, hubs, guide."""
    request = request._replace(wanted=request.wanted._replace(superseded=False))

    def fixed_parts(catalog: Catalog) -> tuple[list[links.Detail], list[Memory], list[links.Hub]]:
        return (
            links.details(catalog, [request.focus]) if request.focus else [],
            catalog.pinned(request.wanted),
            links.hubs(catalog, request.wanted.scope) if request.hubs else [],
        )

    focus, pinned, hubs = project.ask(fixed_parts, local=request.local)
    check = project.citations.checked
    is_selective = bool(request.task.strip() or request.files or request.budget)
    ranked, is_complete = _ranked(project, request) if is_selective else (_everything(project, request), True)
    relevance = {hit.memory: hit.relevance for hit in ranked}
    pins = [weighed(1 + relevance.get(memory, 0.0), memory, project.today) for memory in pinned]
    others = [hit for hit in ranked if not hit.memory.pinned]
    packer = Packer(request.format, request.budget, skip_near_duplicates=is_selective)
    for detail in focus:
        packer.add_focus(detail._replace(memory=check(detail.memory)))
    in_order = best_first(others, check) if is_selective else (Hit(check(hit.memory), 1.0) for hit in others)
    memories = (hit.memory for hit in chain(best_first(pins, check), in_order))
    packer.add_memories(memories, among=[hit.memory for hit in pins + others], are_all=is_complete)
    packer.add_hubs(hubs)
    if request.guide:
        packer.add_guide()
    return packer.finish()


def files_meant(project: Project, files: Iterable[str], *, changed: bool) -> list[str]:
    """Paths relative to the root. What git reports of our own files says nothing about the task."""
    paths = [os.path.relpath(project.root / file, project.root).replace(os.sep, "/") for file in files]
    if changed and project.checkout is None:
        project.notify(f"{project.root} is not in a git repository, so --changed adds no files.")
    elif changed and project.checkout:
        paths += (path for path in project.checkout.changed_files() if not path.startswith((".ralph/", ".raise/")))
    return paths


def _everything(project: Project, request: Request) -> list[Hit]:
    memories = project.ask(lambda catalog: catalog.memories(request.wanted), local=request.local)
    return [Hit(memory, 1.0) for memory in render.in_sections(memories)]


def _ranked(project: Project, request: Request) -> tuple[list[Hit], bool]:
    """The candidates, and whether they are all that there are."""
    if not (request.task.strip() or request.files):
        memories = project.ask(lambda catalog: catalog.memories(request.wanted), local=request.local)
        return list(_worth_knowing(project, memories, request.wanted)), True
    count = max(_POOL, request.budget // _TOKENS_PER_CANDIDATE) if request.budget else None
    scored = related(project, request, count)
    hits = [weighed(relevance, memory, project.today) for relevance, memory in scored]
    return hits, count is None or len(scored) < count


def related(project: Project, request: Request, count: int | None) -> search.Scored:
    """The memories that bear on a task and its files, each with its relevance."""
    relevance: defaultdict[Memory, float] = defaultdict(float)
    task, wanted = request.task.strip(), request.wanted
    by_task = (
        search.relevant(project, task, wanted, count, semantic=request.semantic, local=request.local) if task else []
    )
    for score, memory in by_task + (_about_files(project, request, count) if request.files else []):
        relevance[memory] += score
    terms = query_terms(task)
    needed = min(_TERMS_FOR_A_LOG, len(terms) // 2 + 1)
    return [
        (score * _MATCHED_LOG if is_log else score, memory)
        for memory, score in relevance.items()
        if score >= (_RELATED_LOG if (is_log := is_run_log(memory)) else _RELATED)
        # The best match always passes that test, and logs are long enough to share a word with any task.
        and not (is_log and not request.files and shared_terms(terms, memory) < needed)
    ]


def _about_files(project: Project, request: Request, count: int | None) -> search.Scored:
    """A memory that names one of the files outranks any that only shares a word with its name."""
    paths = [PurePosixPath(path) for path in request.files[:_MAX_FILES]]
    names = (phrase(part) for path in paths for part in (str(path), path.name, path.stem))
    terms = list(filter(None, dict.fromkeys(names)))
    matches = project.ask(lambda catalog: catalog.matches(terms, request.wanted, count), local=request.local)

    def cites(memory: Memory) -> bool:
        cited = [memory.content, *(Citation.parse(citation).path for citation in memory.files)]
        return any(str(path) in text for path in paths for text in cited)

    return [(score / 2 + cites(memory), memory) for score, memory in search.scaled(matches)]


def _worth_knowing(project: Project, memories: list[Memory], wanted: Filter) -> Iterator[Hit]:
    """With no task to go by: the latest work session, then what is validated and recent."""
    sessions = [memory for memory in reversed(memories) if memory.memory_type is MemoryType.SESSION]
    latest = max(sessions, key=lambda session: (session.age_order, session.scope is Scope.PERSONAL), default=None)

    def value(memory: Memory) -> Hit:
        worth = _UNMATCHED_LOG if is_run_log(memory) or memory.memory_type in SIGNAL_TYPES else 1.0
        return Hit(memory, worth, (2 + freshness(memory, project.today)) / 3, approval(memory.votes) ** 3)

    seen: Counter[MemoryType] = Counter()
    for hit in sorted(map(value, newest_first(memories)), key=lambda hit: -hit.score):
        if hit.memory is latest:
            yield Hit(latest, 10.0)
        elif hit.memory.memory_type not in SIGNAL_TYPES or hit.memory.memory_type in wanted.types:
            variety = (1 + _SAME_TYPE ** seen[hit.memory.memory_type]) / 2
            seen[hit.memory.memory_type] += 1
            yield hit._replace(relevance=hit.relevance * variety)
