"""search and prime."""

from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli import base, output
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.recall.ranking import Hit

_FACTORS = ("relevance", "recency", "votes", "staleness")

_semantic_option = click.option(
    "--semantic/--no-semantic", default=None, help="Rank by meaning too. It needs the extra `semantic`."
)


@base.command("search", 'search "why does the login test time out"', "search ECONNRESET --exact --all")
@click.argument("query", nargs=-1)
@base.types_option
@base.tags_option
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many results; 10 by default.")
@click.option("--all", "everything", is_flag=True, help="Every result, matches inside words included.")
@click.option("--exact", is_flag=True, help="Only memories whose text or tags contain QUERY.")
@click.option("--explain", is_flag=True, help="Show the factors of each score.")
@_semantic_option
@base.scope_option()
@base.local_option
@base.memory_formats
def search(query: tuple[str, ...], limit: int, everything: bool, explain: bool, format: str, **options: Any) -> None:
    """Find the memories that best match a question."""
    hits = base.workspace().search(" ".join(query), None if everything else limit, **options)

    def factors(hit: "Hit") -> dict[str, float]:
        return {name: round(getattr(hit, name), 4) for name in _FACTORS} if explain else {}

    if format != "table":
        documents = (render.memory_json(h.memory, h.score) | ({"explain": factors(h)} if explain else {}) for h in hits)
        output.memories([hit.memory for hit in hits], format, documents=documents)
    elif not hits:
        output.line("No matching memories")
    else:
        scores = [{"score": hit.score, **factors(hit)} if explain else {} for hit in hits]
        columns = ({name.upper(): f"{value:.3f}" for name, value in each.items()} for each in scores)
        output.table([output.memory_row(hit.memory, **each) for hit, each in zip(hits, columns, strict=True)])


@base.command("prime", 'prime "fix the flaky login test" --budget 2000', "prime --changed --budget 1000")
@click.argument("task", nargs=-1)
@click.option("--budget", type=click.IntRange(0), metavar="TOKENS", help="At most 4 bytes for each; 0 for no limit.")
@click.option("--files", multiple=True, metavar="PATH...", help="Files that the task is about.")
@click.option("--changed", is_flag=True, help="Add the files that git status reports.")
@base.types_option
@base.tags_option
@click.option("--recent", type=click.IntRange(0), metavar="DAYS", help="Only memories from the last DAYS days.")
@click.option(
    "--focus", metavar="ID", shell_complete=base.complete_id, help="Start with this memory and its neighbours."
)
@click.option(
    "--hubs/--no-hubs", default=None, help="Name the most-connected memories. Default: the setting auto_context."
)
@click.option("--guide", is_flag=True, help="Start with a few lines on how to use the memory.")
@_semantic_option
@base.scope_option()
@base.local_option
@base.format_option("markdown", "json", "quiet", "table")
def prime(task: tuple[str, ...], files: tuple[str, ...], **options: Any) -> None:
    """Print the memories that an agent should know for a task.

    Without TASK it uses the current task. With no task and no budget it prints everything.
    """
    workspace = base.workspace()
    briefing = workspace.prime(
        " ".join(task), files=[base.from_here(workspace.root, file) for file in files], **options
    )
    output.write(briefing.text)
    if briefing.notice:
        output.notice(briefing.notice)
