"""RaiSE's commands, with the options and formats that `rai` has: pattern, signal, velocity and graph."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.connect import show_votes
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import (
    command,
    format_option,
    group,
    id_argument,
    id_option,
    memory_formats,
    names_option,
    output_option,
    scope_option,
    secret_option,
    shown_scope_option,
    subcommand,
)
from ralph_mem.cli.output import cut, show, show_memory, table
from ralph_mem.cli.streams import text_or_stdin
from ralph_mem.cli.upkeep import show_findings
from ralph_mem.formats.render import counted, one_line
from ralph_mem.rai.records import figures, story_velocity

if TYPE_CHECKING:
    from ralph_mem.rai.graph import Node

_SUBTYPES = click.Choice(["process", "technical", "architecture", "codebase", "approach", "risk"], case_sensitive=False)
_SIZE = click.Choice(["XS", "S", "M", "L", "XL"], case_sensitive=False)
_MINUTES = click.IntRange(1, 10**9)
_CHARACTERS_PER_TOKEN = 4
_BULLET_WIDTH = 300
_COMPACT_WIDTH = 150
_DATE_LENGTH = len("YYYY-MM-DD")

_memory_dir_option = click.option(
    "-m", "--memory-dir", type=click.Path(file_okay=False), help="The folder of the project's patterns.jsonl."
)
_session_option = click.option("--session", envvar="RAI_SESSION_ID", help="The RaiSE session that it belongs to.")
_private_scope_option = scope_option(help="Where to store it; personal by default.")
_index_option = click.option("-i", "--index", type=click.Path(dir_okay=False), help="Read this index, not the files.")

pattern = group("pattern", "Add and rate RaiSE patterns.", "pattern add 'Commit after each task' -c git")
signal = group("signal", "Record calibrations and work sessions.", "signal emit-calibration S3.5 -s M -a 45 -e 60")
graph = group("graph", "Build and query RaiSE's graph of memory, governance and work.", "graph query 'testing'")


@subcommand(
    pattern, "add", "pattern add 'Use fixtures for database setup' -t technical -c 'pytest,testing' --from S3.5"
)
@click.argument("text")
@click.option("-t", "--type", "subtype", type=_SUBTYPES, default="process", help="Default: process.")
@names_option("-c", "--context", "--tags", "tags", help="Tags.")
@click.option("-f", "--from", "source", help="The story that it was learned from.")
@click.option("--foundational", is_flag=True, help="Pin it, so that it never decays.")
@id_option("--overrides", "Hide this memory of a lower scope.", multiple=True)
@scope_option("-s", help="Where to store it; project by default.")
@_memory_dir_option
@secret_option
@memory_formats
def pattern_add(text: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Store a pattern in patterns.jsonl. With - for TEXT, read it from stdin."""
    memory = open_workspace(memory_dir).pattern_add(text_or_stdin(text), **options)
    show_memory(format, memory, f"Pattern stored: {memory.id}")


@subcommand(pattern, "reinforce", "pattern reinforce PAT-E-183 --vote 1 --from RAISE-170")
@id_argument()
@click.option(
    "-v",
    "--vote",
    "value",
    type=click.IntRange(-1, 1),
    required=True,
    help="1 applied, 0 not relevant, -1 contradicted.",
)
@click.option("-f", "--from", "source", help="The story that votes. It replaces an earlier vote from the same.")
@scope_option("-s")
@_memory_dir_option
@memory_formats
def pattern_reinforce(id: str, memory_dir: str | None, format: str, **options: Any) -> None:
    """Vote on a pattern, or on any other memory."""
    memory = open_workspace(memory_dir).vote(id, **options)
    votes = memory.votes
    counts = f"positives={votes.positives}, negatives={votes.negatives}, evaluations={votes.evaluations}"
    show_votes(format, memory, f"{memory.id}: {counts}, wilson={votes.wilson:.2f}")


@subcommand(pattern, "promote", "pattern promote PAT-E-183")
@id_argument()
@_memory_dir_option
@memory_formats
def pattern_promote(id: str, memory_dir: str | None, format: str) -> None:
    """Move a personal pattern to the project."""
    memory = open_workspace(memory_dir).promote(id, scope="personal")
    show_memory(format, memory, f"Memory moved to {memory.scope}: {memory.id}")


