"""Garbage collection: archiving the least valuable memories of a type that is over its limit.

The user's own command, the judge, may choose them in our place.
"""

import math
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ralph_mem.doubts.check import Doubts
from ralph_mem.edit import delete
from ralph_mem.formats import render
from ralph_mem.index.filters import Filter
from ralph_mem.model import ids
from ralph_mem.model.errors import RalphMemError, StorageError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, MemoryType, Scope, newest_first
from ralph_mem.model.secrets import masked
from ralph_mem.project import Project
from ralph_mem.recall.links import link_counts
from ralph_mem.recall.query import Query
from ralph_mem.recall.rank import approval, freshness
from ralph_mem.recall.search import find_hits
from ralph_mem.store import receipts
from ralph_mem.store.settings import are_all_read
from ralph_mem.upkeep.queue import compare_all, find_protected

_MOST_PER_ADD = 5
_SUPERSEDED_WEIGHT = 0.1
_STALE_WEIGHT = 0.25
_NEAR_DUPLICATE_WEIGHT = 0.35
_RUN_LOG_WEIGHT = 0.5


class Candidate(NamedTuple):
    memory: Memory
    reason: str
    #: What it is worth; 1 for a new memory of which nothing else is known.
    value: float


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
    doubts = Doubts(project)
    chosen: list[Candidate] = []
    for memory_type in types or [memory_type for memory_type in MemoryType if _limit(project, memory_type)]:
        memories = _list_type(project, scope, memory_type)
        if memory_type in SIGNAL_TYPES:
            delete.tell_of_signals(
                project, project.index.memories(Filter(types=[memory_type], scope=scope), local=True)
            )
        limit = (_limit(project, memory_type) or len(memories)) if keep is None else keep
        excess = len(memories) - limit
        if excess > 0:
            candidates = _rank(project, doubts, memories)
            if candidates and judge:
                candidates = _ask_judge(project, judge, environ, candidates, excess)
            chosen += candidates[:excess]
    return chosen if dry_run else _archive(project, scope, chosen)


def after_adding(project: Project, added: Memory) -> None:
    """Archive a few memories if the new one took its type over the limit.

    A failure is only a warning, since the memory is stored and `add` must not say otherwise.
    """
    limit = _limit(project, added.memory_type)
    try:
        archived = _make_room(project, added, limit) if limit else []
    except RalphMemError as error:
        project.warn(f"Garbage collection was skipped. {error}")
        return
    if archived:
        heading = f"Over the {added.memory_type} limit of {limit}, so these were archived:"
        lines = [f"  {each.memory.id}  {render.label(each.memory)} ({each.reason})" for each in archived]
        project.notify("\n".join([heading, *lines, "Undo this with `ralph-mem restore --last`."]))


def after_importing(project: Project, added: Sequence[Memory]) -> None:
    """Say which types an import took over their limit, and what follows from that."""
    for scope, memory_type in dict.fromkeys((memory.scope, memory.memory_type) for memory in added):
        limit = _limit(project, memory_type)
        if limit and (count := len(_list_type(project, scope, memory_type))) > limit:
            project.notify(
                f"{count} {scope} memories are over the {memory_type} limit of {limit}. `add` archives none that were "
                f"imported, but `gc` would. To keep them all: ralph-mem config set limits.{memory_type} 0"
            )


def over_limit(project: Project, scope: Scope) -> Iterator[tuple[MemoryType, int, int]]:
    """Each type that is over its limit as an `add` counts, with that count and the limit."""
    for memory_type in MemoryType:
        limit = _limit(project, memory_type)
        if (
            limit
            and (count := len(_select_expendable(project, scope, _list_type(project, scope, memory_type)))) > limit
        ):
            yield memory_type, count, limit


def _limit(project: Project, memory_type: MemoryType) -> int:
    """0 for a type that has none."""
    return int(project.settings.number(f"limits.{memory_type}"))


def _make_room(project: Project, added: Memory, limit: int) -> list[Candidate]:
    scope = added.scope
    if scope is Scope.PROJECT:
        # Branches that each archived a memory would conflict where there is no merge driver.
        if project.settings.is_on("pull_requests"):
            return []
        # Where a linked worktree has its own copy of the file, every branch's removals would add up at the merge.
        file = Path(os.path.realpath(project.store(scope).file_for(added).path))
        if project.checkout and project.checkout.is_linked and file.is_relative_to(project.root):
            return []
    memories = _list_type(project, scope, added.memory_type, wait=False)
    if len(memories) <= limit or len(_select_expendable(project, scope, memories)) <= limit:
        return []
    if not are_all_read(project.files.values()):
        raise StorageError("A settings file could not be read in full, and it may set another limit.")
    # Links in the other scopes count toward a memory's worth, but an add must not wait for their files.
    for other in Scope:
        if other is not scope:
            project.store(other).refuse_locked()
    with project.store(Scope.PERSONAL).one_at_a_time():
        memories = _select_expendable(project, scope, _list_type(project, scope, added.memory_type))
        excess = len(memories) - limit
        if excess <= 0:
            return []
        older = [each for each in _rank(project, Doubts(project), memories) if each.memory.id != added.id]
        return _archive(project, scope, older[: min(excess, _MOST_PER_ADD)])


