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
from ralph_mem.index.access import Index
from ralph_mem.index.filters import Filter
from ralph_mem.model import ids
from ralph_mem.model.errors import NotFoundError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.project import Project
from ralph_mem.recall import usage
from ralph_mem.recall.links import link_counts
from ralph_mem.store.base import repeat_key
from ralph_mem.store.tasks import TaskStore
from ralph_mem.text.logs import Worth, field, is_bare, is_failure_log, is_progress_report, is_run_log, worth_of
from ralph_mem.text.similarity import NEAR_DUPLICATE, NearDuplicates, full_text, similarity

ARCHIVE = "archive"
REVIEW = "review"

_OLD_DAYS = 30
# A command that failed this often is no one-off, and its latest log stays.
_RECURRING = 3
# This many more votes down than up contradict a memory.
_CONTRADICTED_BY = 2
# A memory that agents were given this often has had its chance of an up-vote.
_GIVEN_OFTEN = 10
_SHARES_ITS_ID = "shares its id; run `ralph-mem doctor --fix`"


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


def propose(project: Project, scope: Scope, types: Sequence[MemoryType]) -> list[Proposal]:
    """What to archive, then what to review."""
    wanted = Filter(types=types, scope=scope, hidden=True)
    with project.index.open(local=True) as catalog:
        memories = catalog.memories(wanted)
        current = {memory.id for memory in catalog.memories(wanted._replace(superseded=False))}
        linked = set(link_counts(catalog.edges()))
    memories = [memory for memory in newest_first(memories) if memory.memory_type not in SIGNAL_TYPES]
    protected = protected_ids(project.index, project.tasks, memories)

    doubted = _doubted([memory for memory in memories if memory.id in current], Doubts(project), protected)
    spared = protected | linked
    reports = [proposal for proposal in _reports(memories, project.today) if proposal.memory.id not in spared]
    to_archive: dict[str, Proposal] = {}
    for proposal in (*_superseded(memories, current), *doubted, *reports):
        if proposal.action == ARCHIVE and proposal.memory.id not in protected:
            to_archive.setdefault(proposal.memory.id, proposal)
    # Repeats are sought among what stays, so that the copy that is kept is not one that goes for another reason.
    staying = [memory for memory in memories if memory.id not in to_archive]
    for proposal in _repeats(staying, spared):
        to_archive[proposal.memory.id] = proposal
    staying = [memory for memory in staying if memory.id not in to_archive]

    to_review = []
    for proposal in (*doubted, *_lookalikes(staying), *reports, *_given_often(staying, usage.by_id(project))):
        if proposal.memory.id not in to_archive:
            to_review.append(proposal._replace(is_protected=proposal.memory.id in protected))
    return [*to_archive.values(), *to_review]


def only_for(project: Project, scope: Scope, proposals: list[Proposal], names: Iterable[str]) -> list[Proposal]:
    """The proposals for the named memories, each of which must have one."""
    with project.index.open(local=True) as catalog:
        memories = [catalog.find(name, scope) for name in names]
    for memory in memories:
        refuse_read_only(memory)
    named = dict.fromkeys(memory.id for memory in memories)
    actions = {proposal.memory.id: proposal.action for proposal in proposals}
    for memory_id in named:
        if memory_id not in actions:
            raise NotFoundError(f"There is no proposal for {memory_id}. `ralph-mem tidy` lists them.")
        if actions[memory_id] == REVIEW:
            project.notify(f"{memory_id} is only for review. `ralph-mem delete {memory_id}` archives it.")
    return [proposal for proposal in proposals if proposal.memory.id in named]


def approved(proposals: list[Proposal], approve: Callable[[Proposal], bool]) -> list[Proposal]:
    """Those that `approve` wants archived, with that for their action."""
    chosen: dict[str, Proposal] = {}
    for proposal in proposals:
        if proposal.memory.id not in chosen and approve(proposal) and not proposal.is_protected:
            chosen[proposal.memory.id] = proposal._replace(action=ARCHIVE)
    return list(chosen.values())


def carry_out(project: Project, scope: Scope, proposals: list[Proposal]) -> None:
    """Archive, as one removal, the memories whose action is that."""
    proposals = [proposal for proposal in proposals if proposal.action == ARCHIVE]
    _merge_repeats(project, scope, proposals)
    reasons = {proposal.memory: f"tidied: {proposal.reason}" for proposal in proposals}
    delete.archive(project, scope, reasons, spare_pinned=True)


