"""Garbage collection: archiving the least valuable memories of a type that is over its limit.

Letting the user's own command choose what garbage collection drops.

What a memory is worth to garbage collection, and why.
"""

import math
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit import delete
from ralph_mem.formats import render
from ralph_mem.formats.fields import Fields
from ralph_mem.index.filters import Filter
from ralph_mem.index.query import Catalog
from ralph_mem.model import ids
from ralph_mem.model.errors import RalphMemError, StorageError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, Votes, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.model.settings import Settings
from ralph_mem.project import Project
from ralph_mem.recall.links import link_counts
from ralph_mem.recall.query import Query
from ralph_mem.recall.rank import approval, freshness
from ralph_mem.recall.search import find_hits
from ralph_mem.store.settings import are_all_read
from ralph_mem.text.logs import is_run_log
from ralph_mem.upkeep.tidy import compare_all, protected_ids

_MOST_PER_ADD = 5


class Candidate(NamedTuple):
    memory: Memory
    reason: str
    #: What it is worth; 1 for a new memory of which nothing else is known.
    value: float


def after_adding(project: Project, added: Memory) -> None:
    """Archive a few memories if the new one took its type over the limit.

    A failure is only a warning, since the memory is stored and `add` must not say otherwise.
    """
    limit = _limit(project.settings, added.memory_type)
    if not limit:
        return
    try:
        archived = _make_room(project, added, limit)
    except RalphMemError as error:
        project.warn(f"Garbage collection was skipped. {error}")
        return
    if archived:
        heading = f"Over the {added.memory_type} limit of {limit}, so these were archived:"
        lines = [f"  {each.memory.id}  {render.label(each.memory)} ({each.reason})" for each in archived]
        project.notify("\n".join([heading, *lines, "Undo this with `ralph-mem restore --last`."]))


def collect(
    project: Project,
    scope: Scope,
    types: Sequence[MemoryType],
    *,
    keep: int | None,
    judge: str | None,
    environ: Mapping[str, str],
    dry_run: bool,
) -> list[Candidate]:
    """Bring each of `types`, or each type that has a limit, down to `keep` or to its limit.

    `judge` is a shell command that chooses what goes. It runs in `environ`.
    """
    judge = judge or project.settings.text("gc.judge")
    if not types:
        types = [memory_type for memory_type in MemoryType if _limit(project.settings, memory_type)]
    doubts = Doubts(project)
    chosen: list[Candidate] = []
    for memory_type in types:
        with project.index.open(local=True) as catalog:
            memories = _of_type(catalog, scope, memory_type)
            if memory_type in SIGNAL_TYPES:
                delete.tell_of_signals(project, catalog.memories(Filter(types=[memory_type], scope=scope)))
        limit = keep
        if limit is None:
            limit = _limit(project.settings, memory_type) or len(memories)
        excess = len(memories) - limit
        if excess <= 0:
            continue
        candidates = _candidates(project, doubts, memories)
        if candidates and judge:
            candidates = _judged(project, judge, environ, candidates, excess)
        chosen += candidates[:excess]
    if dry_run:
        return chosen
    return _archive(project, scope, chosen)


def after_importing(project: Project, added: Sequence[Memory]) -> None:
    """Say which types an import took over their limit, and what follows from that."""
    for scope, memory_type in dict.fromkeys((memory.scope, memory.memory_type) for memory in added):
        limit = _limit(project.settings, memory_type)
        if not limit:
            continue
        with project.index.open(local=True) as catalog:
            count = len(_of_type(catalog, scope, memory_type))
        if count > limit:
            project.notify(
                f"{count} {scope} memories are over the {memory_type} limit of {limit}. `add` archives none that were "
                f"imported, but `gc` would. To keep them all: ralph-mem config set limits.{memory_type} 0"
            )


def over_limit(project: Project, scope: Scope) -> Iterator[tuple[MemoryType, int, int]]:
    """Each type that is over its limit as an `add` counts, with that count and the limit."""
    for memory_type in MemoryType:
        if limit := _limit(project.settings, memory_type):
            with project.index.open(local=True) as catalog:
                count = len(_expendable(project, scope, _of_type(catalog, scope, memory_type)))
            if count > limit:
                yield memory_type, count, limit


def _limit(settings: Settings, memory_type: MemoryType) -> int:
    """0 for a type that has none."""
    return int(settings.number(f"limits.{memory_type}"))


def _make_room(project: Project, added: Memory, limit: int) -> list[Candidate]:
    if _is_in_pull_request(project, added) or _is_in_worktrees_own_copy(project, added):
        return []
    with project.index.open(local=True, wait=False) as catalog:
        memories = _of_type(catalog, added.scope, added.memory_type)
    if len(memories) <= limit or len(_expendable(project, added.scope, memories)) <= limit:
        return []
    if not are_all_read(project.files.values()):
        raise StorageError("A settings file could not be read in full, and it may set another limit.")
    # Links in the other scopes count toward a memory's worth, but an add must not wait for their files.
    for scope, files in project.files.items():
        if scope is not added.scope:
            project.store(files.scope).refuse_locked()
    with project.store(Scope.PERSONAL).one_at_a_time():
        with project.index.open(local=True) as catalog:
            memories = _expendable(project, added.scope, _of_type(catalog, added.scope, added.memory_type))
        excess = len(memories) - limit
        if excess <= 0:
            return []
        candidates = _candidates(project, Doubts(project), memories)
        older = [candidate for candidate in candidates if candidate.memory.id != added.id]
        return _archive(project, added.scope, older[: min(excess, _MOST_PER_ADD)])


