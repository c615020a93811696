"""show."""

from typing import TYPE_CHECKING, Any

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import id_argument, local_option, memory_formats, shown_scope_option
from ralph_mem.cli.output import line, styled
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.wording import counted
from ralph_mem.formats import render
from ralph_mem.model.memory import Link, Memory

if TYPE_CHECKING:
    from ralph_mem.recall.links import Detail
    from ralph_mem.recall.usage import Usage


@command("show", "show mem-1772400001-a101", "show a101 a102 --format json")
@id_argument("ids", nargs=-1, required=True, metavar="ID...")
@shown_scope_option()
@local_option
@memory_formats
def show(ids: tuple[str, ...], format: str, **options: Any) -> None:
    """Show memories in full, with their links. The start or end of an id is enough."""
    details = open_workspace().show(*ids, **options)
    present(_Details(details, is_one_id=len(ids) == 1), format)


class _Details(Result):
    def __init__(self, details: "list[Detail]", *, is_one_id: bool) -> None:
        self.memories = [detail.memory for detail in details]
        self._details = details
        self._is_one_id = is_one_id

    def document(self) -> object:
        documents = [detail.as_json() | render.reasons_json(detail.memory) for detail in self._details]
        if self._is_one_id:
            return documents[0]
        return documents

    def text(self) -> str:
        return "\n".join(map(_detail_text, self._details))


def _detail_text(detail: "Detail") -> str:
    memory = detail.memory
    text = line(render.one_line(memory.id), fg="yellow", bold=True)
    text += _facts_text(_facts(memory, detail.given))
    if memory.content:
        text += line(f"\n{memory.content}")
    text += _section("Links", [_link_text(link, detail.neighbours[link.other]) for link in memory.links])
    text += _section("Reasons for votes", [render.ballot_text(each) for each in memory.votes.ballots if each.why])
    text += _section("Hides", [f"{other.scope} {_id_and_label(other)}" for other in detail.hides])
    text += _section("Patterns learned", [_id_and_label(other) for other in detail.learned])
    for other in detail.namesakes:
        text += line(f"\nAnother {other.memory_type} has this id (see `ralph-mem doctor`):", bold=True)
        text += line("\n".join(filter(None, [other.title, other.content])))
    return text


def _facts(memory: Memory, given: "Usage | None") -> dict[str, object]:
    """What stands above a memory's text, by label. What the memory lacks is left out."""
    facts: dict[str, object] = {
        "Title": memory.title,
        "Type": _type_text(memory),
        "Scope": memory.scope,
        "Branch": memory.branch,
        "Path": memory.path,
        "From": memory.origin,
        "Created": memory.created,
        "Updated": memory.updated,
        "Verified": memory.verified,
        "Tags": ", ".join(memory.tags),
        "Votes": _votes_text(memory),
        "Given": _given_text(given),
        "Files": ", ".join(memory.files),
        "Moved": ", ".join(f"{old} is now {new}" for old, new in memory.moved),
        "Stale": "what it cites is gone" if memory.stale else None,
        "URL": memory.url,
        "Task": memory.task,
        "Supersedes": ", ".join(memory.supersedes),
        "Superseded by": ", ".join(memory.superseded_by),
        "May be out of date": ", ".join(memory.doubts),
    }
    for key, value in memory.details.items():
        facts.setdefault(key.replace("_", " ").capitalize(), _value_text(value))
    return {render.one_line(name): value for name, value in facts.items() if value}


def _type_text(memory: Memory) -> str:
    if memory.subtype:
        return f"{memory.memory_type} ({memory.subtype})"
    return memory.memory_type


def _votes_text(memory: Memory) -> str:
    votes = memory.votes
    if votes.positives or votes.negatives:
        return f"{votes.positives} up, {votes.negatives} down"
    return ""


def _given_text(given: "Usage | None") -> str:
    if given is None:
        return ""
    return f"{counted(given.times, 'time')}, last on {given.last.date()}"


def _value_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value)


def _facts_text(facts: dict[str, object]) -> str:
    label_width = max(map(len, facts)) + len(":")
    text = ""
    for name, value in facts.items():
        label = styled(f"{name}:".ljust(label_width), dim=True)
        text += f"{label} {render.one_line(str(value))}\n"
    return text


def _section(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    return line(f"\n{heading}:", bold=True) + "".join(f"  {render.one_line(item)}\n" for item in items)


def _link_text(link: Link, other: Memory) -> str:
    arrow = "←" if link.inbound else "→"
    text = f"{arrow} {_id_and_label(other)}"
    if link.why:
        text += f" ({link.why})"
    return text


def _id_and_label(memory: Memory) -> str:
    return f"{memory.id} {render.label(memory)}"
