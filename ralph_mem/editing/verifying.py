"""Saying that memories are still true, which settles the doubts that they have now."""

from dataclasses import replace

from ralph_mem.editing.changing import update
from ralph_mem.model.memory import Memory, timestamp
from ralph_mem.project.context import Project
from ralph_mem.project.doubts import THOROUGH, Doubts


def verify(project: Project, memories: list[Memory]) -> list[Memory]:
    doubts = Doubts(project, THOROUGH)
    return [_verify_one(project, doubts, memory) for memory in dict.fromkeys(memories)]


def _verify_one(project: Project, doubts: Doubts, memory: Memory) -> Memory:
    # The checks run here, before the lock is taken.
    settle = doubts.verification(memory)

    def change(old: Memory) -> Memory:
        return replace(settle(old), verified=timestamp(project.now))

    return update(project, memory, change)
