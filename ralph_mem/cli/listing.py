"""list and hubs."""

from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import memory_formats, shown_scope_option, tags_option, types_option
from ralph_mem.cli.output import line, no_memories
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import Row, memory_row, table
from ralph_mem.formats import render
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.recall.links import Hub
    from ralph_mem.recovery.lost import Lost
    from ralph_mem.store.archive import Archived


@command("list", "list -t fix --last 5", "list --doubtful", "list --archived", "list --lost")
@types_option
@tags_option
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the N newest, the newest first.")
@click.option("--doubtful", is_flag=True, help="Only memories that may be out of date, with the reasons.")
@click.option("--archived", is_flag=True, help="List what `restore` can bring back.")
@click.option("--lost", is_flag=True, help="List what git or an editor has thrown away.")
@shown_scope_option()
@memory_formats
def list_(last: int | None, doubtful: bool, archived: bool, lost: bool, format: str, **filters: Any) -> None:
    """List memories."""
    if [doubtful, archived, lost].count(True) > 1:
        raise click.UsageError("Give only one of --doubtful, --archived and --lost.")
    workspace = open_workspace()
    if doubtful:
        present(_Doubtful(workspace.list(last=last, doubtful=True, **filters)), format)
    elif lost:
        present(_Losses(workspace.lost(**filters)[::-1][:last]), format)
    elif archived:
        present(_Archive(workspace.archived(**filters)[:last], last), format)
    else:
        memories = workspace.list(last=last, checked=format != "quiet", **filters)
        present(_Listing(memories, last, is_filtered=any(filters.values())), format)


class _Listing(Result):
    def __init__(self, memories: list[Memory], last: int | None, *, is_filtered: bool) -> None:
        self.memories = memories
        self._last = last
        self._is_filtered = is_filtered

    def text(self) -> str:
        if self.memories or self._last == 0:
            return _table_with_count([memory_row(memory) for memory in self.memories])
        if self._is_filtered:
            return line("No memories yet that fit these filters")
        return no_memories("No memories yet")


class _Doubtful(Result):
    def __init__(self, memories: list[Memory]) -> None:
        self.memories = memories

    def text(self) -> str:
        if not self.memories:
            return line("No memories in doubt")
        return _table_with_count([memory_row(memory) for memory in self.memories])

    def hint(self) -> str | None:
        if not self.memories:
            return None
        return "`ralph-mem verify ID` says that one is still true. If it is not, edit or delete it."


class _Archive(Result):
    def __init__(self, items: "list[Archived]", last: int | None) -> None:
        self.memories = [item.memory for item in items]
        self._items = items
        self._last = last

    def document(self) -> object:
        return [
            render.memory_json(item.memory) | {"reason": item.reason, "removed": item.removed} for item in self._items
        ]

    def text(self) -> str:
        if self._items or self._last == 0:
            return _table_with_count([memory_row(item.memory, REASON=item.reason) for item in self._items])
        return line("No archived memories")


class _Losses(Result):
    def __init__(self, losses: "list[Lost]") -> None:
        self.memories = [loss.memory for loss in losses]
        self._losses = losses

    def document(self) -> object:
        return [
            render.memory_json(loss.memory) | {"lost": loss.what, "pushed": loss.was_pushed, "at": loss.at}
            for loss in self._losses
        ]

    def text(self) -> str:
        if not self._losses:
            return line("Nothing is lost")
        return _table_with_count([memory_row(loss.memory, LOST=_loss_text(loss)) for loss in self._losses])

    def hint(self) -> str | None:
        if not self._losses:
            return None
        return "`ralph-mem restore --lost` puts it back, and `ralph-mem delete --lost ID` lets it go."


def _loss_text(loss: "Lost") -> str:
    if loss.was_pushed:
        return f"{loss.what}, once pushed"
    return loss.what


def _table_with_count(rows: list[Row]) -> str:
    return table(rows) + line(f"\nShowing {len(rows)} memories")


@command("hubs", "hubs")
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many; 10 by default.")
@shown_scope_option()
@memory_formats
def hubs(limit: int, scope: str | None, format: str) -> None:
    """List the most-connected memories."""
    present(_Hubs(open_workspace().hubs(limit, scope=scope)), format)


class _Hubs(Result):
    def __init__(self, found: "list[Hub]") -> None:
        self._hubs = found
        self.memories = [hub.memory for hub in self._hubs]

    def document(self) -> object:
        return [render.memory_json(hub.memory) | {"edges": hub.edges} for hub in self._hubs]

    def text(self) -> str:
        if not self._hubs:
            return line("No links yet")
        return table(memory_row(hub.memory, EDGES=hub.edges) for hub in self._hubs)
