"""Garbage collection: archiving the least valuable memories of a type that is over its limit."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ralph_mem.editing import removing
from ralph_mem.editing.moving import one_at_a_time
from ralph_mem.formats import render
from ralph_mem.index.filters import Filter
from ralph_mem.model.memory import Memory, MemoryType, Scope, newest_first
from ralph_mem.model.similarity import NearDuplicates
from ralph_mem.project.context import Project
from ralph_mem.recall.links import link_counts
from ralph_mem.recall.pipeline import recall
from ralph_mem.recall.ranking import approval, freshness, is_run_log
from ralph_mem.recall.request import Request

_MOST_PER_ADD = 5


class Candidate(NamedTuple):
    memory: Memory
    reason: str
    #: What it is worth; 1 for a new memory of which nothing else is known.
    value: float


def after_adding(project: Project, added: Memory) -> None:
    if _is_worktrees_own_copy(project, added):
        return
    with one_at_a_time(project):
        candidates, excess = _weigh(project, added.scope, added.memory_type, None, added.id)
        gone = _archive(project, added.scope, candidates[: min(excess, _MOST_PER_ADD)])
    if gone:
        limit = int(project.settings.number(f"limits.{added.memory_type}"))
        lines = [f"  {memory.id}  {render.label(memory)} ({reason})" for memory, reason, _ in gone]
        heading = f"Over the {added.memory_type} limit of {limit}, so these were archived:"
        project.notify("\n".join([heading, *lines, "Undo this with `ralph-mem restore --last`."]))


def collect(
    project: Project, scope: Scope, types: Sequence[MemoryType], keep: int | None, judge: str | None, *, dry_run: bool
) -> list[Candidate]:
    judge = judge or project.settings.text("gc.judge")
    chosen: list[Candidate] = []
    for memory_type in types or [kind for kind in MemoryType if project.settings.number(f"limits.{kind}")]:
        candidates, excess = _weigh(project, scope, memory_type, keep)
        if excess and candidates and judge:
            from ralph_mem.upkeep.judge import ask

            candidates = ask(project, judge, candidates, excess)
        chosen += candidates[:excess]
    return chosen if dry_run else _archive(project, scope, chosen)


def _is_worktrees_own_copy(project: Project, memory: Memory) -> bool:
    """Every branch's removals from its own copy would add up at the merge."""
    if not (project.checkout and project.checkout.is_linked and memory.scope is Scope.PROJECT):
        return False
    home = project.store(memory.scope).home_of(memory).path
    return Path(os.path.realpath(home)).is_relative_to(project.root)


def _archive(project: Project, scope: Scope, chosen: list[Candidate]) -> list[Candidate]:
    reasons = {memory: f"collected: {reason}" for memory, reason, _ in chosen}
    gone = {memory.id for memory in removing.archive(project, scope, reasons, spare_pinned=True)}
    return [candidate for candidate in chosen if candidate.memory.id in gone]


def _weigh(
    project: Project, scope: Scope, memory_type: MemoryType, keep: int | None, just_added: str | None = None
) -> tuple[list[Candidate], int]:
    """The memories that may go, the least valuable first, and how many are over the limit."""
    wanted = Filter(types=[memory_type], scope=scope, hidden=True)
    memories = project.ask(lambda catalog: catalog.memories(wanted), local=True)
    memories = [memory for memory in memories if memory.memory_type is memory_type]
    limit = keep if keep is not None else int(project.settings.number(f"limits.{memory_type}")) or len(memories)
    if len(memories) <= limit:
        return [], 0
    scales = _Valuer(project, wanted, memories)
    protected = protected_ids(project, memories) | {just_added}
    candidates = [scales.weigh(memory) for memory in reversed(newest_first(memories)) if memory.id not in protected]
    return sorted(candidates, key=lambda candidate: candidate.value), len(memories) - limit


def protected_ids(project: Project, memories: Sequence[Memory]) -> set[str | None]:
    """Pins, what any worktree's current task added, and ids that `doctor` must first tell apart.

    Also the newest of a line of replacements, while an older one is there to come back.
    """
    current = {
        task.id for task in project.tasks.all if not task.ended and task.checkout and os.path.isdir(task.checkout)
    }
    protected: set[str | None] = project.ask(
        lambda catalog: {memory.id for memory in memories if catalog.held_back_by(memory)}, local=True
    )
    seen = set()
    for memory in memories:
        if memory.pinned or memory.task in current or memory.id in seen:
            protected.add(memory.id)
        seen.add(memory.id)
    return protected


class _Valuer:
    def __init__(self, project: Project, wanted: Filter, memories: list[Memory]) -> None:
        self._project = project
        edges, current = project.ask(
            lambda catalog: (catalog.edges(), catalog.memories(wanted._replace(superseded=False))), local=True
        )
        self._current = {memory.id for memory in current}
        self._links = link_counts(edges)
        task = project.tasks.current
        matches = recall(project, Request(task.text, wanted=wanted, semantic=False, local=True)) if task else []
        self._relevance = {hit.memory.id: hit.relevance for hit in matches}
        self._twins: dict[str, str] = {}
        near_duplicates = NearDuplicates(memories)
        # Of two near-duplicates, the one seen second is the redundant one.
        for memory in sorted(newest_first(memories), key=lambda each: (not each.pinned, -approval(each.votes))):
            if twin := near_duplicates.twin_or_remember(memory):
                self._twins[memory.id] = twin.id

    def weigh(self, memory: Memory) -> Candidate:
        today, votes, links = self._project.today, memory.votes, self._links[memory.id]
        relevance, twin = self._relevance.get(memory.id, 0.0), self._twins.get(memory.id)
        factors = [
            (0.1, "superseded") if memory.id not in self._current else None,
            (0.25, "stale") if self._project.citations.checked(memory).stale else None,
            (0.35, f"nearly repeats {twin}") if twin else None,
            (0.5, "the log of one run") if is_run_log(memory) else None,
            (
                approval(votes) ** 3,
                f"{votes.positives} up, {votes.negatives} down" if votes.evaluations else "no votes",
            ),
            (
                (1 + freshness(memory, today)) / 2,
                f"{(today - memory.created).days} days old" if memory.created else "undated",
            ),
            (1 + math.log2(1 + links), f"{links} linked" if links else "no links"),
            (1 + 2 * relevance, "matches the task" if relevance else "unrelated to the task")
            if self._project.tasks.current
            else None,
        ]
        weights, reasons = zip(*filter(None, factors), strict=True)
        return Candidate(memory, ", ".join(reasons), math.prod(weights))
