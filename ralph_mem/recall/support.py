"""Candidates for an agent, each with the evidence that a request's text and files give for it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ralph_mem.index.catalog import Catalog
from ralph_mem.index.matching import Match
from ralph_mem.index.scoring import MAX_TERMS
from ralph_mem.index.stemming import Stemmer
from ralph_mem.model.citations import Citation
from ralph_mem.model.logs import is_run_log
from ralph_mem.model.memory import Memory
from ralph_mem.model.words import plain_words
from ralph_mem.project.context import Project
from ralph_mem.recall import cue
from ralph_mem.recall.evidence import Evidence
from ralph_mem.recall.ranking import Hit
from ralph_mem.recall.relevance import wants_meaning
from ralph_mem.recall.request import Request

# The log of one run is seldom what a task needs.
_LOG_WEIGHT = 0.8
# Naming one of the files passes any floor, and outranks sharing a word with its name.
_CITATION_EVIDENCE = 1.5
_FILES_PER_QUERY = MAX_TERMS // 2


def supported(project: Project, request: Request) -> list[Hit]:
    """Relevance is the evidence over the best candidate's."""
    parts = cue.parts_of_request(request.text)
    with project.index.open(local=request.local) as catalog:
        evidence = _by_words(catalog, request, parts)
        by_files = _by_files(catalog, request)
    if parts and wants_meaning(project, request):
        from ralph_mem.recall import meaning

        evidence = meaning.with_fused_evidence(project, request, evidence)
    for memory, more in by_files.items():
        evidence[memory] = evidence.get(memory, 0.0) + more
    for memory in filter(is_run_log, evidence):
        evidence[memory] *= _LOG_WEIGHT
    best = max(evidence.values(), default=0.0)
    stems = tuple(cue.distinct_stems(parts))
    return [Hit(memory, amount / best, evidence=amount, stems=stems) for memory, amount in evidence.items() if amount]


def cites_any(memory: Memory, paths: Iterable[str]) -> bool:
    text = "\n".join([memory.content, *(Citation.parse(citation).path for citation in memory.files)])
    return any(path in text for path in paths)


def _by_words(catalog: Catalog, request: Request, parts: list[cue.Part]) -> dict[Memory, float]:
    if not parts:
        return {}
    scale = Evidence(parts, catalog.term_counts(cue.distinct_stems(parts)), catalog.memory_count())
    matches: list[Match] = []
    for terms in scale.best_terms(MAX_TERMS):
        matches += catalog.matches(terms, request.wanted, request.pool)
    evidence: dict[Memory, float] = {}
    for match in matches:
        evidence[match.memory] = max(evidence.get(match.memory, 0.0), *map(scale.of, match.rows))
    return evidence


def _by_files(catalog: Catalog, request: Request) -> dict[Memory, float]:
    names = [PurePosixPath(path).stem for path in request.files]
    evidence = defaultdict(float, _by_words(catalog, request, cue.parts_of_names(names)))
    citing: set[Memory] = set()
    for start in range(0, len(request.files), _FILES_PER_QUERY):
        paths = request.files[start : start + _FILES_PER_QUERY]
        matches = catalog.matches(_phrases(paths), request.wanted, request.pool)
        citing.update(match.memory for match in matches if cites_any(match.memory, paths))
    for memory in citing:
        evidence[memory] += _CITATION_EVIDENCE
    return evidence


def _phrases(paths: Sequence[str]) -> list[str]:
    stemmer = Stemmer()
    spelled = [plain_words(path) for path in paths]
    stemmer.learn(word for words in spelled for word in words)
    return [" ".join(stemmer.stems(words)) for words in spelled if words]