def _expendable(project: Project, scope: Scope, memories: list[Memory]) -> list[Memory]:
    """Those that an `add` counts and may archive: not what someone wrote by hand, imported, voted up or verified."""
    from ralph_mem.store import receipts  # Loads orjson.

    imported_ids = {receipt.id for receipt in receipts.read(project.files[scope], project.warn) if receipt.written}
    added = [memory for memory in memories if ids.is_generated(memory.id) and memory.id not in imported_ids]
    return [memory for memory in added if not (memory.votes.positives or memory.verified)]


def _is_in_pull_request(project: Project, memory: Memory) -> bool:
    """Branches that each archived a memory would conflict where there is no merge driver."""
    return memory.scope is Scope.PROJECT and project.settings.is_on("pull_requests")


def _is_in_worktrees_own_copy(project: Project, memory: Memory) -> bool:
    """Whether a linked worktree holds its own copy of the memory's file.

    We do not collect from those, because every branch's removals would add up at the merge.
    """
    if not (project.checkout and project.checkout.is_linked and memory.scope is Scope.PROJECT):
        return False
    home = project.store(memory.scope).file_for(memory).path
    return Path(os.path.realpath(home)).is_relative_to(project.root)


def _of_type(catalog: Catalog, scope: Scope, memory_type: MemoryType) -> list[Memory]:
    """The memories of this very type, without the signals, which cannot be archived.

    A filter for context would admit facts too, which have their own limit.
    """
    memories = catalog.memories(Filter(types=[memory_type], scope=scope, hidden=True))
    return [memory for memory in memories if memory.memory_type is memory_type and not memory.path]


def _candidates(project: Project, doubts: Doubts, memories: list[Memory]) -> list[Candidate]:
    """Those that may go, the least valuable first. `memories` are all of one type in one scope."""
    # GONE  # Loads the recall pipeline.

    valuer = Valuer(project, doubts, memories)
    protected = protected_ids(project.index, project.tasks, memories)
    candidates = []
    for memory in reversed(newest_first(memories)):
        if memory.id in protected:
            continue
        factors = valuer.factors(memory)
        reason = ", ".join(factor.reason for factor in factors)
        candidates.append(Candidate(memory, reason, math.prod(factor.weight for factor in factors)))
    return sorted(candidates, key=attrgetter("value"))


def _judged(
    project: Project, command: str, environ: Mapping[str, str], candidates: list[Candidate], count: int
) -> list[Candidate]:
    """The candidates that the judge names, in its order. If it gives no answer, they all stay in ours."""

    question = [render.memory_json(each.memory, each.value) | {"reason": each.reason} for each in masked(candidates)]
    timeout = project.settings.number("gc.judge_timeout")
    try:
        chosen_ids = choose_ids(command, question, count, environ, timeout)
    except NoAnswerError as error:
        project.warn(f"The judge {error}, so the built-in ranking is used.")
        return candidates
    by_id = {candidate.memory.id: candidate for candidate in candidates}
    return [by_id[memory_id]._replace(reason="chosen by the judge") for memory_id in chosen_ids]


def _archive(project: Project, scope: Scope, chosen: list[Candidate]) -> list[Candidate]:
    """Archive them, and return those that were still there."""
    reasons = {candidate.memory: f"collected: {candidate.reason}" for candidate in chosen}
    gone = {memory.id for memory in delete.archive(project, scope, reasons, spare_pinned=True)}
    return [candidate for candidate in chosen if candidate.memory.id in gone]


_QUOTED = r'"([^"\n]+)"'
_WORD = r"[\w-]+"
_EMPTY_LIST = r"(?m)^\s*\[\s*\]\s*$"


class NoAnswerError(RalphMemError):
    """The message says what the judge did instead, such as "timed out"."""


def choose_ids(
    command: str, candidates: list[Fields], count: int, environ: Mapping[str, str], timeout: float
) -> list[str]:
    """Ask the command for `count` memories to drop, and return the candidates' ids that it names, in its order."""
    try:
        answer = _run(command, render.json_text(candidates), {**environ, "RALPH_MEM_DROP": str(count)}, timeout)
    except subprocess.TimeoutExpired:
        raise NoAnswerError("timed out") from None
    except subprocess.SubprocessError:
        raise NoAnswerError("failed") from None
    # Models wrap an answer in prose or a fence, so any candidate's id in it counts.
    candidate_ids = {candidate["id"] for candidate in candidates}
    words = dict.fromkeys([*re.findall(_QUOTED, answer), *re.findall(_WORD, answer)])
    chosen = [word for word in words if word in candidate_ids]
    if not chosen and not re.search(_EMPTY_LIST, answer):
        raise NoAnswerError("named no memory that may go")
    return chosen


def _run(command: str, given: str, environ: dict[str, str], timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, shell=True, stdin=pipe, stdout=pipe, env=environ, start_new_session=True) as judge:
        try:
            output, _ = judge.communicate(given.encode(), timeout)
        except BaseException:
            _kill(judge)
            raise
    if judge.returncode:
        raise subprocess.CalledProcessError(judge.returncode, command)
    return output.decode(errors="replace")


def _kill(shell: subprocess.Popen[bytes]) -> None:
    """End the shell and its children, which would hold the pipe open."""
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            shell.kill()
        else:
            os.killpg(shell.pid, signal.SIGKILL)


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
            hits = find_hits(project, Query(self._task.text, wanted=wanted, semantic=False, local=True))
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
    for likeness in compare_all(sorted(newest_first(memories), key=_pinned_then_best_liked)):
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
