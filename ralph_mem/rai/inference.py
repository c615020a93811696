"""The edges that RaiSE infers, found in time that grows in step with the number of nodes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import chain

from ralph_mem.formats.fields import as_texts
from ralph_mem.model.memory import Memory, MemoryType
from ralph_mem.rai.network import Node, Relation
from ralph_mem.recall.links import names_of, origins_of

_MIN_SHARED = 2
_MIN_KEYWORD_LENGTH = 4
_RELATED_WEIGHT = 0.5
# RaiSE links every pair that shares two keywords, so its edges grow with the square of the nodes.
_RELATED_PER_NODE = 10
_NODES_PER_KEYWORD = 30
_NOT_KEYWORDS = frozenset(
    """
    above after again also been before being below between both could dare does during each either every from
    further have here into just might more most must need neither once only other ought same shall should some
    such than that then there these this those through under used very were when where will with would
    """.split()
)


def learned_from(memories: Sequence[Memory]) -> Iterator[Relation]:
    """An edge from each memory to the session of each story that it was learned from."""
    sessions = _session_ids_by_name(memories)
    for memory in memories:
        targets = {sessions[origin] for origin in origins_of(memory) if origin in sessions}
        for target in sorted(targets):
            yield Relation("learned_from", memory.id, target)


def _session_ids_by_name(memories: Sequence[Memory]) -> dict[str, str]:
    """A name that several sessions go by means the first."""
    sessions: dict[str, str] = {}
    for memory in memories:
        if memory.memory_type is MemoryType.SESSION:
            for name in names_of(memory):
                sessions.setdefault(name, memory.id)
    return sessions


def related(nodes: Sequence[Node]) -> Iterator[Relation]:
    """Edges to each node from those of the earlier nodes that share the most keywords with it."""
    keywords = [_keywords(node) for node in nodes]
    # For each keyword, the positions of the latest nodes that have it.
    latest: defaultdict[str, deque[int]] = defaultdict(_no_positions)
    for position, words in enumerate(keywords):
        # Sorted, so that ties fall the same way in every run.
        ordered = sorted(words)
        shared = Counter(chain.from_iterable(latest[word] for word in ordered))
        for earlier, count in shared.most_common(_RELATED_PER_NODE):
            if count >= _MIN_SHARED:
                metadata = {"shared_keywords": sorted(words & keywords[earlier])}
                yield Relation("related_to", nodes[earlier].id, nodes[position].id, _RELATED_WEIGHT, metadata)
        for word in ordered:
            latest[word].append(position)


def _no_positions() -> deque[int]:
    return deque(maxlen=_NODES_PER_KEYWORD)


def _keywords(node: Node) -> set[str]:
    words = re.sub(r"[^\w\s]|_", "", node.content.lower()).split()
    tags = {tag.lower() for tag in as_texts(node.metadata.get("context"))}
    return tags | {word for word in words if len(word) >= _MIN_KEYWORD_LENGTH and word not in _NOT_KEYWORDS}
