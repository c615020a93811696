"""Checks that look beyond one file: shared ids, circles of supersession, and memories that are in doubt."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ralph_mem.editing.moving import rename
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids
from ralph_mem.model.memory import Memory, Scope, concept
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import Doubts
from ralph_mem.upkeep import check_sessions
from ralph_mem.upkeep.findings import Finding

_DOUBTS_NAMED = 5


def findings(project: Project, doubts: Doubts) -> Iterator[Finding]:
    memories = [memory for memory in project.index.memories(EVERYTHING, local=True) if not memory.path]
    taken = {memory.id for memory in memories}
    stores = {scope: project.store(scope) for scope in Scope}
    first_homes: dict[tuple[Scope, str], Path] = {}
    winners: dict[str, Memory] = {}
    for memory in memories:
        home = stores[memory.scope].home_of(memory).path
        first_home = first_homes.setdefault((memory.scope, memory.id), home)
        if first_home != home:
            message = f"duplicate id {memory.id}, also in {first_home.name}"
            yield Finding("duplicate-id", message, home, fix=partial(_give_new_id, project, memory, taken, []))

        winner = winners.setdefault(memory.id, memory)
        if _hides_by_accident(winner, memory):
            yield _hidden_by_id(project, winner, memory, taken)
    yield from check_sessions.findings(project, memories)
    yield from _circle_findings(project)
    yield from _doubt_findings(project, doubts.checked_all(memories))


def _circle_findings(project: Project) -> Iterator[Finding]:
    """There is no fix, since only a person knows which memory is right."""
    with project.index.open(local=True) as catalog:
        circles = catalog.circles()
    for memory_ids in circles:
        message = (
            f"a circle of memories that supersede one another, so none of them is hidden: {', '.join(memory_ids)}. "
            'Run `ralph-mem edit ID --supersedes ""` on the one that is out of date'
        )
        yield Finding("supersession-circle", message)


def _doubt_findings(project: Project, checked: list[Memory]) -> Iterator[Finding]:
    """Each stale memory, and the first few of those that are otherwise in doubt."""
    doubted = []
    for memory in checked:
        if memory.stale:
            yield Finding("stale", f"{memory.id} is stale: {', '.join(memory.doubts)}", is_fault=False)
        elif memory.doubts:
            doubted.append(memory)
    with project.index.open(local=True) as catalog:
        current = [memory for memory in catalog.with_successors(doubted, None) if not memory.superseded_by]
    for memory in current[:_DOUBTS_NAMED]:
        yield Finding("doubt", f"{memory.id} may be out of date: {', '.join(memory.doubts)}", is_fault=False)
    if unnamed := current[_DOUBTS_NAMED:]:
        message = f"{len(unnamed)} more may be out of date; `ralph-mem list --doubtful` has them all"
        yield Finding("doubt", message, is_fault=False)


def _hides_by_accident(winner: Memory, memory: Memory) -> bool:
    """Whether the winner of an id is in another scope, and neither overrides `memory` nor says the same."""
    if winner.scope is memory.scope or memory.id in winner.overrides:
        return False
    return concept(winner.content) != concept(memory.content)


def _hidden_by_id(project: Project, winner: Memory, hidden: Memory, taken: set[str]) -> Finding:
    """The fix changes the private one of the two, so that no committed file is touched."""
    private = winner
    if winner.scope is Scope.PROJECT:
        private = hidden
    message = f"the {winner.scope} memory {hidden.id} hides an unrelated {hidden.scope} one with the same id"
    home = project.store(private.scope).home_of(private).path
    return Finding("hidden-by-id", message, home, fix=partial(_give_new_id, project, private, taken, [private.scope]))


def _give_new_id(project: Project, memory: Memory, taken: set[str], relinked_scopes: list[Scope]) -> None:
    new_id = ids.unused(memory.id, taken.__contains__)
    taken.add(new_id)
    rename(project, memory, new_id, relinked_scopes)