@subcommand(signal, "emit-calibration", "signal emit-calibration S3.5 --name 'Auth Module' -s M -a 45 -e 60")
@click.argument("story")
@click.option("--name", help="The story's name.")
@click.option("-s", "--size", type=_SIZE, default="S", help="Default: S.")
@click.option("-a", "--actual", type=_MINUTES, required=True, metavar="MINUTES", help="The time that it took.")
@click.option("-e", "--estimated", type=_MINUTES, metavar="MINUTES", help="The time that it was thought to need.")
@click.option("--sp", "points", type=click.IntRange(0, 10**9), metavar="N", help="Story points.")
@click.option("--kata/--no-kata", default=True, help="Whether the kata cycle was followed.")
@click.option("-n", "--notes", help="Anything else.")
@_session_option
@_private_scope_option
@memory_formats
def emit_calibration(format: str, **options: Any) -> None:
    """Record how long a story took."""
    memory = open_workspace().emit_calibration(**options)
    message = f"Calibration stored: {memory.id}"
    if ratio := story_velocity(memory):
        message += f", velocity {ratio:.2f}x"
    show_memory(format, memory, message, velocity=ratio and round(ratio, 2))


@subcommand(signal, "emit-session", "signal emit-session 'S3.5 Auth Module' -t story -o 'JWT setup,Middleware,Tests'")
@click.argument("topic", required=False)
@click.option("-t", "--type", "subtype", default="story", help="Default: story.")
@names_option("-o", "--outcomes", "--outcome", "outcomes", help="What came of it.")
@click.option("-d", "--duration", "minutes", type=click.IntRange(0, 10**9), metavar="MINUTES", help="How long it took.")
@names_option("-f", "--stories", help="The stories that it worked on.")
@click.option("-l", "--log", help="The path of its log.")
@_session_option
@_private_scope_option
@memory_formats
def emit_session(format: str, **options: Any) -> None:
    """Record a work session."""
    memory = open_workspace().emit_session(**options)
    show_memory(format, memory, f"Session stored: {memory.id}")


@command("velocity", "velocity", "velocity --size M --estimate 60")
@click.option("-s", "--size", type=_SIZE, help="Only stories of this size.")
@click.option("-e", "--estimate", type=_MINUTES, metavar="MINUTES", help="Predict the time for this estimate.")
@format_option()
def velocity(size: str | None, estimate: int | None, format: str) -> None:
    """Compare estimates with actual times, by story size."""
    workspace = open_workspace()
    if not estimate:
        profiles = [profile for profile in workspace.velocity() if size in (None, profile.size)]
        show(format, table=table(map(figures, profiles), empty="No calibrations yet"), json=profiles)
        return
    prediction = workspace.predict(estimate, size)
    minutes, spread, profile = prediction.minutes, prediction.spread, prediction.profile
    expected = f"{minutes:.0f} min"
    if spread:
        low, high = spread
        expected += f" (likely {low:.0f} to {high:.0f})"
    stories = counted(profile.estimated, "story")
    sizes = "all sizes" if profile.size == "all" else f"size {profile.size}"
    show(
        format,
        table=f"Expect {expected}, by a median velocity of {profile.median:.2f}x over {stories} of {sizes}",
        json={"estimate": estimate, "minutes": round(minutes, 1), "spread": spread, "profile": profile},
    )


@subcommand(graph, "build", "graph build")
@output_option
@click.option("--strict", is_flag=True, help="Validate as well, and exit 1 on a fault.")
@click.option(
    "--no-diff", is_flag=True, expose_value=False, help="For scripts written for `rai`. No diff is ever written."
)
@format_option()
def graph_build(path: str | None, strict: bool, format: str) -> int:
    """Write the index that `rai` reads, .raise/rai/memory/index.json."""
    workspace = open_workspace()
    built = workspace.graph_build(path)
    nodes = Counter(node.type for node in built.nodes)
    edges = Counter(edge.type for edge in built.edges)
    lines = []
    for noun, counts in (("node", nodes), ("edge", edges)):
        lines += [counted(counts.total(), noun), *(f"  {kind}: {count}" for kind, count in counts.most_common())]
    show(format, table=lines, json={"nodes": nodes, "edges": edges})
    faults = [finding for finding in workspace.graph_validate(path) if finding.is_fault] if strict else []
    for fault in faults:
        output.notice(f"fault: {fault}")
    return 1 if faults else 0


