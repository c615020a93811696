"""Listing and ranked search over every scope, for someone who wants the best there is, however weak."""

from itertools import islice

from ralph_mem.doubts.check import Doubts
from ralph_mem.index.filters import Filter
from ralph_mem.index.schema import MAX_TERMS
from ralph_mem.index.sources import Tier
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import SIGNAL_TYPES, Memory, newest_first
from ralph_mem.project import Project
from ralph_mem.recall.parts import search_stems
from ralph_mem.recall.query import COSINE_DIGITS, Query
from ralph_mem.recall.rank import Hit, best_first, weighed

# Votes and age reorder this many of the best matches, or twice the limit if that is more.
_POOL = 25
# A match inside a word has this share of the relevance of the weakest match of whole words.
_SUBSTRING_SHARE = 0.5
_LENGTH_EXPONENT = 0.2
_LONG = 2000
# Below this cosine, a memory that shares no word with the query is unrelated.
_RELATED = 0.25
_MEANING_SHARE = 0.5
_LAST_LISTED = Tier.PRIVATE_DOCUMENTS


def list_memories(
    project: Project,
    wanted: Filter,
    last: int | None,
    *,
    doubtful: bool,
    without: str | None,
    checked: bool,
    worktrees: bool,
) -> list[Memory]:
    """In file order, or the `last` so many, the newest first."""
    with project.index.open(up_to=Tier.LAST if worktrees else _LAST_LISTED) as snapshot:
        memories = snapshot.with_successors(snapshot.memories(wanted), wanted.scope)
    if without not in (None, "when"):
        raise InvalidInputError(f"without takes only when, not {without!r}.")
    if without:
        lessons = (memory for memory in memories if memory.memory_type not in SIGNAL_TYPES and not memory.path)
        memories = [memory for memory in lessons if not (memory.when or memory.superseded_by)]
    if doubtful:
        current = [memory for memory in memories if not memory.superseded_by]
        memories = [memory for memory in Doubts(project).checked_all(current) if memory.doubts]
    if last is not None:
        memories = newest_first(memories)[:last]
    if doubtful or not checked:
        return memories
    return Doubts(project, sees_uncommitted=True).checked_all(memories)


def count_unlisted(project: Project, wanted: Filter) -> int:
    with project.index.open() as snapshot:
        return snapshot.count_beyond(_LAST_LISTED, wanted)


def search(project: Project, query: Query, limit: int | None) -> list[Hit]:
    """Matches inside words are added where there is no `limit`, or no other match."""
    if not query.text.strip():
        return search_exactly(project, query._replace(text=""), limit)
    if limit is not None:
        query = query._replace(pool=max(_POOL, 2 * limit))
    hits = find_hits(project, query)
    if not hits or limit is None:
        relevance = _SUBSTRING_SHARE * min((hit.relevance for hit in hits), default=1.0)
        stems = search_stems(query.text)
        matched = {hit.memory for hit in hits}
        others = [memory for memory in _find_substring(project, query) if memory not in matched]
        hits += [weighed(Hit(memory, relevance, stems=stems), project.today) for memory in others]
    return list(islice(best_first(hits, Doubts(project)), limit))


def search_exactly(project: Project, query: Query, limit: int | None) -> list[Hit]:
    """Ralph's substring search, the newest first."""
    found = newest_first(_find_substring(project, query))[:limit]
    stems = search_stems(query.text)
    return [Hit(memory, 1.0, stems=stems) for memory in Doubts(project).checked_all(found)]


def find_hits(project: Project, query: Query) -> list[Hit]:
    """The matches of whole words, in no order. The best has a relevance of 1."""
    stems = search_stems(query.text)
    is_semantic = query.is_semantic(project)
    with project.index.open(up_to=query.last_tier) as snapshot:
        terms = list(stems)
        if len(terms) > MAX_TERMS:
            # Keep those that tell this store's memories apart best, wherever they stand in the query.
            counts = snapshot.term_counts(stems)
            terms = sorted(filter(counts.__contains__, stems), key=counts.__getitem__)[:MAX_TERMS]
        matches = snapshot.matches(terms, query.wanted, None if is_semantic else query.pool)
    scores = [match.score * _length_factor(match.memory) for match in matches]
    top = max(scores, default=1.0)
    hits = [Hit(match.memory, score / top, stems=stems) for match, score in zip(matches, scores, strict=True)]
    if is_semantic:
        hits = _add_meaning(project, query, hits)
    return [weighed(hit, project.today) for hit in hits]


def _length_factor(memory: Memory) -> float:
    """What a match is multiplied by. BM25 takes length for padding, but a longer memory mostly has more to say."""
    return float(min(len(memory.content) + 1, _LONG) ** _LENGTH_EXPONENT)


def _add_meaning(project: Project, query: Query, by_words: list[Hit]) -> list[Hit]:
    """The weighted sum of each memory's word match and its min-max scaled cosine."""
    hits = {hit.memory: hit for hit in by_words}
    cosines = query.cosines(project, hits)
    low = min([_RELATED, *cosines.values()])
    span = max(max(cosines.values(), default=low) - low, 1e-6)
    fused = []
    for memory, cosine in cosines.items():
        if cosine >= _RELATED or memory in hits:
            hit = hits.get(memory, Hit(memory, 0.0))
            relevance = (1 - _MEANING_SHARE) * hit.relevance + _MEANING_SHARE * (cosine - low) / span
            fused.append(hit._replace(relevance=round(relevance, COSINE_DIGITS)))
    return fused


def _find_substring(project: Project, query: Query) -> list[Memory]:
    with project.index.open(up_to=query.last_tier) as snapshot:
        return snapshot.containing(query.text, query.wanted)
