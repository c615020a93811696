"""Every day: add, search, prime, list and show."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.context import locate_citation, open_workspace
from ralph_mem.cli.options import (
    STORED_TYPE,
    citations_option,
    command,
    format_option,
    id_argument,
    id_option,
    memory_formats,
    moment_options,
    names_option,
    scope_option,
    secret_option,
    shown_scope_option,
    tags_option,
    types_option,
)
from ralph_mem.cli.output import Row, memory_row, show_memories, show_memory, styled, table
from ralph_mem.cli.streams import has_unread_input, read_stdin, text_or_stdin
from ralph_mem.formats.render import ballot_text, code_span, counted, label, memory_json, one_line, reasons_json
from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory

if TYPE_CHECKING:
    from ralph_mem.recall.links import Detail
    from ralph_mem.recall.rank import Hit
    from ralph_mem.recovery.lost import Lost
    from ralph_mem.store.archive import Archived

_FACTORS = ("relevance", "recency", "votes", "staleness")
# Past these, a text is long enough for the passage that matched to be picked out.
_TABLE_CHARACTERS = 300
_PASSAGE_CHARACTERS = 600

_local_option = click.option("--local", is_flag=True, help="Leave out what other worktrees have added.")
_semantic_option = click.option(
    "--semantic/--no-semantic", default=None, help="Rank by meaning too. It needs the extra `semantic`."
)


@command(
    "add",
    "add 'Run the linter before the tests' -t pattern --tags build,lint",
    "ralph-mem add - -t fix < lesson.txt",
    "add 'The release script writes the changelog' --when 'release notes, history' --before-edit CHANGELOG.md",
    "add -t snippet --file src/auth.py:40-55 'Where tokens are checked'",
)
@click.argument("text", required=False)
@click.option("-t", "--type", "memory_type", type=STORED_TYPE, default="pattern", help="Default: pattern.")
@names_option("--tags", help="Tags.")
@click.option("--pin", is_flag=True, help="Give it to agents at the start of every conversation.")
@click.option("--title", help="A title, which [[title]] in other memories links to.")
@click.option("--url", help="Where it comes from.")
@citations_option("Cite a file, folder or glob. A snippet copies the lines.")
@moment_options()
@id_option("--supersedes", "Retire this memory from search and prime. Two or more are merged.", multiple=True)
@id_option("--overrides", "Hide this memory of a lower scope.", multiple=True)
@scope_option(help="Where to store it; project by default.")
@secret_option
@memory_formats
def add(text: str | None, memory_type: str, files: tuple[str, ...], format: str, **options: Any) -> None:
    """Store a memory. With - for TEXT, read it from stdin."""
    if text is None and memory_type not in ("snippet", "node"):
        raise click.UsageError("Missing argument 'TEXT'. Give the text, or - to read it from stdin.")
    workspace = open_workspace()
    files = tuple(locate_citation(workspace.root, file) for file in files)
    options["before_edit"] = [locate_citation(workspace.root, path) for path in options["before_edit"] if path]
    copies_lines = memory_type == "snippet" and bool(files) and _cites_lines(workspace.root, files[0])
    code = None
    # A snippet that has no lines to copy takes its code from stdin, and TEXT only describes it.
    if memory_type == "snippet" and not copies_lines and (text == "-" or not sys.stdin.isatty()):
        code = read_stdin() or None
        text = None if text == "-" else text
    memory = workspace.add(text_or_stdin(text or ""), memory_type, files=files, code=code, **options)
    if copies_lines and text != "-" and has_unread_input():
        output.warning(
            "The text on stdin was not stored, because the snippet copies the lines that --file names. "
            "To store piped code, give --file without lines."
        )
    show_memory(format, memory, f"Memory stored: {memory.id}")


def _cites_lines(root: Path, file: str) -> bool:
    citation = Citation.parse(file)
    return bool(citation.first) and (root / citation.path).exists()


@command("search", "search 'why does the login test time out'", "search ECONNRESET --exact --all")
@click.argument("query", nargs=-1)
@types_option
@tags_option
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many results; 10 by default.")
@click.option("--all", "everything", is_flag=True, help="Every result, matches inside words included.")
@click.option("--exact", is_flag=True, help="Only memories whose text or tags contain QUERY.")
@click.option("--explain", is_flag=True, help="Show the factors of each score.")
@_semantic_option
@shown_scope_option()
@_local_option
@memory_formats
def search(query: tuple[str, ...], limit: int, everything: bool, explain: bool, format: str, **options: Any) -> None:
    """Find the memories that best match a question."""
    hits = open_workspace().search(" ".join(query), None if everything else limit, **options)
    show_memories(
        format,
        [hit.memory for hit in hits],
        table=table((_hit_row(hit, explain) for hit in hits), empty="No matching memories"),
        json=(_hit_json(hit, explain) for hit in hits),
    )


def _hit_row(hit: Hit, explain: bool) -> Row:
    scores = {name.upper(): f"{getattr(hit, name):.3f}" for name in ("score", *_FACTORS)} if explain else {}
    return memory_row(hit.shown(_TABLE_CHARACTERS), **scores)


def _hit_json(hit: Hit, explain: bool) -> dict[str, object]:
    document = memory_json(hit.memory, hit.score)
    if (shown := hit.shown(_PASSAGE_CHARACTERS)).excerpt:
        document["passage"] = shown.content
    if explain:
        document["explain"] = {name: round(getattr(hit, name), 4) for name in _FACTORS}
    return document


@command("prime", "prime 'fix the flaky login test' --budget 2000", "prime --changed --budget 1000")
@click.argument("task", nargs=-1)
@click.option("--budget", type=click.IntRange(0), metavar="TOKENS", help="At most 4 bytes for each; 0 for no limit.")
@click.option("--files", multiple=True, metavar="PATH...", help="Files that the task is about.")
@click.option("--changed", is_flag=True, help="Add the files that git status reports.")
@types_option
@tags_option
@click.option("--recent", type=click.IntRange(0), metavar="DAYS", help="Only memories from the last DAYS days.")
@id_option("--focus", "Start with this memory and its neighbours.")
@click.option(
    "--hubs/--no-hubs", default=None, help="Name the most-connected memories. Default: the setting auto_context."
)
@click.option("--contents", is_flag=True, help="Fill what is left of the budget with what else the memory holds.")
@click.option("--guide", is_flag=True, help="Start with a few lines on how to use the memory.")
@click.option("--explain", is_flag=True, help="Also say why each memory is there, and which came closest.")
@_semantic_option
@shown_scope_option()
@_local_option
@format_option("markdown", "json", "quiet", "table")
def prime(task: tuple[str, ...], files: tuple[str, ...], format: str, **options: Any) -> None:
    """Print the memories that an agent should know for a task.

    Without TASK it uses the current task. With no task and no budget it prints everything.
    """
    workspace = open_workspace()
    located = [locate_citation(workspace.root, file) for file in files]
    briefing = workspace.prime(" ".join(task), files=located, format=format, **options)
    # The briefing comes already in its format, since the budget counts the bytes that are printed.
    output.write(briefing.text)
    if briefing.notice:
        output.notice(briefing.notice)
    if format in ("markdown", "table"):
        output.write(briefing.explanation)
    elif briefing.explanation:
        # What is printed for a program has to parse.
        output.notice(briefing.explanation.rstrip())


@command("list", "list -t fix --last 5", "list --doubtful", "list --archived", "list --lost")
@types_option
@tags_option
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the N newest, the newest first.")
@click.option("--doubtful", is_flag=True, help="Only memories that may be out of date, with the reasons.")
@click.option("--without", type=click.Choice(["when"]), help="Only current memories that lack a cue.")
@click.option("--worktrees", is_flag=True, help="Add what agents are given from other worktrees and projects.")
@click.option("--archived", is_flag=True, help="List what `restore` can bring back: the archived and the hidden.")
@click.option("--lost", is_flag=True, help="List what git or an editor has thrown away.")
@shown_scope_option()
@memory_formats
def list_(
    last: int | None,
    doubtful: bool,
    without: str | None,
    worktrees: bool,
    archived: bool,
    lost: bool,
    format: str,
    **filters: Any,
) -> None:
    """List memories."""
    if [doubtful, archived, lost].count(True) > 1:
        raise click.UsageError("Give only one of --doubtful, --archived and --lost.")
    if (without or worktrees) and (archived or lost):
        raise click.UsageError(f"{'--without' if without else '--worktrees'} does not go with --archived or --lost.")
    workspace = open_workspace()
    if lost:
        _list_lost(format, workspace.lost(**filters)[::-1][:last])
        return
    if archived:
        _list_archived(format, workspace.archived(**filters)[:last], last)
        return
    memories = workspace.list(
        last=last, doubtful=doubtful, without=without, checked=format != "quiet", worktrees=worktrees, **filters
    )
    has_hint = format in ("table", "markdown") and not (worktrees or doubtful or without)
    hint = None
    if has_hint and (unlisted := workspace.count_unlisted(**filters)):
        hint = f"Left out: {counted(unlisted)} from other worktrees and projects. `ralph-mem list --worktrees` has all."
    if doubtful:
        empty = "No memories in doubt"
        if memories:
            hint = "`ralph-mem verify ID` says that one is still true. If it is not, edit or delete it."
    elif last == 0:
        empty = None
    elif without:
        empty = "No memories that lack a cue"
    elif hint:
        empty = "No memories of this checkout's own"
    elif any(filters.values()):
        empty = "No memories yet that fit these filters"
    else:
        empty = output.no_memories("No memories yet")
    show_memories(format, memories, table=_table_with_count(map(memory_row, memories), empty), hint=hint)


def _list_archived(format: str, items: list[Archived], last: int | None) -> None:
    rows = (memory_row(item.memory, REASON=item.reason) for item in items)
    show_memories(
        format,
        [item.memory for item in items],
        table=_table_with_count(rows, None if last == 0 else "No archived memories"),
        json=(memory_json(item.memory) | {"reason": item.reason, "removed": item.removed} for item in items),
    )


def _list_lost(format: str, losses: list[Lost]) -> None:
    from ralph_mem.recovery.lost import advise  # The other commands here do without the journal.

    rows = (memory_row(loss.memory, LOST=loss.remark) for loss in losses)
    show_memories(
        format,
        [loss.memory for loss in losses],
        table=_table_with_count(rows, "Nothing is lost"),
        json=map(_loss_json, losses),
        hint=f"{advise(losses)}." if losses else None,
    )


def _loss_json(loss: Lost) -> dict[str, object]:
    fields = memory_json(loss.memory) | {"lost": loss.what, "pushed": loss.was_pushed, "at": loss.at}
    return fields | {"direct": True} if loss.is_direct else fields


def _table_with_count(rows: Iterable[Row], empty: str | None) -> Iterator[str]:
    rows = list(rows)
    yield from table(rows, empty)
    if rows or not empty:
        yield f"\nShowing {counted(len(rows))}"


@command("show", "show mem-1772400001-a101", "show a101 a102 --format json")
@id_argument("ids", nargs=-1, required=True, metavar="ID...")
@shown_scope_option()
@_local_option
@memory_formats
def show(ids: tuple[str, ...], format: str, **options: Any) -> None:
    """Show memories in full, with their links. The start or end of an id is enough."""
    details = open_workspace().show(*ids, **options)
    documents = [detail.as_json() | reasons_json(detail.memory) for detail in details]
    lines = [line for detail in details for line in ("", *_describe(detail))]
    memories = [detail.memory for detail in details]
    show_memories(format, memories, table=lines[1:], json=documents[0] if len(ids) == 1 else documents)


def _describe(detail: Detail) -> Iterator[str]:
    memory = detail.memory
    yield styled(one_line(memory.id), fg="yellow", bold=True)
    facts = _list_facts(detail)
    label_width = max(map(len, facts)) + len(":")
    for name, value in facts.items():
        yield styled(f"{name}:".ljust(label_width), f" {value}", dim=True)
    if memory.content:
        yield f"\n{memory.content}"
    links = []
    for link in memory.links:
        arrow = "←" if link.inbound else "→"
        why = f" ({link.why})" if link.why else ""
        links.append(f"{arrow} {_name(detail.neighbours[link.other])}{why}")
    sections = {
        "Links": links,
        "Reasons for votes": [ballot_text(ballot) for ballot in memory.votes.ballots if ballot.why],
        "Hides": [f"{other.scope} {_name(other)}" for other in detail.hides],
        "Patterns learned": [_name(other) for other in detail.learned],
    }
    for heading, items in sections.items():
        if items:
            yield styled(f"\n{heading}:", bold=True)
            yield from (f"  {one_line(item)}" for item in items)
    for other in detail.namesakes:
        yield styled(f"\nAnother {other.memory_type} has this id (see `ralph-mem doctor`):", bold=True)
        yield "\n".join(filter(None, [other.title, other.content]))


def _list_facts(detail: Detail) -> dict[str, str]:
    """What stands above a memory's text, by label. What the memory lacks is left out."""
    from ralph_mem.guards.bans import guards_of  # The other commands here need no reader of command lines.

    memory, votes, given, holds = detail.memory, detail.memory.votes, detail.given, detail.holds
    guards = guards_of(memory)
    facts: dict[str, object] = {
        "Title": memory.title,
        "Type": f"{memory.memory_type} ({memory.subtype})" if memory.subtype else memory.memory_type,
        "Scope": memory.scope,
        "Branch": memory.branch,
        "Path": memory.path,
        "From": memory.origin,
        "Created": memory.created,
        "Updated": memory.updated,
        "Verified": memory.verified,
        "Tags": ", ".join(memory.tags),
        "When": memory.when,
        "Before command": ", ".join(code_span(guard.pattern) for guard in guards if guard.kind == "command"),
        "Before edit": ", ".join(guard.pattern for guard in guards if guard.kind == "edit"),
        "Votes": f"{votes.positives} up, {votes.negatives} down" if votes.positives or votes.negatives else None,
        "Given": f"{counted(given.times, 'time')}, last on {given.last.date()}" if given else None,
        "Held": f"{counted(holds.held, 'time')}, passed over {holds.passed}" if holds.held else None,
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
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        facts.setdefault(key.replace("_", " ").capitalize(), text)
    return {one_line(name): one_line(str(value)) for name, value in facts.items() if value}


def _name(memory: Memory) -> str:
    return f"{memory.id} {label(memory)}"
