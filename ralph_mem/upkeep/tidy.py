"""Proposing a clean-up of one scope, and carrying it out."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import reduce
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit import delete
from ralph_mem.edit.add import merge_repeat_into
from ralph_mem.edit.change import refuse_read_only
from ralph_mem.index.filters import Filter
from ralph_mem.model import ids
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.project import Project
from ralph_mem.recall import usage
from ralph_mem.recall.links import link_counts
from ralph_mem.store.base import repeat_key
from ralph_mem.text.contradiction import disagree
from ralph_mem.text.similarity import NEAR_DUPLICATE, NearDuplicates, full_text, similarity
from ralph_mem.upkeep.logs import Worth, is_bare, is_progress_report, judge_log, read_field

ARCHIVE = "archive"
REVIEW = "review"

_OLD_DAYS = 30
# A command that failed this often is no one-off, and its latest log stays.
_RECURRING = 3
# This many more votes down than up contradict a memory.
_CONTRADICTED_BY = 2
# A memory that agents were given this often has had its chance of an up-vote.
_GIVEN_OFTEN = 10
# Texts made from one template are all alike. Those that share the rarest words come first, and are enough to judge by.
_MOST_COMPARED = 5


class Proposal(NamedTuple):
    memory: Memory
    #: repeat, superseded, stale, contradicted, doubt, failure-log, run-log, progress-report, disagreement,
    #: near-duplicate or given-often.
    kind: str
    reason: str
    #: The id of the memory that it repeats, resembles or disagrees with.
    other: str | None = None
    #: Either archive or review. Where the rules could be wrong, a person decides.
    action: str = REVIEW
    #: It is pinned or otherwise spared, so that not even an approval archives it.
    is_protected: bool = False


def tidy(
    project: Project,
    scope: Scope,
    types: Sequence[MemoryType],
    names: Sequence[str],
    *,
    apply: bool,
    approve: Callable[[Proposal], bool] | None,
) -> list[Proposal]:
    """Propose a clean-up, or only that of the named memories, and carry out what is applied or approved."""
    proposals = propose(project, scope, types)
    if names:
        proposals = _select_named(project, scope, proposals, names)
    if approve:
        proposals = _select_approved(proposals, approve)
    if apply or approve:
        _carry_out(project, scope, proposals)
    return proposals


def propose(project: Project, scope: Scope, types: Sequence[MemoryType]) -> list[Proposal]:
    """What to archive, then what to review."""
    wanted = Filter(types=types, scope=scope, hidden=True)
    with project.index.open(local=True) as snapshot:
        memories = snapshot.memories(wanted)
        current = {memory.id for memory in snapshot.memories(wanted._replace(superseded=False))}
        linked = set(link_counts(snapshot.edges()))
    memories = [memory for memory in newest_first(memories) if memory.memory_type not in SIGNAL_TYPES]
    protected = find_protected(project, memories)
    spared = protected | linked

    superseded = [
        Proposal(memory, "superseded", "superseded by a newer memory", action=ARCHIVE)
        for memory in memories
        if memory.id not in current
    ]
    doubted = list(_find_doubted(project, [memory for memory in memories if memory.id in current], protected))
    reports = [proposal for proposal in _find_reports(memories, project.today) if proposal.memory.id not in spared]
    to_archive: dict[str, Proposal] = {}
    for proposal in superseded + doubted + reports:
        if proposal.action == ARCHIVE and proposal.memory.id not in protected:
            to_archive.setdefault(proposal.memory.id, proposal)
    # Duplicates are sought among what stays, so that the copy that is kept is not one that goes for another reason.
    staying = [memory for memory in memories if memory.id not in to_archive]
    to_archive |= {proposal.memory.id: proposal for proposal in _find_duplicates(staying, spared)}
    staying = [memory for memory in staying if memory.id not in to_archive]

    to_review = [
        proposal._replace(is_protected=proposal.memory.id in protected)
        for proposal in (*doubted, *_find_similar(staying), *reports, *_find_given_often(project, staying))
        if proposal.memory.id not in to_archive
    ]
    return [*to_archive.values(), *to_review]


def _select_named(project: Project, scope: Scope, proposals: list[Proposal], names: Iterable[str]) -> list[Proposal]:
    """The proposals for the named memories, each of which must have one."""
    with project.index.open(local=True) as snapshot:
        named = {memory.id: memory for memory in (snapshot.find(name, scope) for name in names)}
    actions = {proposal.memory.id: proposal.action for proposal in proposals}
    for memory in named.values():
        refuse_read_only(memory)
        if memory.id not in actions:
            raise NotFoundError(f"There is no proposal for {memory.id}. `ralph-mem tidy` lists them.")
        if actions[memory.id] == REVIEW:
            project.notify(f"{memory.id} is only for review. `ralph-mem delete {memory.id}` archives it.")
    return [proposal for proposal in proposals if proposal.memory.id in named]


def _select_approved(proposals: list[Proposal], approve: Callable[[Proposal], bool]) -> list[Proposal]:
    """Those that `approve` wants archived, with that for their action."""
    chosen: dict[str, Proposal] = {}
    for proposal in proposals:
        if proposal.memory.id not in chosen and approve(proposal) and not proposal.is_protected:
            chosen[proposal.memory.id] = proposal._replace(action=ARCHIVE)
    return list(chosen.values())


def _carry_out(project: Project, scope: Scope, proposals: list[Proposal]) -> None:
    """Archive, as one removal, the memories whose action is that. A duplicate's tags, votes and links stay."""
    proposals = [proposal for proposal in proposals if proposal.action == ARCHIVE]
    duplicates = defaultdict(list)
    for proposal in proposals:
        if proposal.kind == "repeat":
            duplicates[proposal.other].append(proposal.memory)
    if duplicates:
        memories = project.index.memories(Filter(scope=scope, hidden=True), local=True)
        originals = [memory for memory in memories if memory.id in duplicates]
        project.store(scope).update(originals, lambda kept: reduce(merge_repeat_into, duplicates[kept.id], kept))
    reasons = {proposal.memory: f"tidied: {proposal.reason}" for proposal in proposals}
    delete.archive(project, scope, reasons, spare_pinned=True)


