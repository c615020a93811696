"""search."""

from typing import TYPE_CHECKING, Any

import click

from ralph_mem.cli.base import command
from ralph_mem.cli.context import open_workspace
from ralph_mem.cli.options import (
    local_option,
    memory_formats,
    semantic_option,
    shown_scope_option,
    tags_option,
    types_option,
)
from ralph_mem.cli.output import line
from ralph_mem.cli.results import Result, present
from ralph_mem.formats import render

if TYPE_CHECKING:
    from ralph_mem.recall.rank import Hit

_FACTORS = ("relevance", "recency", "votes", "staleness")
# Past these, a text is long enough for the passage that matched to be picked out.
_TABLE_CHARACTERS = 300
_PASSAGE_CHARACTERS = 600


@command("search", 'search "why does the login test time out"', "search ECONNRESET --exact --all")
@click.argument("query", nargs=-1)
@types_option
@tags_option
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", help="How many results; 10 by default.")
@click.option("--all", "everything", is_flag=True, help="Every result, matches inside words included.")
@click.option("--exact", is_flag=True, help="Only memories whose text or tags contain QUERY.")
@click.option("--explain", is_flag=True, help="Show the factors of each score.")
@semantic_option
@shown_scope_option()
@local_option
@memory_formats
def search(query: tuple[str, ...], limit: int, everything: bool, explain: bool, format: str, **options: Any) -> None:
    """Find the memories that best match a question."""
    hits = open_workspace().search(" ".join(query), None if everything else limit, **options)
    present(_Hits(hits, explain=explain), format)


class _Hits(Result):
    def __init__(self, hits: "list[Hit]", *, explain: bool) -> None:
        self.memories = [hit.memory for hit in hits]
        self._hits = hits
        self._explain = explain

    def document(self) -> object:
        return [self._hit_document(hit) for hit in self._hits]

    def text(self) -> str:
        if not self._hits:
            return line("No matching memories")
        from ralph_mem.cli import tables

        return tables.table(
            tables.memory_row(hit.shown(_TABLE_CHARACTERS), **self._score_columns(hit)) for hit in self._hits
        )

    def _hit_document(self, hit: "Hit") -> dict[str, object]:
        document = render.memory_json(hit.memory, hit.score)
        if (shown := hit.shown(_PASSAGE_CHARACTERS)).excerpt:
            document["passage"] = shown.content
        if self._explain:
            document["explain"] = _factors(hit)
        return document

    def _score_columns(self, hit: "Hit") -> dict[str, str]:
        if not self._explain:
            return {}
        scores = {"score": hit.score, **_factors(hit)}
        return {name.upper(): f"{value:.3f}" for name, value in scores.items()}


def _factors(hit: "Hit") -> dict[str, float]:
    return {name: round(getattr(hit, name), 4) for name in _FACTORS}
