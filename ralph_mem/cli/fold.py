"""fold."""

from typing import TYPE_CHECKING

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.wording import counted
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.store.base import Folded


@command("fold", "fold")
@format_option()
def fold(format: str) -> None:
    """Move pending changes into the files that Ralph and rai read.

    Run it on the main branch, and commit the result. See `setup pull-requests`.
    """
    present(_Fold(open_workspace().fold()), format)


class _Fold(Result):
    def __init__(self, folded: "Folded") -> None:
        self._changes = folded.changes
        self._groups = {"added": folded.added, "changed": folded.changed, "removed": folded.removed}

    def document(self) -> object:
        groups = {name: list(map(render.memory_json, memories)) for name, memories in self._groups.items()}
        return {"changes": self._changes, **groups}

    def text(self) -> str:
        if not self._changes:
            return line("Nothing to fold")
        counts = ", ".join(f"{len(memories)} {name}" for name, memories in self._groups.items())
        return line(f"Folded {counted(self._changes, 'change')}. Memories: {counts}")
