"""Holding a guarded call, once. No agent shows added context before a tool has run, so only a refusal comes first."""

import time

from ralph_mem.guards.match import MENTION, Guard
from ralph_mem.hooks.calls import ToolCall
from ralph_mem.hooks.conversation import Conversation
from ralph_mem.index.filters import CURRENT
from ralph_mem.model.memory import Memory
from ralph_mem.project import Project

# No model reads a refusal and answers it this quickly. So such a call was sent together with the held one.
_BATCH_SECONDS = 2.0

REASON = (
    "ralph-mem held this call once, for the recorded notes below. Nothing was run or changed. If they apply, do as "
    "they say. If they do not, make the same call again, and it will pass.\n"
)


def find_guards(project: Project, call: ToolCall) -> dict[Memory, list[Guard]]:
    """The current memories that guard the call or name its command, each with what fits."""
    with project.index.open() as snapshot:
        fitting = call.fitting_guards(snapshot.guards(call.guard_keys))
        return {memory: fitting[number] for number, memory in snapshot.numbered(list(fitting), CURRENT).items()}


def can_hold(memory: Memory, guards: list[Guard]) -> bool:
    """A doubt about the code does not stop a hold: a ban that is obeyed soon names what the code no longer has."""
    return memory.votes.negatives <= memory.votes.positives and any(guard.kind != MENTION for guard in guards)


class Holds:
    """One conversation's holds of one call."""

    def __init__(self, conversation: Conversation, call: ToolCall, guarding: dict[Memory, list[Guard]]) -> None:
        self._conversation = conversation
        self._call = ("held call", *call.identity)
        self._marks = [
            ("held", memory.id, memory.content, guard.pattern)
            for memory, guards in guarding.items()
            for guard in guards
            if guard.kind != MENTION
        ]

    def is_open(self) -> bool:
        """Whether one of the guards has not held yet, or has only just."""
        return any(since is None or abs(time.time() - since) < _BATCH_SECONDS for since in self._times())

    def hold(self) -> bool:
        """Whether the call is held, which is then noted. What cannot be noted is not held, as it would never pass."""
        with self._conversation.locked():
            is_retry = self._conversation.has(*self._call) and None not in self._times()
            if is_retry or not self.is_open():
                return False
            for mark in (self._call, *self._marks):
                self._conversation.mark(*mark)
        return self._conversation.remembers and self._conversation.has(*self._call)

    def _times(self) -> list[float | None]:
        return [self._conversation.marked_at(*mark) for mark in self._marks]
