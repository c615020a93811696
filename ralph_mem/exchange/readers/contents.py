"""What a reader found in a source."""

from dataclasses import dataclass, field

from ralph_mem.formats.tasks import Task
from ralph_mem.model.memory import Memory


@dataclass
class Contents:
    #: What the source was taken for, as the user is told: "an export".
    kind: str
    memories: list[Memory] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    #: What could not be taken, each with the reason.
    skipped: list[str] = field(default_factory=list)
    #: The ids were derived from the source's rows, so one that is already here marks an earlier import.
    has_derived_ids: bool = False