@subcommand(graph, "query", "graph query 'testing patterns' --types pattern", "graph query PAT-001 -s concept_lookup")
@click.argument("query")
@names_option("-t", "--types", help="Only these node types.")
@names_option("--subtypes", help="Only these kinds of pattern.")
@names_option("--edge-types", help="In a lookup, follow only these edges.")
@click.option("-l", "--limit", type=click.IntRange(1), default=10, metavar="N", help="How many; 10 by default.")
@click.option(
    "-s",
    "--strategy",
    type=click.Choice(["keyword_search", "concept_lookup"]),
    default="keyword_search",
    help="A lookup gives an id and its neighbours.",
)
@click.option(
    "--formula",
    type=click.Choice(["balanced", "raise"]),
    default="balanced",
    help="`raise` gives the exact score of `rai`, which any vote lowers.",
)
@_index_option
@output_option
@shown_scope_option()
@format_option("human", "compact", "agent", "json", short=True)
def graph_query(query: str, limit: int, strategy: str, path: str | None, format: str, **options: Any) -> None:
    """Find nodes by keywords, age and votes. It reads the files, so no build is needed."""
    workspace = open_workspace()
    started = time.perf_counter()
    found = workspace.graph_query(query, lookup=strategy == "concept_lookup", **options)
    seconds = time.perf_counter() - started
    nodes = [concept.node for concept in found[:limit]]
    heading = one_line(f"# Memory: {query} ({counted(len(nodes), 'result')})")
    more = [f"[+{len(found) - limit} more; raise --limit to see them]"] if len(found) > limit else []
    compact = (one_line(f"**{node.type}** {node.id}: {cut(node.content, _COMPACT_WIDTH)}") for node in nodes)
    metadata = {
        "query": query,
        "strategy": strategy,
        "total_concepts": len(nodes),
        "total_available": len(found),
        "token_estimate": sum(len(node.content) for node in nodes) // _CHARACTERS_PER_TOKEN,
        "execution_time_ms": round(seconds * 1000, 1),
        "types_found": Counter(node.type for node in nodes),
    }
    concepts = (concept.node.as_json() | {"score": concept.score} for concept in found[:limit])
    show(
        format,
        human=chain([heading], _list_by_type(nodes), more),
        compact=chain([heading], compact, more),
        agent=(one_line(f"{node.type}|{node.id}|{node.content}") for node in nodes),
        json={"concepts": concepts, "metadata": metadata},
        path=path,
    )


@subcommand(graph, "list", "graph list --memory-only")
@click.option("--memory-only/--all", help="Leave out governance, work and skills.")
@_index_option
@output_option
@shown_scope_option()
@format_option("table", "human", "agent", "json", short=True)
def graph_list(path: str | None, format: str, **options: Any) -> None:
    """List the graph's nodes."""
    nodes = open_workspace().graph_list(**options)
    rows = (
        {"ID": node.id, "TYPE": node.type, "CREATED": node.created[:_DATE_LENGTH], "TEXT": node.content}
        for node in nodes
    )
    human = chain([f"# {counted(len(nodes), 'node')}"], _list_by_type(nodes))
    show(
        format,
        table=table(rows) if nodes and not path else human,
        human=human,
        agent=(one_line(f"{kind}|{count}") for kind, count in Counter(node.type for node in nodes).items()),
        json=nodes,
        path=path,
    )


def _list_by_type(nodes: list[Node]) -> Iterator[str]:
    for kind in dict.fromkeys(node.type for node in nodes):
        yield from ("", one_line(f"## {kind.capitalize()}"), "")
        for node in nodes:
            if node.type == kind:
                yield one_line(f"- **{node.id}**: {cut(node.content, _BULLET_WIDTH)}")


@subcommand(graph, "validate", "graph validate")
@click.option("-i", "--index", type=click.Path(dir_okay=False), help="The index to check.")
@format_option()
def graph_validate(index: str | None, format: str) -> int:
    """Check the source files, the edges and the index. Exit 1 on a fault."""
    return show_findings(format, open_workspace().graph_validate(index), all_clear="The graph is valid")
