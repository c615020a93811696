"""The one way from a request to ranked memories: candidates and relevance, the floor, then votes, age and staleness.

`search`, `prime` and the hooks differ only in the `Request` that they make, and in how they pack the result.

What a caller asks of the pipeline.

Candidates for someone who wants the best there is. The best match has a relevance of 1, however weak it is.

Candidates for an agent, each with the evidence that a request's text and files give for it.

Joining what a memory means to the words that it shares with a request.
"""

from collections.abc import Callable, Container, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from ralph_mem.index import tiers
from ralph_mem.index.filters import CURRENT, Filter
from ralph_mem.index.query import Catalog, Match
from ralph_mem.index.schema import MAX_TERMS
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import MissingExtraError, StorageError
from ralph_mem.model.globs import globs_matching, with_folders
from ralph_mem.model.memory import Memory
from ralph_mem.project import Patience, Project
from ralph_mem.recall import query
from ralph_mem.recall.evidence import CITES_FILE, CITES_FOLDER, Evidence
from ralph_mem.recall.rank import Hit, weighed
from ralph_mem.text.logs import is_run_log

if TYPE_CHECKING:
    from ralph_mem.recall.evidence import Floor


class Request(NamedTuple):
    #: A question, a task or a prompt.
    text: str = ""
    #: Paths from the root. They count only where there is a floor.
    files: Sequence[str] = ()
    wanted: Filter = CURRENT
    #: The command whose output `text` is, if it failed.
    command: str | None = None
    #: Of the files, only citations count, and not the words of their names.
    only_citing: bool = False
    #: How many of the best matches compete; None for all.
    pool: int | None = None
    #: Without one, the best there is will do.
    floor: "Floor | None" = None
    #: None for what the setting says.
    semantic: bool | None = None
    #: Leave out what other worktrees have added.
    local: bool = False
    #: Whether the agent that asks loads the document at a path by itself.
    is_loaded: Callable[[str], bool] | None = None

    @property
    def last_tier(self) -> int:
        return tiers.last_recalled(local=self.local)

    def is_news(self, memory: Memory) -> bool:
        return not (memory.path and self.is_loaded and self.is_loaded(memory.path))


_LENGTH_EXPONENT = 0.2
_LONG = 2000


def best_matches(project: Project, request: Request) -> list[Hit]:
    stems = query.stems_of_query(request.text)
    if not wants_meaning(project, request):
        with project.index.open(up_to=request.last_tier) as catalog:
            return _scaled(catalog.matches(_terms(catalog, stems), request.wanted, request.pool), stems)

    with project.index.open(up_to=request.last_tier) as catalog:
        hits = _scaled(catalog.matches(_terms(catalog, stems), request.wanted, None), stems)
    return with_fused_relevance(project, request, hits)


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


class Recalled:
    """The hits are in no order. `ranking.best_first` sorts them, and checks each for staleness as it comes up."""

    def __init__(self, hits: list[Hit], below_floor: Sequence[Hit] = (), needed: float = 0.0) -> None:
        self.hits = hits
        self.below_floor = below_floor
        #: The evidence that it took to pass.
        self.needed = needed


def recall(project: Project, request: Request) -> Recalled:
    needed = 0.0
    if request.floor is None:
        candidates = best_matches(project, request)
    else:
        candidates = [hit for hit in supported(project, request) if request.is_news(hit.memory)]
        needed = request.floor.needed(max((hit.evidence for hit in candidates), default=0.0))
    hits = [weighed(hit, project.today) for hit in candidates if hit.evidence >= needed]
    return Recalled(hits, [hit for hit in candidates if hit.evidence < needed], needed)


# The log of one run is seldom what a task needs, though it may well explain a failure.
_LOG_WEIGHT = 0.8
_PER_LEVEL = 0.1
_MOST_LEVELS = 5


