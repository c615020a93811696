"""Going through many memories, and finding for each an earlier one that it nearly repeats or disagrees with.

The memories that neither `gc` nor `tidy` may remove.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ralph_mem.index.access import Index
from ralph_mem.model.memory import Memory
from ralph_mem.store.tasks import TaskStore
from ralph_mem.text.similarity import NearDuplicates, share_most_words

# Texts made from one template are all alike. Those that share the rarest words come first, and are enough to judge by.
_MOST_COMPARED = 5


class Likeness(NamedTuple):
    memory: Memory
    #: An earlier memory that has most of its words, and does not disagree with it.
    twin: Memory | None
    #: An earlier memory that it disagrees with.
    opponent: Memory | None


def likenesses(memories: Sequence[Memory]) -> Iterator[Likeness]:
    """One for each memory that is like an earlier one. A memory that has a twin is not compared with later ones."""
    seen = NearDuplicates(memories)
    for memory in memories:
        twin = None
        if alike := seen.alike(memory):
            likeness = _judged(memory, alike[:_MOST_COMPARED])
            twin = likeness.twin
            yield likeness
        if twin is None:
            seen.remember(memory)


def _judged(memory: Memory, alike: list[Memory]) -> Likeness:
    from ralph_mem.text.contradiction import disagree

    twin = opponent = None
    for other in alike:
        if disagree(memory, other):
            opponent = opponent or other
        elif twin is None and share_most_words(memory, other):
            twin = other
    return Likeness(memory, twin, opponent)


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