def find_protected(project: Project, memories: Sequence[Memory]) -> set[str]:
    """The ids that neither `tidy` nor `gc` may remove.

    They are the pins, what any worktree's current task added, ids that `doctor` must first tell apart, and the newest
    of a line of replacements while an older one is there to come back.
    """
    tasks = {task.id for task in project.tasks.all if not task.ended and task.checkout and os.path.isdir(task.checkout)}
    with project.index.open(local=True) as snapshot:
        protected = {memory.id for memory in memories if snapshot.held_back_by(memory)}
    seen = set()
    for memory in memories:
        if memory.pinned or memory.task in tasks or memory.id in seen:
            protected.add(memory.id)
        seen.add(memory.id)
    return protected


def compare_all(memories: Sequence[Memory]) -> Iterator[tuple[Memory, Memory | None, Memory | None]]:
    """Each memory that is like earlier ones, with the first that it nearly duplicates and the first it contradicts.

    A near-duplicate is not compared with later ones.
    """
    seen = NearDuplicates(memories)
    for memory in memories:
        original = contradicted = None
        for other in seen.alike(memory)[:_MOST_COMPARED]:
            if disagree(memory, other):
                contradicted = contradicted or other
            elif original is None and similarity(full_text(memory), full_text(other)) >= NEAR_DUPLICATE:
                original = other
        if original or contradicted:
            yield memory, original, contradicted
        if original is None:
            seen.remember(memory)


def _find_doubted(project: Project, memories: list[Memory], protected: set[str]) -> Iterator[Proposal]:
    """A doubt is no proof, so it is for review, unless all that the memory cites is gone for good."""
    doubts = Doubts(project)
    for unchecked, memory in zip(memories, doubts.checked_all(memories), strict=True):
        if not memory.doubts:
            continue
        reasons = ", ".join(memory.doubts)
        if memory.stale:
            is_valued = memory.id in protected or memory.votes.positives > memory.votes.negatives
            action = ARCHIVE if not is_valued and doubts.is_gone_for_good(unchecked) else REVIEW
            yield Proposal(memory, "stale", f"stale: {reasons}", action=action)
        elif memory.votes.negatives - memory.votes.positives >= _CONTRADICTED_BY:
            yield Proposal(memory, "contradicted", f"contradicted: {reasons}")
        else:
            yield Proposal(memory, "doubt", f"may be out of date: {reasons}")


