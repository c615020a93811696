"""The state of a project's memory at a glance."""

from collections import Counter
from typing import NamedTuple

from ralph_mem.formats.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import Memory, MemoryType, Scope
from ralph_mem.project import usage
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import Doubts
from ralph_mem.upkeep import doctor
from ralph_mem.upkeep.check_pending import OVER_LIMIT
from ralph_mem.upkeep.findings import Finding


class Status(NamedTuple):
    counts: dict[Scope, Counter[MemoryType]]
    task: Task | None
    findings: list[Finding]
    #: By id, the count of each memory that agents were given, the most given first.
    given: dict[str, usage.Usage]
    #: How many changes are waiting for `fold`.
    pending: int = 0


def status(project: Project) -> Status:
    counts: dict[Scope, Counter[MemoryType]] = {scope: Counter() for scope in Scope}
    memories = project.index.memories(EVERYTHING, local=True)
    for memory in memories:
        counts[memory.scope][memory.memory_type] += 1
    findings = doctor.examine(project, Doubts(project))
    # Only the first few findings are shown.
    findings.sort(key=lambda finding: finding.kind != OVER_LIMIT)
    given = _most_given_first(memories, usage.by_id(project))
    return Status(counts, project.tasks.current, findings, given, project.store(Scope.PROJECT).pending_count())


def _most_given_first(memories: list[Memory], usages: dict[str, usage.Usage]) -> dict[str, usage.Usage]:
    """The counts of the memories that are still there."""
    times = Counter({memory.id: usages[memory.id].times for memory in memories if memory.id in usages})
    return {memory_id: usages[memory_id] for memory_id, _ in times.most_common()}
