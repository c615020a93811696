"""The state of a project's memory at a glance."""

from collections import Counter
from typing import NamedTuple

from ralph_mem.formats.tasks import Task
from ralph_mem.index.filters import EVERYTHING
from ralph_mem.model.memory import MemoryType, Scope
from ralph_mem.project.context import Project
from ralph_mem.project.staleness import Staleness
from ralph_mem.upkeep import doctor
from ralph_mem.upkeep.findings import Finding


class Status(NamedTuple):
    counts: dict[Scope, Counter[MemoryType]]
    task: Task | None
    findings: list[Finding]


def status(project: Project) -> Status:
    counts: dict[Scope, Counter[MemoryType]] = {scope: Counter() for scope in Scope}
    for memory in project.index.memories(EVERYTHING, local=True):
        counts[memory.scope][memory.memory_type] += 1
    return Status(counts, project.tasks.current, doctor.examine(project, Staleness(project)))
