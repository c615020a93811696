"""What is asked, and the memories with enough evidence to be given to an agent that did not search for them.

`prime` and the hooks differ only in their `Query` and their floor, and in how they pack the hits.
"""

from collections.abc import Callable, Container, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph_mem.index.filters import CURRENT, Filter
from ralph_mem.index.query import Snapshot
from ralph_mem.index.sources import last_recalled
from ralph_mem.model.citations import cited_paths
from ralph_mem.model.errors import MissingExtraError, StorageError
from ralph_mem.model.memory import Memory
from ralph_mem.project import Patience, Project
from ralph_mem.recall.evidence import CITES_FILE, CITES_FOLDER, Evidence, Floor
from ralph_mem.recall.parts import (
    Part,
    distinct_stems,
    missing_name,
    names_another,
    split_clauses,
    split_failure,
    split_names,
    split_prompt,
)
from ralph_mem.recall.rank import Hit, weighed
from ralph_mem.text.globs import globs_matching, with_folders

# The log of one run is seldom what a task needs, though it may well explain a failure.
_LOG_WEIGHT = 0.8
# The same error about another name mostly has another cure.
_OTHER_NAME_WEIGHT = 0.3
# A cited folder adds this for each level that it lies below the root.
_PER_LEVEL = 0.1
_MOST_LEVELS = 5
# Unrelated texts reach about this cosine, so only what is above it counts for a memory.
_CHANCE_COSINE = 0.1
_COSINE_WEIGHT = 1.8
_WORDS_WEIGHT = 0.6
#: A vector's last digits depend on the batch that it was made in, so what rests on one is rounded.
COSINE_DIGITS = 4


class Query(NamedTuple):
    #: A question, a task, a prompt, or the output of `command`.
    text: str = ""
    #: Paths from the root. A search ignores them.
    files: Sequence[str] = ()
    wanted: Filter = CURRENT
    #: The command that failed.
    command: str | None = None
    #: Of the files, only citations count, and not the words of their names.
    only_citing: bool = False
    #: The text is a task, each of whose clauses may call for a memory by itself.
    by_clause: bool = False
    #: How many of the best matches compete; None for all.
    pool: int | None = None
    #: None for what the setting says.
    semantic: bool | None = None
    #: Leave out what other worktrees have added.
    local: bool = False
    #: Whether the agent that asks loads the document at a path by itself.
    is_loaded: Callable[[str], bool] | None = None

    @property
    def has_subject(self) -> bool:
        return bool(self.text.strip() or self.files)

    @property
    def last_tier(self) -> int:
        return last_recalled(local=self.local)

    def is_news(self, memory: Memory) -> bool:
        return not (memory.path and self.is_loaded and self.is_loaded(memory.path))

    def is_semantic(self, project: Project) -> bool:
        return project.settings.is_on("semantic") if self.semantic is None else self.semantic

    def cosines(self, project: Project, matched: Container[Memory]) -> dict[Memory, float]:
        """How close each memory is to the text in meaning. Those `matched` by their words get a vector first."""
        from ralph_mem.recall import semantic  # Loads numpy.

        memories = project.index.memories(self.wanted, up_to=self.last_tier)
        return semantic.cosines(project, self.text, sorted(memories, key=matched.__contains__, reverse=True))


class Recall(NamedTuple):
    #: In no order: `rank.best_first` sorts them.
    hits: list[Hit]
    below_floor: Sequence[Hit] = ()
    #: The evidence that it took to pass.
    needed: float = 0.0


