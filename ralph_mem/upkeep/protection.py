"""The memories that neither `gc` nor `tidy` may remove."""

import os
from collections.abc import Sequence

from ralph_mem.index.access import Index
from ralph_mem.model.memory import Memory
from ralph_mem.stores.tasks import TaskStore


def protected_ids(index: Index, tasks: TaskStore, memories: Sequence[Memory]) -> set[str]:
    """Pins, what any worktree's current task added, and ids that `doctor` must first tell apart.

    Also the newest of a line of replacements, while an older one is there to come back.
    """
    current_tasks = {task.id for task in tasks.all if not task.ended and task.checkout and os.path.isdir(task.checkout)}
    with index.open(local=True) as catalog:
        protected = {memory.id for memory in memories if catalog.held_back_by(memory)}
    seen = set()
    for memory in memories:
        if memory.pinned or memory.task in current_tasks or memory.id in seen:
            protected.add(memory.id)
        seen.add(memory.id)
    return protected
