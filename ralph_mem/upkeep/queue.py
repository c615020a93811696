"""The review queue: which memories need a person, and why. `tidy`, `status`, `diff` and the page all show this."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from datetime import date
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit.change import by_scope
from ralph_mem.index.filters import Filter
from ralph_mem.index.sources import Tier
from ralph_mem.model import ids, verification
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.model.verification import is_settled_pair, is_verified
from ralph_mem.project import Project
from ralph_mem.recall import usage
from ralph_mem.recall.links import link_counts
from ralph_mem.store.base import repeat_key
from ralph_mem.text.contradiction import disagree
from ralph_mem.text.similarity import NEAR_DUPLICATE, NearDuplicates, find_alike, full_text, similarity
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
_MOST_PAIRS_SETTLED = 50
# A guard that is passed over this often, and more often than not, stands in the way.
_PASSED_OFTEN = 3


class Proposal(NamedTuple):
    memory: Memory
    #: repeat, superseded, stale, contradicted, doubt, failure-log, run-log, progress-report, disagreement,
    #: near-duplicate, passed-over or given-often.
    kind: str
    reason: str
    #: The id of the memory that it repeats, resembles or disagrees with.
    other: str | None = None
    #: Either archive or review. Where the rules could be wrong, a person decides.
    action: str = REVIEW
    #: It is pinned or otherwise spared, so that not even an approval archives it.
    is_protected: bool = False


def review_queue(
    project: Project, scope: Scope, types: Sequence[MemoryType] = (), up_to: int = Tier.LAST
) -> list[Proposal]:
    """One proposal for each memory of a scope that needs a person: what to archive, then what to review."""
    memories, superseded = _read_scope(project, scope, types, up_to)
    by_memory = defaultdict(list)
    for proposal in judge(project, memories, superseded):
        by_memory[proposal.memory.id, proposal.memory.content].append(proposal)
    return list(map(_join, by_memory.values()))


def judge(project: Project, memories: Sequence[Memory], superseded: Container[str]) -> list[Proposal]:
    """Each reason for which one of these memories needs a person. `superseded` has the ids of those that are."""
    memories = [memory for memory in newest_first(memories) if memory.memory_type not in SIGNAL_TYPES]
    ours = [memory for memory in memories if not memory.elsewhere]
    protected = find_protected(project, ours) | {memory.id for memory in memories if memory.elsewhere}
    with project.index.open(local=True) as snapshot:
        spared = protected | set(link_counts(snapshot.edges()))

    retired = [
        Proposal(memory, "superseded", "superseded by a newer memory", action=ARCHIVE)
        for memory in ours
        if memory.id in superseded and not (verification.SUPERSEDED in memory.accepted and is_verified(memory))
    ]
    doubted = list(_find_doubted(project, [memory for memory in memories if memory.id not in superseded], protected))
    reports = [proposal for proposal in _find_reports(ours, project.today) if proposal.memory.id not in spared]
    to_archive: dict[str, Proposal] = {}
    for proposal in retired + doubted + reports:
        if proposal.action == ARCHIVE and proposal.memory.id not in protected:
            to_archive.setdefault(proposal.memory.id, proposal)
    # Duplicates are sought among what stays, so that the copy that is kept is not one that goes for another reason.
    staying = [memory for memory in ours if memory.id not in superseded and memory.id not in to_archive]
    to_archive |= {proposal.memory.id: proposal for proposal in _find_duplicates(staying, spared)}
    staying = [memory for memory in memories if memory.id not in superseded and memory.id not in to_archive]
    similar = _find_similar(project, list(filter(_is_compared, staying)))
    unheeded = _find_unheeded(project, [memory for memory in staying if not memory.path])

    to_review = [
        proposal._replace(is_protected=proposal.memory.id in protected)
        for proposal in (*doubted, *similar, *reports, *unheeded)
        if proposal.memory.id not in to_archive
    ]
    return [*to_archive.values(), *to_review]


def marks_to_settle(project: Project, memories: Sequence[Memory]) -> dict[Memory, list[str]]:
    """For `verify`: what each of these must accept, besides its doubts, to leave the queue with its pairs."""
    marks: dict[Memory, list[str]] = {}
    for scope, group in by_scope(memories).items():
        in_scope, superseded = _read_scope(project, scope, (), Tier.LAST)
        current = [memory for memory in in_scope if memory.id not in superseded and _is_compared(memory)]
        for memory, alike in find_alike(group, current).items():
            others = (other for other in alike if disagree(memory, other) or _nearly_repeats(memory, other))
            marks[memory] = [verification.pair_mark(memory, other) for other in islice(others, _MOST_PAIRS_SETTLED)]
            if memory.id in superseded:
                marks[memory].append(verification.SUPERSEDED)
    return {memory: list(dict.fromkeys(marks[memory])) for memory in memories}


def _read_scope(
    project: Project, scope: Scope, types: Sequence[MemoryType], up_to: int
) -> tuple[list[Memory], set[str]]:
    """Its own memories and those that are given from elsewhere, and the ids of those that are superseded."""
    wanted = Filter(types=types, scope=scope, hidden=True)
    with project.index.open(up_to=up_to) as snapshot:
        memories = [memory for memory in snapshot.memories(wanted) if not memory.elsewhere]
        own_ids = {memory.id for memory in memories}
        memories += (each for each in snapshot.elsewhere(wanted._replace(hidden=False)) if each.id not in own_ids)
        superseded = {memory.id for memory in snapshot.with_successors(memories, scope) if memory.superseded_by}
    return memories, superseded


def _is_compared(memory: Memory) -> bool:
    """Another worktree's memory will meet ours in a merge. A document or another project's never does."""
    return not (memory.path or memory.origin)


def _join(proposals: list[Proposal]) -> Proposal:
    """One memory's proposals as one. That of a pair leads, since it names the other memory."""
    first = next((proposal for proposal in proposals if proposal.other), proposals[0])
    return first._replace(memory=proposals[0].memory, reason="; ".join(proposal.reason for proposal in proposals))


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
            if is_settled_pair(memory, other):
                continue
            if disagree(memory, other):
                contradicted = contradicted or other
            elif original is None and _nearly_repeats(memory, other):
                original = other
        if original or contradicted:
            yield memory, original, contradicted
        if original is None:
            seen.remember(memory)