def supported(project: Project, request: Request) -> list[Hit]:
    """Relevance is the evidence over the best candidate's."""
    if request.command is None:
        parts = query.parts_of_request(request.text)
    else:
        parts = query.parts_of_failure(request.command, request.text)
    with project.index.open(up_to=request.last_tier) as catalog:
        evidence = _by_words(catalog, request, parts)
        by_files = _by_files(catalog, request)
    if parts and wants_meaning(project, request):
        evidence = with_fused_evidence(project, request, evidence)
    for memory, more in by_files.items():
        evidence[memory] = evidence.get(memory, 0.0) + more
    if request.command is None:
        for memory in filter(is_run_log, evidence):
            evidence[memory] *= _LOG_WEIGHT
    best = max(evidence.values(), default=0.0)
    stems = tuple(query.distinct_stems(parts))
    return [Hit(memory, amount / best, evidence=amount, stems=stems) for memory, amount in evidence.items() if amount]


def _by_words(catalog: Catalog, request: Request, parts: list[query.Part]) -> dict[Memory, float]:
    if not parts:
        return {}
    scale = Evidence(parts, catalog.term_counts(query.distinct_stems(parts)), catalog.memory_count())
    matches: list[Match] = []
    for terms in scale.best_terms():
        matches += catalog.matches(terms, request.wanted, request.pool)
    evidence: dict[Memory, float] = {}
    for match in matches:
        evidence[match.memory] = max(evidence.get(match.memory, 0.0), *map(scale.of, match.rows))
    return evidence


def _by_files(catalog: Catalog, request: Request) -> dict[Memory, float]:
    if not request.files:
        return {}
    evidence: dict[Memory, float] = {}
    below: Sequence[str] = ()
    if not request.only_citing:
        names = [PurePosixPath(path).stem for path in request.files]
        evidence = _by_words(catalog, request, query.parts_of_names(names))
        below = request.files
    files = set(request.files)
    globs = globs_matching(catalog.cited_globs(), list(request.files))
    # A glob stands for many files, as a folder does.
    folders = {*with_folders(request.files), *globs}
    for memory in catalog.citing(list(folders), request.wanted, below=below):
        # A log names whatever files its run happened to touch.
        if not (request.only_citing and is_run_log(memory)):
            evidence[memory] = evidence.get(memory, 0.0) + _citation_evidence(memory, files, folders)
    return evidence


def _citation_evidence(memory: Memory, files: set[str], folders: set[str]) -> float:
    paths = cited_paths(memory)
    if not files.isdisjoint(with_folders(paths)):
        return CITES_FILE
    is_rule_for_the_file = memory.path and not folders.isdisjoint(memory.files)
    if is_rule_for_the_file:
        return CITES_FILE
    depth = max((path.count("/") for path in paths if path in folders), default=0)
    return CITES_FOLDER + _PER_LEVEL * min(depth, _MOST_LEVELS)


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
        if project.patience is not Patience.HOOK:
            raise
        return by_words
    evidence = dict(by_words)
    for memory, cosine in cosines.items():
        by_meaning = _COSINE_WEIGHT * max(0.0, cosine - _CHANCE_COSINE)
        evidence[memory] = round(by_meaning + _WORDS_WEIGHT * by_words.get(memory, 0.0), _DIGITS)
    return evidence


def _cosines(project: Project, request: Request, matched: Container[Memory]) -> dict[Memory, float]:
    """The memories that `matched` by their words are the first to get a vector."""
    from ralph_mem.recall.semantic import VectorCache, load_model

    memories = project.index.memories(request.wanted, up_to=request.last_tier)
    if not memories:
        return {}
    model = load_model(project.settings.text("semantic_model"), may_download=project.patience is not Patience.HOOK)
    most_new = None
    if project.patience is Patience.HOOK:
        most_new = _NEW_VECTORS_IN_A_HURRY
    texts = {memory: _text_of(memory) for memory in sorted(memories, key=matched.__contains__, reverse=True)}
    vectors = VectorCache(model, project.cache.location("vectors.db"), project.notify)
    cosines = vectors.cosines(request.text, list(texts.values()), most_new)
    return {memory: cosines[text] for memory, text in texts.items() if text in cosines}


def _text_of(memory: Memory) -> str:
    return "\n".join(filter(None, [memory.title, memory.content]))
