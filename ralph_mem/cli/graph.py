"""graph build, query, list and validate."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.cli.upkeep import report_findings
from ralph_mem.formats.render import one_line

if TYPE_CHECKING:
    from ralph_mem.rai.network import Node

_index_option = click.option("-i", "--index", type=click.Path(dir_okay=False), help="Read this index, not the files.")
_output_option = click.option("-o", "--output", "path", type=click.Path(dir_okay=False), help="Write to this file.")

graph = base.group("graph", "Build and query RaiSE's graph of memory, governance and work.", 'graph query "testing"')


@base.subcommand(graph, "build", "graph build")
@_output_option
@click.option("--strict", is_flag=True, help="Validate as well, and exit 1 on a fault.")
@click.option(
    "--no-diff", is_flag=True, expose_value=False, help="For scripts written for `rai`. No diff is ever written."
)
@base.format_option()
def build(path: str | None, strict: bool, format: str) -> int:
    """Write the index that `rai` reads, .raise/rai/memory/index.json."""
    workspace = base.workspace()
    built = workspace.graph_build(path)
    counts = {"nodes": Counter(node.type for node in built.nodes), "edges": Counter(edge.type for edge in built.edges)}
    if format == "json":
        output.json(counts)
    for name, by_type in counts.items() if format == "table" else ():
        output.line(output.counted(by_type.total(), name.removesuffix("s")))
        output.write("".join(f"  {kind}: {count}\n" for kind, count in by_type.most_common()))
    faults = [finding for finding in workspace.graph_validate(path) if finding.is_fault] if strict else []
    for fault in faults:
        output.notice(f"fault: {fault}")
    return int(bool(faults))


@base.subcommand(
    graph, "query", 'graph query "testing patterns" --types pattern', "graph query PAT-001 -s concept_lookup"
)
@click.argument("query")
@base.names_option("-t", "--types", help="Only these node types.")
@base.names_option("--subtypes", help="Only these kinds of pattern.")
@base.names_option("--edge-types", help="In a lookup, follow only these edges.")
@click.option("-l", "--limit", type=click.IntRange(1), default=10, metavar="N", help="How many; 10 by default.")
@click.option(
    "-s",
    "--strategy",
    type=click.Choice(["keyword_search", "concept_lookup"]),
    default="keyword_search",
    help="A lookup gives an id and its neighbours.",
)
@_index_option
@_output_option
@base.scope_option()
@base.format_option("human", "compact", "agent", "json", short=True)
def query_graph(
    query: str, limit: int, strategy: str, path: str | None, scope: str | None, format: str, **options: Any
) -> None:
    """Find nodes by RaiSE's score. It reads the files, so no build is needed."""
    workspace, started = base.workspace(), time.perf_counter()
    found = workspace.graph_query(
        query, lookup=strategy == "concept_lookup", scope=workspace.shareable_scope(path, scope), **options
    )
    nodes = [concept.node for concept in found[:limit]]
    if format == "json":
        metadata = {
            "query": query,
            "strategy": strategy,
            "total_concepts": len(nodes),
            "total_available": len(found),
            "token_estimate": sum(len(node.content) for node in nodes) // 4,
            "execution_time_ms": round((time.perf_counter() - started) * 1000, 1),
            "types_found": Counter(node.type for node in nodes),
        }
        concepts = [node._asdict() | {"score": score} for node, score in found[:limit]]
        output.json({"concepts": concepts, "metadata": metadata}, path)
    elif format == "agent":
        _print((f"{node.type}|{node.id}|{node.content}" for node in nodes), path)
    else:
        lines = (
            [f"**{n.type}** {n.id}: {output.cut(n.content, 150)}" for n in nodes]
            if format == "compact"
            else _by_type(nodes)
        )
        omitted = [f"[+{len(found) - len(nodes)} more; raise --limit to see them]"] * (len(found) > len(nodes))
        _print([f"# Memory: {query} ({output.counted(len(nodes), 'result')})", *lines, *omitted], path)


@base.subcommand(graph, "list", "graph list --memory-only")
@click.option("--memory-only/--all", help="Leave out governance, work and skills.")
@_index_option
@_output_option
@base.scope_option()
@base.format_option("table", "human", "agent", "json", short=True)
def list_nodes(path: str | None, scope: str | None, format: str, **options: Any) -> None:
    """List the graph's nodes."""
    workspace = base.workspace()
    nodes = workspace.graph_list(scope=workspace.shareable_scope(path, scope), **options)
    if format == "json":
        output.json([node._asdict() for node in nodes], path)
    elif format == "agent":
        _print((f"{kind}|{count}" for kind, count in Counter(node.type for node in nodes).items()), path)
    elif format == "human" or path or not nodes:
        _print([f"# {output.counted(len(nodes), 'node')}", *_by_type(nodes)], path)
    else:
        output.table(
            [{"ID": node.id, "TYPE": node.type, "CREATED": node.created[:10], "TEXT": node.content} for node in nodes]
        )


@base.subcommand(graph, "validate", "graph validate")
@click.option("-i", "--index", type=click.Path(dir_okay=False), help="The index to check.")
@base.format_option()
def validate(index: str | None, format: str) -> int:
    """Check the source files, the edges and the index. Exit 1 on a fault."""
    return report_findings(base.workspace().graph_validate(index), format, "The graph is valid")


def _by_type(nodes: "list[Node]") -> list[str]:
    lines = []
    for kind in dict.fromkeys(node.type for node in nodes):
        lines += ["", f"## {kind.capitalize()}", ""]
        lines += (f"- **{node.id}**: {output.cut(node.content, 300)}" for node in nodes if node.type == kind)
    return lines


def _print(lines: Iterable[str], path: str | None) -> None:
    output.write("".join(f"{one_line(line)}\n" for line in lines), path)
