"""Querying the graph by keywords, age and votes, as RaiSE describes it or exactly as `rai` does."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ralph_mem.formats.fields import as_texts, is_true, read_votes
from ralph_mem.model.errors import InvalidInputError
from ralph_mem.model.memory import PIN_TAG, Scope, Votes, fold
from ralph_mem.project import Project
from ralph_mem.rai.build import assemble
from ralph_mem.rai.graph import ALIAS, Graph, Node, read_index

_HALF_LIFE_DAYS = 30
_RECENCY_WEIGHT = 0.3
_RELEVANCE_WEIGHT = 0.7
_SCORE_DECIMALS = 4
_DATE_LENGTH = len("YYYY-MM-DD")


class Concept(NamedTuple):
    node: Node
    score: float


class _Formula(NamedTuple):
    #: The form in which keywords and texts are compared.
    folded: Callable[[str], str]
    searched_text: Callable[[Node], str]
    #: 1 for a node without votes.
    vote_factor: Callable[[Votes], float]


def graph_for(project: Project, index: Path | None, scope: Scope | None, *, with_edges: bool) -> Graph:
    """The graph as the files now are, unless an index is named."""
    if index is None:
        return assemble(project, scope, with_edges=with_edges)
    graph = read_index(index)
    if scope is None:
        return graph
    nodes = [node for node in graph.nodes if node.metadata.get("scope", Scope.PROJECT) == scope]
    return Graph(nodes, graph.edges)


def of_types(concepts: list[Concept], types: Sequence[str], subtypes: Sequence[str]) -> list[Concept]:
    """An empty list of types or of subtypes admits every one."""
    if types:
        concepts = [concept for concept in concepts if concept.node.type in types]
    if subtypes:
        concepts = [concept for concept in concepts if concept.node.metadata.get("sub_type") in subtypes]
    return concepts


def keyword_search(nodes: Iterable[Node], query: str, today: date, formula_name: str) -> list[Concept]:
    """Best first. Ties keep the order of the nodes."""
    formula = _formula_named(formula_name)
    keywords = formula.folded(query).split()
    concepts = []
    for node in nodes:
        text = formula.folded(formula.searched_text(node))
        found = [keyword for keyword in keywords if keyword in text]
        if found or any(keyword in node.type for keyword in keywords):
            score = _score(node, len(found) / len(keywords), today, formula)
            concepts.append(Concept(node, round(score, _SCORE_DECIMALS)))
    return sorted(concepts, key=attrgetter("score"), reverse=True)


def concept_lookup(graph: Graph, node_id: str, edge_types: Sequence[str]) -> list[Concept]:
    """The node with this id, then its direct neighbours, each scored by the weight of its heaviest edge."""
    nodes = {node.id: node for node in graph.nodes}
    if node_id not in nodes:
        aliased = (node.id for node in graph.nodes if node.metadata.get(ALIAS) == node_id)
        node_id = next(aliased, node_id)
    weights = {node_id: 1.0}
    for edge in sorted(graph.edges, key=attrgetter("weight"), reverse=True):
        if edge_types and edge.type not in edge_types:
            continue
        if edge.source == node_id:
            weights.setdefault(edge.target, edge.weight)
        elif edge.target == node_id:
            weights.setdefault(edge.source, edge.weight)
    return [Concept(nodes[name], weight) for name, weight in weights.items() if name in nodes]


def _formula_named(name: str) -> _Formula:
    if name == "balanced":
        return _Formula(fold, _content_tags_and_title, _balanced_factor)
    if name == "raise":
        return _Formula(str.lower, attrgetter("content"), _wilson_factor)
    raise InvalidInputError(f"There is no formula {name!r}. Use balanced or raise.")


def _content_tags_and_title(node: Node) -> str:
    """`rai` searches the content alone, but its manual says that tags match too."""
    tags = as_texts(node.metadata.get("context"))
    title = str(node.metadata.get("title", ""))
    return "\n".join([node.content, *tags, title])


def _score(node: Node, relevance: float, today: date, formula: _Formula) -> float:
    if is_true(node.metadata.get(PIN_TAG)) or is_true(node.metadata.get("base")):
        return relevance
    recency: float = 0.5 ** (_age_in_days(node, today) / _HALF_LIFE_DAYS)
    return (_RECENCY_WEIGHT * recency + _RELEVANCE_WEIGHT * relevance) * formula.vote_factor(read_votes(node.metadata))


def _age_in_days(node: Node, today: date) -> int:
    """A node without a date counts as new."""
    try:
        created = date.fromisoformat(node.created[:_DATE_LENGTH])
    except ValueError:
        return 0
    return max(0, (today - created).days)


def _balanced_factor(votes: Votes) -> float:
    return 1 + votes.balance


def _wilson_factor(votes: Votes) -> float:
    """The bound is below 1, so `rai` ranks a node with any votes below one with none."""
    if votes.evaluations and (votes.positives or votes.negatives):
        return votes.wilson
    return 1.0
