"""Finding the candidates for a request, and how well each matches it."""

from collections import defaultdict
from pathlib import PurePosixPath

from ralph_mem.model.citations import Citation
from ralph_mem.model.memory import Memory
from ralph_mem.model.words import phrase, query_terms
from ralph_mem.project.context import Project
from ralph_mem.recall.request import Request, Scored

_LENGTH_EXPONENT = 0.2
_LONG = 2000
# A word of a file's name counts for at most this, and naming the file itself for the bonus.
_FILE_NAME_WEIGHT = 0.5
_CITATION_BONUS = 1.0
# Each file is three search terms, and SQLite takes only so many in one query.
_FILES_PER_QUERY = 30


def candidates(project: Project, request: Request) -> Scored:
    """The best match of the text has a relevance of 1. What a memory says of the files is added to that."""
    scored = []
    if request.text.strip():
        scored += _by_text(project, request)
    if not request.files:
        return scored
    totals: defaultdict[Memory, float] = defaultdict(float)
    for score, memory in scored + _by_files(project, request):
        totals[memory] += score
    return [(score, memory) for memory, score in totals.items()]


def _by_text(project: Project, request: Request) -> Scored:
    terms = query_terms(request.text)
    is_semantic = request.semantic
    if is_semantic is None:
        is_semantic = project.settings.is_on("semantic")
    if not is_semantic:
        with project.index.open(local=request.local) as catalog:
            return _scaled(catalog.matches(terms, request.wanted, request.pool))
    from ralph_mem.recall.semantic import fused

    with project.index.open(local=request.local) as catalog:
        matches = catalog.matches(terms, request.wanted, None)
        memories = catalog.memories(request.wanted)
    return fused(project, request.text, _scaled(matches), memories)


def _by_files(project: Project, request: Request) -> Scored:
    """A memory that names one of the files outranks any that only shares a word with its name."""
    best: dict[Memory, float] = {}
    citing = set()
    with project.index.open(local=request.local) as catalog:
        for start in range(0, len(request.files), _FILES_PER_QUERY):
            paths = [PurePosixPath(path) for path in request.files[start : start + _FILES_PER_QUERY]]
            for score, memory in catalog.matches(_terms_for(paths), request.wanted, request.pool):
                best[memory] = max(score, best.get(memory, 0.0))
                if _cites_any(memory, paths):
                    citing.add(memory)
    scored = []
    for score, memory in _scaled([(score, memory) for memory, score in best.items()]):
        relevance = _FILE_NAME_WEIGHT * score
        if memory in citing:
            relevance += _CITATION_BONUS
        scored.append((relevance, memory))
    return scored


def _terms_for(paths: list[PurePosixPath]) -> list[str]:
    terms = []
    for path in paths:
        terms += [phrase(str(path)), phrase(path.name), phrase(path.stem)]
    return [term for term in dict.fromkeys(terms) if term]


def _cites_any(memory: Memory, paths: list[PurePosixPath]) -> bool:
    text = "\n".join([memory.content, *(Citation.parse(citation).path for citation in memory.files)])
    return any(str(path) in text for path in paths)


def _scaled(matches: Scored) -> Scored:
    """With the best at 1. BM25 takes length for padding, but a longer memory mostly has more to say."""
    adjusted = [(score * min(len(memory.content) + 1, _LONG) ** _LENGTH_EXPONENT, memory) for score, memory in matches]
    top = max((score for score, _ in adjusted), default=1.0)
    return [(score / top, memory) for score, memory in adjusted]
