"""Candidates for someone who wants the best there is. The best match has a relevance of 1, however weak it is."""

from ralph_mem.index.catalog import Catalog
from ralph_mem.index.matching import Match
from ralph_mem.index.scoring import MAX_TERMS
from ralph_mem.model.memory import Memory
from ralph_mem.project.context import Project
from ralph_mem.recall import cue
from ralph_mem.recall.ranking import Hit
from ralph_mem.recall.request import Request

_LENGTH_EXPONENT = 0.2
_LONG = 2000


def best_matches(project: Project, request: Request) -> list[Hit]:
    stems = cue.stems_of_query(request.text)
    if not wants_meaning(project, request):
        with project.index.open(up_to=request.last_tier) as catalog:
            return _scaled(catalog.matches(_terms(catalog, stems), request.wanted, request.pool), stems)
    from ralph_mem.recall import meaning

    with project.index.open(up_to=request.last_tier) as catalog:
        hits = _scaled(catalog.matches(_terms(catalog, stems), request.wanted, None), stems)
    return meaning.with_fused_relevance(project, request, hits)


def wants_meaning(project: Project, request: Request) -> bool:
    if request.semantic is None:
        return project.settings.is_on("semantic")
    return request.semantic


def _terms(catalog: Catalog, stems: tuple[str, ...]) -> list[str]:
    """Of too many stems, those that tell this store's memories apart best, wherever they stand in the query."""
    if len(stems) <= MAX_TERMS:
        return list(stems)
    counts = catalog.term_counts(stems)
    return sorted((stem for stem in stems if stem in counts), key=counts.__getitem__)[:MAX_TERMS]


def length_factor(memory: Memory) -> float:
    """What a match is multiplied by. BM25 takes length for padding, but a longer memory mostly has more to say."""
    return float(min(len(memory.content) + 1, _LONG) ** _LENGTH_EXPONENT)


def _scaled(matches: list[Match], stems: tuple[str, ...]) -> list[Hit]:
    scores = [match.score * length_factor(match.memory) for match in matches]
    top = max(scores, default=1.0)
    return [Hit(match.memory, score / top, stems=stems) for match, score in zip(matches, scores, strict=True)]
