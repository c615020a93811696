"""Ranked search over every scope."""

from itertools import islice

from ralph_mem.index.catalog import Filter
from ralph_mem.model.memory import Memory, newest_first
from ralph_mem.model.words import query_terms
from ralph_mem.project.context import Project
from ralph_mem.recall.ranking import Hit, best_first, weighed

# Votes and age reorder this many of the best matches, or twice the limit if that is more.
_POOL = 25
# A match inside a word ranks below the matches of whole words.
_SUBSTRING_RELEVANCE = 0.5
_LENGTH_EXPONENT = 0.2
_LONG = 2000

Scored = list[tuple[float, Memory]]


def search(
    project: Project, query: str, wanted: Filter, *, limit: int | None, exact: bool, semantic: bool | None, local: bool
) -> list[Hit]:
    wanted = wanted._replace(superseded=False)
    query = query.encode(errors="replace").decode()
    if exact or not query.strip():
        found = project.ask(lambda catalog: catalog.containing(query if exact else "", wanted), local=local)
        return [Hit(project.citations.checked(memory), 1.0) for memory in newest_first(found)[:limit]]

    count = None if limit is None else max(_POOL, 2 * limit)
    scored = relevant(project, query, wanted, count, semantic=semantic, local=local)
    if not scored or limit is None:
        floor = min((relevance for relevance, _ in scored), default=1.0) * _SUBSTRING_RELEVANCE
        matched = {memory for _, memory in scored}
        found = project.ask(lambda catalog: catalog.containing(query, wanted), local=local)
        scored += [(floor, memory) for memory in found if memory not in matched]
    hits = (weighed(relevance, memory, project.today) for relevance, memory in scored)
    return list(islice(best_first(hits, project.citations.checked), limit))


def relevant(
    project: Project, text: str, wanted: Filter, count: int | None, *, semantic: bool | None, local: bool
) -> Scored:
    """At least the `count` memories most relevant to `text`, each with its relevance from 0 to 1."""
    terms = query_terms(text)
    if not (project.settings.is_on("semantic") if semantic is None else semantic):
        return scaled(project.ask(lambda catalog: catalog.matches(terms, wanted, count), local=local))
    from ralph_mem.recall.semantic import fused

    matches, memories = project.ask(
        lambda catalog: (catalog.matches(terms, wanted, None), catalog.memories(wanted)), local=local
    )
    return fused(project, text, scaled(matches), memories)


def scaled(matches: Scored) -> Scored:
    """With the best at 1. BM25 takes length for padding, but a longer memory mostly has more to say."""
    adjusted = [(score * min(len(memory.content) + 1, _LONG) ** _LENGTH_EXPONENT, memory) for score, memory in matches]
    top = max((score for score, _ in adjusted), default=1.0)
    return [(score / top, memory) for score, memory in adjusted]