def _list_type(project: Project, scope: Scope, memory_type: MemoryType, *, wait: bool = True) -> list[Memory]:
    """The memories of this very type, without the signals, which cannot be archived."""
    with project.index.open(local=True, wait=wait) as snapshot:
        memories = snapshot.memories(Filter(types=[memory_type], scope=scope, hidden=True))
    # A filter for context admits facts too, which have their own limit.
    return [memory for memory in memories if memory.memory_type is memory_type and not memory.path]


def _select_expendable(project: Project, scope: Scope, memories: list[Memory]) -> list[Memory]:
    """Those that an `add` counts and may archive: not what someone wrote by hand, imported, voted up or verified."""
    imported_ids = {receipt.id for receipt in receipts.read(project.files[scope], project.warn) if receipt.written}
    added = [memory for memory in memories if ids.is_generated(memory.id) and memory.id not in imported_ids]
    return [memory for memory in added if not (memory.votes.positives or memory.verified)]


def _archive(project: Project, scope: Scope, chosen: list[Candidate]) -> list[Candidate]:
    """Archive them, and return those that were still there."""
    reasons = {candidate.memory: f"collected: {candidate.reason}" for candidate in chosen}
    gone = {memory.id for memory in delete.archive(project, scope, reasons, spare_pinned=True)}
    return [candidate for candidate in chosen if candidate.memory.id in gone]


def _rank(project: Project, doubts: Doubts, memories: list[Memory]) -> list[Candidate]:
    """Those that may go, the least valuable first. `memories` are of one type in one scope, and at least one."""
    wanted = Filter(types=[memories[0].memory_type], scope=memories[0].scope, hidden=True)
    with project.index.open(local=True) as snapshot:
        links = link_counts(snapshot.edges())
        current = {memory.id for memory in snapshot.memories(wanted._replace(superseded=False))}
    task = project.current_task
    hits = find_hits(project, Query(task.text, wanted=wanted, semantic=False, local=True)) if task else []
    relevance = {hit.memory.id: hit.relevance for hit in hits}
    # Of two near-duplicates, the one that is pinned, better liked or newer is the original.
    best_first = sorted(newest_first(memories), key=lambda memory: (not memory.pinned, -approval(memory.votes)))
    originals = {memory.id: original.id for memory, original, _ in compare_all(best_first) if original}
    protected = find_protected(project, memories)

    candidates = []
    for memory in reversed(newest_first(memories)):
        if memory.id in protected:
            continue
        # Each thing that is known of the memory, with its weight. The memory's worth is their product.
        weights = {}
        if memory.id not in current:
            weights["superseded"] = _SUPERSEDED_WEIGHT
        if doubts.checked(memory).stale:
            weights["stale"] = _STALE_WEIGHT
        if memory.id in originals:
            weights[f"nearly repeats {originals[memory.id]}"] = _NEAR_DUPLICATE_WEIGHT
        if memory.is_run_log:
            weights["the log of one run"] = _RUN_LOG_WEIGHT
        votes = (
            f"{memory.votes.positives} up, {memory.votes.negatives} down" if memory.votes.evaluations else "no votes"
        )
        weights[votes] = approval(memory.votes) ** 3
        age = f"{render.counted((project.today - memory.created).days, 'day')} old" if memory.created else "undated"
        weights[age] = (1 + freshness(memory, project.today)) / 2
        link_count = links[memory.id]
        weights[f"{link_count} linked" if link_count else "no links"] = 1 + math.log2(1 + link_count)
        if task:
            match = relevance.get(memory.id, 0.0)
            weights["matches the task" if match else "unrelated to the task"] = 1 + 2 * match
        candidates.append(Candidate(memory, ", ".join(weights), math.prod(weights.values())))
    return sorted(candidates, key=attrgetter("value"))


def _ask_judge(
    project: Project, command: str, environ: Mapping[str, str], candidates: list[Candidate], count: int
) -> list[Candidate]:
    """The candidates that the judge names, in its order. If it gives no answer, they all stay in ours."""
    question = [render.memory_json(each.memory, each.value) | {"reason": each.reason} for each in masked(candidates)]
    environ = {**environ, "RALPH_MEM_DROP": str(count)}
    try:
        answer = _run_shell(command, render.json_text(question), environ, project.settings.number("gc.judge_timeout"))
    except subprocess.SubprocessError as error:
        failure = "timed out" if isinstance(error, subprocess.TimeoutExpired) else "failed"
    else:
        # Models wrap an answer in prose or a fence, so any candidate's id in it counts, quoted or bare.
        by_id = {candidate.memory.id: candidate for candidate in candidates}
        words = dict.fromkeys([*re.findall(r'"([^"\n]+)"', answer), *re.findall(r"[\w-]+", answer)])
        chosen = [by_id[word]._replace(reason="chosen by the judge") for word in words if word in by_id]
        is_empty_list = re.search(r"(?m)^\s*\[\s*\]\s*$", answer)
        if chosen or is_empty_list:
            return chosen
        failure = "named no memory that may go"
    project.warn(f"The judge {failure}, so the built-in ranking is used.")
    return candidates


def _run_shell(command: str, given: str, environ: Mapping[str, str], timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, shell=True, stdin=pipe, stdout=pipe, env=environ, start_new_session=True) as shell:
        try:
            output, _ = shell.communicate(given.encode(), timeout)
        except BaseException:
            # The shell's children must end too, since they would hold the pipe open.
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    shell.kill()
                else:
                    os.killpg(shell.pid, signal.SIGKILL)
            raise
    if shell.returncode:
        raise subprocess.CalledProcessError(shell.returncode, command)
    return output.decode(errors="replace")
