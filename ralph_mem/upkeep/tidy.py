"""Proposing a clean-up of one scope, and carrying it out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ralph_mem.editing import removing
from ralph_mem.editing.adding import merge_repeat_into
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.model.similarity import NearDuplicates
from ralph_mem.project.context import Project
from ralph_mem.recall.links import link_counts
from ralph_mem.recall.ranking import is_failure_log, is_run_log
from ralph_mem.stores.base import repeat_key
from ralph_mem.upkeep.gc import protected_ids

_OLD_DAYS = 30
# A command that failed this often is no one-off, and its latest log stays.
_RECURRING = 3
_CONTRADICTED_BY = 2


class Proposal(NamedTuple):
    memory: Memory
    #: repeat, superseded, contradicted, stale, failure-log, run-log or near-duplicate.
    kind: str
    reason: str
    #: The id of the memory that it repeats or resembles.
    other: str | None = None

    @property
    def action(self) -> str:
        """Texts that only look alike can give different advice, so a person decides on those."""
        return "review" if self.kind == "near-duplicate" else "archive"


def tidy(project: Project, scope: Scope, types: Sequence[MemoryType], *, apply: bool) -> list[Proposal]:
    wanted = Filter(types=types, scope=scope, hidden=True)
    memories, current, edges = project.ask(
        lambda catalog: (
            catalog.memories(wanted),
            catalog.memories(wanted._replace(superseded=False)),
            catalog.edges(),
        ),
        local=True,
    )
    memories = [memory for memory in newest_first(memories) if memory.memory_type not in SIGNAL_TYPES]
    protected = protected_ids(project, memories)
    linked = set(link_counts(edges))
    proposals: dict[str, Proposal] = {}
    for found in (_discredited(project, memories, {m.id for m in current}), _old_logs(project, memories, linked)):
        proposals |= {p.memory.id: p for p in found if p.memory.id not in protected and p.memory.id not in proposals}
    # Among what stays, so that the copy that is kept is not one that goes for another reason.
    staying = [memory for memory in memories if memory.id not in proposals]
    proposals |= {proposal.memory.id: proposal for proposal in _repeats(staying, protected | linked)}
    result = [*proposals.values(), *_near_duplicates([memory for memory in memories if memory.id not in proposals])]
    if apply:
        _apply(project, scope, list(proposals.values()), {memory.id: memory for memory in memories})
    return result


def _repeats(memories: list[Memory], needed: set[str | None]) -> Iterator[Proposal]:
    groups = defaultdict(list)
    for memory in memories:
        groups[repeat_key(memory), memory.title, memory.url, memory.files].append(memory)
    for group in groups.values():
        kept, *others = sorted(group, key=lambda memory: memory.id not in needed)
        yield from (
            Proposal(other, "repeat", f"repeats {kept.id}", kept.id) for other in others if other.id not in needed
        )


def _discredited(project: Project, memories: list[Memory], current: set[str]) -> Iterator[Proposal]:
    for memory in memories:
        up, down = memory.votes[:2]
        if memory.id not in current:
            yield Proposal(memory, "superseded", "superseded by a newer memory")
        elif down - up >= _CONTRADICTED_BY:
            yield Proposal(memory, "contradicted", f"contradicted: {up} up, {down} down")
        elif project.citations.checked(memory).stale:
            missing = ", ".join(project.citations.missing(memory)) or "its code"
            yield Proposal(memory, "stale", f"stale: {missing} is gone")


def _old_logs(project: Project, memories: list[Memory], linked: set[str]) -> Iterator[Proposal]:
    by_command = defaultdict(list)
    for memory in filter(is_failure_log, memories):
        command = re.search(r"(?s)cmd=(.*?)(?:,\s*exit=|$)", memory.content)
        by_command[command[1] if command else ""].append(memory)
    logs = [
        Proposal(memory, "failure-log", f"an old failure log; {group[0].id} stays for this command")
        if len(group) >= _RECURRING
        else Proposal(memory, "failure-log", "an old one-off failure log")
        for group in by_command.values()
        for memory in (group[1:] if len(group) >= _RECURRING else group)
    ]
    logs += [
        Proposal(m, "run-log", "an old report on one run") for m in memories if is_run_log(m) and not is_failure_log(m)
    ]
    for proposal in logs:
        memory = proposal.memory
        is_old = memory.created is not None and (project.today - memory.created).days > _OLD_DAYS
        if is_old and not memory.votes.positives and memory.id not in linked:
            yield proposal


def _near_duplicates(memories: list[Memory]) -> list[Proposal]:
    """Each group is named by its newest member."""
    seen = NearDuplicates(memories)
    twins = ((memory, seen.twin_or_remember(memory)) for memory in memories)
    found = (Proposal(memory, "near-duplicate", _likeness(memory, twin), twin.id) for memory, twin in twins if twin)
    return sorted(found, key=lambda proposal: proposal.other or "")


def _likeness(memory: Memory, twin: Memory) -> str:
    return "shares its id; run `ralph-mem doctor --fix`" if twin.id == memory.id else f"nearly repeats {twin.id}"


def _apply(project: Project, scope: Scope, proposals: list[Proposal], by_id: dict[str, Memory]) -> None:
    repeats = defaultdict(list)
    for proposal in proposals:
        if proposal.other:
            repeats[proposal.other].append(proposal.memory)
    project.store(scope).update(
        (by_id[name] for name in repeats), lambda kept: reduce(merge_repeat_into, repeats[kept.id], kept)
    )
    removing.archive(project, scope, {p.memory: f"tidied: {p.reason}" for p in proposals}, spare_pinned=True)