def _find_reports(memories: list[Memory], today: date) -> Iterator[Proposal]:
    """The logs that are old, and the progress reports, unless someone has voted them up or verified them."""
    logs = list(_find_failure_logs(memories))
    reports = []
    for memory in memories:
        if memory.is_run_log:
            if not memory.is_failure_log:
                logs.append(Proposal(memory, "run-log", "an old report on one run", action=ARCHIVE))
        elif is_progress_report(memory):
            if is_bare(memory):
                reports.append(
                    Proposal(memory, "progress-report", "a report that some work is finished", action=ARCHIVE)
                )
            else:
                reports.append(Proposal(memory, "progress-report", "reads as a report of work done"))
    for proposal in logs + reports:
        memory = proposal.memory
        if memory.votes.positives or memory.verified:
            continue
        if memory.created is not None and (today - memory.created).days > _OLD_DAYS:
            yield proposal
        elif proposal.kind == "progress-report":
            yield proposal._replace(action=REVIEW)


def _find_failure_logs(memories: list[Memory]) -> Iterator[Proposal]:
    """`memories` has the newest first. A log that holds a lasting lesson is left out."""
    one_offs = defaultdict(list)
    for memory in memories:
        if not memory.is_failure_log:
            continue
        worth = judge_log(memory)
        if worth is Worth.ONE_OFF:
            one_offs[read_field(memory, "cmd")].append(memory)
        elif worth is Worth.UNSURE:
            yield Proposal(memory, "failure-log", "an old failure log that may hold a lesson")
    for logs in one_offs.values():
        reason = "an old one-off failure log"
        if len(logs) >= _RECURRING:
            reason = f"an old failure log; {logs.pop(0).id} stays for this command"
        yield from (Proposal(memory, "failure-log", reason, action=ARCHIVE) for memory in logs)


def _find_duplicates(memories: list[Memory], spared: set[str]) -> Iterator[Proposal]:
    """Of memories that say the same, the oldest stays, and so do those that are spared.

    The choice rests on nothing that a branch can change. Two branches that kept different copies would merge to none.
    """
    groups = defaultdict(list)
    for memory in memories:
        groups[repeat_key(memory), memory.title, memory.url, memory.files].append(memory)
    for group in groups.values():
        kept = min(group, key=attrgetter("age_order", "id"))
        for memory in group:
            if memory is not kept and memory.id not in spared:
                yield Proposal(memory, "repeat", f"repeats {kept.id}", kept.id, ARCHIVE)


def _find_similar(memories: list[Memory]) -> list[Proposal]:
    """Contradictions, then near-duplicates grouped by the memory that they resemble. The newest must come first."""
    contradictions, near_duplicates = [], []
    for memory, original, contradicted in compare_all(memories):
        if contradicted:
            # Within one second, the order of a section tells, since a new entry goes to its top.
            is_above = memory.memory_type is contradicted.memory_type and ids.seconds_in(memory.id) is not None
            age = "newer" if contradicted.age_order > memory.age_order or is_above else "as old"
            reason = f"disagrees with {contradicted.id}, which is {age}"
            contradictions.append(Proposal(memory, "disagreement", reason, contradicted.id))
        elif original:
            near_duplicates.append(Proposal(memory, "near-duplicate", f"nearly repeats {original.id}", original.id))
    return [
        each._replace(reason="shares its id; run `ralph-mem doctor --fix`") if each.other == each.memory.id else each
        for each in contradictions + sorted(near_duplicates, key=attrgetter("other"))
    ]


def _find_given_often(project: Project, memories: list[Memory]) -> Iterator[Proposal]:
    """What agents are often given and no one has voted up, the most given first. Pins are given on purpose."""
    usages = usage.by_id(project)
    times = {memory: usages[memory.id].times for memory in memories if memory.id in usages}
    for memory in sorted(times, key=times.__getitem__, reverse=True):
        if times[memory] >= _GIVEN_OFTEN and not memory.votes.positives and not memory.pinned:
            yield Proposal(memory, "given-often", f"given {times[memory]} times, and never voted up")
