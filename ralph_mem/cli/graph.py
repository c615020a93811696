"""graph build, query, list and validate."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import output
from ralph_mem.cli.base import group, subcommand
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.findings import Findings
from ralph_mem.cli.options import format_option, names_option, output_option, shown_scope_option
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Result, present
from ralph_mem.cli.tables import Row, cut, table
from ralph_mem.cli.wording import counted
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.rai.graph import Concept, Graph, Node

_CHARACTERS_PER_TOKEN = 4
_BULLET_WIDTH = 300
_COMPACT_WIDTH = 150
_DATE_LENGTH = len("YYYY-MM-DD")

_index_option = click.option("-i", "--index", type=click.Path(dir_okay=False), help="Read this index, not the files.")


graph = group("graph", "Build and query RaiSE's graph of memory, governance and work.", 'graph query "testing"')


@subcommand(graph, "build", "graph build")
@output_option
@click.option("--strict", is_flag=True, help="Validate as well, and exit 1 on a fault.")
@click.option(
    "--no-diff", is_flag=True, expose_value=False, help="For scripts written for `rai`. No diff is ever written."
)
@format_option()
def build(path: str | None, strict: bool, format: str) -> int:
    """Write the index that `rai` reads, .raise/rai/memory/index.json."""
    workspace = open_workspace()
    present(_GraphCounts(workspace.graph_build(path)), format)
    if not strict:
        return 0
    faults = [finding for finding in workspace.graph_validate(path) if finding.is_fault]
    for fault in faults:
        output.notice(f"fault: {fault}")
    return 1 if faults else 0


class _GraphCounts(Result):
    def __init__(self, built: "Graph") -> None:
        self._nodes = Counter(node.type for node in built.nodes)
        self._edges = Counter(edge.type for edge in built.edges)

    def document(self) -> object:
        return {"nodes": self._nodes, "edges": self._edges}

    def text(self) -> str:
        return _counts_text(self._nodes, "node") + _counts_text(self._edges, "edge")


def _counts_text(counts: Counter[str], noun: str) -> str:
    by_type = "".join(f"  {kind}: {count}\n" for kind, count in counts.most_common())
    return line(counted(counts.total(), noun)) + by_type


@subcommand(graph, "query", 'graph query "testing patterns" --types pattern', "graph query PAT-001 -s concept_lookup")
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
def query_graph(
    query: str, limit: int, strategy: str, path: str | None, scope: str | None, format: str, **options: Any
) -> None:
    """Find nodes by keywords, age and votes. It reads the files, so no build is needed."""
    workspace = open_workspace()
    started = time.perf_counter()
    found = workspace.graph_query(query, lookup=strategy == "concept_lookup", scope=scope, **options)
    seconds = time.perf_counter() - started
    present(_Concepts(found, limit, query=query, strategy=strategy, seconds=seconds), format, path)


class _Concepts(Result):
    """The first `limit` of the concepts that a query found."""

    def __init__(self, found: "list[Concept]", limit: int, *, query: str, strategy: str, seconds: float) -> None:
        self._available = len(found)
        self._concepts = found[:limit]
        self._nodes = [concept.node for concept in self._concepts]
        self._query = query
        self._strategy = strategy
        self._seconds = seconds

    def document(self) -> object:
        concepts = [concept.node.as_json() | {"score": concept.score} for concept in self._concepts]
        metadata = {
            "query": self._query,
            "strategy": self._strategy,
            "total_concepts": len(self._nodes),
            "total_available": self._available,
            "token_estimate": sum(len(node.content) for node in self._nodes) // _CHARACTERS_PER_TOKEN,
            "execution_time_ms": round(self._seconds * 1000, 1),
            "types_found": Counter(node.type for node in self._nodes),
        }
        return {"concepts": concepts, "metadata": metadata}

    def markdown(self) -> str:
        return self._under_heading(_sections_by_type(self._nodes))

    def compact(self) -> str:
        return self._under_heading(
            f"**{node.type}** {node.id}: {cut(node.content, _COMPACT_WIDTH)}" for node in self._nodes
        )

    def agent(self) -> str:
        return _join_lines(f"{node.type}|{node.id}|{node.content}" for node in self._nodes)

    def _under_heading(self, body: Iterable[str]) -> str:
        lines = [f"# Memory: {self._query} ({counted(len(self._nodes), 'result')})", *body]
        omitted = self._available - len(self._nodes)
        if omitted:
            lines.append(f"[+{omitted} more; raise --limit to see them]")
        return _join_lines(lines)


@subcommand(graph, "list", "graph list --memory-only")
@click.option("--memory-only/--all", help="Leave out governance, work and skills.")
@_index_option
@output_option
@shown_scope_option()
@format_option("table", "human", "agent", "json", short=True)
def list_nodes(path: str | None, scope: str | None, format: str, **options: Any) -> None:
    """List the graph's nodes."""
    workspace = open_workspace()
    nodes = workspace.graph_list(scope=scope, **options)
    present(_Nodes(nodes, is_for_a_file=bool(path)), format, path)


class _Nodes(Result):
    def __init__(self, nodes: "list[Node]", *, is_for_a_file: bool) -> None:
        self._nodes = nodes
        self._is_for_a_file = is_for_a_file

    def document(self) -> object:
        return [node.as_json() for node in self._nodes]

    def text(self) -> str:
        if self._is_for_a_file or not self._nodes:
            return self.markdown()
        return table(map(_node_row, self._nodes))

    def markdown(self) -> str:
        return _join_lines([f"# {counted(len(self._nodes), 'node')}", *_sections_by_type(self._nodes)])

    def agent(self) -> str:
        counts = Counter(node.type for node in self._nodes)
        return _join_lines(f"{kind}|{count}" for kind, count in counts.items())


def _node_row(node: "Node") -> Row:
    return {"ID": node.id, "TYPE": node.type, "CREATED": node.created[:_DATE_LENGTH], "TEXT": node.content}


@subcommand(graph, "validate", "graph validate")
@click.option("-i", "--index", type=click.Path(dir_okay=False), help="The index to check.")
@format_option()
def validate(index: str | None, format: str) -> int:
    """Check the source files, the edges and the index. Exit 1 on a fault."""
    result = Findings(open_workspace().graph_validate(index), all_clear="The graph is valid")
    present(result, format)
    return result.exit_status()


def _sections_by_type(nodes: "list[Node]") -> list[str]:
    lines = []
    for kind in dict.fromkeys(node.type for node in nodes):
        lines += ["", f"## {kind.capitalize()}", ""]
        lines += (f"- **{node.id}**: {cut(node.content, _BULLET_WIDTH)}" for node in nodes if node.type == kind)
    return lines


def _join_lines(texts: Iterable[str]) -> str:
    """Each text on one line, whatever line breaks it holds."""
    return "".join(f"{render.one_line(text)}\n" for text in texts)
