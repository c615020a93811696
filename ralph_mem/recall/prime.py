"""Choosing the memories that an agent should start with, and saying why."""

import os
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import chain
from operator import attrgetter

from ralph_mem.doubts.check import Doubts
from ralph_mem.formats import render
from ralph_mem.git.checkouts import Checkouts
from ralph_mem.git.queries import changed_files
from ralph_mem.index.filters import Filter, within_sight
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import GitError
from ralph_mem.model.memory import Memory
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recall import evidence, links
from ralph_mem.recall.budget import BYTES_PER_TOKEN, Briefing, Packer
from ralph_mem.recall.duplicates import reconcile
from ralph_mem.recall.query import Query, Recall, recall
from ralph_mem.recall.rank import Hit, best_first, weighed, worth_knowing
from ralph_mem.text.globs import with_folders, with_old_names
from ralph_mem.text.words import stem, words

# How many of the best matches compete for a budget, at the least, and the tokens that add one more.
_POOL = 50
_TOKENS_PER_CANDIDATE = 40
# An explanation names this many near misses or citations, and this many words.
_CLOSEST = 3
_MOST_WORDS = 8
_NOTHING_FITS = "No memory matches this task. `ralph-mem prime --contents` shows what the memory holds."


def prime(
    project: Project,
    query: Query,
    *,
    budget: int,
    format: str = "markdown",
    focus: str | None = None,
    hubs: bool,
    guide: bool,
    contents: bool = False,
    explain: bool = False,
) -> Briefing:
    """Room goes first to focus, then pins, ranked memories, contents, hubs and guide. A budget of 0 is no limit."""
    doubts = Doubts(project)
    with project.index.open(up_to=query.last_tier) as snapshot:
        pinned = snapshot.pinned(query.wanted)
        focused = links.details(snapshot, [focus], within_sight(query.wanted.scope).scope)[0] if focus else None
        background = links.most_linked(snapshot, query.wanted.scope) if hubs else []
        cited = snapshot.cited_paths() if query.files else []
    if query.files:
        # A memory about a file that was renamed still has the old path.
        query = query._replace(files=with_old_names(query.files, doubts.new_paths(cited)))
    if query.has_subject and budget:
        query = query._replace(pool=max(_POOL, budget // _TOKENS_PER_CANDIDATE))

    # With no task to go by, the contents say more than a few whole memories would.
    found = Recall([]) if contents and not query.has_subject else _find_candidates(project, query, budget)
    pins = _rank_pins(pinned, found.hits, project.today)
    # The copy of a pin has the tag in `pinned` only, so the two are not equal.
    pinned_texts = {(memory.id, memory.content) for memory in pinned}
    others = [hit for hit in found.hits if (hit.memory.id, hit.memory.content) not in pinned_texts]
    in_order: Iterable[Hit]
    if query.has_subject or budget:
        in_order = reconcile(chain(best_first(pins, doubts), best_first(others, doubts)), project.index)
    else:
        checked = (Hit(memory, 1.0) for memory in doubts.checked_all(hit.memory for hit in others))
        in_order = chain(best_first(pins, doubts), checked)

    # No single match takes more than half of the room.
    packer = Packer(format, budget * BYTES_PER_TOKEN, longest=budget * BYTES_PER_TOKEN // 2 or None)
    if focused:
        packer.add_focus(focused._replace(memory=doubts.checked(focused.memory)))
    packer.add_hits(in_order, among=pins + others, are_all=query.pool is None or len(found.hits) < query.pool)
    if contents:
        from ralph_mem.recall.contents import add_contents, add_rules

        add_rules(packer, project, query)
        add_contents(packer, project, query, doubts)
    packer.add_hubs(background)
    if guide:
        packer.add_guide()
    briefing = packer.finish()
    if not (briefing.memories or briefing.contents or briefing.omitted):
        briefing = briefing._replace(
            notice=_NOTHING_FITS if query.has_subject and not contents else "No memories to give."
        )
    if explain:
        why = _explain(briefing.memories, found, query.files, focused.memory if focused else None)
        return briefing._replace(explanation=why)
    return briefing


def make_query(
    project: Project, task: str | None, files: Iterable[str], wanted: Filter, *, changed: bool, recent: int | None
) -> Query:
    """What `prime` is asked. Without a `task` it is the current one, and `recent` is in days."""
    if not task and project.current_task:
        task = project.current_task.text
    if recent is not None:
        wanted = wanted._replace(since=project.today - timedelta(min(recent, project.today.toordinal() - 1)))
    paths = _list_paths(project, files, changed=changed)
    return Query(task or "", paths, wanted._replace(superseded=False), by_clause=True)


def _list_paths(project: Project, files: Iterable[str], *, changed: bool) -> list[str]:
    """Paths relative to the root, and with `changed`, those that git reports."""
    located = map(Checkouts(project.root).here, files)
    paths = [os.path.relpath(file, project.root).replace(os.sep, "/") for file in located]
    if not changed:
        return paths
    if project.checkout is None:
        project.notify(f"{project.root} is not in a git repository, so --changed adds no files.")
        return paths
    try:
        reported = changed_files(project.checkout)
    except GitError as error:
        project.warn(f"--changed adds no files. {error}")
        return paths
    # A change to our own files says nothing about the task.
    return paths + [path for path in reported if not path.startswith((".ralph/", ".raise/"))]


def _find_candidates(project: Project, query: Query, budget: int) -> Recall:
    if query.has_subject:
        return recall(project, query, evidence.TASK)
    memories = list(filter(query.is_news, project.index.memories(query.wanted, up_to=query.last_tier)))
    if not budget:
        return Recall([Hit(memory, 1.0) for memory in render.in_sections(memories)])
    return Recall(worth_knowing(memories, query.wanted.types, project.today))


def _rank_pins(pinned: list[Memory], hits: list[Hit], today: date) -> list[Hit]:
    """A hit for each pin. Those that are among `hits` too rank above the others."""
    matched = {hit.memory.id: hit for hit in hits}
    pins = []
    for memory in pinned:
        match = matched.get(memory.id, Hit(memory, 0.0))
        pins.append(weighed(match._replace(memory=memory, relevance=1 + match.relevance), today))
    return pins


def _explain(given: list[Memory], found: Recall, files: Sequence[str], focus: Memory | None) -> str:
    """Why each memory was given, and which came closest without passing the floor."""
    hits = {hit.memory.id: hit for hit in found.hits}
    lines = ["Why these:" if given else "Nothing was given."]
    for memory in given:
        reasons = []
        if focus and memory.id == focus.id:
            reasons.append("the focus")
        if memory.pinned:
            reasons.append("pinned")
        hit = hits.get(memory.id)
        if hit and hit.evidence:
            reasons.append(_describe_evidence(hit, files))
        lines.append(f"  {memory.id}: {'; '.join(reasons) or 'no task was named, so it ranks by its votes and age'}")
    missed = [hit for hit in found.below_floor if not hit.memory.pinned]
    if missed:
        lines.append(f"Closest without passing the floor of {found.needed:.2f}:")
    for hit in sorted(missed, key=attrgetter("evidence"), reverse=True)[:_CLOSEST]:
        lines.append(f"  {hit.memory.id} ({render.label(hit.memory)}): {_describe_evidence(hit, files)}")
    return render.printable("\n".join(lines)) + "\n"


def _describe_evidence(hit: Hit, files: Sequence[str]) -> str:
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
    spellings = {stem(word): word for word in spelled}
    shared = [each for each in hit.stems if each in spellings and evidence.rarity(each)]
    return [spellings[each] for each in sorted(shared, key=evidence.rarity, reverse=True)[:_MOST_WORDS]]
