"""Choosing the memories that an agent should start with.

In words, why `prime` gave each memory, and which came closest without passing the floor.
"""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain
from operator import attrgetter

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats import render
from ralph_mem.index.filters import within_sight
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import GitError
from ralph_mem.model.globs import with_folders
from ralph_mem.model.memory import Memory
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recall import evidence
from ralph_mem.recall.budget import BYTES_PER_TOKEN, Briefing, Packer
from ralph_mem.recall.duplicates import reconciled
from ralph_mem.recall.evidence import rarity
from ralph_mem.recall.links import most_linked
from ralph_mem.recall.pipeline import Recalled, Request, recall
from ralph_mem.recall.rank import Hit, best_first, weighed
from ralph_mem.text.stems import Stemmer
from ralph_mem.text.words import words

# How many of the best matches compete for a budget, at the least, and the tokens that add one more.
_POOL = 50
_TOKENS_PER_CANDIDATE = 40


def prime(
    project: Project,
    request: Request,
    *,
    budget: int,
    format: str = "markdown",
    focus: str | None = None,
    hubs: bool,
    guide: bool,
    explain: bool = False,
) -> Briefing:
    """Under a tight budget the order is focus, pins, ranked memories, hubs, guide. A budget of 0 is no limit."""
    doubts = Doubts(project)
    # No single match takes more than half of the room.
    packer = Packer(format, budget, longest=budget * BYTES_PER_TOKEN // 2 or None)
    focused = None
    background = []
    with project.index.open(up_to=request.last_tier) as catalog:
        pinned = catalog.pinned(request.wanted)
        if focus:
            from ralph_mem.recall import links

            [focused] = links.details(catalog, [focus], within_sight(request.wanted.scope).scope)
        if hubs:
            background = most_linked(catalog, request.wanted.scope)
    if focused:
        packer.add_focus(focused._replace(memory=doubts.checked(focused.memory)))

    if request.files:
        request = request._replace(files=_with_old_names(project, doubts, request.files))
    if has_subject(request) and budget:
        request = request._replace(pool=max(_POOL, budget // _TOKENS_PER_CANDIDATE))
    recalled = _recalled(project, request, budget)
    pins = pin_hits(pinned, recalled.hits, project.today)
    # The copy of a pin has the tag in `pinned` only, so the two are not equal.
    pinned_texts = {(memory.id, memory.content) for memory in pinned}
    others = [hit for hit in recalled.hits if (hit.memory.id, hit.memory.content) not in pinned_texts]
    in_order: Iterable[Hit]
    if has_subject(request) or budget:
        in_order = reconciled(chain(best_first(pins, doubts), best_first(others, doubts)), project.index)
    else:
        checked = (Hit(memory, 1.0) for memory in doubts.checked_all(hit.memory for hit in others))
        in_order = chain(best_first(pins, doubts), checked)
    packer.add_hits(in_order, among=pins + others, are_all=request.pool is None or len(recalled.hits) < request.pool)

    packer.add_hubs(background)
    if guide:
        packer.add_guide()
    briefing = packer.finish()
    if not explain:
        return briefing

    focus_memory = None
    if focused:
        focus_memory = focused.memory
    why = explanation(briefing.memories, recalled, request.files, focus_memory)
    return briefing._replace(explanation=why)


def pin_hits(pinned: list[Memory], hits: list[Hit], today: date) -> list[Hit]:
    """A hit for each pin. Those that are among `hits` too rank above the others."""
    matched = {hit.memory.id: hit for hit in hits}
    pins = []
    for memory in pinned:
        match = matched.get(memory.id, Hit(memory, 0.0))
        pins.append(weighed(match._replace(memory=memory, relevance=1 + match.relevance), today))
    return pins


def files_meant(project: Project, files: Iterable[str], *, changed: bool) -> list[str]:
    """Paths relative to the root, and with `changed`, those that git reports."""
    paths = [os.path.relpath(project.root / file, project.root).replace(os.sep, "/") for file in files]
    if not changed:
        return paths
    if project.checkout is None:
        project.notify(f"{project.root} is not in a git repository, so --changed adds no files.")
        return paths
    from ralph_mem.git.queries import changed_files

    try:
        reported = changed_files(project.checkout)
    except GitError as error:
        project.warn(f"--changed adds no files. {error}")
        return paths
    # A change to our own files says nothing about the task.
    return paths + [path for path in reported if not path.startswith((".ralph/", ".raise/"))]


def _with_old_names(project: Project, doubts: Doubts, paths: Iterable[str]) -> list[str]:
    """A memory about a file that was renamed still has the old path."""
    from ralph_mem.model.globs import with_old_names

    with project.index.open() as catalog:
        cited = catalog.cited_paths()
    return with_old_names(paths, doubts.new_paths(cited))


def has_subject(request: Request) -> bool:
    return bool(request.text.strip() or request.files)


def _recalled(project: Project, request: Request, budget: int) -> Recalled:
    if has_subject(request):
        return recall(project, request._replace(floor=evidence.TASK))
    memories = project.index.memories(request.wanted, up_to=request.last_tier)
    memories = list(filter(request.is_news, memories))
    if not budget:
        return Recalled([Hit(memory, 1.0) for memory in render.in_sections(memories)])
    from ralph_mem.recall.rank import worth_knowing

    return Recalled(worth_knowing(memories, request.wanted.types, project.today))


_CLOSEST = 3
_MOST_WORDS = 8


def explanation(given: list[Memory], recalled: Recalled, files: Sequence[str], focus: Memory | None) -> str:
    hits = {hit.memory.id: hit for hit in recalled.hits}
    lines = ["Nothing was given."]
    if given:
        lines = ["Why these:"]
    for memory in given:
        reasons = []
        if focus and memory.id == focus.id:
            reasons.append("the focus")
        if memory.pinned:
            reasons.append("pinned")
        hit = hits.get(memory.id)
        if hit and hit.evidence:
            reasons.append(_evidence(hit, files))
        lines.append(f"  {memory.id}: {'; '.join(reasons) or 'no task was named, so it ranks by its votes and age'}")
    missed = [hit for hit in recalled.below_floor if not hit.memory.pinned]
    if missed:
        lines.append(f"Closest without passing the floor of {recalled.needed:.2f}:")
    for hit in sorted(missed, key=attrgetter("evidence"), reverse=True)[:_CLOSEST]:
        lines.append(f"  {hit.memory.id} ({render.label(hit.memory)}): {_evidence(hit, files)}")
    return render.printable("\n".join(lines)) + "\n"


def _evidence(hit: Hit, files: Sequence[str]) -> str:
    places = set(with_folders(files))
    grounds = [f"citing {path}" for path in cited_paths(masked(hit.memory)) if path in places][:_CLOSEST]
    if shared := _shared_words(hit):
        grounds.append(f"the words {', '.join(shared)}")
    return f"evidence {hit.evidence:.2f}, from {' and '.join(grounds) or 'its meaning or the name of a file'}"


def _shared_words(hit: Hit) -> list[str]:
    """As the memory spells them, the rarest first."""
    memory = masked(hit.memory)
    details = (value for value in memory.details.values() if isinstance(value, str))
    spelled = words(" ".join([memory.title or "", memory.content, *memory.tags, *memory.files, *details]))
    spellings = dict(zip(Stemmer().stems(spelled), spelled, strict=True))
    shared = [stem for stem in hit.stems if stem in spellings and rarity(stem)]
    return [spellings[stem] for stem in sorted(shared, key=rarity, reverse=True)[:_MOST_WORDS]]
