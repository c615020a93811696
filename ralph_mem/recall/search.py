"""Ranked search over every scope, for someone who wants the best there is."""

from itertools import islice

from ralph_mem.doubts.check import Doubts
from ralph_mem.model.memory import Memory, newest_first
from ralph_mem.project import Project
from ralph_mem.recall.pipeline import Request, recall
from ralph_mem.recall.query import stems_of_query
from ralph_mem.recall.rank import Hit, best_first, weighed

# Votes and age reorder this many of the best matches, or twice the limit if that is more.
_POOL = 25
# A match inside a word has this share of the relevance of the weakest match of whole words.
_SUBSTRING_SHARE = 0.5


def search(project: Project, request: Request, limit: int | None) -> list[Hit]:
    """Matches inside words are added where there is no `limit`, or no other match."""
    if not request.text.strip():
        return search_exactly(project, request._replace(text=""), limit)
    if limit is not None:
        request = request._replace(pool=max(_POOL, 2 * limit))
    hits = recall(project, request).hits
    if not hits or limit is None:
        hits += _inside_words(project, request, hits)
    return list(islice(best_first(hits, Doubts(project)), limit))


def search_exactly(project: Project, request: Request, limit: int | None) -> list[Hit]:
    """Ralph's substring search, the newest first."""
    doubts = Doubts(project)
    found = newest_first(_containing(project, request))[:limit]
    stems = stems_of_query(request.text)
    return [Hit(memory, 1.0, stems=stems) for memory in doubts.checked_all(found)]


def _inside_words(project: Project, request: Request, hits: list[Hit]) -> list[Hit]:
    relevance = _SUBSTRING_SHARE * min((hit.relevance for hit in hits), default=1.0)
    matched = {hit.memory for hit in hits}
    found = _containing(project, request)
    stems = stems_of_query(request.text)
    return [weighed(Hit(memory, relevance, stems=stems), project.today) for memory in found if memory not in matched]


def _containing(project: Project, request: Request) -> list[Memory]:
    with project.index.open(up_to=request.last_tier) as catalog:
        return catalog.containing(request.text, request.wanted)
