"""list, show and hubs."""

from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.recall.links import Detail


@base.command("list", "list -t fix --last 5", "list --archived")
@base.types_option
@base.tags_option
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the N newest, the newest first.")
@click.option("--archived", is_flag=True, help="List what `restore` can bring back.")
@base.scope_option()
@base.memory_formats
def list_(last: int | None, archived: bool, format: str, **filters: Any) -> None:
    """List memories."""
    workspace = base.workspace()
    extras: list[dict[str, str]]
    if archived:
        items = workspace.archived(**filters)[:last]
        memories, extras = (
            [item.memory for item in items],
            [{"reason": i.reason, "removed": i.removed} for i in items],
        )
    else:
        memories = workspace.list(last=last, **filters)
        extras = [{}] * len(memories)
    pairs = list(zip(memories, extras, strict=True))
    if format != "table":
        output.memories(memories, format, documents=(render.memory_json(memory) | extra for memory, extra in pairs))
    elif memories or last == 0:
        output.table([output.memory_row(memory, REASON=extra.get("reason")) for memory, extra in pairs])
        output.line(f"\nShowing {len(memories)} memories")
    elif archived:
        output.line("No archived memories")
    else:
        output.line("No memories yet" + " that fit these filters" * any(filters.values()))


@base.command("show", "show mem-1772400001-a101", "show a101 a102 --format json")
@base.id_argument("ids", nargs=-1, required=True, metavar="ID...")
@base.scope_option()
@base.local_option
@base.memory_formats
def show(ids: tuple[str, ...], format: str, **options: Any) -> None:
    """Show memories in full, with their links. The start or end of an id is enough."""
    details = base.workspace().show(*ids, **options)
    if format == "json":
        documents = [detail.as_json() for detail in details]
        output.json(documents if len(ids) > 1 else documents[0])
    elif format != "table":
        output.memories([detail.memory for detail in details], format)
    for position, detail in enumerate(details if format == "table" else ()):
        output.write("\n" * bool(position))
        _print_detail(detail)


def _print_detail(detail: "Detail") -> None:
    memory = detail.memory
    votes = memory.votes
    facts = {
        "Title": memory.title,
        "Type": memory.memory_type + (f" ({memory.subtype})" if memory.subtype else ""),
        "Scope": memory.scope,
        "Branch": memory.branch,
        "Created": memory.created,
        "Updated": memory.updated,
        "Tags": ", ".join(memory.tags),
        "Votes": f"{votes.positives} up, {votes.negatives} down" if votes.positives or votes.negatives else None,
        "Files": ", ".join(memory.files),
        "Stale": "what it cites is gone" if memory.stale else None,
        "URL": memory.url,
        "Task": memory.task,
        "Supersedes": ", ".join(memory.supersedes),
    }
    for key, value in memory.details.items():
        facts.setdefault(
            key.replace("_", " ").capitalize(), ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        )
    facts = {render.one_line(name): value for name, value in facts.items() if value}
    output.line(render.one_line(memory.id), fg="yellow", bold=True)
    for name, value in facts.items():
        label = output.styled(f"{name}:".ljust(max(map(len, facts)) + 1), dim=True)
        output.write(f"{label} {render.one_line(str(value))}\n")
    if memory.content:
        output.line(f"\n{memory.content}")
    links = [
        f"{'←' if link.inbound else '→'} {_named(detail.neighbours[link.other])}"
        + (f" ({link.why})" if link.why else "")
        for link in memory.links
    ]
    hides = [f"{other.scope} {_named(other)}" for other in detail.hides]
    for heading, lines in (("Links", links), ("Hides", hides), ("Patterns learned", list(map(_named, detail.learned)))):
        if lines:
            output.line(f"\n{heading}:", bold=True)
            output.write("".join(f"  {render.one_line(line)}\n" for line in lines))
    for other in detail.namesakes:
        output.line(f"\nAnother {other.memory_type} has this id (see `ralph-mem doctor`):", bold=True)
        output.line("\n".join(filter(None, [other.title, other.content])))


def _named(memory: Memory) -> str:
    return f"{memory.id} {render.label(memory)}"


@base.command("hubs", "hubs")
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many; 10 by default.")
@base.scope_option()
@base.memory_formats
def hubs(limit: int, scope: str | None, format: str) -> None:
    """List the most-connected memories."""
    found = base.workspace().hubs(limit, scope=scope)
    if format != "table":
        documents = (render.memory_json(hub.memory) | {"edges": hub.edges} for hub in found)
        output.memories([hub.memory for hub in found], format, documents=documents)
    elif found:
        output.table([output.memory_row(hub.memory, EDGES=hub.edges) for hub in found])
    else:
        output.line("No links yet")