def recall(project: Project, query: Query, floor: Floor) -> Recall:
    """The memories that the query's text and files speak for. Relevance is a hit's evidence over the best one's."""
    parts = split_prompt(query.text) if query.command is None else split_failure(query.command, query.text)
    if query.by_clause:
        parts += split_clauses(query.text)
    with project.index.open(up_to=query.last_tier) as snapshot:
        evidence = _weigh_words(snapshot, query, parts)
        by_files = _weigh_files(snapshot, query)
    if parts and query.is_semantic(project):
        evidence = _add_meaning(project, query, evidence)
    for memory, more in by_files.items():
        evidence[memory] = evidence.get(memory, 0.0) + more
    if query.command is None:
        evidence |= {memory: amount * _LOG_WEIGHT for memory, amount in evidence.items() if memory.is_run_log}
    elif name := missing_name(query.text):
        about_others = [memory for memory in evidence if names_another(f"{memory.content} {memory.when}", name)]
        evidence |= {memory: evidence[memory] * _OTHER_NAME_WEIGHT for memory in about_others}

    best = max(evidence.values(), default=0.0)
    stems = tuple(distinct_stems(parts))
    candidates = [
        Hit(memory, amount / best, evidence=amount, stems=stems)
        for memory, amount in evidence.items()
        if amount and query.is_news(memory)
    ]
    needed = floor.needed(max((hit.evidence for hit in candidates), default=0.0))
    hits = [weighed(hit, project.today) for hit in candidates if hit.evidence >= needed]
    return Recall(hits, [hit for hit in candidates if hit.evidence < needed], needed)


def _weigh_words(snapshot: Snapshot, query: Query, parts: list[Part]) -> dict[Memory, float]:
    if not parts:
        return {}
    scale = Evidence(parts, snapshot.term_counts(distinct_stems(parts)), snapshot.memory_count())
    evidence: dict[Memory, float] = {}
    for terms in scale.best_terms():
        for match in snapshot.matches(terms, query.wanted, query.pool):
            evidence[match.memory] = max(evidence.get(match.memory, 0.0), *map(scale.weigh, match.rows))
    return evidence


def _weigh_files(snapshot: Snapshot, query: Query) -> dict[Memory, float]:
    if not query.files:
        return {}
    evidence: dict[Memory, float] = {}
    below: Sequence[str] = ()
    if not query.only_citing:
        names = [PurePosixPath(path).stem for path in query.files]
        evidence = _weigh_words(snapshot, query, split_names(names))
        below = query.files
    files = set(query.files)
    globs = globs_matching(snapshot.cited_globs(), list(query.files))
    # A glob stands for many files, as a folder does.
    folders = {*with_folders(query.files), *globs}
    for memory in snapshot.citing(list(folders), query.wanted, below=below):
        # A log names whatever files its run happened to touch.
        if not (query.only_citing and memory.is_run_log):
            evidence[memory] = evidence.get(memory, 0.0) + _weigh_citation(memory, files, folders)
    return evidence


def _weigh_citation(memory: Memory, files: set[str], folders: set[str]) -> float:
    paths = cited_paths(memory)
    if not files.isdisjoint(with_folders(paths)):
        return CITES_FILE
    is_rule_for_the_file = memory.path and not folders.isdisjoint(memory.files)
    if is_rule_for_the_file or (memory.in_package and memory.pinned):
        return CITES_FILE
    depth = max((path.count("/") for path in paths if path in folders), default=0)
    return CITES_FOLDER + _PER_LEVEL * min(depth, _MOST_LEVELS)


def _add_meaning(project: Project, query: Query, by_words: dict[Memory, float]) -> dict[Memory, float]:
    """Evidence on the scale of words alone, so that the same floors apply. A memory with no vector keeps its own."""
    try:
        cosines = query.cosines(project, by_words)
    except (MissingExtraError, StorageError):
        if project.patience is not Patience.HOOK:
            raise
        return by_words
    evidence = dict(by_words)
    for memory, cosine in cosines.items():
        by_meaning = _COSINE_WEIGHT * max(0.0, cosine - _CHANCE_COSINE)
        evidence[memory] = round(by_meaning + _WORDS_WEIGHT * by_words.get(memory, 0.0), COSINE_DIGITS)
    return evidence
