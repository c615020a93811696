"""Proposing a clean-up of one scope, and carrying it out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import reduce
from typing import NamedTuple

from ralph_mem.editing import removing
from ralph_mem.editing.repeats import merge_repeat_into
from ralph_mem.index.filters import Filter
from ralph_mem.model import ids
from ralph_mem.model.logs import is_failure_log, is_run_log
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.project import usage
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import Doubts
from ralph_mem.recall.links import link_counts
from ralph_mem.stores.base import repeat_key
from ralph_mem.stores.scope import ScopeStore
from ralph_mem.upkeep.likeness import likenesses
from ralph_mem.upkeep.protection import protected_ids

_OLD_DAYS = 30
# A command that failed this often is no one-off, and its latest log stays.
_RECURRING = 3
# This many more votes down than up contradict a memory.
_CONTRADICTED_BY = 2
# A memory that agents were given this often has had its chance of an up-vote.
_GIVEN_OFTEN = 10
_FOR_REVIEW = ("disagreement", "near-duplicate", "given-often")
_SHARES_ITS_ID = "shares its id; run `ralph-mem doctor --fix`"
_FAILED_COMMAND = r"(?s)cmd=(.*?)(?:,\s*exit=|$)"


class Proposal(NamedTuple):
    memory: Memory
    #: repeat, superseded, contradicted, stale, failure-log, run-log, disagreement, near-duplicate or given-often.
    kind: str
    reason: str
    #: The id of the memory that it repeats, resembles or disagrees with.
    other: str | None = None

    @property
    def action(self) -> str:
        """Either archive or review. Texts that only look alike can give different advice, so a person decides."""
        if self.kind in _FOR_REVIEW:
            return "review"
        return "archive"


def tidy(project: Project, scope: Scope, types: Sequence[MemoryType], *, apply: bool) -> list[Proposal]:
    """What to archive, then what to review. With `apply`, the former is archived."""
    wanted = Filter(types=types, scope=scope, hidden=True)
    with project.index.open(local=True) as catalog:
        memories = catalog.memories(wanted)
        current = {memory.id for memory in catalog.memories(wanted._replace(superseded=False))}
        linked = set(link_counts(catalog.edges()))
    memories = [memory for memory in newest_first(memories) if memory.memory_type not in SIGNAL_TYPES]
    protected = protected_ids(project.index, project.tasks, memories)

    to_archive: dict[str, Proposal] = {}
    discredited = _discredited(memories, current, Doubts(project))
    old_logs = _old_logs(memories, linked, project.today)
    for proposal in (*discredited, *old_logs):
        if proposal.memory.id not in protected:
            to_archive.setdefault(proposal.memory.id, proposal)
    # Repeats are sought among what stays, so that the copy that is kept is not one that goes for another reason.
    staying = [memory for memory in memories if memory.id not in to_archive]
    for proposal in _repeats(staying, protected | linked):
        to_archive[proposal.memory.id] = proposal
    staying = [memory for memory in staying if memory.id not in to_archive]
    to_review = _lookalikes(staying) + _given_often(staying, usage.by_id(project))

    proposals = list(to_archive.values())
    if apply:
        _merge_repeats(project.store(scope), proposals, memories)
        reasons = {proposal.memory: f"tidied: {proposal.reason}" for proposal in proposals}
        removing.archive(project, scope, reasons, spare_pinned=True)
    return proposals + to_review


def _discredited(memories: list[Memory], current: set[str], doubts: Doubts) -> Iterator[Proposal]:
    for memory in memories:
        votes = memory.votes
        if memory.id not in current:
            yield Proposal(memory, "superseded", "superseded by a newer memory")
        elif votes.negatives - votes.positives >= _CONTRADICTED_BY:
            yield Proposal(memory, "contradicted", f"contradicted: {votes.positives} up, {votes.negatives} down")
        elif (checked := doubts.checked(memory)).stale:
            yield Proposal(memory, "stale", f"stale: {', '.join(checked.doubts)}")


def _old_logs(memories: list[Memory], linked: set[str], today: date) -> Iterator[Proposal]:
    """The logs that are old, and that no one has voted up or linked."""
    for proposal in (*_failure_logs(memories), *_run_logs(memories)):
        memory = proposal.memory
        is_old = memory.created is not None and (today - memory.created).days > _OLD_DAYS
        if is_old and not memory.votes.positives and memory.id not in linked:
            yield proposal


def _failure_logs(memories: list[Memory]) -> Iterator[Proposal]:
    """`memories` has the newest first."""
    by_command = defaultdict(list)
    for memory in filter(is_failure_log, memories):
        by_command[_failed_command(memory)].append(memory)
    for logs in by_command.values():
        reason = "an old one-off failure log"
        if len(logs) >= _RECURRING:
            latest = logs.pop(0)
            reason = f"an old failure log; {latest.id} stays for this command"
        for memory in logs:
            yield Proposal(memory, "failure-log", reason)


def _failed_command(log: Memory) -> str:
    if match := re.search(_FAILED_COMMAND, log.content):
        return match[1]
    return ""


def _run_logs(memories: list[Memory]) -> Iterator[Proposal]:
    for memory in memories:
        if is_run_log(memory) and not is_failure_log(memory):
            yield Proposal(memory, "run-log", "an old report on one run")


def _repeats(memories: list[Memory], needed: set[str]) -> Iterator[Proposal]:
    """Of memories that say the same, those with a `needed` id stay, or else the first."""
    groups = defaultdict(list)
    for memory in memories:
        groups[repeat_key(memory), memory.title, memory.url, memory.files].append(memory)
    for group in groups.values():
        kept = next((memory for memory in group if memory.id in needed), group[0])
        for memory in group:
            if memory is not kept and memory.id not in needed:
                yield Proposal(memory, "repeat", f"repeats {kept.id}", kept.id)


def _lookalikes(memories: list[Memory]) -> list[Proposal]:
    """Disagreements, then near-duplicates grouped by the memory that they resemble. `memories` has the newest first."""
    proposals = []
    groups = defaultdict(list)
    for memory, twin, opponent in likenesses(memories):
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


def _merge_repeats(store: ScopeStore, proposals: list[Proposal], memories: list[Memory]) -> None:
    """Give each copy that is kept the tags, votes and links of its repeats."""
    repeats = defaultdict(list)
    for proposal in proposals:
        if proposal.other:
            repeats[proposal.other].append(proposal.memory)

    def with_its_repeats(kept: Memory) -> Memory:
        return reduce(merge_repeat_into, repeats[kept.id], kept)

    store.update([memory for memory in memories if memory.id in repeats], with_its_repeats)
