"""What a caller asks of the pipeline."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ralph_mem.index.filters import CURRENT, Filter
from ralph_mem.model.memory import Memory

#: Memories, each with its relevance.
Scored = list[tuple[float, Memory]]


class Request(NamedTuple):
    #: A question, a task or a prompt.
    text: str = ""
    #: Paths from the root.
    files: Sequence[str] = ()
    wanted: Filter = CURRENT
    #: How many of the best matches compete; None for all.
    pool: int | None = None
    #: Keeps the matches that are good enough. Without one, the best there is will do.
    floor: "Callable[[Request, Scored], Scored] | None" = None
    #: None for what the setting says.
    semantic: bool | None = None
    #: Leave out what other worktrees have added.
    local: bool = False