def _nearly_repeats(memory: Memory, other: Memory) -> bool:
    return similarity(full_text(memory), full_text(other)) >= NEAR_DUPLICATE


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
            report = Proposal(memory, "progress-report", "reads as a report of work done")
            if is_bare(memory):
                report = report._replace(reason="a report that some work is finished", action=ARCHIVE)
            reports.append(report)
    for proposal in logs + reports:
        memory = proposal.memory
        if memory.votes.positives or is_verified(memory):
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
            if memory is not kept and memory.id not in spared and not is_settled_pair(memory, kept):
                yield Proposal(memory, "repeat", f"repeats {kept.id}", kept.id, ARCHIVE)


def _find_similar(project: Project, memories: list[Memory]) -> list[Proposal]:
    """Contradictions, then near-duplicates grouped by the memory that they resemble. The newest must come first."""
    contradictions, near_duplicates = [], []
    # Pending memories are listed by their files' names, which say nothing of their order.
    is_in_order = not project.files[Scope.PROJECT].pending.is_dir()
    for memory, original, contradicted in compare_all(memories):
        if contradicted:
            # Within one second, the order of a section tells, since a new entry goes to its top.
            is_above = memory.memory_type is contradicted.memory_type and ids.seconds_in(memory.id) is not None
            age = "newer" if contradicted.age_order > memory.age_order or (is_above and is_in_order) else "as old"
            reason = f"disagrees with {contradicted.id}, which is {age}"
            contradictions.append(Proposal(memory, "disagreement", reason, contradicted.id))
        elif original:
            near_duplicates.append(Proposal(memory, "near-duplicate", f"nearly repeats {original.id}", original.id))
    return [
        each._replace(reason="shares its id; run `ralph-mem doctor --fix`") if each.other == each.memory.id else each
        for each in contradictions + sorted(near_duplicates, key=attrgetter("other"))
    ]


def _find_unheeded(project: Project, memories: list[Memory]) -> Iterator[Proposal]:
    """The guards that agents pass over, then what they are often given and no one has voted up."""
    usages = usage.by_id(project)
    unverified = [memory for memory in memories if not is_verified(memory)] if usages else []
    for memory in unverified:
        held, passed = usage.holds_of(memory, usages)
        if passed >= _PASSED_OFTEN and 2 * passed > held:
            reason = f"its guard held {held} times, and {passed} times the very next call was the same one"
            yield Proposal(memory, "passed-over", reason)
    times = {memory: usages[memory.id].times for memory in unverified if memory.id in usages}
    for memory in sorted(times, key=times.__getitem__, reverse=True):
        # Pins are given on purpose.
        if times[memory] >= _GIVEN_OFTEN and not memory.votes.positives and not memory.pinned:
            yield Proposal(memory, "given-often", f"given {times[memory]} times, and never voted up")
