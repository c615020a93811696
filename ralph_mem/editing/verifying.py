"""Saying that memories are still true, which settles the doubts that they have now."""

from dataclasses import replace

from ralph_mem.editing.changing import update_all
from ralph_mem.model.memory import Memory, timestamp
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import THOROUGH, Doubts


def verify(project: Project, memories: list[Memory]) -> list[Memory]:
    doubts = Doubts(project, THOROUGH)
    memories = list(dict.fromkeys(memories))
    # The checks run here, before any lock is taken.
    settlements = {(memory.scope, memory.id): doubts.verification(memory) for memory in memories}

    def change(old: Memory) -> Memory:
        settle = settlements[old.scope, old.id]
        return replace(settle(old), verified=timestamp(project.now))

    return update_all(project, memories, change)
