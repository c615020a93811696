"""What a memory is worth to garbage collection, and why."""

import math
from datetime import date
from typing import NamedTuple

from ralph_mem.index.filters import Filter
from ralph_mem.model.logs import is_run_log
from ralph_mem.model.memory import Memory, newest_first
from ralph_mem.model.votes import Votes
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import Doubts
from ralph_mem.recall.hubs import link_counts
from ralph_mem.recall.pipeline import recall
from ralph_mem.recall.ranking import approval, freshness
from ralph_mem.recall.request import Request
from ralph_mem.upkeep.likeness import likenesses

_SUPERSEDED_WEIGHT = 0.1
_STALE_WEIGHT = 0.25
_NEAR_DUPLICATE_WEIGHT = 0.35
_RUN_LOG_WEIGHT = 0.5


class Factor(NamedTuple):
    """One thing that is known of a memory. Its worth is the product of the weights."""

    weight: float
    reason: str


class Valuer:
    def __init__(self, project: Project, doubts: Doubts, memories: list[Memory]) -> None:
        """`memories` are all those of one type in one scope, and at least one."""
        self._today = project.today
        self._doubts = doubts
        wanted = Filter(types=[memories[0].memory_type], scope=memories[0].scope, hidden=True)
        with project.index.open(local=True) as catalog:
            self._link_counts = link_counts(catalog.edges())
            self._current_ids = {memory.id for memory in catalog.memories(wanted._replace(superseded=False))}
        self._task = project.tasks.current
        self._relevance: dict[str, float] = {}
        if self._task:
            hits = recall(project, Request(self._task.text, wanted=wanted, semantic=False, local=True)).hits
            self._relevance = {hit.memory.id: hit.relevance for hit in hits}
        self._better_twins = _better_twins(memories)

    def factors(self, memory: Memory) -> list[Factor]:
        factors = []
        if memory.id not in self._current_ids:
            factors.append(Factor(_SUPERSEDED_WEIGHT, "superseded"))
        if self._doubts.checked(memory).stale:
            factors.append(Factor(_STALE_WEIGHT, "stale"))
        if memory.id in self._better_twins:
            factors.append(Factor(_NEAR_DUPLICATE_WEIGHT, f"nearly repeats {self._better_twins[memory.id]}"))
        if is_run_log(memory):
            factors.append(Factor(_RUN_LOG_WEIGHT, "the log of one run"))
        factors.append(_votes_factor(memory.votes))
        factors.append(_age_factor(memory, self._today))
        factors.append(_links_factor(self._link_counts[memory.id]))
        if self._task:
            factors.append(_task_factor(self._relevance.get(memory.id, 0.0)))
        return factors


def _better_twins(memories: list[Memory]) -> dict[str, str]:
    """For each redundant memory's id, that of the near-duplicate that is pinned, better liked or newer."""
    twins = {}
    for likeness in likenesses(sorted(newest_first(memories), key=_pinned_then_best_liked)):
        if likeness.twin:
            twins[likeness.memory.id] = likeness.twin.id
    return twins


def _pinned_then_best_liked(memory: Memory) -> tuple[bool, float]:
    return not memory.pinned, -approval(memory.votes)


def _votes_factor(votes: Votes) -> Factor:
    weight = approval(votes) ** 3
    if not votes.evaluations:
        return Factor(weight, "no votes")
    return Factor(weight, f"{votes.positives} up, {votes.negatives} down")


def _age_factor(memory: Memory, today: date) -> Factor:
    weight = (1 + freshness(memory, today)) / 2
    if memory.created is None:
        return Factor(weight, "undated")
    return Factor(weight, f"{(today - memory.created).days} days old")


def _links_factor(count: int) -> Factor:
    if not count:
        return Factor(1.0, "no links")
    return Factor(1 + math.log2(1 + count), f"{count} linked")


def _task_factor(relevance: float) -> Factor:
    if not relevance:
        return Factor(1.0, "unrelated to the task")
    return Factor(1 + 2 * relevance, "matches the task")
