"""Running every check, and the fixes that are safe."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ralph_mem.editing.moving import relink
from ralph_mem.errors import RalphMemError, StorageError
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model import ids
from ralph_mem.model.memory import NOTE_TYPES, Memory, Scope, concept
from ralph_mem.project.context import Project
from ralph_mem.upkeep import check_git, check_ralph
from ralph_mem.upkeep.check_files import FileChecks
from ralph_mem.upkeep.findings import Finding

# One fix can uncover the next: a resolved conflict, then a shared id, then an entry that Ralph cannot see.
_PASSES = 5


def doctor(project: Project, *, fix: bool) -> list[Finding]:
    """What was fixed, then what remains."""
    findings = examine(project)
    fixed: list[Finding] = []
    for _ in range(_PASSES if fix else 0):
        # Faults go first, since the gentler fixes assume ids that name one memory each.
        mendable = [finding for finding in findings if finding.fix]
        mendable = [finding for finding in mendable if finding.is_fault] or mendable
        for mend in dict.fromkeys(finding.fix for finding in mendable if finding.fix):
            try:
                mend()
            except RalphMemError as error:
                project.notify(f"Not fixed: {error}")
        before, findings = findings, examine(project)
        if findings == before:
            break
        remaining = {(finding.kind, finding.message, finding.path) for finding in findings}
        fixed += (
            replace(each, is_fixed=True) for each in mendable if (each.kind, each.message, each.path) not in remaining
        )
    return fixed + findings


def examine(project: Project) -> list[Finding]:
    findings = list(file_findings(project))
    for check in (check_ralph.findings, check_git.findings, _across_files):
        try:
            findings += check(project)
        except StorageError as error:
            findings.append(Finding("unreadable", str(error)))
    return list(dict.fromkeys(findings))


def file_findings(project: Project) -> Iterator[Finding]:
    return (finding for scope in Scope for finding in FileChecks(project, scope).findings())


def _across_files(project: Project) -> Iterator[Finding]:
    memories = project.ask(lambda catalog: catalog.memories(EVERYTHING), local=True)
    taken = {memory.id for memory in memories}
    winners: dict[str, Memory] = {}
    stores = {scope: project.store(scope) for scope in Scope}
    first_homes: dict[tuple[Scope, str], Path] = {}
    for memory in memories:
        home = stores[memory.scope].home_of(memory).path
        if (first_home := first_homes.setdefault((memory.scope, memory.id), home)) != home:
            message = f"duplicate id {memory.id}, also in {first_home.name}"
            yield Finding("duplicate-id", message, home, fix=partial(_renumber, project, memory, taken, []))
        winner = winners.setdefault(memory.id, memory)
        is_meant = memory.id in winner.overrides or concept(winner.content) == concept(memory.content)
        if winner.scope is not memory.scope and not is_meant:
            private = memory if winner.scope is Scope.PROJECT else winner
            message = f"the {winner.scope} memory {memory.id} hides an unrelated {memory.scope} one with the same id"
            fix = partial(_renumber, project, private, taken, [private.scope])
            yield Finding("hidden-by-id", message, stores[private.scope].home_of(private).path, fix=fix)
        if project.citations.checked(memory).stale:
            missing = ", ".join(project.citations.missing(memory)) or f"its code in {memory.files[0]}"
            yield Finding("stale", f"{memory.id} is stale: {missing} is gone", is_fault=False)


def _renumber(project: Project, memory: Memory, taken: set[str], followed_in: list[Scope]) -> None:
    new_id = ids.unused(memory.id, taken.__contains__)
    store = project.store(memory.scope)
    is_record = store.home_of(memory) is not store.markdown and memory.memory_type not in NOTE_TYPES
    origin = {"original_id": memory.id} if is_record else {}
    if store.update([memory], lambda old: replace(old, id=new_id, details={**old.details, **origin})):
        relink(project, memory.id, new_id, followed_in)
