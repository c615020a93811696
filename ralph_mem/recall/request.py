"""What a caller asks of the pipeline."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.index import tiers
from ralph_mem.index.filters import CURRENT, Filter
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.recall.floor import Floor


class Request(NamedTuple):
    #: A question, a task or a prompt.
    text: str = ""
    #: Paths from the root. They count only where there is a floor.
    files: Sequence[str] = ()
    wanted: Filter = CURRENT
    #: The command whose output `text` is, if it failed.
    command: str | None = None
    #: Of the files, only citations count, and not the words of their names.
    only_citing: bool = False
    #: How many of the best matches compete; None for all.
    pool: int | None = None
    #: Without one, the best there is will do.
    floor: "Floor | None" = None
    #: None for what the setting says.
    semantic: bool | None = None
    #: Nobody is waiting for the answer on purpose, so the model is used only as far as it is ready.
    is_hurried: bool = False
    #: Leave out what other worktrees have added.
    local: bool = False
    #: Whether the agent that asks loads the document at a path by itself.
    is_loaded: Callable[[str], bool] | None = None

    @property
    def last_tier(self) -> int:
        return tiers.last_recalled(local=self.local)

    def is_news(self, memory: Memory) -> bool:
        return not (memory.path and self.is_loaded and self.is_loaded(memory.path))
