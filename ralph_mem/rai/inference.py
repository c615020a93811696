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
    sessions: dict[str, str] = {}
    for session in (memory for memory in memories if memory.memory_type is MemoryType.SESSION):
        for story in names_of(session):
            sessions.setdefault(story, session.id)
    for memory in memories:
        targets = {sessions[origin] for origin in origins_of(memory) if origin in sessions}
        yield from (Relation("learned_from", memory.id, target) for target in sorted(targets))


def related(nodes: Sequence[Node]) -> Iterator[Relation]:
    keywords = [_keywords(node) for node in nodes]
    recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_NODES_PER_KEYWORD))
    for position, words in enumerate(keywords):
        ordered = sorted(words)
        shared = Counter(chain.from_iterable(recent[word] for word in ordered))
        for earlier, count in shared.most_common(_RELATED_PER_NODE):
            if count >= _MIN_SHARED:
                metadata = {"shared_keywords": sorted(words & keywords[earlier])}
                yield Relation("related_to", nodes[earlier].id, nodes[position].id, 0.5, metadata)
        for word in ordered:
            recent[word].append(position)


def _keywords(node: Node) -> set[str]:
    words = re.sub(r"[^\w\s]|_", "", node.content.lower()).split()
    tags = {tag.lower() for tag in as_texts(node.metadata.get("context"))}
    return tags | {word for word in words if len(word) >= 4 and word not in _NOT_KEYWORDS}
