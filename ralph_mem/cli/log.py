"""log."""

from typing import TYPE_CHECKING

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import format_option, id_argument, shown_scope_option
from ralph_mem.cli.output import line, styled
from ralph_mem.cli.remarks import Remark, ballot_remarks, difference_document, edit_remarks, gained_votes_text
from ralph_mem.cli.results import Result, present
from ralph_mem.formats.render import code_span, label, one_line
from ralph_mem.model.change import Difference

if TYPE_CHECKING:
    from ralph_mem.review.log import Event

_CHANGE_WIDTH = len("superseded")
_SHORT_COMMIT = 7


@command("log", "log a101", "log mem-1772400001-a101 --format json")
@id_argument()
@shown_scope_option()
@format_option("table", "json", "markdown")
def log(id: str, scope: str | None, format: str) -> None:
    """Tell a memory's life from git's history and the journal, even after its removal.

    That is who added it and during which task, each text that it has had, and each vote with its reason.
    """
    present(_Events(open_workspace().log(id, scope=scope)), format)


class _Events(Result):
    def __init__(self, events: "list[Event]") -> None:
        self._events = events

    def document(self) -> object:
        return [_event_document(event) for event in self._events]

    def text(self) -> str:
        text = line(one_line(self._events[-1].difference.memory.id), fg="yellow", bold=True)
        for event in self._events:
            change = styled(event.difference.change.ljust(_CHANGE_WIDTH), bold=True)
            text += f"\n{change} {_origin(event).text()}\n"
            text += "".join(f"  {remark.text()}\n" for remark in _remarks(event))
            text += "".join(line(f"  > {each}".rstrip()) for each in _new_text(event.difference).splitlines())
        return text

    def markdown(self) -> str:
        lines = [f"## History of {code_span(self._events[-1].difference.memory.id)}\n"]
        for event in self._events:
            lines.append(f"- **{event.difference.change.capitalize()}** {_origin(event).markdown()}")
            lines += (f"  - {remark.markdown()}" for remark in _remarks(event))
            if text := _new_text(event.difference).strip():
                lines.append(f"  - {code_span(text)}")
        return "".join(map(line, lines))


def _event_document(event: "Event") -> dict[str, object]:
    document = difference_document(event.difference)
    document["commit"] = None
    if commit := event.commit:
        document["commit"] = {"id": commit.id, "author": commit.author, "time": commit.time, "subject": commit.subject}
    if event.at:
        document["at"] = event.at
    if event.task_text:
        document["task_text"] = event.task_text
    return document


def _origin(event: "Event") -> Remark:
    commit = event.commit
    if commit is None and event.at:
        day, _, _ = event.at.partition("T")
        return Remark(f"{day} not committed")
    if commit is None:
        return Remark("not committed")
    day, _, _ = commit.time.partition("T")
    return Remark(f"{day} {commit.id[:_SHORT_COMMIT]}", f"{commit.author}: {commit.subject}")


def _remarks(event: "Event") -> list[Remark]:
    difference = event.difference
    memory = difference.memory
    if difference.change == "voted":
        return [Remark(gained_votes_text(difference)), *ballot_remarks(difference)]
    if difference.change == "superseded":
        return [Remark("by", f"{other.id} {label(other)}") for other in difference.named]
    remarks = []
    if difference.change in ("added", "present"):
        remarks.append(Remark(f"type: {memory.memory_type}"))
        if memory.title:
            remarks.append(Remark("title:", memory.title))
        if memory.task:
            remarks.append(Remark("during", f"{memory.task} {event.task_text or ''}"))
    return remarks + edit_remarks(difference)


def _new_text(difference: Difference) -> str:
    """The whole text, if this event gave it to the memory."""
    if difference.change in ("added", "present", "drafted") or any(edit.part == "text" for edit in difference.edits):
        return difference.memory.content
    return ""
