"""Candidates for an agent, each with the evidence that a request's text and files give for it."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from ralph_mem.index.catalog import Catalog
from ralph_mem.index.matching import Match
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.logs import is_run_log
from ralph_mem.model.memory import Memory
from ralph_mem.model.paths import globs_matching, with_folders
from ralph_mem.project.context import Project
from ralph_mem.recall import cue, floor
from ralph_mem.recall.evidence import Evidence
from ralph_mem.recall.ranking import Hit
from ralph_mem.recall.relevance import wants_meaning
from ralph_mem.recall.request import Request

# The log of one run is seldom what a task needs, though it may well explain a failure.
_LOG_WEIGHT = 0.8
_PER_LEVEL = 0.1
_MOST_LEVELS = 5


def supported(project: Project, request: Request) -> list[Hit]:
    """Relevance is the evidence over the best candidate's."""
    if request.command is None:
        parts = cue.parts_of_request(request.text)
    else:
        parts = cue.parts_of_failure(request.command, request.text)
    with project.index.open(up_to=request.last_tier) as catalog:
        evidence = _by_words(catalog, request, parts)
        by_files = _by_files(catalog, request)
    if parts and wants_meaning(project, request):
        from ralph_mem.recall import meaning

        evidence = meaning.with_fused_evidence(project, request, evidence)
    for memory, more in by_files.items():
        evidence[memory] = evidence.get(memory, 0.0) + more
    if request.command is None:
        for memory in filter(is_run_log, evidence):
            evidence[memory] *= _LOG_WEIGHT
    best = max(evidence.values(), default=0.0)
    stems = tuple(cue.distinct_stems(parts))
    return [Hit(memory, amount / best, evidence=amount, stems=stems) for memory, amount in evidence.items() if amount]


def _by_words(catalog: Catalog, request: Request, parts: list[cue.Part]) -> dict[Memory, float]:
    if not parts:
        return {}
    scale = Evidence(parts, catalog.term_counts(cue.distinct_stems(parts)), catalog.memory_count())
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
        evidence = _by_words(catalog, request, cue.parts_of_names(names))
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
        return floor.CITES_FILE
    is_rule_for_the_file = memory.path and not folders.isdisjoint(memory.files)
    if is_rule_for_the_file:
        return floor.CITES_FILE
    depth = max((path.count("/") for path in paths if path in folders), default=0)
    return floor.CITES_FOLDER + _PER_LEVEL * min(depth, _MOST_LEVELS)