def _superseded(memories: list[Memory], current: set[str]) -> Iterator[Proposal]:
    for memory in memories:
        if memory.id not in current:
            yield Proposal(memory, "superseded", "superseded by a newer memory", action=ARCHIVE)


def _doubted(memories: list[Memory], doubts: Doubts, protected: set[str]) -> list[Proposal]:
    """A doubt is no proof, so it is for review, unless all that the memory cites is gone for good."""
    proposals = []
    for stored, memory in zip(memories, doubts.checked_all(memories), strict=True):
        if not memory.doubts:
            continue
        reasons = ", ".join(memory.doubts)
        is_valued = memory.id in protected or memory.votes.positives > memory.votes.negatives
        if memory.stale and not is_valued and doubts.is_gone_for_good(stored):
            proposals.append(Proposal(memory, "stale", f"stale: {reasons}", action=ARCHIVE))
        elif memory.stale:
            proposals.append(Proposal(memory, "stale", f"stale: {reasons}"))
        elif memory.votes.negatives - memory.votes.positives >= _CONTRADICTED_BY:
            proposals.append(Proposal(memory, "contradicted", f"contradicted: {reasons}"))
        else:
            proposals.append(Proposal(memory, "doubt", f"may be out of date: {reasons}"))
    return proposals


def _reports(memories: list[Memory], today: date) -> Iterator[Proposal]:
    """The logs that are old, and the progress reports, unless someone has voted them up or verified them."""
    for proposal in (*_failure_logs(memories), *_run_logs(memories), *_progress_reports(memories)):
        memory = proposal.memory
        if memory.votes.positives or memory.verified:
            continue
        if memory.created is not None and (today - memory.created).days > _OLD_DAYS:
            yield proposal
        elif proposal.kind == "progress-report":
            yield proposal._replace(action=REVIEW)


def _failure_logs(memories: list[Memory]) -> Iterator[Proposal]:
    """`memories` has the newest first. A log that holds a lasting lesson is left out."""
    one_offs = defaultdict(list)
    for memory in filter(is_failure_log, memories):
        worth = worth_of(memory)
        if worth is Worth.ONE_OFF:
            one_offs[field(memory, "cmd")].append(memory)
        elif worth is Worth.UNSURE:
            yield Proposal(memory, "failure-log", "an old failure log that may hold a lesson")
    for logs in one_offs.values():
        reason = "an old one-off failure log"
        if len(logs) >= _RECURRING:
            latest = logs.pop(0)
            reason = f"an old failure log; {latest.id} stays for this command"
        for memory in logs:
            yield Proposal(memory, "failure-log", reason, action=ARCHIVE)


def _run_logs(memories: list[Memory]) -> Iterator[Proposal]:
    for memory in memories:
        if is_run_log(memory) and not is_failure_log(memory):
            yield Proposal(memory, "run-log", "an old report on one run", action=ARCHIVE)


def _progress_reports(memories: list[Memory]) -> Iterator[Proposal]:
    for memory in memories:
        if is_run_log(memory) or not is_progress_report(memory):
            continue
        if is_bare(memory):
            yield Proposal(memory, "progress-report", "a report that some work is finished", action=ARCHIVE)
        else:
            yield Proposal(memory, "progress-report", "reads as a report of work done")


def _repeats(memories: list[Memory], needed: set[str]) -> Iterator[Proposal]:
    """Of memories that say the same, the oldest stays, and so do those with a `needed` id.

    The choice rests on nothing that a branch can change. Two branches that kept different copies would merge to none.
    """
    groups = defaultdict(list)
    for memory in memories:
        groups[repeat_key(memory), memory.title, memory.url, memory.files].append(memory)
    for group in groups.values():
        kept = min(group, key=attrgetter("age_order", "id"))
        for memory in group:
            if memory is not kept and memory.id not in needed:
                yield Proposal(memory, "repeat", f"repeats {kept.id}", kept.id, ARCHIVE)


