"""Choosing the memories that an agent should start with."""

import os
from collections.abc import Iterable
from itertools import chain

from ralph_mem.errors import GitError
from ralph_mem.formats import render
from ralph_mem.project.context import Project
from ralph_mem.project.staleness import Staleness
from ralph_mem.recall import floor, links
from ralph_mem.recall.briefing import Briefing, Packer
from ralph_mem.recall.pipeline import recall
from ralph_mem.recall.ranking import Hit, best_first, weighed
from ralph_mem.recall.request import Request

# How many of the best matches compete for a budget, at the least, and the tokens that add one more.
_POOL = 100
_TOKENS_PER_CANDIDATE = 20


def prime(
    project: Project,
    request: Request,
    *,
    budget: int,
    format: str = "markdown",
    focus: str | None = None,
    hubs: bool,
    guide: bool,
) -> Briefing:
    """Under a tight budget the order is focus, pins, ranked memories, hubs, guide. A budget of 0 is no limit."""
    staleness = Staleness(project)
    is_selective = bool(_has_subject(request) or budget)
    packer = Packer(format, budget, skip_near_duplicates=is_selective)
    focused = []
    most_linked = []
    with project.index.open(local=request.local) as catalog:
        pinned = catalog.pinned(request.wanted)
        if focus:
            focused = links.details(catalog, [focus])
        if hubs:
            most_linked = links.hubs(catalog, request.wanted.scope)
    for detail in focused:
        packer.add_focus(detail._replace(memory=staleness.checked(detail.memory)))

    if _has_subject(request) and budget:
        request = request._replace(pool=max(_POOL, budget // _TOKENS_PER_CANDIDATE))
    hits = _hits(project, request, is_selective=is_selective)
    # By id and text, since a copy that stands in for a pin has the pin's tag only in `pinned`.
    pinned_keys = {(memory.id, memory.content) for memory in pinned}
    relevance = {hit.memory.id: hit.relevance for hit in hits}
    pins = [weighed(1 + relevance.get(memory.id, 0.0), memory, project.today) for memory in pinned]
    others = [hit for hit in hits if (hit.memory.id, hit.memory.content) not in pinned_keys]
    if is_selective:
        in_order = (hit.memory for hit in best_first(others, staleness))
    else:
        in_order = (staleness.checked(hit.memory) for hit in others)
    packer.add_memories(
        chain((hit.memory for hit in best_first(pins, staleness)), in_order),
        among=[hit.memory for hit in pins + others],
        are_all=request.pool is None or len(hits) < request.pool,
    )

    packer.add_hubs(most_linked)
    if guide:
        packer.add_guide()
    return packer.finish()


def files_meant(project: Project, files: Iterable[str], *, changed: bool) -> list[str]:
    """Paths relative to the root, and with `changed`, those that git reports."""
    paths = [os.path.relpath(project.root / file, project.root).replace(os.sep, "/") for file in files]
    if not changed:
        return paths
    if project.checkout is None:
        project.notify(f"{project.root} is not in a git repository, so --changed adds no files.")
        return paths
    from ralph_mem.git.questions import changed_files

    try:
        reported = changed_files(project.checkout)
    except GitError as error:
        project.warn(f"--changed adds no files. {error}")
        return paths
    # A change to our own files says nothing about the task.
    return paths + [path for path in reported if not path.startswith((".ralph/", ".raise/"))]


def _has_subject(request: Request) -> bool:
    return bool(request.text.strip() or request.files)


def _hits(project: Project, request: Request, *, is_selective: bool) -> list[Hit]:
    if _has_subject(request):
        return recall(project, request._replace(floor=floor.for_task))
    memories = project.index.memories(request.wanted, local=request.local)
    if not is_selective:
        return [Hit(memory, 1.0) for memory in render.in_sections(memories)]
    from ralph_mem.recall.overview import worth_knowing

    return worth_knowing(memories, request.wanted.types, project.today)
