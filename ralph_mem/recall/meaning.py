"""Joining what a memory means to the words that it shares with a request."""

from collections.abc import Container

from ralph_mem.errors import MissingExtraError, StorageError
from ralph_mem.model.memory import Memory
from ralph_mem.project.context import Project
from ralph_mem.recall.ranking import Hit
from ralph_mem.recall.request import Request

# For relevance. Below this cosine, a memory that shares no word with the query is unrelated.
_RELATED = 0.25
_MEANING_SHARE = 0.5
# For evidence. Unrelated texts reach about this cosine, so only what is above it counts for a memory.
_CHANCE_COSINE = 0.1
_COSINE_WEIGHT = 1.8
_WORDS_WEIGHT = 0.6
# A hook has seconds, so it makes no more vectors than this. The next one goes on from there.
_NEW_VECTORS_IN_A_HURRY = 128
# A vector's last digits depend on the batch that it was made in.
_DIGITS = 4


def with_fused_relevance(project: Project, request: Request, by_words: list[Hit]) -> list[Hit]:
    """The weighted sum of each memory's word match and its min-max scaled cosine."""
    hits = {hit.memory: hit for hit in by_words}
    cosines = _cosines(project, request, hits)
    low = min([_RELATED, *cosines.values()])
    span = max(max(cosines.values(), default=low) - low, 1e-6)
    fused = []
    for memory, cosine in cosines.items():
        if cosine >= _RELATED or memory in hits:
            hit = hits.get(memory, Hit(memory, 0.0))
            relevance = (1 - _MEANING_SHARE) * hit.relevance + _MEANING_SHARE * (cosine - low) / span
            fused.append(hit._replace(relevance=round(relevance, _DIGITS)))
    return fused


def with_fused_evidence(project: Project, request: Request, by_words: dict[Memory, float]) -> dict[Memory, float]:
    """Evidence on the scale of words alone, so that the same floors apply. A memory with no vector keeps its own."""
    try:
        cosines = _cosines(project, request, by_words)
    except (MissingExtraError, StorageError):
        if not request.is_hurried:
            raise
        return by_words
    evidence = dict(by_words)
    for memory, cosine in cosines.items():
        by_meaning = _COSINE_WEIGHT * max(0.0, cosine - _CHANCE_COSINE)
        evidence[memory] = round(by_meaning + _WORDS_WEIGHT * by_words.get(memory, 0.0), _DIGITS)
    return evidence


def _cosines(project: Project, request: Request, matched: Container[Memory]) -> dict[Memory, float]:
    """The memories that `matched` by their words are the first to get a vector."""
    from ralph_mem.recall.embedding import VectorCache, load_model

    memories = project.index.memories(request.wanted, up_to=request.last_tier)
    if not memories:
        return {}
    model = load_model(project.settings.text("semantic_model"), may_download=not request.is_hurried)
    most_new = None
    if request.is_hurried:
        most_new = _NEW_VECTORS_IN_A_HURRY
    texts = {memory: _text_of(memory) for memory in sorted(memories, key=matched.__contains__, reverse=True)}
    vectors = VectorCache(model, project.cache.location("vectors.db"), project.notify)
    cosines = vectors.cosines(request.text, list(texts.values()), most_new)
    return {memory: cosines[text] for memory, text in texts.items() if text in cosines}


def _text_of(memory: Memory) -> str:
    return "\n".join(filter(None, [memory.title, memory.content]))