def _lookalikes(memories: list[Memory]) -> list[Proposal]:
    """Disagreements, then near-duplicates grouped by the memory that they resemble. `memories` has the newest first."""
    proposals = []
    groups = defaultdict(list)
    for memory, twin, opponent in compare_all(memories):
        if opponent:
            proposals.append(Proposal(memory, "disagreement", _disagreement(memory, opponent), opponent.id))
        elif twin:
            groups[twin.id].append(Proposal(memory, "near-duplicate", _likeness(memory, twin), twin.id))
    for twin_id in sorted(groups):
        proposals += groups[twin_id]
    return proposals


def _disagreement(memory: Memory, opponent: Memory) -> str:
    if opponent.id == memory.id:
        return _SHARES_ITS_ID
    # Within one second, the order of a section tells, since a new entry goes to its top.
    is_above = memory.memory_type is opponent.memory_type and ids.seconds_in(memory.id) is not None
    if opponent.age_order > memory.age_order or is_above:
        return f"disagrees with {opponent.id}, which is newer"
    return f"disagrees with {opponent.id}, which is as old"


def _likeness(memory: Memory, twin: Memory) -> str:
    if twin.id == memory.id:
        return _SHARES_ITS_ID
    return f"nearly repeats {twin.id}"


def _given_often(memories: list[Memory], usages: dict[str, usage.Usage]) -> list[Proposal]:
    """What agents are often given and no one has voted up, the most given first. Pins are given on purpose."""
    times = {memory: usages[memory.id].times for memory in memories if memory.id in usages}
    proposals = []
    for memory in sorted(times, key=times.__getitem__, reverse=True):
        if times[memory] >= _GIVEN_OFTEN and not memory.votes.positives and not memory.pinned:
            proposals.append(Proposal(memory, "given-often", f"given {times[memory]} times, and never voted up"))
    return proposals


def _merge_repeats(project: Project, scope: Scope, proposals: list[Proposal]) -> None:
    """Give each copy that is kept the tags, votes and links of its repeats."""
    repeats = defaultdict(list)
    for proposal in proposals:
        if proposal.kind == "repeat":
            repeats[proposal.other].append(proposal.memory)
    if not repeats:
        return

    def with_its_repeats(kept: Memory) -> Memory:
        return reduce(merge_repeat_into, repeats[kept.id], kept)

    memories = project.index.memories(Filter(scope=scope, hidden=True), local=True)
    project.store(scope).update([memory for memory in memories if memory.id in repeats], with_its_repeats)


# Texts made from one template are all alike. Those that share the rarest words come first, and are enough to judge by.
_MOST_COMPARED = 5


class Likeness(NamedTuple):
    memory: Memory
    #: An earlier memory that has most of its words, and does not disagree with it.
    twin: Memory | None
    #: An earlier memory that it disagrees with.
    opponent: Memory | None


def compare_all(memories: Sequence[Memory]) -> Iterator[Likeness]:
    """One for each memory that is like an earlier one. A memory that has a twin is not compared with later ones."""
    seen = NearDuplicates(memories)
    for memory in memories:
        twin = None
        if alike := seen.alike(memory):
            likeness = _judged(memory, alike[:_MOST_COMPARED])
            twin = likeness.twin
            yield likeness
        if twin is None:
            seen.remember(memory)


def _judged(memory: Memory, alike: list[Memory]) -> Likeness:
    from ralph_mem.text.contradiction import disagree

    twin = opponent = None
    for other in alike:
        if disagree(memory, other):
            opponent = opponent or other
        elif twin is None and similarity(full_text(memory), full_text(other)) >= NEAR_DUPLICATE:
            twin = other
    return Likeness(memory, twin, opponent)


def protected_ids(index: Index, tasks: TaskStore, memories: Sequence[Memory]) -> set[str]:
    """Pins, what any worktree's current task added, and ids that `doctor` must first tell apart.

    Also the newest of a line of replacements, while an older one is there to come back.
    """
    current_tasks = {task.id for task in tasks.all if not task.ended and task.checkout and os.path.isdir(task.checkout)}
    with index.open(local=True) as catalog:
        protected = {memory.id for memory in memories if catalog.held_back_by(memory)}
    seen = set()
    for memory in memories:
        if memory.pinned or memory.task in current_tasks or memory.id in seen:
            protected.add(memory.id)
        seen.add(memory.id)
    return protected
